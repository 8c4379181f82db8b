#include "formats/config/model.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace nodrop::configs {
namespace {

int order_of(Field field, int index) { return static_cast<int>(field) * 0x10000 + index; }

}  // namespace

std::vector<Field> fields_between(Field first, Field last) {
  std::vector<Field> fields;
  for (int i = static_cast<int>(first); i <= static_cast<int>(last); ++i) fields.push_back(static_cast<Field>(i));
  return fields;
}

const char* scenario_key(Field field) {
  switch (field) {
    case Field::mtu: return "mtu";
    case Field::lag: return "balance.lag";
    case Field::trust: return "trust";
    case Field::dscp_class: return "dscp_map";
    case Field::pcp_class: return "pcp_map";
    case Field::pfc: return "pfc.mode";
    case Field::lossless: return "pfc.priorities";
    case Field::pause_at: return "pfc.pause_at";
    case Field::alpha: return "pfc.alpha";
    case Field::resume_offset: return "pfc.resume_offset";
    case Field::reserve: return "pfc.reserve";
    case Field::headroom: return "pfc.headroom";
    case Field::egress_limit: return "egress_limit";
    case Field::egress_alpha: return "egress_alpha";
    case Field::egress_reserve: return "egress_reserve";
    case Field::ecn: return "ecn.mode";
    case Field::ecn_min: return "ecn.min";
    case Field::ecn_max: return "ecn.max";
    case Field::ecn_probability: return "ecn.probability";
    case Field::ecn_average: return "ecn.average";
    case Field::strict: return "scheduler.strict";
    case Field::weight: return "scheduler.weights";
    case Field::detect: return "deadlock.detect";
    case Field::recover: return "deadlock.recover";
    case Field::action: return "deadlock.action";
    case Field::trip_limit: return "deadlock.limit";
    case Field::buffer: return "buffer";
    case Field::headroom_pool: return "pfc.headroom_pool";
    case Field::forwarding: return "forwarding";
    case Field::low_latency: return "profile";
    case Field::target_delay: return "ecn.target_delay";
    case Field::iqcn: return "cnp.iqcn";
    case Field::fast_cnp: return "cnp.fast";
    case Field::prevention: return "deadlock.prevention";
    case Field::rewrite: return "deadlock.rewrite";
    case Field::balance: return "balance.mode";
    case Field::hash_fields: return "balance.fields";
    case Field::hash_seed: return "balance.hash_seed";
    case Field::flowlet_gap: return "balance.flowlet_gap";
    case Field::flow_table: return "balance.table_size";
    case Field::ageing: return "balance.ageing";
    default: return "";
  }
}

Topic topic_of(Field field) {
  return field <= Field::lag              ? Topic::link
         : field <= Field::class_priority ? Topic::classes
         : field <= Field::lossless       ? Topic::pfc
         : field <= Field::group_size     ? Topic::ingress
         : field <= Field::weight         ? Topic::queues
         : field <= Field::trip_limit     ? Topic::watchdog
         : field <= Field::headroom_pool  ? Topic::buffer
         : field <= Field::fast_cnp       ? Topic::features
         : field <= Field::rewrite        ? Topic::prevention
                                          : Topic::balance;
}

std::int64_t Setting::whole() const { return std::llround(std::clamp(value, -1e18, 1e18)); }

std::size_t Settings::position(Field field, int index) const {
  const auto before = [wanted = order_of(field, index)](const Setting& s) {
    return order_of(s.field, s.index) < wanted;
  };
  if (settings_.empty() || before(settings_.back())) return settings_.size();
  return std::ranges::partition_point(settings_, before) - settings_.begin();
}

void Settings::set(Field field, int index, Amount amount, Origin origin) {
  const Setting setting{field, amount.unit, static_cast<std::int16_t>(index), origin, amount.value};
  fields_.set(static_cast<std::size_t>(field));
  const std::size_t at = position(field, index);
  if (at == settings_.size() || settings_[at].field != field || settings_[at].index != index) {
    settings_.insert(settings_.begin() + at, setting);
  } else if (origin.rank() >= settings_[at].origin.rank()) {
    settings_[at] = setting;
  }
}

void Settings::erase(Field field, int index) {
  std::erase_if(settings_, [&](const Setting& s) { return s.field == field && (index == every || s.index == index); });
}

const Setting* Settings::find(Field field, int index) const {
  if (!fields_[static_cast<std::size_t>(field)]) return nullptr;
  const auto at = [&](std::size_t i, int wanted) {
    return i < settings_.size() && settings_[i].field == field && settings_[i].index == wanted ? &settings_[i]
                                                                                               : nullptr;
  };
  const std::size_t first = position(field, every);
  const Setting* general = at(first, every);
  if (index == every) return general;
  const Setting* own = at(first + (general != nullptr ? 1 : 0) + index, index);  // where a whole map has it
  if (own == nullptr) own = at(position(field, index), index);
  return own == nullptr || (general != nullptr && general->origin.rank() > own->origin.rank()) ? general : own;
}

const Setting* Settings::stated(Field field, int index) const {
  const Setting* setting = find(field, index);
  return setting != nullptr && setting->origin.is_stated() ? setting : nullptr;
}

double Settings::number(Field field, int index, double otherwise) const {
  const Setting* setting = find(field, index);
  return setting != nullptr ? setting->value : otherwise;
}

std::int64_t Settings::whole(Field field, int index, std::int64_t otherwise) const {
  const Setting* setting = find(field, index);
  return setting != nullptr ? setting->whole() : otherwise;
}

bool Settings::is(Field field, Amount choice, int index) const { return number(field, index, -1) == choice.value; }

void Settings::overlay(const Settings& other) {
  if (other.settings_.empty()) return;
  std::vector<Setting> merged;
  merged.reserve(settings_.size() + other.settings_.size());
  auto own = settings_.begin();
  for (const Setting& s : other.settings_) {
    const int order = order_of(s.field, s.index);
    while (own != settings_.end() && order_of(own->field, own->index) < order) merged.push_back(*own++);
    const bool is_in_both = own != settings_.end() && order_of(own->field, own->index) == order;
    merged.push_back(is_in_both && own->origin.rank() > s.origin.rank() ? *own : s);
    if (is_in_both) ++own;
  }
  merged.insert(merged.end(), own, settings_.end());
  merged.shrink_to_fit();
  settings_ = std::move(merged);
  fields_ |= other.fields_;
}

std::string Settings::signature() const {
  std::string bytes;
  for (const Setting& s : settings_) {
    char record[4 + sizeof s.value] = {static_cast<char>(s.field), static_cast<char>(s.unit),
                                       static_cast<char>(s.index), static_cast<char>(s.origin.rank())};
    std::memcpy(record + 4, &s.value, sizeof s.value);
    bytes.append(record, sizeof record);
  }
  return bytes;
}

Place SwitchConfig::place(Origin origin) const {
  return {files.empty() ? name : files[origin.file], std::max(origin.line, 0)};
}

void Edit::add(const Edit& other) {
  for (const auto& [own, more] : {std::pair{&removed, &other.removed}, {&added, &other.added}}) {
    for (const std::string& command : *more) {
      if (std::ranges::find(*own, command) == own->end()) own->push_back(command);
    }
  }
}

Edit Edit::with(std::string_view mark, const std::string& value) const {
  Edit edit = *this;
  for (std::vector<std::string>* commands : {&edit.removed, &edit.added}) {
    for (std::string& text : *commands) {
      if (const std::size_t at = text.find(mark); at != std::string::npos) text.replace(at, mark.size(), value);
    }
  }
  return edit;
}

Origin SwitchConfig::cured_by(Origin origin, std::string command) {
  if (commands.empty() || commands.back().kind != Command::cure || commands.back().text != command)
    commands.push_back({.text = std::move(command), .kind = Command::cure});
  origin.command = static_cast<int>(commands.size()) - 1;
  return origin;
}

Edit SwitchConfig::remedy(Origin origin) const {
  if (origin.command < 0 || origin.command >= std::ssize(commands) || commands[origin.command].text.empty()) return {};
  const Command& command = commands[origin.command];
  return command.kind == Command::cure ? Edit{{}, {command.text}} : Edit{{command.text}, {}};
}

Settings SwitchConfig::settings_of(const PortConfig& port) const {
  Settings device = settings;
  const PortConfig* lag = lag_of(port);
  if (lag != nullptr) device.overlay(lag->settings);
  device.overlay(port.settings);
  const Setting* shared = lag != nullptr ? lag->settings.stated(Field::mtu) : nullptr;
  if (shared != nullptr && shared->value < device.number(Field::mtu))
    device.set(Field::mtu, every, shared->value, shared->origin);
  return device;
}

const PortConfig* SwitchConfig::lag_of(const PortConfig& port) const {
  if (port.lag.empty()) return nullptr;
  const auto lag = std::ranges::find(ports, port.lag, &PortConfig::name);
  return lag == ports.end() ? nullptr : &*lag;
}

}  // namespace nodrop::configs
