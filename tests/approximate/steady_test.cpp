#include "approximate/both_ways.hpp"
#include "support/files.hpp"

namespace nodrop::testing {
namespace {

TEST(SteadySkips, ALoneFlowTakesItsWireTime) {
  constexpr std::int64_t size = 10'000'000'000;
  const Value summary = approximately(star(2) + flow("long", 0, 1, size));
  EXPECT_NEAR(figure(summary, "end_us"), wire_us(size), 10);
  EXPECT_EQ(figure(summary, "bytes.delivered"), size);
  EXPECT_NEAR(figure(summary, "packets.data_hops"), 2.0 * size / 4096, 0.001 * size / 4096);
  EXPECT_GT(skipped_share(summary), 0.98);
}

TEST(SteadySkips, FlowsUnderPfcShareTheLinkAndTheLastGetsItAll) {
  constexpr std::int64_t size = 500'000'000;
  const Value summary =
      approximately(star(3) + flow("short", 1, 0, size) + flow("long", 2, 0, 2 * size), {"switch.pfc.pause_at=100KB"});
  EXPECT_NEAR(figure(summary, "traffic.short.time_us"), 2 * wire_us(size), 0.01 * wire_us(size));
  EXPECT_NEAR(figure(summary, "traffic.long.time_us"), 3 * wire_us(size), 0.01 * wire_us(size));
  EXPECT_NEAR(figure(summary, "pfc.paused_us"), 2 * wire_us(size), 0.1 * wire_us(size));  // each, half of the time
  EXPECT_GT(skipped_share(summary), 0.8);
}

TEST(SteadySkips, ALaterFlowStartsOnTimeAndMeetsTheFirst) {
  const BothWays runs(star(3) + flow("long", 1, 0, 100'000'000) + flow("late", 2, 0, 1'000'000, "start = \"5ms\""));
  EXPECT_LT(runs.error("traffic.late.time_us"), 0.01);
  EXPECT_LT(runs.error("end_us"), 0.001);
  EXPECT_GT(skipped_share(runs.fast), 0.4);
}

TEST(SteadySkips, ASignalUnderWayIsNotDelayed) {
  const ScratchFolder folder;
  const std::string flows = folder.write("flows.csv", "src,dst,bytes,id,after\n2,3,1000,first,\n4,5,1000,,first\n");
  const BothWays runs(star(6) + flow("long", 0, 1, 100'000'000) + job("trace", fmt::format("file = \"{}\"", flows)),
                      {"control_delay=2ms"});
  EXPECT_NEAR(figure(runs.fast, "traffic.job.time_us"), 2000, 10);
  EXPECT_GT(skipped_share(runs.fast), 0.5);
}

TEST(SteadySkips, StopsAtTheStop) {
  const Value summary = approximately(star(2) + flow("long", 0, 1, 10'000'000'000), {"stop=100ms"});
  EXPECT_EQ(summary["status"].string(), "stopped");
  EXPECT_EQ(figure(summary, "end_us"), 100'000);
  EXPECT_NEAR(wire_us(static_cast<std::int64_t>(figure(summary, "bytes.delivered"))), 100'000, 10);
  EXPECT_GT(skipped_share(summary), 0.9);
}

TEST(SteadySkips, RingsMoveOnByRounds) {
  for (const char* op : {"allreduce", "allgather"}) {
    const BothWays runs(star(4) + job("collective", fmt::format("op = \"{}\"\nsize = \"40MB\"\nchunk = \"32KB\"", op)),
                        {"traffic.job.algorithm=ring"});
    EXPECT_LT(runs.error("end_us"), 0.005) << op;
    EXPECT_LT(runs.error("fct_us.p50"), 0.05) << op;
    EXPECT_GT(figure(runs.fast, "approximate.skipped_flows"), 0.7 * figure(runs.exact, "flows.total")) << op;
  }
}

TEST(SteadySkips, AFewUnevenRoundsAreNotTakenForARate) {
  const BothWays runs(
      leaf_spine(4, 1, 2) + job("collective",
                                "op = \"allreduce\"\nalgorithm = \"ring\"\nsize = 1200000\nrepeat = 10\n"
                                "ranks = [4, 7, 1, 0, 3, 2, 6, 5]"),
      {"topology.speed=400G", "switch.latency=600ns", "nic.latency=500ns"});
  EXPECT_LT(runs.error("end_us"), 0.01);
}

}  // namespace
}  // namespace nodrop::testing
