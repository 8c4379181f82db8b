// Whole runs of flows on links, against closed forms. A byte takes 80 ps.
#include <gtest/gtest.h>

#include "engines/flow_runs.hpp"

namespace nodrop::testing {
namespace {

constexpr std::int64_t ten_megabytes = 2560 * 4096;

double end_of(const Value& summary) { return figure(summary, "end_us"); }

TEST(Fluid, ALoneFlowIsStoredAndForwardedAndThenAcknowledged) {
  const Value summary = by_flows(leaf_spine(2, 1, 1) + flow("f", 0, 1, ten_megabytes));
  const double frame = (4096 + 82) * 80e-6, ack = 86 * 80e-6;
  EXPECT_NEAR(end_of(summary), wire_us(ten_megabytes) + 3 * frame + 4 * ack + 8, 0.001);
  EXPECT_NEAR(figure(summary, "slowdown.max"), 1, 1e-5);
  EXPECT_EQ(figure(summary, "packets.data_hops"), 4 * 2560);
  EXPECT_EQ(summary["engine"].string(), "flow");
}

TEST(Fluid, PausesKeepAnIncastsLinkFullAndItsQueueAtThePauseLevel) {
  const Value summary = by_flows(star(5) + incast(4, ten_megabytes), {"switch.pfc.pause_at=500KB"});
  EXPECT_NEAR(end_of(summary), 4 * wire_us(ten_megabytes) + 4.4, 10);  // with a round trip
  EXPECT_NEAR(figure(summary, "queue.peak_bytes") / 4, 500e3, 150e3);
  // Each sender is stopped for three quarters of the time, but for what the buffer takes.
  EXPECT_NEAR(figure(summary, "pfc.paused_us") / 4, 0.75 * end_of(summary) - 4 * wire_us(500'000), 60);
  EXPECT_TRUE(summary["pfc"]["pause_frames"].is_null());
  EXPECT_EQ(figure(summary, "packets.dropped"), 0);
}

TEST(Fluid, PrioritiesAreServedStrictlyOrByWeight) {
  const std::string toml =
      star(3) + flow("high", 1, 0, 4 * ten_megabytes, "priority = 4") + flow("low", 2, 0, 4 * ten_megabytes);
  const auto time_of_high = [&](const std::string& key) {
    return figure(by_flows(toml, {"switch.pfc.priorities=[3,4]", key}), "traffic.high.time_us") /
           wire_us(4 * ten_megabytes);
  };
  EXPECT_NEAR(time_of_high("switch.scheduler.strict=[4]"), 1, 0.01);
  EXPECT_NEAR(time_of_high("switch.scheduler.weights={3=25,4=75}"), 4.0 / 3, 0.01);
}

TEST(Fluid, ASlowHostOrLinkSetsThePaceWhileItLasts) {
  const std::string toml = star(2) + flow("f", 0, 1, 10 * ten_megabytes);
  EXPECT_NEAR(end_of(by_flows(toml + fault("slow-host", "host = 1\nspeed = '25G'"))), 10 * ten_megabytes * 8 / 25e3,
              50);  // a step
  const std::string slow_link =
      fault("slow-link", "link = ['host1', 'switch0']\nspeed = '50G'\nat = '1ms'\nduration = '2ms'");
  EXPECT_NEAR(end_of(by_flows(toml + slow_link)), wire_us(10 * ten_megabytes) + 1000, 20);
}

TEST(Fluid, AReductionFeelsASlowLinkFromItsStartToItsEnd) {
  const std::string toml = leaf_spine(2, 1, 2) + collective("allreduce", "40MB", "algorithm = 'in-network'");
  for (const char* link : {"['leaf0', 'spine0']", "['host0', 'leaf0']"}) {
    for (const char* start : {"0us", "500us"}) {
      const std::string slow =
          fault("slow-link", fmt::format("link = {}\nspeed = '25G'\nat = '{}'\nduration = '1ms'", link, start));
      EXPECT_NEAR(end_of(by_flows(toml + slow)), wire_us(40'000'000) + 750, 40) << link << start;
    }
  }
}

TEST(Fluid, EveryBalancerButTheHashFillsAllUplinks) {
  const std::string toml = leaf_spine(2, 4, 4) + "[[traffic]]\nkind = 'permutation'\nshift = 4\nsize = 41943040\n";
  for (const std::string mode : {"flow", "flowlet", "path-aware", "spray", "adaptive"}) {
    const Value summary = by_flows(toml, {"switch.balance.mode=" + mode, "nic.recovery=selective"});
    EXPECT_NEAR(end_of(summary), wire_us(4 * ten_megabytes), 20) << mode;
    EXPECT_NEAR(figure(summary, "balance.max_imbalance"), 1, 1e-3) << mode;
  }
  // Until it has learnt them, for 100 us, they are hashed.
  EXPECT_NEAR(end_of(by_flows(toml, {"switch.balance.mode=cluster"})), wire_us(4 * ten_megabytes) + 60, 60);
}

TEST(Fluid, SprayingIsHeldToItsSlowestLinkAndAdaptiveRoutingIsNot) {
  const std::string toml = leaf_spine(2, 2, 2) + flow("a", 0, 2, 10 * ten_megabytes) +
                           flow("b", 1, 3, 10 * ten_megabytes) +
                           fault("slow-link", "link = ['leaf0', 'spine0']\nspeed = '50G'");
  const auto stretch = [&](const std::string& mode) {
    return end_of(by_flows(toml, {"switch.balance.mode=" + mode, "nic.recovery=selective"})) /
           wire_us(10 * ten_megabytes);
  };
  EXPECT_NEAR(stretch("spray"), 200.0 / 100, 0.02);
  EXPECT_NEAR(stretch("adaptive"), 200.0 / 150, 0.02);
}

TEST(Fluid, BothEnginesHashOntoTheSameLinks) {
  const std::string toml = leaf_spine(4, 4, 4) + "[[traffic]]\nkind = 'permutation'\nsize = '400KB'\nqps = 3\n";
  for (const std::string key :
       {"seed=5", "topology.planes=2", "switch.balance.hash=murmur3", "switch.balance.weighting=path"}) {
    const Model model(scenario_of(toml, {key}));
    const Results flows = simulate(model, {.engine = EngineChoice::flow}), packets = simulate(model, {.threads = 1});
    for (PortId port = 0; port < model.fabric.ports.size(); ++port)
      ASSERT_EQ(flows.ports[port].data_frames, packets.ports[port].data_frames)
          << key << ' ' << model.fabric.link_label(port);
  }
}

// The job's calls are replayed, so its hosts have sent fewer messages in flows by the time the others begin.
TEST(Fluid, AnotherEntryOnTheSameHostsMovesNoHash) {
  const std::string late = "[[traffic]]\nkind = 'permutation'\nsize = '400KB'\nstart = '5ms'\npriority = 4\n";
  const std::string job = collective("alltoall", "8KB", "ranks = '0-3'\nrepeat = 100");  // inside one leaf
  const Model model(scenario_of(leaf_spine(4, 4, 4) + job + late));
  const Results flows = simulate(model, {.engine = EngineChoice::flow}), packets = simulate(model, {.threads = 1});
  EXPECT_GT(flows.knowledge().collectives, 50);
  for (PortId port = 0; port < model.fabric.ports.size(); ++port)
    ASSERT_EQ(flows.ports[port].data_frames, packets.ports[port].data_frames) << model.fabric.link_label(port);
}

TEST(Fluid, LongFlowsUnderDcqcnArePricedAndKeepTheirLinkNearlyFull) {
  const Value summary = by_flows(star(5) + incast(4, 1000 * ten_megabytes), {"nic.cc=dcqcn"});
  const double use = 4 * wire_us(1000 * ten_megabytes) / end_of(summary);
  EXPECT_GT(use, 0.9);
  EXPECT_LE(use, 1);
  EXPECT_GT(figure(summary, "approximate.steady_us"), 0.8 * end_of(summary));
  EXPECT_TRUE(summary["packets"]["ecn_marked"].is_null());
}

TEST(Outages, AFlowThatIsStillSendingGoesOnAtOnceAndAnotherAtItsTimeout) {
  const auto end_with = [](std::int64_t size) {
    const std::string outage = fault("link-down", "link = ['host1', 'switch0']\nat = '100us'\nduration = '2ms'");
    return end_of(by_flows(star(2) + flow("f", 0, 1, size) + outage, {"routing.detect=10us", "nic.timeout=30ms"}));
  };
  EXPECT_NEAR(end_with(10 * ten_megabytes), wire_us(10 * ten_megabytes) + 2010, 10);
  EXPECT_NEAR(end_with(ten_megabytes), wire_us(ten_megabytes) + 30'000, 10);
}

TEST(Outages, ACutThatLastsFailsTheFlowAndTheRing) {
  const std::string cut = star(4) + fault("link-down", "link = ['host1', 'switch0']\nat = '100us'");
  for (const std::string& traffic :
       {flow("f", 0, 1, ten_megabytes), collective("allreduce", "1GB", "algorithm = 'ring'")}) {
    const Value summary = by_flows(cut + traffic, {"nic.timeout=1ms"});
    EXPECT_EQ(summary["status"].string(), "failed");
    EXPECT_TRUE(summary["packets"]["dropped"].is_null());
  }
}

TEST(Doubts, WhatItDoesNotFollowIsNamed) {
  const std::string burst = leaf_spine(2, 2, 4) + incast(6, ten_megabytes);
  const auto doubt = [](const Value& summary) {
    for (const Value& finding : summary["findings"].items()) {
      if (finding["rule"].string() == "approximation-doubtful") return finding["message"].string();
    }
    return std::string();
  };
  const auto names = [&](const Value& summary, const std::string& cause) {
    return doubt(summary).find(cause) != std::string::npos;
  };
  EXPECT_EQ(doubt(by_flows(burst)), "");
  EXPECT_TRUE(names(by_flows(burst, {"switch.pfc.mode=off", "switch.buffer=2MB"}), "would drop"));
  EXPECT_TRUE(names(by_flows(burst, {"switch.balance.mode=spray"}), "go-back-N"));
  EXPECT_TRUE(names(by_flows(burst, {"nic.cc=timely"}), "timely"));
  EXPECT_TRUE(names(by_flows(burst, {"nic.timeout=50us"}), "nic.timeout"));
  EXPECT_TRUE(names(by_flows(burst, {"nic.cc=hpcc", "switch.balance.mode=spray"}), "telemetry"));
  const std::string both_ways = leaf_spine(2, 1, 8) + "[[traffic]]\nkind = 'permutation'\nshift = 8\nsize = '4MB'\n";
  EXPECT_TRUE(names(by_flows(both_ways, {"nic.cc=swift"}), "ACKs"));
  const std::string swap = star(2) + flow("a", 0, 1, 2'000'000) + flow("b", 1, 0, 2'000'000);
  EXPECT_TRUE(names(by_flows(swap, {"nic.cc=hpcc", "nic.rdma_mtu=1KiB"}), "small packets"));
  EXPECT_EQ(doubt(by_flows(swap, {"nic.cc=hpcc"})), "");
  EXPECT_TRUE(names(by_flows(swap + collective("allreduce", "1KB", "algorithm = 'in-network'")), "in-network"));
  EXPECT_TRUE(names(by_flows(star(2) + flow("f", 0, 1, 20'000), {"nic.window=20KB"}), "nic.window"));
  EXPECT_TRUE(names(by_flows(burst, {"nic.window=40KB"}), "nic.window"));
  EXPECT_TRUE(names(by_flows(burst + fault("slow-link", "link = ['leaf0', 'spine0']\nspeed = '10G'"),
                             {"switch.balance.mode=spray", "nic.recovery=selective"}),
                    "slow link"));
  EXPECT_TRUE(names(by_flows(burst + fault("loss", "probability = 0.01")), "loss"));
  EXPECT_TRUE(names(by_flows(star(3) + incast(2, 8'000'000), {"nic.cc=dcqcn", "topology.speed=200G"}), "chance"));
  const std::string long_job =
      collective("alltoall", "8MB", "ranks = '3-10'\nrepeat = 300") + flow("x", 3, 4, 9'000'000'000);
  EXPECT_TRUE(names(by_flows(star(11) + incast(2, 8'000'000) + long_job, {"nic.cc=dcqcn", "topology.speed=200G"}),
                    "burst is a matter of chance"));
  EXPECT_TRUE(names(by_flows(burst, {"switch.balance.mode=cell", "nic.cc=swift"}), "scheduled"));
  EXPECT_TRUE(
      names(by_flows(leaf_spine(2, 1, 1) + flow("f", 0, 1, 20'000), {"switch.balance.mode=cell"}), "too short"));
  EXPECT_TRUE(names(by_flows(burst, {"switch.balance.mode=cell", "switch.pfc.pause_at=50KB"}), "wait for credit"));
  EXPECT_TRUE(
      names(by_flows(leaf_spine(2, 2, 8) + incast(15, 4'000'000), {"switch.balance.mode=cluster"}), "is moved"));
  const std::string wide = leaf_spine(4, 2, 2) + incast(7, 16'000'000);
  EXPECT_TRUE(names(by_flows(wide, {"switch.balance.mode=flowlet", "nic.cc=none"}), "is moved"));
  EXPECT_EQ(doubt(by_flows(wide, {"switch.balance.mode=flowlet", "nic.cc=none", "switch.balance.flowlet_gap=1s"})), "");
  EXPECT_EQ(doubt(by_flows(burst, {"switch.balance.mode=cell"})), "");
  EXPECT_EQ(doubt(by_flows(star(2) + flow("f", 0, 1, ten_megabytes), {"nic.cc=timely"})), "");

  const std::string rails = "server.model = 'h100'\n[topology]\nkind = 'rail'\nservers = 4\nspeed = '400G'\n";
  const std::string uneven = rails + collective("alltoall", "2GiB", "ranks = '0-27'");
  EXPECT_TRUE(names(by_flows(uneven), "all-to-alls"));
  EXPECT_EQ(doubt(by_flows(uneven, {"nic.cc=none"})), "");
  EXPECT_EQ(doubt(by_flows(rails + collective("alltoall", "2GiB"))), "");
  EXPECT_TRUE(names(
      by_flows(rails + collective("allreduce", "4GiB", "algorithm = 'tree'"), {"switch.profile=infiniband"}), "trees"));
  const std::string beside = rails + collective("allreduce", "4GiB", "algorithm = 'ring'") +
                             "[[traffic]]\nname = 'b'\nkind = 'collective'\nop = 'allgather'\nsize = '1GiB'\n";
  EXPECT_TRUE(names(by_flows(beside + "ranks = '0-7'\n"), "scale-up port"));
  const std::string narrow =
      "server.model = 'h100'\nnic.model = 'connectx-7'\n[topology]\nkind = 'leaf-spine'\nleaves = 3\nspines = 8\n"
      "hosts_per_leaf = 16\ngpus_per_server = 8\nspeed = '400G'\n";
  EXPECT_TRUE(names(by_flows(narrow + collective("alltoall", "16MiB", "repeat = 2")), "starved"));

  // Two neighbours share each uplink. In step they leave it idle between rounds, and packets soon fall out of step.
  EXPECT_TRUE(
      names(by_flows(leaf_spine(2, 1, 2) + collective("reduce-scatter", "1MB", "ranks = [2, 1, 3, 0]\nrepeat = 32"),
                     {"topology.speed=400G", "topology.uplink_cable=200m"}),
            "a matter of chance"));

  std::string ring = custom(
      4,
      R"(["host0", "a"], ["host1", "b"], ["host2", "c"], ["host3", "d"], ["a", "b"], ["b", "c"], ["c", "d"], ["d", "a"])");
  ring += "[[traffic]]\nkind = 'permutation'\nshift = 2\nsize = '50MB'\nqps = 1\n" + collective("alltoall", "100MB");
  EXPECT_TRUE(names(by_flows(ring, {"switch.pfc.pause_at=100KB"}), "deadlock"));
}

}  // namespace
}  // namespace nodrop::testing
