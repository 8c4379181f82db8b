// Deadlock in simulation: how it forms, what the watchdog does, and what prevention does.

#include <gmock/gmock.h>

#include "check/check_fabrics.hpp"
#include "core/files.hpp"
#include "run/simulate.hpp"
#include "support/files.hpp"
#include "support/simulate.hpp"

namespace nodrop::testing {
namespace {

using ::testing::ElementsAre;

std::string example(const std::string& name) { return read_text(source_path("examples/" + name + ".toml")); }
std::int64_t count(const Value& summary, const char* path) { return summary.at_path(path).integer(); }

std::vector<std::string> alarms_of(const Value& summary) {
  std::vector<std::string> alarms;
  for (const Value& alarm : summary["alarms"].items()) {
    alarms.push_back(fmt::format("{} {} at {:.1f} ms", alarm["port"].string(), alarm["kind"].string(),
                                 alarm["at_us"].number() / 1000));
  }
  return alarms;
}

// Congdon, "Scaling the Intelligent Lossless Data Center with PFC Deadlock Prevention", IEEE 802 Nendica, 2020.
TEST(DeadlockStory, FailedLinksDeadlockTheWatchdogDropsAndHookPrevents) {
  EXPECT_EQ(summary_of(example("deadlock"), {"topology.down=[]"})["status"].string(), "completed");

  EXPECT_EQ(checked(example("deadlock")).deadlock_free, false);
  EXPECT_EQ(summary_of(example("deadlock"))["status"].string(), "deadlock");

  const Value freed = summary_of(example("deadlock-watchdog"));
  EXPECT_EQ(freed["status"].string(), "completed");
  EXPECT_GT(count(freed, "drops.watchdog"), 0);

  EXPECT_FALSE(checked(example("deadlock-hook")).has_errors());
  const Value prevented = summary_of(example("deadlock-hook"));
  EXPECT_EQ(prevented["status"].string(), "completed");
  EXPECT_EQ(count(prevented, "packets.dropped"), 0);
  EXPECT_LT(prevented["end_us"].number(), freed["end_us"].number());
}

std::string ring_with_traffic(int count) {
  return fmt::format(
      "nic.cc = 'none'\nswitch.pfc.pause_at = '50KB'\n{}[[traffic]]\nkind = 'permutation'\nshift = {}\nsize = '2MB'\n",
      ring_text(count), count / 2);
}

TEST(DeadlockStory, ItIsFoundWhileOtherTrafficMoves) {
  const Value summary =
      summary_of(ring_with_traffic(7) + "[[traffic]]\nkind = 'flow'\nfrom = 1\nto = 0\nsize = '1000GB'\npriority = 0\n",
                 {"stop=20ms"});
  EXPECT_EQ(summary["status"].string(), "deadlock");
  EXPECT_LT(summary["end_us"].number(), 1000);
}

// Three hops round a ring are two bounces, so every data packet is rewritten twice if it may be.
TEST(Prevention, TaggerTakesAPriorityForEachBounce) {
  EXPECT_EQ(summary_of(ring_with_traffic(7), {"switch.deadlock.prevention=hook"})["status"].string(), "deadlock");
  const Value tagged = summary_of(ring_with_traffic(7), {"switch.deadlock.prevention=tagger"});
  EXPECT_EQ(tagged["status"].string(), "completed");
  EXPECT_EQ(count(tagged, "packets.dropped"), 0);
  EXPECT_GE(count(tagged, "mechanisms.deadlock_prevention"), 2 * 7 * divide_up(2'000'000, 4096));
  const Value lossy =
      summary_of(ring_with_traffic(7), {"switch.deadlock.prevention=tagger", "switch.deadlock.bounces=1"});
  EXPECT_EQ(lossy["status"].string(), "completed");
  EXPECT_EQ(count(lossy, "drops.headroom"), 0);
}

TEST(Prevention, TheRewriteFollowsTheNextPortsMap) {
  const std::vector<std::string> changes = {"switch.deadlock.prevention=hook", "switch.dscp_map={ 32 = 0 }"};
  EXPECT_FALSE(checked(ring_with_traffic(5), changes).has_errors());
  const Value summary = summary_of(ring_with_traffic(5), changes);
  EXPECT_EQ(summary["status"].string(), "completed");
  EXPECT_EQ(count(summary, "packets.dropped"), 0);
}

TEST(Witness, DeadlocksOnConvergedRoutes) {
  const Model model(scenario_of("switch.buffer = '4MB'\n" + leaf_spine_text(4, 2, 2)));
  const Value summary = summary_of(witness_text(check(model, {2}), model, "witness.toml"));
  EXPECT_EQ(summary["status"].string(), "deadlock");
  EXPECT_GT(summary["end_us"].number(), 100'000);
}

// host0 pauses its port for good. The flow to it backs up into host1, and so stops host1's flow to host2.
Value storm_with(const std::string& watchdog) {
  return summary_of(
      fmt::format("stop = '4.5ms'\nnic.cc = 'none'\nswitch.pfc.pause_at = '100KB'\nswitch.deadlock = {{ {} }}\n{}"
                  "[[fault]]\nkind = 'pause-storm'\nhost = 0\nat = '0us'\nduration = '1s'\n"
                  "[[traffic]]\nkind = 'flow'\nfrom = 1\nto = 0\nsize = '1MB'\n"
                  "[[traffic]]\nname = 'victim'\nkind = 'flow'\nfrom = 1\nto = 2\nsize = '4KB'\nstart = '200us'\n",
                  watchdog, star_text(3)));
}

TEST(Watchdog, ContainsAPauseStorm) {
  EXPECT_EQ(count(storm_with(""), "flows.completed"), 0);
  const Value summary = storm_with("detect = '1ms', recover = '1500us'");
  EXPECT_NEAR(summary.at_path("traffic.victim.time_us").number(), 800, 15);
  EXPECT_EQ(count(summary, "pfc.watchdog_trips"), 2);
  EXPECT_THAT(alarms_of(summary), ElementsAre("switch0:port0 dropping at 1.0 ms", "switch0:port0 restored at 2.5 ms",
                                              "switch0:port0 dropping at 3.5 ms"));
}

TEST(Watchdog, CanForwardGiveUpOrOnlyRaiseTheAlarm) {
  const Value forwarded = storm_with("detect = '1ms', recover = '1ms', action = 'forward', limit = 2");
  EXPECT_EQ(count(forwarded, "drops.watchdog"), 0);
  EXPECT_THAT(alarms_of(forwarded), ::testing::Contains("switch0:port0 forwarding at 1.0 ms"));
  EXPECT_THAT(alarms_of(storm_with("detect = '1ms', recover = '1ms', limit = 2")),
              ElementsAre("switch0:port0 dropping at 1.0 ms", "switch0:port0 restored at 2.0 ms",
                          "switch0:port0 pfc-off at 3.0 ms"));
  const Value watched = storm_with("detect = '1ms', recover = '0ms'");
  EXPECT_THAT(alarms_of(watched), ElementsAre("switch0:port0 detected at 1.0 ms"));
  EXPECT_EQ(count(watched, "flows.completed"), 0);
}

TEST(Watchdog, LeavesOrdinaryPausesAlone) {
  const Value summary = summary_of("nic.cc = 'none'\nswitch = { pfc.pause_at = '50KB', deadlock.detect = '200us' }\n" +
                                   star_text(5) + "[[traffic]]\nkind = 'incast'\nfrom = '1-4'\nto = 0\nsize = '2MB'\n" +
                                   "[[fault]]\nkind = 'pause-storm'\nhost = 0\nat = '10us'\nduration = '190us'\n");
  EXPECT_EQ(count(summary, "pfc.watchdog_trips"), 0);
  EXPECT_EQ(count(summary, "packets.dropped"), 0);
}

}  // namespace
}  // namespace nodrop::testing
