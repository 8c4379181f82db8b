#include "core/limits.hpp"
#include "fabric/topology.hpp"

namespace nodrop {
namespace {

struct Star {
  std::int64_t hosts = 0;

  void declare(Parameters& p) {
    p.add("hosts", hosts, "Number of hosts.").between<std::int64_t>(1, limits::ports_per_node).required();
  }

  void build(NetworkBuilder& builder) const {
    builder.refuse_clos_options();
    builder.add_hosts(hosts);
    const NodeId centre = builder.add_switches("switch", 1);
    for (HostId host = 0; host < hosts; ++host) builder.connect(host, centre, builder.link());
    builder.network().description = "star";
  }
};

}  // namespace

TopologyKind star_topology() { return topology_kind<Star>("star", "Hosts on one switch, `switch0`."); }

}  // namespace nodrop
