#include <gmock/gmock.h>

#include "packet/switch/flow_table.hpp"
#include "packet/switch/marker.hpp"
#include "packet/switch/shared_buffer.hpp"
#include "support/fabrics.hpp"
#include "support/files.hpp"
#include "support/scenarios.hpp"
#include "support/simulate.hpp"

namespace nodrop::testing {
namespace {

using ::testing::HasSubstr;
using Room = SharedBuffer::Room;

TEST(SharedBuffer, FillsReserveThenSharedThenHeadroomAndFreesHeadroomFirst) {
  SharedBuffer buffer({.headroom_pool = 200_B, .shared = 1000_B}, 100_B);
  IngressGroup group =
      SharedBuffer::group_for({.reserve = 100_B, .pause_at = 300_B, .resume_offset = 100_B, .headroom = 200_B}, true);
  for (const Room expected : {Room::shared, Room::shared, Room::shared, Room::headroom, Room::headroom, Room::none}) {
    EXPECT_EQ(buffer.admit(group, 100), expected);
  }
  EXPECT_EQ(buffer.free_shared(), 800);
  for (const bool resumes : {false, false, true}) {
    buffer.release(group, 100);
    EXPECT_EQ(SharedBuffer::may_resume(group, buffer.free_shared()), resumes);
  }
  EXPECT_EQ(buffer.free_shared(), 900);
}

TEST(SharedBuffer, ChargesWholeCells) {
  for (const std::uint32_t cell : {1, 144, 208, 254, 4096}) {
    const SharedBuffer buffer({}, Bytes{cell});
    for (std::uint32_t bytes = 1; bytes < 20'000; ++bytes)
      ASSERT_EQ(buffer.charge_for(bytes), (bytes + cell - 1) / cell * cell);
  }
}

TEST(Marker, RisesInAStraightLineAndThenJumps) {
  const Marker marker(1000, 5000, 0.2);
  Random random(1);
  for (const auto& [queued, share] : {std::pair(1000, 0.0), {3000, 0.1}, {5000, 0.2}, {5001, 1.0}}) {
    int marks = 0, drops = 0;
    for (std::uint32_t psn = 0; psn < 20'000; ++psn) {
      marks += marker.picks(queued, Packet{.psn = psn}, 1) ? 1 : 0;
      drops += marker.picks(queued, random) ? 1 : 0;
    }
    EXPECT_NEAR(drops / 20'000.0, share, 0.01);
    EXPECT_NEAR(marks / 20'000.0, share, 0.01);
  }
}

TEST(FlowTable, IsLimitedAndAges) {
  struct Nothing {};
  FlowTable<Nothing> table(1, 1_ms);
  table.find_or_add(1, {})->seen = {};
  EXPECT_EQ(table.find_or_add(2, 500_us), nullptr);
  EXPECT_NE(table.find_or_add(2, 1_ms), nullptr);
  EXPECT_EQ(table.find(1), nullptr);
}

// Two senders of 100 packets: the queue gains one packet with each pair, and then drains.
const std::string pair_of_senders = star(3) + incast(2, 409'600);
const std::vector<std::string> step_at_50 = {"switch.ecn.min=211200", "switch.ecn.max=211200"};  // packets of 4,224

std::vector<std::string> with(std::vector<std::string> settings, const std::vector<std::string>& more) {
  settings.insert(settings.end(), more.begin(), more.end());
  return settings;
}

TEST(Ecn, EnqueueMarksTheLaterHalfAndDequeueTheMiddle) {
  EXPECT_NEAR(figure(summary_of(pair_of_senders, with(step_at_50, {"switch.ecn.mark=enqueue"})), "packets.ecn_marked"),
              98, 2);
  EXPECT_NEAR(figure(summary_of(pair_of_senders, step_at_50), "packets.ecn_marked"), 98, 2);
  // 30 us in, 38 packets have left above the threshold, but those that came in above it are still queued.
  const std::vector<std::string> early = with(step_at_50, {"nic.cc=dcqcn", "stop=30us"});
  EXPECT_EQ(figure(summary_of(pair_of_senders, with(early, {"switch.ecn.mark=enqueue"})), "packets.cnps"), 0);
  EXPECT_EQ(figure(summary_of(pair_of_senders, early), "packets.cnps"), 2);
}

TEST(Ecn, AnAverageLagsBehindABurst) {
  // With a weight of 1/256 the average of a ramp to 100 in 200 arrivals reaches only 31.
  const Value summary = summary_of(pair_of_senders, with(step_at_50, {"switch.ecn.average=8"}));
  EXPECT_EQ(figure(summary, "packets.ecn_marked"), 0);
  EXPECT_TRUE(has_finding(summary, "never-acted"));
  EXPECT_GT(figure(summary_of(pair_of_senders, with(step_at_50, {"switch.ecn.average=2"})), "packets.ecn_marked"), 50);
}

TEST(Wred, DropsOnlyInALossyPriorityAndNeverPauses) {
  const std::vector<std::string> wred = with(step_at_50, {"switch.ecn.wred=true"});
  const Value lossy = summary_of(star(3) + incast(2, 10'000'000, "transport = \"tcp\""), wred);
  EXPECT_GT(figure(lossy, "drops.wred"), 0);
  EXPECT_LE(figure(lossy, "queue.peak_bytes"), 211'200 + 4224);
  EXPECT_EQ(figure(lossy, "pfc.pause_frames"), 0);
  EXPECT_EQ(
      figure(summary_of(star(3) + incast(2, 10'000'000, "transport = \"tcp\"\npriority = 3"), wred), "packets.dropped"),
      0);
}

TEST(DynamicEcn, AimsAtItsTargetAndStaysBelowPfc) {
  const auto run = [](const char* target, const char* pause) {
    return summary_of(star(5) + incast(4, 100'000'000), {"nic.cc=dcqcn", "switch.ecn.mode=dynamic", target, pause});
  };
  const double low = figure(run("switch.ecn.target_delay=50us", "switch.pfc.alpha=0.125"), "queue.mean_delay_us");
  const double high = figure(run("switch.ecn.target_delay=300us", "switch.pfc.alpha=0.125"), "queue.mean_delay_us");
  EXPECT_LT(low, 50);
  EXPECT_GT(high, 2 * low);
  EXPECT_LT(high, 300);
  EXPECT_LT(figure(run("switch.ecn.target_delay=300us", "switch.pfc.pause_at=200KB"), "queue.mean_delay_us"),
            800'000 * 80e-6 / 2);
}

TEST(FastCnp, NotifiesWithoutMarkingUntilItsTableIsFull) {
  const std::vector<std::string> fast = with(step_at_50, {"nic.cc=dcqcn", "switch.cnp.fast=true"});
  const Value summary = summary_of(pair_of_senders, fast);
  EXPECT_EQ(figure(summary, "packets.ecn_marked"), 0);
  EXPECT_EQ(figure(summary, "packets.cnps"), 2);  // one for each flow: the queue is short again within the interval
  const Value small = summary_of(pair_of_senders, with(fast, {"switch.cnp.table_size=1"}));
  EXPECT_EQ(figure(small, "mechanisms.fast_cnp"), 1);
  EXPECT_GT(figure(small, "packets.ecn_marked"), 0);
}

TEST(Iqcn, FillsTheGapsBetweenRareCnps) {
  const std::string scenario = star(3) + incast(2, 1e9);
  const std::vector<std::string> rare =
      with(step_at_50, {"nic.cc=dcqcn", "stop=1ms", "nic.dcqcn.cnp_interval=1s", "nic.dcqcn.min_rate=60G",
                        "nic.dcqcn.increase_period=100us", "switch.cnp.iqcn=true"});
  EXPECT_EQ(figure(summary_of(scenario, rare), "mechanisms.iqcn"), 2 * 10);  // every 90 us, from about 20 us on
  EXPECT_EQ(figure(summary_of(scenario, with(rare, {"nic.dcqcn.cnp_interval=50us"})), "mechanisms.iqcn"), 0);
}

TEST(Qcn, HoldsAFullLinkWithTheQueueWithinItsSetPoint) {
  const Value summary = summary_of(star(5) + incast(4, 100'000'000), {"nic.cc=qcn", "switch.qcn.set_point=250KB"});
  EXPECT_LT(figure(summary, "queue.mean_delay_us"), 250'000 * 80e-6);
  EXPECT_GT(figure(summary, "traffic.burst.goodput_gbps"), 90);
}

TEST(BufferInequality, TheEgressQueueMustHoldEveryFeedersLevelAndHeadroom) {
  // Eight feeders each pause at 100 KB, and bring at most 14 frames more: 1.27 MB in all.
  const auto drops = [](const char* limit, const char* viq) {
    return figure(summary_of(star(9) + incast(8, 1'000'000), {"switch.pfc.pause_at=100KB", limit, viq}),
                  "drops.egress_limit");
  };
  EXPECT_EQ(drops("switch.egress_limit=1.28MB", "switch.viq=false"), 0);
  EXPECT_GT(drops("switch.egress_limit=1.1MB", "switch.viq=false"), 0);
  EXPECT_EQ(drops("switch.egress_limit=1.1MB", "switch.viq=true"), 0);
}

TEST(Viq, KeepsTheQueueWithinItsLimitAsTheFanInGrows) {
  std::string scenario = star(9);
  for (int host = 1; host <= 8; ++host)
    scenario += flow(fmt::format("f{}", host), host, 0, 8'192'000, fmt::format("start = \"{}us\"", 100 * host - 100));
  const Value summary = summary_of(scenario, {"switch.viq=true", "switch.egress_limit=2MB"});
  EXPECT_LE(figure(summary, "queue.peak_bytes"), 2e6);
  EXPECT_NEAR(figure(summary, "end_us"), 8 * wire_us(8'192'000), 5);
}

TEST(MiceFirst, AMouseWaitsForOneFrameAndNoFlowIsReordered) {
  const std::string scenario = star(6) + incast(4, 5'000'000) + flow("mouse", 5, 0, 4096, "start = \"1ms\"");
  const std::vector<std::string> on = {"switch.scheduler.mice_first=true", "switch.pfc.pause_at=100KB"};
  EXPECT_LT(figure(summary_of(scenario, on), "traffic.mouse.time_us"), 4.69 + 0.34);
  for (const char* table : {"switch.scheduler.table_size=2", "switch.scheduler.mice_ageing=1us"}) {
    EXPECT_EQ(figure(summary_of(scenario, with(on, {table})), "packets.out_of_order"), 0);
  }
}

TEST(Scheduler, SharesByWeightAfterTheStrictPriorities) {
  const std::string scenario = star(3) + flow("a", 1, 0, 1e9) + flow("b", 2, 0, 1e9, "priority = 4");
  const std::vector<std::string> both = {"stop=3ms", "switch.pfc.priorities=[3,4]", "switch.pfc.pause_at=100KB"};
  EXPECT_NEAR(
      figure(summary_of(scenario, with(both, {"switch.scheduler.weights={3=70,4=30}"})), "traffic.a.goodput_gbps"),
      0.7 * 98.037, 0.4);
  EXPECT_LT(figure(summary_of(scenario, with(both, {"switch.scheduler.strict=[4]"})), "traffic.a.goodput_gbps"), 0.1);
}

TEST(Classification, FollowsWhatThePortTrusts) {
  const auto is_lossless = [](const std::vector<std::string>& settings) {
    const Value summary =
        summary_of(star(3) + incast(2, 2'000'000),
                   with({"stop=1ms", "switch.pfc.pause_at=100KB", "switch.egress_limit=1MB"}, settings));
    EXPECT_NE(figure(summary, "pfc.pause_frames") > 0, figure(summary, "packets.dropped") > 0);
    return figure(summary, "packets.dropped") == 0;
  };
  EXPECT_TRUE(is_lossless({}));
  EXPECT_FALSE(is_lossless({"switch.dscp_map={26=1}"}));
  EXPECT_TRUE(is_lossless({"nic.dscp={3=5}", "switch.dscp_map={5=3}"}));
  EXPECT_FALSE(is_lossless({"switch.trust=pcp"}));
  EXPECT_TRUE(is_lossless({"switch.trust=pcp", "nic.vlan=true"}));
  EXPECT_FALSE(is_lossless({"switch.trust=pcp", "nic.vlan=true", "switch.pcp_map={3=2}"}));
}

TEST(LinkPause, StopsAPriorityThatPfcLeavesAlone) {
  const std::string scenario = star(6) + incast(4, 1e9) + flow("other", 1, 5, 1e9, "priority = 4");
  const std::vector<std::string> both = {"stop=3ms", "switch.pfc.priorities=[3,4]", "switch.pfc.pause_at=100KB"};
  EXPECT_NEAR(figure(summary_of(scenario, both), "traffic.other.goodput_gbps"), 98 * 0.75, 4);
  EXPECT_NEAR(figure(summary_of(scenario, with(both, {"switch.pfc.mode=pause"})), "traffic.other.goodput_gbps"),
              98 * 0.25, 4);
}

TEST(Credits, LoseNothingWithAnyBufferButNeedARoundTripForFullRate) {
  const std::vector<std::string> credit = {"switch.pfc.mode=credit", "topology.delay=10us"};
  EXPECT_NEAR(figure(summary_of(star(2) + flow("f", 0, 1, 10'000'000), credit), "slowdown.max"), 1, 0.001);
  const Value small = summary_of(star(5) + incast(4, 2'000'000),
                                 with(credit, {"switch.pfc.headroom=38016"}));  // 10 packets with the reserve
  EXPECT_EQ(figure(small, "packets.dropped") + figure(small, "pfc.pause_frames"), 0);
  // Credits come back two packets at a time, so between 8 and 10 packets are sent in each round trip.
  EXPECT_NEAR(figure(small, "traffic.burst.goodput_gbps"), 4 * 9 * 4096 * 8 / 21e3, 4 * 4096 * 8 / 21e3);
}

// Hosts 1 to 3 and the victim, 7, reach host 0 and host 8 over a trunk; hosts 4 to 6 are beside host 0.
const std::string trunk =
    custom(9, R"(["host0", "r"], ["host1", "l"], ["host2", "l"], ["host3", "l"], ["host4", "r"], ["host5", "r"],
                                       ["host6", "r"], ["host7", "l"], ["host8", "r"], { ends = ["l", "r"], speed = "800G" })");

TEST(Isolation, FreesTheVictimAndKeepsEveryFlowInOrder) {
  const std::string scenario = trunk + incast(6, 10'000'000) + flow("victim", 7, 8, 3'000'000, "start = \"500us\"");
  const Value off = summary_of(scenario, {"switch.pfc.pause_at=300KB"});
  const Value on = summary_of(scenario, {"switch.pfc.pause_at=300KB", "switch.scheduler.isolation=true"});
  EXPECT_LT(figure(off, "traffic.victim.goodput_gbps"), 30);
  EXPECT_GT(figure(on, "traffic.victim.goodput_gbps"), 90);
  EXPECT_EQ(figure(on, "packets.dropped") + figure(on, "packets.out_of_order"), 0);
}

const std::string narrow = custom(4, R"(["host0", "r"], ["host3", "r"], ["host1", "l"], ["host2", "l"], ["l", "r"])");

TEST(Tunnel, AddsItsBytesBetweenSwitchesOnly) {
  for (const auto& [kind, bytes] : {std::pair("vxlan", 50), {"mpls", 16}, {"srv6", 64}, {"ipsec", 56}}) {
    const Value summary = summary_of(narrow + flow("f", 1, 0, 4096), {fmt::format("switch.tunnel.mode={}", kind)});
    EXPECT_NEAR(figure(summary, "end_us"), 6 + (3 * (4194 + 86) + 2 * bytes) * 80e-6, 1e-6) << kind;
  }
}

TEST(Tunnel, MarksAreLostWithoutTheEcnOverlay) {
  const std::string scenario = narrow + flow("a", 1, 0, 2'000'000) + flow("b", 2, 3, 2'000'000);
  const std::vector<std::string> vxlan = with(step_at_50, {"nic.cc=dcqcn", "switch.tunnel.mode=vxlan"});
  EXPECT_GT(figure(summary_of(scenario, vxlan), "packets.cnps"), 0);
  const Value lost = summary_of(scenario, with(vxlan, {"switch.tunnel.ecn=false"}));
  EXPECT_GT(figure(lost, "packets.ecn_marked"), 0);
  EXPECT_EQ(figure(lost, "packets.cnps"), 0);
}

TEST(Tunnel, WithoutEntropyTransitSwitchesUseOneLink) {
  const std::string scenario =
      custom(
          2,
          R"({ ends = ["host0", "a"], speed = "400G" }, { ends = ["a", "b"], speed = "400G" }, ["b", "c"], ["b", "c"],
                                            { ends = ["c", "host1"], speed = "400G" })") +
      flow("f", 0, 1, 16'000'000, "qps = 64");
  EXPECT_LT(figure(summary_of(scenario, {"switch.tunnel.mode=ipsec"}), "traffic.f.goodput_gbps"), 97);
  EXPECT_GT(figure(summary_of(scenario, {"switch.tunnel.mode=ipsec", "switch.tunnel.entropy=true"}),
                   "traffic.f.goodput_gbps"),
            140);
}

TEST(Tenants, ReachOnlyEachOtherAndHaveTheirOwnResults) {
  const std::string tenants =
      "[[tenant]]\nname = \"red\"\nhosts = \"0-1\"\n[[tenant]]\nname = \"blue\"\nhosts = \"2-3\"\n";
  const Value summary = summary_of(narrow + tenants + flow("within", 1, 0, 1000) + flow("across", 2, 0, 1000));
  EXPECT_EQ(figure(summary, "tenants.red.flows.completed"), 1);
  EXPECT_EQ(figure(summary, "tenants.blue.flows.failed"), 1);
  EXPECT_EQ(figure(summary, "drops.tenant"), 8);
}

TEST(Mtu, APacketOneByteTooLargeIsDropped) {
  const auto status = [](const char* mtu) {
    return summary_of(star(2) + flow("f", 0, 1, 4096), {mtu})["status"].string();
  };
  EXPECT_EQ(status("switch.mtu=4156"), "completed");  // IPv4, UDP, BTH, RETH and ICRC are 60 bytes
  EXPECT_EQ(status("switch.mtu=4155"), "failed");
}

TEST(Reduction, SurvivesLossAndIsHeldBackByItsSlots) {
  const std::string job = trunk +
                          "[[traffic]]\nname = \"job\"\nkind = \"collective\"\nop = \"allreduce\"\nalgorithm = "
                          "\"in-network\"\nsize = \"2MB\"\n";
  const double fast = figure(summary_of(job), "end_us");
  EXPECT_NEAR(fast, wire_us(2'000'000), 15);
  EXPECT_GT(figure(summary_of(job, {"switch.reduction_slots=2"}), "end_us"), 2'000'000 / 8192 * 4);
  EXPECT_EQ(summary_of(job + fault("loss", "probability = 0.002"), {"nic.timeout=100us"})["status"].string(),
            "completed");
}

TEST(Settings, CombinationsThatCannotWorkAreRefused) {
  for (const std::vector<std::string>& settings :
       {std::vector<std::string>{"switch.ecn.mode=dynamic", "switch.ecn.average=3"},
        {"switch.trust=pcp", "switch.scheduler.isolation=true"},
        {"switch.pfc.mode=pause", "switch.deadlock.prevention=hook"},
        {"switch.profile=infiniband", "switch.pfc.pause_at=1MB"}}) {
    EXPECT_THAT(refusal([&] { fabric_of(star(2), settings); }),
                HasSubstr(settings.back() + ": switch." + settings.back().substr(7, 3)));
  }
}

}  // namespace
}  // namespace nodrop::testing
