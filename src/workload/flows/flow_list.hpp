#pragma once

#include <memory>
#include <string>
#include <vector>

#include "workload/traffic_kind.hpp"

namespace nodrop {

struct ListedFlow {
  HostId from = 0;
  HostId to = 0;
  Bytes size;
  Time start;  // the earliest, from the entry's start
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = roce_port;
  int priority = 3;
  std::uint32_t opens = no_id;  // into FlowList::openings: the gates that count its end
  std::uint32_t gate = no_id;   // it waits until this gate has counted `needs` ends
  std::uint32_t needs = 0;
};

// Counts the ends of other flows, for the flows of one host that wait for them.
struct FlowGate {
  HostId host = 0;
  std::string name;
};

// Flows that are all known beforehand.
struct FlowList {
  std::vector<ListedFlow> flows;
  std::vector<FlowGate> gates;
  std::vector<std::vector<std::uint32_t>> openings;

  // With the entry's priority, at its start.
  ListedFlow& add(const TrafficContext& context, HostId from, HostId to, Bytes size);
};

// A host starts its flows by time, and equal times in the list's order.
std::unique_ptr<Traffic> flow_list_traffic(FlowList list, const TrafficContext& context);

// The hosts that `selection` names, each once and at least two; all of them if it is null.
std::vector<HostId> select_peers(const Value& selection, const TrafficContext& context);

}  // namespace nodrop
