#include "approximate/both_ways.hpp"
#include "core/json.hpp"

namespace nodrop::testing {
namespace {

void expect_nothing_skipped(BothWays runs) {
  EXPECT_TRUE(runs.fast.at_path("approximate.extrapolated").items().empty());
  runs.fast.erase("approximate");
  EXPECT_EQ(json_text(runs.fast), json_text(runs.exact));
}

std::string two_switches(int hosts, std::string_view links) {
  return custom(hosts, fmt::format("{}, [\"a\", \"b\"]", links));
}

std::string one_path() { return two_switches(2, R"(["host0", "a"], ["host1", "b"])"); }

TEST(NeverSkipped, AFaultAmidALongFlow) {
  constexpr std::int64_t size = 2'000'000'000;
  const Value summary = approximately(
      one_path() + flow("long", 0, 1, size) +
      fault("slow-link", "link = [\"host0\", \"a\"]\nspeed = \"50G\"\nat = \"30ms\"\nduration = \"40ms\""));
  EXPECT_NEAR(figure(summary, "end_us"), wire_us(size) + 20'000, 20);
  EXPECT_GT(skipped_share(summary), 0.9);
}

TEST(NeverSkipped, AFaultAmidRepeats) {
  const BothWays runs(one_path() + job("collective", "op = \"allgather\"\nsize = \"400KB\"\nrepeat = 1500") +
                          fault("link-down", "link = [\"a\", \"b\"]\nat = \"15ms\"\nduration = \"100us\""),
                      {"nic.timeout=5ms"});
  EXPECT_GT(figure(runs.fast, "packets.dropped"), 0);
  EXPECT_GT(figure(runs.fast, "packets.timeouts"), 0);
  EXPECT_LT(runs.error("end_us"), 0.01);
  EXPECT_GT(skipped_share(runs.fast), 0.2);
}

TEST(NeverSkipped, ALinkThatLosesRarely) {
  expect_nothing_skipped(BothWays(one_path() + flow("long", 0, 1, 50'000'000) + fault("loss", "probability = 1e-5")));
}

// The queue takes 8 ms to reach the threshold.
TEST(NeverSkipped, AQueueThatGrowsSlowly) {
  const BothWays runs(
      one_path() + flow("long", 0, 1, 130'000'000) + fault("slow-link", "link = [\"a\", \"b\"]\nspeed = \"99.8G\""),
      {"switch.pfc.pause_at=200KB"});
  EXPECT_GT(figure(runs.exact, "pfc.pause_frames"), 0);
  EXPECT_EQ(figure(runs.fast, "pfc.pause_frames"), figure(runs.exact, "pfc.pause_frames"));
  EXPECT_LT(runs.error("queue.peak_bytes"), 0.01);
}

TEST(NeverSkipped, AReceiverThatFillsSlowly) {
  const BothWays runs(star(2) + flow("long", 0, 1, 100'000'000) + fault("slow-host", "host = 1\nspeed = \"97.5G\""),
                      {"nic.receive_buffer=400KB"});
  EXPECT_GT(figure(runs.exact, "pfc.pause_frames"), 0);
  EXPECT_EQ(figure(runs.fast, "pfc.pause_frames"), figure(runs.exact, "pfc.pause_frames"));
}

TEST(NeverSkipped, ARateThatClimbsBackSlowly) {
  const BothWays runs(star(3) + flow("long", 1, 0, 300'000'000) + flow("burst", 2, 0, 3'000'000),
                      {"nic.cc=dcqcn", "nic.dcqcn.additive=10Mbps", "nic.dcqcn.hyper=10Mbps"});
  EXPECT_GT(figure(runs.exact, "end_us"), 1.1 * wire_us(300'000'000));
  EXPECT_LT(runs.error("end_us"), 0.01);
}

// Five switches in a ring, each with a host.
std::string ring(std::string_view host_speed) {
  std::string links;
  for (int i = 0; i < 5; ++i)
    links += fmt::format(R"({{ ends = ["host{0}", "s{0}"], speed = "{2}" }}, ["s{0}", "s{1}"], )", i, (i + 1) % 5,
                         host_speed);
  return custom(5, links);
}

TEST(NeverSkipped, PausesWhereRoutesCouldDeadlock) {
  const std::string incast = flow("a", 1, 0, 60'000'000) + flow("b", 4, 0, 60'000'000);
  EXPECT_GT(skipped_share(approximately(star(5) + incast, {"switch.pfc.pause_at=100KB"})), 0.4);
  const BothWays runs(ring("100G") + incast, {"switch.pfc.pause_at=100KB"});
  EXPECT_EQ(figure(runs.fast, "pfc.pause_frames"), figure(runs.exact, "pfc.pause_frames"));
  EXPECT_LT(skipped_share(runs.fast), 0.01);
}

// Each flow crosses two links of the ring, which overfills them by little.
TEST(NeverSkipped, ADeadlockThatFormsSlowly) {
  std::string flows;
  for (int i = 0; i < 5; ++i) flows += flow(fmt::format("f{}", i), i, (i + 2) % 5, 1'000'000'000);
  const BothWays runs(ring("50.3G") + flows, {"switch.pfc.pause_at=100KB"});
  EXPECT_EQ(runs.exact["status"].string(), "deadlock");
  EXPECT_GT(figure(runs.exact, "end_us"), 2000);
  EXPECT_LT(runs.error("end_us"), 0.01);
}

TEST(NeverSkipped, ShortRandomFlows) {
  expect_nothing_skipped(BothWays(star(4) + job("poisson", "load = 0.3\nsizes = \"50KB\"\nduration = \"3ms\"")));
}

}  // namespace
}  // namespace nodrop::testing
