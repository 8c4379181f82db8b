#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "core/random.hpp"
#include "support/fabrics.hpp"

namespace nodrop::testing {
namespace {

constexpr int no_path = 1000;

// Tiers of switches with links between random ones, some parallel and some down. Copying a switch's uplinks makes the
// twins that the route search treats together. Some hosts have two homes.
std::string random_fabric(Random& random) {
  const int switches = 2 + random.below(7), hosts = 2 + random.below(6), leaves = 1 + random.below(switches);
  std::string links, down;
  const auto link = [&](const std::string& a, int b) {
    const std::string ends = fmt::format("['{}', 's{}'],", a, b);
    links += ends;
    if (random.chance(0.08)) down += ends;
  };
  for (int host = 0; host < hosts; ++host) {
    for (int home = random.chance(0.25) ? 2 : 1; home > 0; --home)
      link(fmt::format("host{}", host), random.below(leaves));
  }
  const bool has_twins = random.chance(0.5);
  const double density = 0.2 + 0.5 * random.uniform();
  for (int b = 1; b < switches; ++b) {
    const bool serves_all_leaves = random.chance(0.6);
    for (int a = 0; a < b; ++a) {
      const bool linked = has_twins && a < leaves ? b >= leaves && serves_all_leaves : random.chance(density);
      for (int copy = linked ? 1 + random.chance(0.2) : 0; copy > 0; --copy) link(fmt::format("s{}", a), b);
    }
  }
  return fmt::format("[topology]\nkind = 'custom'\nhosts = {}\nlinks = [{}]\ndown = [{}]\n", hosts, links, down);
}

// Routes to one host, by trying every path.
class Oracle {
 public:
  Oracle(const Fabric& fabric, HostId destination) : fabric_(fabric), destination_(destination) {}

  int distance(NodeId node) const {
    const int descent = shortest(node, up_down(), 0);
    int best = descent;
    for (const NodeId peer : neighbours(node)) {
      if (up_down() && descent >= no_path && rise(node, peer) > 0) best = std::min(best, 1 + distance(peer));
    }
    return best;
  }

  std::vector<PortIndex> next_hops(NodeId node) const {
    std::vector<PortIndex> ports;
    for (const PortId port : fabric_.ports_of(node)) {
      if (fabric_.ports[port].is_live() && leads_on(node, fabric_.peer_node(port)))
        ports.push_back(fabric_.index_of(port));
    }
    return ports;
  }

 private:
  bool up_down() const { return fabric_.routing.mode == RoutingMode::up_down; }
  int rise(NodeId from, NodeId to) const { return fabric_.nodes[to].level - fabric_.nodes[from].level; }

  std::vector<NodeId> neighbours(NodeId node) const {
    std::vector<NodeId> result;
    for (const PortId port : fabric_.ports_of(node)) {
      const NodeId peer = fabric_.peer_node(port);
      const bool is_usable = fabric_.ports[port].is_live() && (!fabric_.is_host(peer) || peer == destination_);
      if (is_usable && std::ranges::count(result, peer) == 0) result.push_back(peer);
    }
    return result;
  }

  // On the way down, a step sideways is allowed at the top, and over a peer link to the host's own switch.
  bool may_descend(NodeId from, NodeId to) const {
    if (rise(from, to) != 0) return rise(from, to) < 0;
    return std::ranges::count(neighbours(to), destination_) > 0 ||
           std::ranges::none_of(neighbours(from), [&](NodeId peer) { return rise(from, peer) > 0; });
  }

  int shortest(NodeId node, bool descending, std::uint64_t visited) const {
    if (node == destination_) return 0;
    int best = no_path;
    for (const NodeId peer : neighbours(node)) {
      if ((visited >> peer & 1) != 0 || (descending && !may_descend(node, peer)) || best == 1) continue;
      best = std::min(best, 1 + shortest(peer, descending, visited | std::uint64_t{1} << node));
    }
    return best;
  }

  bool leads_on(NodeId node, NodeId peer) const {
    if (fabric_.is_host(peer)) return peer == destination_;
    if (fabric_.is_host(node)) return distance(peer) < no_path;
    if (distance(node) >= no_path || distance(peer) != distance(node) - 1) return false;
    if (!up_down()) return true;
    if (shortest(node, true, 0) >= no_path) return rise(node, peer) > 0;
    return may_descend(node, peer) && shortest(peer, true, 0) < no_path;
  }

  const Fabric& fabric_;
  HostId destination_;
};

TEST(Routes, AgreeWithASearchOfEveryPath) {
  Random random(1);
  int unreachable = 0, several = 0;
  for (int round = 0; round < 150; ++round) {
    const std::string toml = random_fabric(random);
    for (const char* model : {"routing.mode=shortest", "routing.mode=up-down"}) {
      const Fabric fabric = fabric_of(toml, {model});
      const HostId to = random.below(fabric.host_count);
      const Oracle oracle(fabric, to);
      for (NodeId node = 0; node < fabric.node_count(); ++node) {
        if (node == to) continue;
        const std::vector<PortIndex> expected = oracle.next_hops(node);
        ASSERT_EQ(fabric.routes.next_hops(fabric, node, to), expected)
            << model << ", " << fabric.nodes[node].name << " to " << to << '\n'
            << toml;
        unreachable += expected.empty() ? 1 : 0;
        several += expected.size() > 1 ? 1 : 0;
        if (fabric.is_host(node)) continue;
        ASSERT_EQ(fabric.routes.distance(fabric, node, to), expected.empty() ? -1 : oracle.distance(node));
      }
    }
  }
  EXPECT_GT(unreachable, 100);
  EXPECT_GT(several, 100);
}

TEST(Routes, OnlyShortestPathsBounceOffALeaf) {
  const std::string toml = R"([topology]
      kind = "leaf-spine"
      leaves = 3
      spines = 2
      hosts_per_leaf = 1
      down = [["leaf0", "spine1"], ["leaf1", "spine0"]])";
  const Fabric bouncing = fabric_of(toml), strict = fabric_of(toml, {"routing.mode=up-down"});
  EXPECT_EQ(bouncing.routes.distance(bouncing, bouncing.ids.at("leaf0"), 1), 5);
  EXPECT_EQ(strict.routes.distance(strict, strict.ids.at("leaf0"), 1), -1);
}

// From `middle`, the way down through `low` and the way aside through `other` are both two links long.
TEST(Routes, UpDownTakesNoStepAsideBelowTheTopEvenIfItTies) {
  const std::string toml = R"([topology]
      kind = "custom"
      hosts = 2
      links = [["host0", "leaf"], ["host1", "low"], ["low", "leaf"], ["other", "leaf"],
               ["middle", "low"], ["middle", "other"], ["middle", "top"]])";
  const Fabric any = fabric_of(toml), strict = fabric_of(toml, {"routing.mode=up-down"});
  EXPECT_EQ(any.routes.next_hops(any, any.ids.at("middle"), 0), (std::vector<PortIndex>{0, 1}));
  EXPECT_EQ(strict.routes.next_hops(strict, strict.ids.at("middle"), 0), std::vector<PortIndex>{0});
}

}  // namespace
}  // namespace nodrop::testing
