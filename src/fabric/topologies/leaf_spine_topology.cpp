#include <fmt/core.h>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "fabric/topologies/clos.hpp"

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
    const int homes = builder.clos_options().dual_homed ? 2 : 1;
    if (leaves % homes != 0) {
      throw InputError(builder.table()["leaves"].place, fmt::format("{} leaves do not make M-LAG pairs", leaves),
                       fmt::format("use {}", leaves + 1));
    }
    const LinkSpec up = uplink.over(builder.link(), builder.table()["uplink_cable"].place);
    build_clos(builder, {.name = fmt::format("leaf-spine, {} and {}", counted(leaves, "leaf", "leaves"),
                                             counted(spines, "spine")),
                         .hosts = std::int64_t{leaves} / homes * hosts_per_leaf,
                         .hosts_per_leaf = hosts_per_leaf,
                         .spines = {spines, links_per_spine, up}});
  }
};

}  // namespace

TopologyKind leaf_spine_topology() {
  return topology_kind<LeafSpine>("leaf-spine", "Two tiers: every leaf is linked to every spine.");
}

}  // namespace nodrop
