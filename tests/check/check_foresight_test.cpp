// What check must foresee, because a run would lose it.
#include <gmock/gmock.h>

#include "check/dependencies.hpp"
#include "check_fabrics.hpp"
#include "support/files.hpp"

namespace nodrop::testing {
namespace {

bool has(const std::string& toml, const std::string& rule, Severity severity = Severity::error) {
  return std::ranges::any_of(checked(toml).findings, [&](const Finding& finding) {
    return finding.rule == rule && finding.severity == severity;
  });
}

std::string link_fault(const std::string& a, const std::string& b, int at_us, const std::string& more = "") {
  return fmt::format("[[fault]]\nkind = 'link-down'\nlink = ['{}', '{}']\nat = '{}us'\n{}\n", a, b, at_us, more);
}

TEST(CheckForesight, ACutIsNoRailOnlyFabric) {
  const std::string servers = leaf_spine_text(4, 2, 2) + "gpus_per_server = 4\n";
  EXPECT_TRUE(
      has(servers + "down = [['leaf0', 'spine0'], ['leaf1', 'spine1'], ['leaf2', 'spine0'], ['leaf3', 'spine1']]",
          "unreachable"));
  std::string faults;
  for (int leaf = 0; leaf < 4; ++leaf)
    faults += link_fault(fmt::format("leaf{}", leaf), fmt::format("spine{}", leaf % 2), 1);
  EXPECT_TRUE(has(servers + faults, "unreachable"));

  const auto cabled = [](const char* links) {
    return fmt::format("topology = {{ kind = 'custom', hosts = 4, gpus_per_server = 2, links = [{}] }}", links);
  };
  EXPECT_FALSE(has(cabled("[0, 'a'], [1, 'b'], [2, 'a'], [3, 'b']"), "unreachable"));
  EXPECT_TRUE(has(cabled("[0, 'a'], [1, 'b'], [2, 'b'], [3, 'a']"), "unreachable"));  // the rails are crossed
}

TEST(CheckForesight, TrafficMustHaveAWay) {
  const std::string rails =
      "topology = { kind = 'rail', servers = 2, gpus_per_server = 2, rail_only = true }\n[[traffic]]\n";
  EXPECT_FALSE(has(rails + "kind = 'permutation'\nshift = 2\nsize = 1", "no-route"));
  EXPECT_TRUE(has(rails + "kind = 'permutation'\nshift = 1\nsize = 1", "no-route"));
  EXPECT_FALSE(has(rails + "kind = 'collective'\nop = 'alltoall'\nsize = 4", "no-route"));
  const std::string tenants = star_text(4) + "[[tenant]]\nname = 'a'\nhosts = '0-1'\n[[traffic]]\n";
  for (const std::string entry :
       {"kind = 'collective'\nsize = 4\nranks = ", "kind = 'request'\nfrom = 0\nsize = 1\nto = ",
        "kind = 'poisson'\nload = 0.1\nduration = '1us'\nsizes = 1\nhosts = "}) {
    const std::string toml = tenants + entry;
    EXPECT_FALSE(has(toml + "'0-1'", "no-route")) << entry;
    EXPECT_TRUE(has(toml + "'0-2'", "no-route")) << entry;
  }
}

TEST(CheckForesight, APriorityInATableOfFlowsCounts) {
  const ScratchFolder folder;
  const auto with = [&](const char* priority) {
    const std::string path =
        folder.write("f.csv", fmt::format("src,dst,bytes,priority\n0,1,1,3\n1,0,1,{}\n", priority));
    return fmt::format("{}[[traffic]]\nkind = 'trace'\nfile = '{}'", star_text(2), path);
  };
  EXPECT_FALSE(has(with("3"), "lossy-class"));
  EXPECT_TRUE(has(with("0"), "lossy-class"));
}

TEST(CheckForesight, NcclsTrafficClassMayBeLossy) {
  const auto with = [](int traffic_class) {
    return fmt::format(
        "switch.pfc.priorities = [3]\nserver.model = 'h100'\nnccl.env = 'NCCL_IB_TC={}'\n{}"
        "[[traffic]]\nkind = 'collective'\nsize = 1",
        traffic_class, star_text(2));
  };
  EXPECT_FALSE(has(with(106), "lossy-class"));  // DSCP 26, in priority 3
  EXPECT_TRUE(has(with(160), "lossy-class"));   // DSCP 40, in priority 5
}

TEST(CheckForesight, RetriesMustOutlastConvergence) {
  const std::string toml =
      leaf_spine_text(2, 2, 1) + link_fault("leaf0", "spine0", 1) + "[[traffic]]\nkind = 'permutation'\nsize = 1\n";
  EXPECT_FALSE(has("nic.timeout = '15ms'\n" + toml, "gives-up", Severity::warning));
  EXPECT_TRUE(has("nic.timeout = '14ms'\n" + toml, "gives-up", Severity::warning));  // 7 retries, and 100 ms
}

TEST(CheckForesight, CellsWaitOnlySoLongForASlowLink) {
  const auto slowed = [](int hosts_per_leaf, const char* speed) {
    return fmt::format(
        "switch.balance.mode = 'cell'\n{}[[fault]]\nkind = 'slow-link'\nlink = ['leaf1', 'spine0']\nspeed = '{}'\n",
        leaf_spine_text(2, 4, hosts_per_leaf), speed);
  };
  // A host's credits cover some 100 KB: 16 us at 50G, and 800 us at 1G.
  EXPECT_FALSE(has(slowed(1, "50G"), "cell-skew"));
  EXPECT_TRUE(has(slowed(1, "1G"), "cell-skew"));
  EXPECT_TRUE(has(slowed(16, "10G"), "cell-skew"));
  EXPECT_TRUE(
      has(slowed(1, "10G") + "[[traffic]]\nkind = 'collective'\nsize = 1\nalgorithm = 'in-network'", "cell-skew"));
}

TEST(CheckForesight, WhatCellsAreGrantedMustFit) {
  const std::string toml =
      "switch.balance.mode = 'cell'\n" + leaf_spine_text(2, 3, 1) + "speed = '400G'\nuplink_speed = '100G'\n";
  EXPECT_FALSE(has(toml, "cell-buffer"));
  EXPECT_TRUE(has("switch.buffer = '1MB'\n" + toml, "cell-buffer"));
}

TEST(CheckForesight, ParallelLinksToHostsReorder) {
  for (const std::string keys : {"nic.entropy = 'packet'\n", "switch.balance.mode = 'spray'\n"}) {
    EXPECT_FALSE(has(keys + leaf_spine_text(2, 1, 2), "reordering", Severity::warning));
    EXPECT_TRUE(has(keys + leaf_spine_text(2, 1, 2) + "links_per_leaf = 2", "reordering", Severity::warning));
  }
}

TEST(CheckForesight, FaultsThatLengthenNoPathAreOneCase) {
  std::string toml = leaf_spine_text(16, 4, 2) + link_fault("host3", "leaf1", 5, "duration = '1ms'");
  for (int leaf = 0; leaf < 16; ++leaf)
    toml += link_fault(fmt::format("leaf{}", leaf), fmt::format("spine{}", leaf % 4), 10 + leaf);
  EXPECT_EQ(checked(toml).search.examined, 1);
  EXPECT_EQ(checked(toml).deadlock_free, true);
  EXPECT_TRUE(has(toml, "unreachable", Severity::warning));
}

TEST(CheckForesight, AgreesWithExaminingEveryStateOfTheFaults) {
  int shortened = 0, cycles = 0;
  for (int seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const RandomFabric drawn = random_fabric(random, false);
    std::string toml = (random.chance(0.3) ? "routing.mode = 'up-down'\n" : "") + drawn.topology;
    for (const auto& [a, b] : std::set(drawn.trunks.begin(), drawn.trunks.end())) {
      if (a < b && random.chance(0.3))
        toml += link_fault(a, b, pick(random, {1, 2, 3, 4, 5, 6}), pick(random, {"", "duration = '2us'"}));
    }
    const Model model(scenario_of(toml));
    const Fabric& fabric = model.fabric;
    const Survey survey(model);
    bool cycle = !trace_dependencies(survey, fabric.routes).cycle.empty(), transient = false;
    std::vector<bool> live = live_ports(fabric);
    std::set<std::vector<bool>> seen = {live};
    Routes before = fabric.routes;
    for (auto event = model.faults.begin(); event != model.faults.end();) {
      for (const Time at = event->at; event != model.faults.end() && event->at == at; ++event) {
        for (const PortId port : event->links) live[port] = live[fabric.ports[port].peer] = !event->begins;
      }
      Routes after(fabric, fabric.routing.mode, live);
      cycle = cycle || !trace_dependencies(survey, after).cycle.empty();
      if (seen.insert(live).second)
        transient = transient || !trace_dependencies(survey, before.repaired_locally(fabric, after)).cycle.empty();
      before = std::move(after);
    }
    const CheckResult result = check(model);
    ASSERT_EQ(result.deadlock_free, !cycle) << toml;
    ASSERT_TRUE(cycle || !transient || result.transient_cycle) << toml;
    cycles += static_cast<int>(cycle);
    shortened += static_cast<int>(!cycle && result.search.examined + 1 < std::ssize(seen));
  }
  EXPECT_GT(shortened, 1);
  EXPECT_GT(cycles, 15);
}

}  // namespace
}  // namespace nodrop::testing
