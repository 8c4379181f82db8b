#pragma once

#include <functional>
#include <memory>

#include "scenario/section.hpp"
#include "workload/traffic.hpp"

namespace nodrop {

// What a kind of traffic is built from, beside its own keys.
struct TrafficContext {
  const Scenario& scenario;
  const Fabric& fabric;
  const Value& table;           // the entry, for places
  std::uint64_t key;            // for its random streams: from the seed and the entry's name
  Message message;              // with the keys that all kinds share (priority, verb, qps); copy it for each message
  const Workload& earlier;      // the entries before this one
  std::vector<int> priorities;  // of a co-flow, by iteration; the last one holds from there on. Otherwise empty.
};

// A value of traffic.kind. A file NAME_traffic.cpp defines `TrafficKind NAME_traffic()`.
struct TrafficKind {
  using Builder = std::function<std::unique_ptr<Traffic>(const TrafficContext&)>;

  Section section;
  // Reads the entry, with the kind's own keys added to the shared ones.
  std::function<Builder(const Value&, Parameters&)> read;
};

// `Keys` has `declare(Parameters&)` and `std::unique_ptr<Traffic> build(const TrafficContext&) const`.
template <class Keys>
TrafficKind traffic_kind(const std::string& name, const std::string& about) {
  return {section_of<Keys>("traffic[]", name, about), [](const Value& table, Parameters& parameters) {
            Keys keys;
            keys.declare(parameters);
            parameters.read(table, "traffic");
            return [keys](const TrafficContext& context) { return keys.build(context); };
          }};
}

std::vector<TrafficKind> traffic_kinds();

}  // namespace nodrop
