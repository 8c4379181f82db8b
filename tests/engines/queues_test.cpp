// The order of bytes in fluid queues, and what senders hear of them. A byte takes 80 ps.
#include <gtest/gtest.h>

#include "engines/flow_runs.hpp"

namespace nodrop::testing {
namespace {

double time_of(const Value& summary, const std::string& entry) {
  return figure(summary, "traffic." + entry + ".time_us");
}

double flows_over_packets(const std::string& toml, const Keys& keys) {
  return figure(by_flows(toml, keys), "end_us") / figure(by_packets(toml, keys), "end_us");
}

TEST(Dice, BothEnginesBreakABalancersTiesAlike) {
  const std::string toml = leaf_spine(4, 8, 1) + "[[traffic]]\nkind = 'permutation'\nsize = '400KB'\n";
  for (const std::string mode : {"flow", "flowlet", "path-aware"}) {
    const Model model(scenario_of(toml, {"switch.balance.mode=" + mode}));
    const Results flows = simulate(model, {.engine = EngineChoice::flow}), packets = simulate(model, {.threads = 1});
    for (PortId port = 0; port < model.fabric.ports.size(); ++port)
      ASSERT_EQ(flows.ports[port].data_frames, packets.ports[port].data_frames) << mode;
  }
}

// Two senders that ignore marks keep 8 MB waiting, all of it marked. The newcomer has sent everything before its first
// byte is through. So it waits for that queue, its own bytes, and as many that the others bring meanwhile.
TEST(FluidQueues, AFlowIsNotCutBeforeItsFirstByteHasGoneThrough) {
  const std::string toml =
      star(4) + incast(2, 100'000'000) + flow("late", 3, 0, 3'000'000, "cc = 'dcqcn'\nstart = '2ms'");
  const double time = time_of(by_flows(toml, {"switch.pfc.pause_at=4MB"}), "late");
  EXPECT_NEAR(time, 8e6 * 80e-6 + 2 * wire_us(3'000'000), 20);
}

// The far one's first byte comes two links later, when the near one's last has gone.
TEST(FluidQueues, ShortFlowsFromNearAndFarDoNotMeet) {
  for (const char* queue_pairs : {"qps = 1", "qps = 3"}) {
    const std::string fabric = leaf_spine(2, 1, 2), near = flow("near", 1, 0, 24'576, queue_pairs),
                      far = flow("far", 2, 0, 24'576, queue_pairs);
    const std::string with_near = fabric + near;
    const Value both = by_flows(with_near + far);
    EXPECT_NEAR(time_of(both, "near"), time_of(by_flows(with_near), "near"), 0.01) << queue_pairs;
    EXPECT_NEAR(time_of(both, "far"), time_of(by_flows(fabric + far), "far"), 0.01) << queue_pairs;
  }
}

// Its ACK is behind 2 MB, which would take the slow link 16 ms.
TEST(FluidQueues, AnAckGoesOnWhenASlowLinkRecovers) {
  const std::string toml = leaf_spine(2, 1, 2) + flow("back", 0, 2, 2'000'000) +
                           flow("f", 3, 1, 1000, "start = '300us'") +
                           fault("slow-link", "link = ['leaf0', 'spine0']\nspeed = '1G'\nduration = '1ms'");
  EXPECT_NEAR(300 + time_of(by_flows(toml), "f"), 1000 + (wire_us(2'000'000) - 10), 25);
}

// Two senders keep 2 MB each waiting for host 0, in one plane. An ACK for host 0 is behind them if its data took that
// plane, since a NIC answers from the port that it was reached on.
TEST(FluidQueues, AnAckComesBackInThePlaneOfItsData) {
  const std::string toml = leaf_spine(1, 1, 4) + flow("f", 0, 3, 1000, "qps = 1\nstart = '1ms'") +
                           flow("a", 1, 0, 30'000'000, "qps = 1") + flow("b", 2, 0, 30'000'000, "qps = 1");
  int held_up = 0;
  for (int seed = 1; seed <= 12; ++seed) {
    const Keys keys = {"topology.planes=2", "switch.pfc.pause_at=2MB", "seed=" + std::to_string(seed)};
    const double time = time_of(by_packets(toml, keys), "f");
    EXPECT_NEAR(time_of(by_flows(toml, keys), "f"), time, 0.1 * time) << seed;
    held_up += time > 0.9 * wire_us(4'000'000) ? 1 : 0;
  }
  EXPECT_GT(held_up, 0);
}

// In step, each round would leave the link idle for a round trip of 4 us.
TEST(FluidQueues, LikeSendersFallOutOfStepAndFillTheirLink) {
  const std::string toml = star(8) + collective("gather", "256KiB", "repeat = 50");
  EXPECT_NEAR(flows_over_packets(toml, {}), 1, 0.03);
  EXPECT_NEAR(flows_over_packets(star(4) + collective("gather", "1MB", "repeat = 200"), {"topology.speed=400G"}), 1,
              0.03);
}

// A ConnectX falls to a few Mb/s, and jumps back to half its line in one step.
TEST(FluidQueues, ARiseFromTheFloorBringsNoBurst) {
  const Keys keys = {"nic.cc=dcqcn", "nic.dcqcn.preset=connectx", "topology.speed=400G"};
  const std::string toml = star(5) + incast(4, 20'000'000);
  EXPECT_NEAR(figure(by_flows(toml, keys), "queue.peak_bytes") / figure(by_packets(toml, keys), "queue.peak_bytes"), 1,
              0.1);
}

// Every packet is marked, and the senders ignore it for the 2 ms. A port's interval is a sixteenth longer on average,
// and the next packet comes half a frame later.
TEST(FluidQueues, AConnectxLimitsItsCnpsByPortInBothEngines) {
  const std::string toml = star(5) + incast(4, 100'000'000);
  Keys keys = {"nic.cc=dcqcn",       "nic.dcqcn.preset=connectx", "nic.dcqcn.min_rate=100G",
               "switch.ecn.min=5KB", "switch.ecn.max=5KB",        "stop=2ms"};
  for (const auto run : {by_packets, by_flows})
    EXPECT_NEAR(figure(run(toml, keys), "packets.cnps") / (2000 / (4.25 + 0.17)), 1, 0.04);
  keys.push_back("nic.dcqcn.cnp_scope=flow");
  for (const auto run : {by_packets, by_flows}) EXPECT_GT(figure(run(toml, keys), "packets.cnps"), 4 * 2000 / 6.0);
}

TEST(FluidQueues, CreditsLetAsMuchWaitAsInPackets) {
  const Keys keys = {"switch.pfc.mode=credit", "topology.speed=400G"};
  const std::string toml = star(4) + incast(3, 20'000'000);
  EXPECT_NEAR(figure(by_flows(toml, keys), "queue.peak_bytes") / figure(by_packets(toml, keys), "queue.peak_bytes"), 1,
              0.06);
}

// On a fabric with no speed to spare the cells' headers fill the VOQs, whose marks then cut the senders.
TEST(FluidQueues, AScheduledFabricMarksAtItsFirstSwitch) {
  const Keys keys = {"switch.balance.mode=cell", "nic.cc=dcqcn", "switch.ecn.min=200KB", "switch.ecn.max=200KB"};
  const std::string toml = leaf_spine(2, 2, 2) + "[[traffic]]\nkind = 'permutation'\nshift = 2\nsize = '20MB'\n";
  const Value flows = by_flows(toml, keys), packets = by_packets(toml, keys);
  EXPECT_GT(figure(flows, "packets.ecn_marked"), 0);
  EXPECT_GT(figure(flows, "end_us"), 1.15 * wire_us(20'000'000));
  EXPECT_NEAR(figure(flows, "end_us") / figure(packets, "end_us"), 1, 0.1);
}

TEST(FluidQueues, QcnKeepsAnIncastFromPausing) {
  const std::string toml = star(5) + incast(4, 50'000'000);
  EXPECT_GT(figure(by_flows(toml), "pfc.paused_us"), 0);
  const Value summary = by_flows(toml, {"nic.cc=qcn"});
  EXPECT_EQ(figure(summary, "pfc.paused_us"), 0);
  EXPECT_LT(figure(summary, "queue.peak_bytes"), 5 * 260e3);  // its set point, times 2w + 1, draws the hardest cuts
}

// Some seed hashes both onto one uplink, for the 100 us in which the switch learns them.
TEST(FluidQueues, AClusterSwitchMovesAFlowThatItHasLearnt) {
  const std::string toml = leaf_spine(2, 2, 2) + flow("a", 0, 2, 6'000'000) + flow("b", 1, 3, 6'000'000);
  double hashed = 0, moved = 0;
  for (int seed = 1; seed <= 6; ++seed) {
    const std::string key = fmt::format("seed={}", seed);
    hashed = std::max(hashed, figure(by_flows(toml, {key}), "end_us"));
    moved = std::max(moved, figure(by_flows(toml, {key, "switch.balance.mode=cluster"}), "end_us"));
  }
  EXPECT_NEAR(hashed, 2 * wire_us(6'000'000), 15);
  EXPECT_LT(moved, wire_us(6'000'000) + 100);
}

}  // namespace
}  // namespace nodrop::testing
