#include "formats/config/nic_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "core/ids.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"

namespace nodrop::configs {
namespace {

std::vector<int> numbers_in(std::string_view text) {
  std::vector<int> numbers;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_digit(text[i])) continue;
    if (i == 0 || !is_digit(text[i - 1])) numbers.push_back(0);
    numbers.back() = std::min(numbers.back() * 10 + text[i] - '0', 1'000'000);
  }
  return numbers;
}

// What follows `mark`, up to the end of that word or part of a path.
std::string_view word_after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(std::min(text.find_first_not_of(" =\"'", at + mark.size()), text.size()));
  return text.substr(0, text.find_first_of(" \t/\"';)"));
}

class NicReader {
 public:
  NicReader(const Capture& capture, NicFile& file) : capture_(capture), file_(file) {}

  void read() {
    const bool shows_qos =
        std::ranges::any_of(std::array{"PFC configuration:", "Priority trust state", "prio-pfc ", "IEEE 8021QAZ"},
                            [&](const char* start) { return capture_.has_line(start); });
    line_ = capture_.command.number;
    name_nic(capture_.command.text);
    read_command(capture_.command.text);
    for (const CapturedLine& line : capture_.lines) {
      line_ = line.number;
      const std::size_t before = file_.facts.size();
      if (line.text.starts_with('#') || read_command(line.text) || read_listing(line.text)) continue;
      if (awaited_ && parse_integer(line.text)) {
        add(awaited_->first, awaited_->second, line.text);
        awaited_->second = std::min(awaited_->second + 1, priority_count - 1);  // the files of a glob
      }
      if (shows_qos) read_qos(line.text, numbers_in(line.text));
      const bool is_plain = !contains(line.text, ":") || line.text.ends_with(':') || line.text.starts_with('=');
      if (file_.facts.size() == before && is_plain && line.indent <= 0 &&
          !starts_with_any(line.text, {"PFC", "dscp2", "priority", "default"}))
        next_.heading = line.text;
    }
    if (awaited_ && awaited_->first == NicFact::forced_tos && !has_forced_tos_ &&
        contains(capture_.command.text, "/traffic_class")) {
      line_ = capture_.command.number;
      add(NicFact::no_forced_tos, 0, 1);
    }
    if (shows_qos && !has_pfc_)
      throw InputError({capture_.file, line_}, "this NIC output ends before its PFC settings",
                       "capture all of it again");
  }

 private:
  int below(int limit, int number) const {
    if (number < limit) return number;
    throw InputError({capture_.file, line_}, fmt::format("{} is not a number from 0 to {}", number, limit - 1));
  }

  void add(NicFact::Kind kind, int index, int value) {
    NicFact& fact = file_.facts.emplace_back(next_);
    fact.kind = kind;
    fact.index = index;
    fact.value = kind >= NicFact::forced_tos && kind <= NicFact::nccl_tos ? below(256, value)
                 : kind == NicFact::cnp_dscp                              ? below(64, value)
                                                                          : value;
    fact.place = {capture_.file, line_};
    if (kind == NicFact::nccl_tos) fact.nic.clear();
    has_pfc_ |= kind == NicFact::pfc;
    has_forced_tos_ |= kind == NicFact::forced_tos;
  }

  // A variable gives no fact, and nor does -1, which stands for none.
  void add(NicFact::Kind kind, int index, std::string_view word) {
    int value = 0;
    const bool is_hex = word.starts_with("0x");
    const auto end =
        std::from_chars(word.data() + (is_hex ? 2 : 0), word.data() + word.size(), value, is_hex ? 16 : 10);
    if (end.ec == std::errc() && value >= 0) add(kind, index, value);
  }

  void name_nic(std::string_view text) {
    for (const std::string_view mark : {"/class/net/", " -i ", "--interface", " dev ", "ethtool --pause", "ethtool -a",
                                        "ethtool -A", "ip link set", "/infiniband/", " -d "}) {
      const std::string_view name = word_after(text, mark);
      if (name.empty() || (mark == " -d " && text.starts_with("ip ")) || (mark == " -i " && contains(text, "grep")))
        continue;
      next_.nic = is_letter(name[0]) && name.find_first_of("*$") == std::string_view::npos ? clean_name(name) : "";
      next_.names_rdma_device = mark == "/infiniband/" || mark == " -d ";
      return;
    }
  }

  void add_pfc(const std::vector<int>& flags) {
    if (flags.size() != priority_count) throw InputError({capture_.file, line_}, "expected eight priorities");
    PrioritySet set;
    for (int p = 0; p < priority_count; ++p) {
      if (flags[p] != 0) set.add(p);
    }
    add(NicFact::pfc, 0, set.bits);
  }

  void read_mlnx_qos(std::string_view text) {
    if (contains(text, "--trust")) add(NicFact::trusts_pcp, 0, word_after(text, "--trust") == "pcp" ? 1 : 0);
    for (const char* option : {"--pfc", " -f "}) {
      if (const std::vector<int> flags = numbers_in(word_after(text, option)); !flags.empty()) add_pfc(flags);
    }
    add(NicFact::cable, 0, word_after(text, "--cable_len"));
    const bool lifts_limits = word_after(text, "--ratelimit") == "0,0,0,0,0,0,0,0";
    for (int p = 0; p < priority_count && lifts_limits; ++p) add(NicFact::is_rate_limited, p, 0);
    const std::vector<int> pair = numbers_in(word_after(text, "--dscp2prio"));
    if (pair.size() == 2 && contains(text, "set,"))
      add(NicFact::priority_of_dscp, below(64, pair[0]), below(priority_count, pair[1]));
  }

  // A file of sysfs, with its value before it in an echo, after it, or in the output to come.
  bool read_sysfs(std::string_view text) {
    constexpr std::pair<std::string_view, NicFact::Kind> files[] = {
        {"roce_rp/enable/", NicFact::reacts},  {"roce_np/enable/", NicFact::notifies},
        {"cnp_dscp", NicFact::cnp_dscp},       {"/traffic_class", NicFact::forced_tos},
        {"default_roce_tos", NicFact::cm_tos}, {"/mtu", NicFact::mtu}};
    for (const auto& [name, kind] : files) {
      const std::size_t at = text.find(name);
      if (at == std::string_view::npos || (kind == NicFact::mtu && !contains(text, "/class/net/"))) continue;
      std::string_view rest = text.substr(at + name.size());
      const bool has_index = name.ends_with('/') && !rest.empty();
      const int index = has_index && is_digit(rest[0]) ? below(priority_count, rest[0] - '0') : 0;
      rest.remove_prefix(has_index ? 1 : 0);
      name_nic(text);
      next_.is_command = contains(text, "echo ");
      const std::size_t mark = rest.find_last_of(":= ");
      if (next_.is_command) {
        const std::string_view value = word_after(text, contains(text, "tclass=") ? "tclass" : "echo ");
        if (kind == NicFact::forced_tos && value == "-1") add(NicFact::no_forced_tos, 0, 1);
        add(kind, index, value);
      } else if (mark != std::string_view::npos) {
        add(kind, index, rest.substr(mark + 1));
      } else {
        awaited_ = {kind, index};
      }
      return true;
    }
    return false;
  }

  bool read_command(std::string_view text) {
    const bool sets_pause = contains(text, "ethtool -A") || contains(text, "ethtool --pause");
    const bool is_tool =
        contains(text, "mlnx_qos -") || contains(text, "cma_roce_tos -") || sets_pause || contains(text, "ip link set");
    if (is_tool) {
      name_nic(text);
      next_.is_command = true;
      if (contains(text, "mlnx_qos")) read_mlnx_qos(text);
      if (contains(text, "cma_roce_tos")) add(NicFact::cm_tos, 0, word_after(text, " -t "));
      if (contains(text, "cma_roce_tos")) awaited_ = {NicFact::cm_tos, 0};
      if (contains(text, "ip link set")) add(NicFact::mtu, 0, word_after(text, " mtu "));
      if (sets_pause) add(NicFact::link_pause, 0, contains(text, "x on") ? 1 : 0);
    } else if (contains(text, "NCCL_IB_TC")) {
      next_.is_command = text.starts_with("export");
      const bool is_log = contains(text, "set by environment to");
      const std::string_view value = word_after(text, is_log ? "environment to" : "NCCL_IB_TC");
      add(NicFact::nccl_tos, 0, contains(value, ":-") ? word_after(value, ":-") : value);  // ${NCCL_IB_TC:-106}
      if (text.ends_with("NCCL_IB_TC")) awaited_ = {NicFact::nccl_tos, 0};
    } else if (!read_sysfs(text)) {
      if (contains(text, "tclass=")) add(NicFact::forced_tos, 0, word_after(text, "tclass"));
      if (text.starts_with("cma_roce_tos")) add(NicFact::cm_tos, 0, text.substr(text.find_last_of(":= ") + 1));
      return contains(text, "tclass=") || text.starts_with("cma_roce_tos");
    }
    next_.is_command = false;
    return true;
  }

  bool read_listing(std::string_view text) {
    const std::vector<std::string_view> words = split_words(text);
    if (words.size() > 4 && words[3] == "==>") file_.interfaces[clean_name(words[0])] = clean_name(words[4]);
    if (words.size() > 1 && (words[0] == "hca_id:" || text.starts_with("Pause parameters for"))) {
      next_.nic = clean_name(words.back().substr(0, words.back().find(':')));
      next_.names_rdma_device = words[0] == "hca_id:";
      shows_pause_ = !next_.names_rdma_device;
      return true;
    }
    if (shows_pause_ && words.size() == 2 && is_one_of(words[0], {"RX:", "TX:"}) && words[1] == "on")
      add(NicFact::link_pause, 0, 1);
    for (std::size_t i = 1; i < words.size() && words[0] == "dscp-prio"; ++i) {  // "26:3" or "AF31:3"
      const std::optional<int> dscp = parse_dscp(lower(words[i].substr(0, words[i].find(':'))));
      if (dscp && is_digit(words[i].back()))
        add(NicFact::priority_of_dscp, below(64, *dscp), below(priority_count, words[i].back() - '0'));
    }
    if (words.size() > 1 && words[0] == "active_mtu:")
      add(NicFact::mtu, 0, static_cast<int>(parse_integer(words[1]).value_or(0) & 0xffff) + 104);
    if (words.size() < 4 || !(contains(text, "> mtu ") || contains(text, ">  mtu "))) return false;
    const NicFact usual = next_;
    const std::string_view name = words[is_digit(words[0][0]) ? 1 : 0];
    next_ = {.nic = clean_name(name.substr(0, name.find_first_of(":@"))), .is_listed = true};
    add(NicFact::mtu, 0, word_after(text, " mtu "));
    next_ = usual;
    return true;
  }

  void read_qos(std::string_view text, const std::vector<int>& numbers) {
    if (text.starts_with("Priority trust state")) add(NicFact::trusts_pcp, 0, contains(text, "pcp") ? 1 : 0);
    if (text.starts_with("PFC enabled:")) {
      PrioritySet set;
      for (const int priority : numbers) set.add(below(priority_count, priority));
      add(NicFact::pfc, 0, set.bits);
    }
    if (numbers.empty()) return;
    if (text.starts_with("prio:")) {
      for (std::size_t i = 1; i < numbers.size(); ++i)
        add(NicFact::priority_of_dscp, below(64, numbers[i]), below(priority_count, numbers[0]));
    } else if (text.starts_with("enabled")) {
      add_pfc(numbers);
    } else if (text.starts_with("prio-pfc")) {
      std::vector<int> flags = numbers;
      for (int& flag : flags) flag = contains(text, fmt::format("{}:on", flag)) ? 1 : 0;
      add_pfc(flags);
    } else if (text.starts_with("Cable len")) {
      add(NicFact::cable, 0, numbers[0]);
    } else if (text.starts_with("Receive buffer size")) {
      buffer_sizes_ = numbers;
    } else if (text.starts_with("buffer") && numbers.size() == priority_count) {
      for (int p = 0; p < priority_count; ++p) {
        if (numbers[p] < std::ssize(buffer_sizes_)) add(NicFact::receive_buffer, p, buffer_sizes_[numbers[p]]);
      }
    } else if (text.starts_with("tc:")) {
      class_is_limited_ = contains(text, "ratelimit:") && !contains(text, "unlimited");
      class_is_strict_ = contains(text, "tsa: strict");
      class_weight_ = contains(text, "tsa: ets") && contains(text, "bw:") ? below(101, numbers.back()) : 0;
    } else if (text.starts_with("priority:")) {
      if (class_is_limited_) add(NicFact::is_rate_limited, below(priority_count, numbers[0]), 1);
      if (class_is_strict_) add(NicFact::strict, below(priority_count, numbers[0]), 1);
      if (class_weight_ > 0) add(NicFact::weight, below(priority_count, numbers[0]), class_weight_);
    } else if (text.starts_with("Priority:")) {
      app_priority_ = below(priority_count, numbers[0]);
    } else if (text.starts_with("DSCP:")) {
      add(NicFact::priority_of_dscp, below(64, numbers[0]), app_priority_);
    }
  }

  const Capture& capture_;
  NicFile& file_;
  NicFact next_;                                          // what the lines so far say of the facts to come
  std::optional<std::pair<NicFact::Kind, int>> awaited_;  // what a bare number would be
  int line_ = 0, class_weight_ = 0, app_priority_ = 0;
  std::vector<int> buffer_sizes_;
  bool has_pfc_ = false, has_forced_tos_ = false, class_is_strict_ = false, class_is_limited_ = false,
       shows_pause_ = false;
};

}  // namespace

bool read_nic_facts(const Capture& capture, NicFile& into) {
  const std::size_t before = into.facts.size() + into.interfaces.size();
  NicReader(capture, into).read();
  return into.facts.size() + into.interfaces.size() > before || capture.has_line("Pause parameters for");
}

}  // namespace nodrop::configs
