#include "analysis/check/congestion_site.hpp"

#include <fmt/core.h>

#include "simulation/model.hpp"
#include "simulation/results.hpp"

namespace nodrop {

std::optional<Finding> congestion_site(const Model& model, const Results& results) {
  const Fabric& fabric = model.fabric;
  bool congested = false;
  PortId worst = no_id;
  double most_waiting = 0;
  for (PortId port = 0; port < results.ports.size(); ++port) {
    const PortCounters& counters = results.ports[port];
    if (fabric.is_host(fabric.ports[port].node)) continue;
    congested |= counters.marked + counters.pauses_sent + counters.dropped > 0;
    const bool held_back = 20 * counters.paused > results.end;  // its queue is the effect of congestion further on
    if (held_back || counters.waited_ps <= most_waiting) continue;
    most_waiting = counters.waited_ps;
    worst = port;
  }
  if (!congested || worst == no_id || results.fabric_failed()) return std::nullopt;
  Finding finding{Severity::note, "congestion", "", {fabric.link_label(worst)}};
  const int own = fabric.nodes[fabric.ports[worst].node].level, peer = fabric.nodes[fabric.peer_node(worst)].level;
  if (fabric.is_host(fabric.peer_node(worst))) {
    finding.message = "The worst congestion was an incast: packets waited most at a port that faces a host.";
    finding.fix = "no balancer can help; the senders must slow down";
  } else {
    finding.message = fmt::format("The worst congestion was inside the fabric: packets waited most at {}.",
                                  peer > own   ? "an uplink"
                                  : peer < own ? "a downlink"
                                               : "a crosslink");
    finding.fix = "if other paths had room, try another switch.balance.mode; otherwise add links";
  }
  return finding;
}

}  // namespace nodrop
