#include "formats/counters/sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/files.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/terminal.hpp"

namespace nodrop::counters {
namespace {

using configs::contains;
using configs::is_digit;
using configs::is_one_of;

constexpr auto npos = std::string_view::npos;
constexpr std::size_t most_unread_in_file = 5;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\f'; }

std::optional<std::uint64_t> parse_state(Counter counter, std::string_view text) {
  const std::string word = lower(text);
  if (counter == Counter::is_stormed) return is_one_of(word, {"stormed", "deadlock", "shutdown"});
  if (is_one_of(word, {"u", "up", "yes"})) return 0;
  if (is_one_of(word, {"d", "x", "no", "notpresent"}) || contains(word, "down")) return 1;
  return std::nullopt;
}

// Without a table of names: rocep8s0f0 is enp8s0f0np0, and a server's only RDMA device is its only interface.
std::vector<std::pair<std::string, std::string>> likely_nic_names(const Device& device) {
  std::vector<const PortReadings*> rdma, interfaces;
  for (const PortReadings& port : device.ports) {
    const bool has_classes = !port.priorities_of(Counter::bytes_sent).empty() || port.has(Counter::pauses_sent);
    if (has_classes) interfaces.push_back(&port);
    if (!has_classes && (port.has(Counter::cnps_sent) || port.has(Counter::timeouts))) rdma.push_back(&port);
  }
  if (rdma.size() == 1 && interfaces.size() == 1) return {{rdma[0]->name, interfaces[0]->name}};
  std::vector<std::pair<std::string, std::string>> names;
  for (const PortReadings* own : rdma) {
    for (const PortReadings* other : interfaces) {
      if (own->name.starts_with("roce") && other->name.starts_with("en") &&
          own->name.substr(4) == other->name.substr(2, other->name.find("np", 2) - 2))
        names.emplace_back(own->name, other->name);
    }
  }
  return names;
}

// bnxt_en shows 0 for every priority where its firmware does not count them.
void forget_uncounted_bytes(PortReadings& nic) {
  for (const auto& [bytes, frames] : {std::pair(Counter::bytes_sent, Counter::frames_sent),
                                      std::pair(Counter::bytes_received, Counter::frames_received)}) {
    if (nic.priorities_of(bytes) == PrioritySet::all() && nic.total(bytes) == 0 && nic.at(frames, whole_port) > 0)
      nic.forget(bytes);
  }
}

void merge_nics(Device& device, const std::vector<std::pair<std::string, std::string>>& names) {
  for (const auto& [rdma_name, name] : names) {
    const auto rdma = std::ranges::find(device.ports, rdma_name, &PortReadings::name);
    const auto nic = std::ranges::find(device.ports, name, &PortReadings::name);
    if (nic != device.ports.end()) nic->rdma_name = rdma_name;
    if (rdma == device.ports.end() || rdma == nic) continue;
    if (nic == device.ports.end()) {
      rdma->rdma_name = std::exchange(rdma->name, name);
      continue;
    }
    for (const Reading& reading : rdma->readings) {
      if (!nic->has(reading.counter, reading.priority)) nic->put(reading);
    }
    device.ports.erase(rdma);
  }
}

}  // namespace

bool is_word(std::string_view text, std::string_view word) {
  return text.size() == word.size() &&
         std::equal(text.begin(), text.end(), word.begin(), [](char a, char b) { return (a | 32) == (b | 32); });
}

const Column* find_column(std::span<const Column> columns, std::string_view name) {
  const auto found = std::ranges::find_if(columns, [&](const Column& column) { return is_word(name, column.name); });
  return found == columns.end() ? nullptr : &*found;
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  if (text.empty() || !is_digit(text[0])) return std::nullopt;
  std::uint64_t value = 0;
  for (const char c : text) {
    if (c == ',') continue;
    if (!is_digit(c) || __builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, c - '0', &value))
      return std::nullopt;
  }
  return value;
}

std::optional<int> priority_after(std::string_view prefix, std::string_view text) {
  if (text.size() != prefix.size() + 1 || !is_word(text.substr(0, prefix.size()), prefix)) return std::nullopt;
  return text.back() >= '0' && text.back() <= '7' ? std::optional(text.back() - '0') : std::nullopt;
}

bool is_front_port(std::string_view name) {
  std::size_t first = 0;
  while (first < name.size() && is_digit(name[first])) ++first;  // 100GE1/0/1
  std::size_t end = first;
  while (end < name.size() && !is_digit(name[end])) ++end;
  const std::string_view kind = name.substr(first, end - first);
  const auto is_kind = [&](std::string_view word) { return is_word(kind, word); };
  const std::array<std::string_view, 11> kinds = {"ethernet", "eth", "et",  "e",  "swp",        "etp",
                                                  "et-",      "xe-", "ge-", "ge", "hundredgige"};
  return end < name.size() && std::ranges::any_of(kinds, is_kind) &&
         std::all_of(name.begin() + end, name.end(),
                     [](char c) { return is_digit(c) || c == '/' || c == ':' || c == 's' || c == 'a' || c == 'b'; });
}

// A file is named after its device, perhaps with more after that, or lies below a folder that is.
void Sheet::open_file(const std::string& path, std::string_view text) {
  snapshot_.files.push_back(path);
  unread_before_file_ = snapshot_.unread.size();
  file_is_understood_ = false;
  std::filesystem::path stem = std::filesystem::path(path).filename();
  if (stem.extension() == ".gz") stem = stem.stem();
  if (!known_.contains(lower(stem.string()))) stem = stem.stem();
  file_device_ = stem.string();
  file_nic_ = "nic";
  std::size_t end = file_device_.size();
  while (end != npos && end > 0 && !known_.contains(lower(file_device_.substr(0, end))))
    end = file_device_.find_last_of("-_.", end - 1);
  std::string folder;
  for (const std::filesystem::path& part : std::filesystem::path(path).parent_path()) {
    if (known_.contains(lower(part.string()))) folder = part.string();
  }
  if (end != npos && end > 0) {
    if (end + 1 < file_device_.size()) file_nic_ = file_device_.substr(end + 1);
    file_device_.resize(end);
  } else if (!folder.empty()) {
    file_nic_ = std::exchange(file_device_, folder);
  }
  constexpr std::string_view label = "nodename=\"";  // node_exporter's, far down in its page
  if (const std::size_t at = text.starts_with("# HELP") ? text.find(label) : npos; at != npos)
    file_device_ = settled_name(split(text.substr(at + label.size(), 256), '"').front());
  prompt_device_ = file_device_;
  number = 0;
  open_command("", "");
}

void Sheet::close_file() {
  close_command();
  if (!file_is_understood_ && snapshot_.unread.size() == unread_before_file_)
    snapshot_.unread.push_back({{snapshot_.files.back()}, "no counters or logs that nodrop reads are in this file"});
}

void Sheet::set_line(std::string_view text) {
  words.clear();
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t first = at;
    while (at < text.size() && !is_blank(text[at])) ++at;
    if (at > first) words.emplace_back(text.data() + first, at - first);
  }
  line = words.empty() ? std::string_view() : std::string_view(words.front().begin(), words.back().end());
  output_lines_ += words.empty() ? 0 : 1;
}

void Sheet::close_command() {
  const std::string typed = lower(command);
  const auto asks_for = [&](const char* word) { return contains(typed, word); };
  const bool has_output = output_lines_ > 1;  // the line that ends it has been counted
  if (!is_understood_ && has_output && snapshot_.unread.size() < unread_before_file_ + most_unread_in_file &&
      std::ranges::any_of(std::array{"count", "stat", "pfc", "flow-control", "queu", "ethtool -s"}, asks_for)) {
    snapshot_.unread.push_back(
        {{snapshot_.files.back(), command_line_},
         fmt::format("the output of {} is not in a form that nodrop reads", in_quotes(command))});
  }
  file_is_understood_ |= std::exchange(is_understood_, false);
  output_lines_ = 0;
  command.clear();
}

void Sheet::open_command(std::string_view device, std::string_view typed, std::string_view prompt) {
  close_command();
  open_output(device, typed, prompt);
}

void Sheet::open_output(std::string_view device, std::string_view typed, std::string_view prompt) {
  snapshot_.outputs.push_back(snapshot_.files.size() - 1);
  command = std::string(typed);
  command_line_ = file_line();
  command_ports = ports_in_command(command);
  if (command_ports.empty() && contains(prompt, "/ports/")) command_ports = ports_in_command(prompt);
  command_port = command_ports.empty() ? "" : command_ports.front();
  is_remote = runs_elsewhere(command);
  heading.clear();
  if (!device.empty()) {
    const std::string name = settled_name(device), key = lower(name);
    const bool is_factory_name =
        is_one_of(key, {"sonic", "switch", "cumulus", "huawei", "localhost", "bash-4", "bash-5", "sh-4", "sh-5"});
    prompt_device_ = is_factory_name && !known_.contains(key) ? file_device_ : name;
  }
  line_device_.clear();
  port_name_.clear();
  device_ = port_ = no_id;
  keeps_port_ = false;
}

bool Sheet::is_known(std::string_view device) const { return known_.contains(lower(settled_name(device))); }

bool Sheet::starts(std::initializer_list<std::string_view> first) const {
  return words.size() >= first.size() && std::equal(first.begin(), first.end(), words.begin(), is_word);
}

// Without its domain, unless the fabric knows it with one.
std::string Sheet::settled_name(std::string_view name) const {
  const bool is_address = name.find_first_not_of("0123456789.") == npos;
  return std::string(is_address || known_.contains(lower(name)) ? name : name.substr(0, name.find('.')));
}

void Sheet::set_device(std::string_view name) {
  if (name == line_device_) return;
  line_device_ = name;
  device_ = port_ = no_id;
}

Device& Sheet::device() {
  if (device_ == no_id) {
    const std::string name = line_device_.empty() ? prompt_device_ : settled_name(line_device_);
    const auto [known, is_new] = device_ids_.try_emplace(lower(name), snapshot_.devices.size());
    if (is_new) {
      snapshot_.devices.push_back({name});
      indexes_.emplace_back();
    }
    device_ = known->second;
  }
  note_understood();
  return snapshot_.devices[device_];
}

void Sheet::set_nic(std::string_view name) {
  if (name.ends_with("/1")) name.remove_suffix(2);  // the first port of an RDMA device
  if (name.empty()) name = command_port.empty() ? file_nic_ : command_port;
  if (name != port_name_ || dialect_ != nullptr) port_ = no_id;
  port_name_ = name;
  dialect_ = nullptr;
  keeps_port_ = true;
}

void Sheet::set_switch_port(std::string_view name, const char* dialect) {
  if (name == port_name_ && dialect == dialect_ && line_device_.empty()) return;
  set_device("");
  port_name_ = name;
  dialect_ = dialect;
  port_ = no_id;
  keeps_port_ = is_front_port(name) && name != "eth0";  // Linux's name for the management port
  note_understood();
}

PortReadings* Sheet::port() {
  if (!keeps_port_) return nullptr;
  Device& owner = device();
  if (port_ == no_id) {
    if (dialect_ != nullptr && owner.dialect.empty()) owner.dialect = dialect_;
    auto& ids = indexes_[device_].ports;  // by the name as it is spelt, and by what its spellings share
    const auto [spelt, is_new_spelling] = ids.try_emplace(port_name_, owner.ports.size());
    std::uint32_t& id = spelt->second;
    if (is_new_spelling && dialect_ != nullptr) id = ids.try_emplace(configs::port_key(port_name_), id).first->second;
    if (id == owner.ports.size()) owner.ports.push_back({port_name_});
    port_ = id;
  }
  return &owner.ports[port_];
}

void Sheet::put(const Column& column, int priority, std::uint64_t value) {
  PortReadings* readings = port();
  if (readings == nullptr || value == UINT64_MAX) return;  // which drivers give for what they do not count
  if (column.scale != 1) value = static_cast<std::uint64_t>(std::min(static_cast<double>(value) * column.scale, 1e19));
  if (column.counter == Counter::speed && (value == 0 || value > 100'000'000)) return;
  readings->put({column.counter, static_cast<std::uint8_t>(priority), file_line(),
                 static_cast<std::uint32_t>(snapshot_.outputs.size() - 1), column.name, value});
}

void Sheet::put(const Column& column, int priority, std::string_view text) {
  if (!keeps_port_) return;
  if (const std::optional<std::uint64_t> count = parse_count(text)) return put(column, priority, *count);
  if (column.counter == Counter::speed) {
    if (const std::optional<Rate> speed = configs::parse_port_speed(text))
      put({column.name, Counter::speed}, priority, static_cast<std::uint64_t>(speed->count / (1_Mbps).count));
  } else if (is_word(text, "n/a") || text.find_first_not_of('-') == npos) {
    return;
  } else if (is_state(column.counter)) {
    if (const std::optional<std::uint64_t> state = parse_state(column.counter, text)) put(column, priority, *state);
  } else {
    note_unread(fmt::format("{} is not a count", in_quotes(text)), "capture it again, and leave it as it is printed");
  }
}

void Sheet::join_nics(std::string_view rdma_name, std::string_view name) {
  device();
  if (rdma_name.ends_with("/1")) rdma_name.remove_suffix(2);
  indexes_[device_].nic_names.emplace_back(rdma_name, name);
}

bool Sheet::knows_whose_table() {
  const bool knows = is_front_port(command_port);
  if (!knows) note_unread("this table does not say whose it is", "capture it with the command that printed it");
  return knows;
}

void Sheet::note_unread(const std::string& cause, const std::string& fix) {
  note_understood();
  if (snapshot_.unread.size() < unread_before_file_ + most_unread_in_file)
    snapshot_.unread.push_back({place(), cause, fix});
}

void Sheet::finish() {
  for (std::size_t id = 0; id < snapshot_.devices.size(); ++id) {
    Device& server = snapshot_.devices[id];
    if (!server.dialect.empty()) continue;
    std::ranges::for_each(server.ports, forget_uncounted_bytes);
    merge_nics(server, indexes_[id].nic_names.empty() ? likely_nic_names(server) : indexes_[id].nic_names);
  }
  std::erase_if(snapshot_.devices,
                [](const Device& each) { return each.ports.empty() && !each.nccl && each.perftests.empty(); });
}

}  // namespace nodrop::counters
