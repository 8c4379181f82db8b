// The order of bytes in fluid queues, and what senders hear of them. A byte takes 80 ps.
#include <gtest/gtest.h>

#include "fabric/routing/dice.hpp"
#include "flow/flow_runs.hpp"
#include "flow/fluid/backlog.hpp"

namespace nodrop::testing {
namespace {

double time_of(const Value& summary, const std::string& entry) {
  return figure(summary, "traffic." + entry + ".time_us");
}

double flows_over_packets(const std::string& toml, const Keys& keys) {
  return figure(by_flows(toml, keys), "end_us") / figure(by_packets(toml, keys), "end_us");
}

TEST(Backlog, TheOldestBytesLeaveFirstWithTheirMarks) {
  Backlog backlog;
  backlog.push({{100, 10}, {300, 0}});
  backlog.push({{0, 0}, {0, 0}, {600, 600}});
  std::vector<Load> out(3);
  backlog.pop(200, out);
  EXPECT_EQ(out[0].bytes, 50);
  EXPECT_EQ(out[0].marked, 5);
  EXPECT_EQ(out[1].bytes, 150);
  EXPECT_EQ(out[2].bytes, 0);

  // The first flow leaves, and the last one takes its place.
  backlog.drop(0);
  backlog.move(2, 0);
  EXPECT_EQ(backlog.bytes(), 750);
  out.assign(2, {});
  backlog.pop(450, out);
  EXPECT_EQ(out[1].bytes, 150);
  EXPECT_EQ(out[0].marked, 300);
  EXPECT_EQ(backlog.bytes_of(0), 300);
}

TEST(Dice, MarksAreEvenAndThoseOfTwoSwitchesIndependent) {
  const FlowHeader header{1, 2, 0, 3};
  const Dice first(Dice::key_for(1, 7), header), second(Dice::key_for(1, 8), header);
  constexpr int packets = 100'000;
  double once = 0, twice = 0, in_a_row = 0;
  for (std::uint32_t psn = 0; psn < packets; ++psn) {
    if (first.for_mark(psn) >= 0.2) continue;
    ++once;
    twice += second.for_mark(psn) < 0.2 ? 1 : 0;
    in_a_row += first.for_mark(psn + 1) < 0.2 ? 1 : 0;
  }
  EXPECT_NEAR(once / packets, 0.2, 0.004);
  EXPECT_NEAR(twice / packets, 0.04, 0.002);
  EXPECT_NEAR(in_a_row / packets, 0.04, 0.002);
}

TEST(Dice, EachFlowletRollsAnew) {
  const Dice dice(Dice::key_for(1, 7), {1, 2, 0, 3});
  int firsts = 0;
  for (int flowlet = 0; flowlet < 1000; ++flowlet)
    firsts += dice.for_link(0, flowlet * 1_ms, 256_us) < dice.for_link(1, flowlet * 1_ms, 256_us) ? 1 : 0;
  EXPECT_NEAR(firsts, 500, 50);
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
  const std::string fabric = leaf_spine(2, 1, 2), near = flow("near", 1, 0, 24'576), far = flow("far", 2, 0, 24'576);
  const Value both = by_flows(fabric + near + far);
  EXPECT_NEAR(time_of(both, "near"), time_of(by_flows(fabric + near), "near"), 0.01);
  EXPECT_NEAR(time_of(both, "far"), time_of(by_flows(fabric + far), "far"), 0.01);
}

// Its ACK is behind 2 MB, which would take the slow link 16 ms.
TEST(FluidQueues, AnAckGoesOnWhenASlowLinkRecovers) {
  const std::string toml = leaf_spine(2, 1, 2) + flow("back", 0, 2, 2'000'000) +
                           flow("f", 3, 1, 1000, "start = '300us'") +
                           fault("slow-link", "link = ['leaf0', 'spine0']\nspeed = '1G'\nduration = '1ms'");
  EXPECT_NEAR(300 + time_of(by_flows(toml), "f"), 1000 + (wire_us(2'000'000) - 10), 25);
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
