#include "formats/config/unmodelled.hpp"

#include <fmt/core.h>

#include <cmath>

namespace nodrop::configs {
namespace {

// With a place for the index. Null for a field that is not listed.
const char* unmodelled_name(const Setting& s) {
  const bool is_whole = s.index == every;
  switch (s.field) {
    case Field::link_pause: return s.index == 0 ? "sends link PAUSE" : "obeys link PAUSE";
    case Field::negotiated: return "PFC waits for DCBX";
    case Field::marking_off: return "ECN is off";
    case Field::sized_metres: return sized_metres_name;
    case Field::sized_frame: return "frame that headroom is sized for";
    case Field::wred_drop: return is_whole ? "WRED drops" : "WRED drops from queue {}";
    case Field::shaper: return is_whole ? "shaper" : "shaper on queue {}";
    case Field::policer: return is_whole ? "policer" : "policer on class {}";
    case Field::egress_dscp: return is_whole ? "rewritten DSCP" : "rewritten DSCP of class {}";
    case Field::lossy_class: return "class {} is lossy";
    case Field::lossy_queue: return "queue {} is lossy";
    case Field::lossy_group: return "group {} is lossy";
    case Field::wrong_queue: return "pauses miss class {}";
    case Field::no_pool: return is_whole ? "no lossless pool" : "no lossless pool for priority {}";
    case Field::no_egress_pool: return is_whole ? "no egress pool" : "no egress pool for queue {}";
    default: return nullptr;
  }
}

}  // namespace

Value unmodelled_settings(const Settings& settings, const std::map<int, VlanInterface>& interfaces) {
  Value table = Value::table();
  for (const Setting& s : settings.all()) {
    const char* name = s.field > Field::frame_mtu ? unmodelled_name(s) : nullptr;
    const bool is_number =
        s.field == Field::sized_metres || s.field == Field::sized_frame || s.field == Field::egress_dscp;
    if (name != nullptr && (is_number || (s.value != 0 && s.origin.is_stated())))
      table.append(fmt::format(fmt::runtime(name), s.index), is_number ? Value(s.whole()) : Value(true));
  }
  for (const auto& [number, each] : interfaces) {
    if (each.mtu) table.append("MTU of " + each.name, std::llround(*each.mtu));
  }
  return table;
}

}  // namespace nodrop::configs
