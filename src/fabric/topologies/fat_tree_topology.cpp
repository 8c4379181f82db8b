#include <fmt/core.h>

#include "fabric/topologies/clos.hpp"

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
    const int half = k / 2;
    const LinkSpec up = uplink.over(builder.link(), builder.table()["uplink_cable"].place);
    build_clos(builder, {.name = fmt::format("fat tree, k = {}", k),
                         .hosts = k * half * half,
                         .hosts_per_leaf = half,
                         .pods = k,
                         .spines = {half, 1, up},
                         .cores = {half, 1, up}});
  }
};

}  // namespace

TopologyKind fat_tree_topology() {
  return topology_kind<FatTree>("fat-tree",
                                "Three tiers: k pods of k/2 leaves and k/2 spines, under (k/2)² cores; k³/4 hosts.");
}

}  // namespace nodrop
