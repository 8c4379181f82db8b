#include <fmt/core.h>

#include "fabric/topology.hpp"

namespace nodrop {
namespace {

// Al-Fares, Loukissas and Vahdat, "A Scalable, Commodity Data Center Network Architecture" (2008).
struct FatTree {
  int k = 0;
  LinkKeys uplink;

  void declare(Parameters& p) {
    p.add("k", k, "Ports on each switch, an even number.").between(2, 200).required();
    uplink.declare(p, "uplink_", "the links between switches");
  }

  void build(NetworkBuilder& builder) const {
    if (k % 2 != 0) {
      throw InputError(builder.table()["k"].place, fmt::format("topology.k = {} is odd", k),
                       fmt::format("use {}", k + 1));
    }
    const int half = k / 2, leaves = k * half, hosts = leaves * half;
    builder.reserve(hosts, 2 * leaves + half * half, 3 * hosts);
    const LinkSpec up = uplink.over(builder.link(), builder.table()["uplink_cable"].place);
    builder.add_hosts(hosts);
    const NodeId leaf0 = builder.add_switches("leaf", leaves), spine0 = builder.add_switches("spine", leaves);
    const NodeId core0 = builder.add_switches("core", half * half);
    for (int host = 0; host < hosts; ++host) builder.connect(host, leaf0 + host / half, builder.link());
    for (int leaf = 0; leaf < leaves; ++leaf) {
      for (int i = 0; i < half; ++i) builder.connect(leaf0 + leaf, spine0 + leaf / half * half + i, up);
    }
    for (int spine = 0; spine < leaves; ++spine) {
      for (int i = 0; i < half; ++i) builder.connect(spine0 + spine, core0 + spine % half * half + i, up);
    }
    builder.network().description = fmt::format("fat tree, k = {}", k);
  }
};

}  // namespace

TopologyKind fat_tree_topology() {
  return topology_kind<FatTree>("fat-tree",
                                "Three tiers: k pods of k/2 leaves and k/2 spines, under (k/2)² cores; k³/4 hosts.");
}

}  // namespace nodrop
