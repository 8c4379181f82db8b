#include <gtest/gtest.h>

#include "support/scenarios.hpp"
#include "support/simulate.hpp"

namespace nodrop::testing {
namespace {

constexpr double byte_us = 80e-6;  // at 100G

// Loses what reaches the switch in one packet time, which is one data packet and no ACK.
std::string one_loss(const char* at) {
  return fault(
      "loss",
      fmt::format("link = [\"host0\", \"switch0\"]\nprobability = 1\nat = \"{}\"\nduration = \"334.24ns\"", at));
}

TEST(GoBackN, ResendsOneRoundTripAfterOneLoss) {
  const Value summary = summary_of(star(2) + flow("f", 0, 1, 4'096'000) + one_loss("30.1us"), {"topology.delay=10us"});
  EXPECT_EQ(figure(summary, "packets.dropped"), 1);
  // From the lost packet's start: it and the next cross, and the NAK comes back. That is 122.7 packet times.
  EXPECT_EQ(figure(summary, "packets.retransmitted"), 123);
  EXPECT_EQ(figure(summary, "packets.out_of_order"), 122);
  EXPECT_EQ(figure(summary, "packets.timeouts"), 0);
}

TEST(GoBackN, ALostLastPacketCostsTheTimeout) {
  const Value summary = summary_of(star(2) + flow("f", 0, 1, 4096) + one_loss("1.2us"), {"nic.timeout=3ms"});
  EXPECT_NEAR(figure(summary, "end_us"), 3000 + 4 + 2 * (4194 + 86) * byte_us + 0.167, 0.168);  // and up to a frame
}

// One gap at the floor of 1 Mb/s is 33 ms, and the first increase comes after 300 us.
TEST(Pacing, AnIncreaseBringsTheNextPacketForward) {
  const Value summary =
      summary_of(star(9) + incast(8, 2'000'000), {"topology.speed=400G", "nic.cc=dcqcn", "nic.dcqcn.preset=connectx"});
  EXPECT_LT(figure(summary, "end_us"), 1500);
}

TEST(Ties, EitherOfTwoEqualSendersWinsOnSomeSeed) {
  int first = 0;
  for (int seed = 1; seed <= 10; ++seed) {
    const Value summary = summary_of(star(3) + flow("a", 1, 0, 2'000'000) + flow("b", 2, 0, 2'000'000),
                                     {"switch.pfc.mode=off", "switch.buffer=500KB", fmt::format("seed={}", seed)});
    first += figure(summary, "traffic.a.time_us") < figure(summary, "traffic.b.time_us") ? 1 : 0;
  }
  EXPECT_GT(first, 0);
  EXPECT_LT(first, 10);
}

TEST(GoBackN, ALostAckDeliversNothingTwice) {
  const Value summary = summary_of(star(2) + flow("f", 0, 1, 4096) + one_loss("4.5us"), {"nic.timeout=3ms"});
  EXPECT_EQ(figure(summary, "packets.retransmitted"), 1);
  EXPECT_EQ(figure(summary, "bytes.delivered"), 4096);
}

TEST(SelectiveRepeat, ResendsOnlyWhatWasLost) {
  const Value summary = summary_of(star(2) + flow("f", 0, 1, 4'096'000) + one_loss("30.1us"),
                                   {"topology.delay=10us", "nic.recovery=selective"});
  EXPECT_EQ(figure(summary, "packets.retransmitted"), 1);
  EXPECT_NEAR(figure(summary, "end_us"), wire_us(4'096'000) + 40 + (4194 + 4178 + 2 * 86) * byte_us + 0.167,
              0.177);  // recovery takes up to a frame
}

TEST(Acks, AreCoalesced) {
  // The reverse flow shares host 1's link with the ACKs, so it takes longer by their bytes.
  const std::string both = custom(3, R"({ ends = ["host0", "s"], speed = "50G" }, ["host1", "s"], ["host2", "s"])") +
                           flow("f", 0, 1, 1e9) + flow("back", 1, 2, 40'960'000);
  for (const int every : {1, 16}) {
    const Value summary = summary_of(both, {"stop=4ms", fmt::format("nic.ack_every={}", every)});
    EXPECT_NEAR(figure(summary, "traffic.back.time_us"), wire_us(40'960'000) / (1 - 86.0 / 4178 / every / 2) + 4.3, 0.6)
        << every;
  }
}

TEST(Acks, AWindowThatShrinksBetweenRequestsDoesNotHang) {
  const Value summary = summary_of(star(9) + incast(8, 500'000),
                                   {"nic.cc=dcqcn", "nic.feedback=ack", "nic.rdma_mtu=256", "nic.window=20KB",
                                    "nic.window_follows_rate=true", "switch.ecn.min=5KB"});
  EXPECT_EQ(summary["status"].string(), "completed");
}

// Up-down routing reaches hosts through a switch that has no route back to the sender.
TEST(Acks, LeaveByAnotherPortIfNoRouteLeadsBack) {
  const std::string toml = R"(routing.mode = "up-down"
      traffic = { kind = "collective", op = "alltoall", size = "60KB", qps = 4 }
      [topology]
      kind = "custom"
      hosts = 6
      links = [["s1", "s0"], ["s2", "s1"], ["s3", "s2"], ["s4", "s3"], ["s0", "s5"], ["s0", "s3"], ["host0", "s0"],
               ["host0", "s1"], ["host1", "s1"], ["host2", "s2"], ["host3", "s3"], ["host3", "s4"], ["host4", "s3"],
               ["host4", "s4"], ["host5", "s4"]])";
  const Value summary = summary_of(toml);
  EXPECT_EQ(summary["status"].string(), "completed");
  EXPECT_EQ(figure(summary, "packets.dropped"), 0);
}

TEST(Arbitration, QueuePairsShareTheLinkEqually) {
  const Value summary =
      summary_of(star(3) + flow("one", 0, 1, 1e9) + flow("three", 0, 2, 1e9, "qps = 3"), {"stop=4ms"});
  EXPECT_NEAR(figure(summary, "traffic.one.goodput_gbps"), 98.037 / 4, 0.3);
  EXPECT_NEAR(figure(summary, "traffic.three.goodput_gbps"), 98.037 * 3 / 4, 0.6);
}

TEST(Arbitration, TheNicObeysWeightsAndStrictPriorities) {
  const std::string both = star(3) + flow("a", 0, 1, 1e9) + flow("b", 0, 2, 1e9, "priority = 4");
  EXPECT_NEAR(figure(summary_of(both, {"stop=2ms", "nic.scheduler.weights={3=1,4=4}"}), "traffic.a.goodput_gbps"),
              98.037 / 5, 0.3);
  EXPECT_LT(figure(summary_of(both, {"stop=2ms", "nic.scheduler.strict=[4]"}), "traffic.a.goodput_gbps"), 0.1);
}

TEST(Verbs, SendHasNoRethAndReadHasARequest) {
  const auto time = [](const char* verb) {
    return figure(summary_of(star(2) + flow("f", 0, 1, 4096, verb)), "end_us");
  };
  EXPECT_NEAR(time("verb = \"send\""), 4 + 2 * (4178 + 86) * byte_us, 1e-6);
  // The request's ACK goes ahead of the response on its first link.
  EXPECT_NEAR(time("verb = \"read\""), 4 + (2 * (98 + 4178) + 86) * byte_us, 1e-6);
}

TEST(Cnps, ComeAtMostOnceInAnInterval) {
  // Every packet behind a queue is marked, and the floor keeps the two senders at 60G each.
  const Value summary =
      summary_of(star(3) + incast(2, 1e9), {"stop=1ms", "nic.cc=dcqcn", "switch.ecn.min=0", "switch.ecn.max=0",
                                            "nic.dcqcn.min_rate=60G", "nic.dcqcn.cnp_interval=50us"});
  EXPECT_EQ(figure(summary, "packets.cnps"), 2 * 20);
}

TEST(Dcqcn, DefaultsHoldAFullLinkWithAShortQueueAtEverySpeed) {
  for (const int speed : {25, 100, 800}) {
    const std::string scenario = star(9) + incast(8, 100'000'000);
    const std::string setting = fmt::format("topology.speed={}G", speed);
    const Value without = summary_of(scenario, {setting, "stop=3ms"}),
                with = summary_of(scenario, {setting, "nic.cc=dcqcn"});
    EXPECT_GT(8 * wire_us(100'000'000, speed) / figure(with, "end_us"), 0.85) << speed;
    EXPECT_LT(figure(with, "queue.mean_delay_us"), figure(without, "queue.mean_delay_us") / 3) << speed;
  }
}

TEST(SlowHost, PausesTheSwitchAndLosesNothing) {
  const Value summary =
      summary_of(star(2) + flow("f", 1, 0, 20'000'000) + fault("slow-host", "host = 0\nspeed = \"20G\""),
                 {"switch.pfc.pause_at=100KB"});
  EXPECT_NEAR(figure(summary, "traffic.f.goodput_gbps"), 20, 0.05);
  EXPECT_GT(figure(summary, "pfc.pause_frames"), 10);
  EXPECT_EQ(figure(summary, "packets.dropped"), 0);
}

TEST(Tcp, RenoFillsALossyQueueWhereDctcpKeepsItShort) {
  const std::vector<std::string> settings = {"switch.egress_limit=1MB", "switch.ecn.min=100KB", "switch.ecn.max=100KB"};
  const Value reno = summary_of(star(5) + incast(4, 30'000'000, "transport = \"tcp\""), settings);
  const Value dctcp = summary_of(star(5) + incast(4, 30'000'000, "transport = \"tcp\"\ncc = \"dctcp\""), settings);
  EXPECT_GT(figure(reno, "drops.egress_limit"), 0);
  EXPECT_EQ(figure(dctcp, "packets.dropped"), 0);
  EXPECT_EQ(figure(reno, "pfc.pause_frames"), 0);
  EXPECT_LT(figure(dctcp, "queue.mean_delay_us"), 110'000 * byte_us);
  EXPECT_GT(figure(dctcp, "traffic.burst.goodput_gbps"), 95);
}

}  // namespace
}  // namespace nodrop::testing
