#include <fmt/core.h>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "fabric/topology.hpp"

namespace nodrop {
namespace {

struct LeafSpine {
  int leaves = 0;
  int spines = 0;
  int hosts_per_leaf = 0;
  int links_per_spine = 1;
  LinkKeys uplink;

  void declare(Parameters& p) {
    constexpr int most = limits::ports_per_node;
    p.add("leaves", leaves, "Number of leaves.").between(1, most).required();
    p.add("spines", spines, "Number of spines.").between(1, most).required();
    p.add("hosts_per_leaf", hosts_per_leaf, "Hosts on each leaf. They fill the leaves in order.")
        .between(1, most)
        .required();
    p.add("links_per_spine", links_per_spine, "Parallel links from each leaf to each spine.").between(1, most);
    uplink.declare(p, "uplink_", "the links between leaves and spines");
  }

  void build(NetworkBuilder& builder) const {
    const double hosts = 1.0 * leaves * hosts_per_leaf;
    builder.reserve(hosts, leaves + spines, hosts + 1.0 * leaves * spines * links_per_spine);
    const LinkSpec up = uplink.over(builder.link(), builder.table()["uplink_cable"].place);
    builder.add_hosts(std::int64_t{leaves} * hosts_per_leaf);
    const NodeId leaf0 = builder.add_switches("leaf", leaves), spine0 = builder.add_switches("spine", spines);
    for (int leaf = 0; leaf < leaves; ++leaf) {
      for (int i = 0; i < hosts_per_leaf; ++i) builder.connect(leaf * hosts_per_leaf + i, leaf0 + leaf, builder.link());
      for (int i = 0; i < spines * links_per_spine; ++i)
        builder.connect(leaf0 + leaf, spine0 + i / links_per_spine, up);
    }
    builder.network().description =
        fmt::format("leaf-spine, {} and {}", counted(leaves, "leaf", "leaves"), counted(spines, "spine"));
  }
};

}  // namespace

TopologyKind leaf_spine_topology() {
  return topology_kind<LeafSpine>("leaf-spine", "Two tiers: every leaf is linked to every spine.");
}

}  // namespace nodrop
