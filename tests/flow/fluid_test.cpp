// Flows on links, against closed forms. A byte takes 80 ps.
#include "flow/fluid/fluid.hpp"

#include <gtest/gtest.h>

#include <deque>

#include "support/fabrics.hpp"
#include "support/leaf_spine.hpp"
#include "transport/cc/algorithms.hpp"

namespace nodrop::testing {
namespace {

constexpr std::int64_t ten_megabytes = 2560 * 4096;
constexpr double frame_us = (4096 + 82) * 80e-6;

// The fluid with no hosts above it.
class Bench {
 public:
  struct Times {
    double arrived_us = 0;
    double acknowledged_us = 0;
  };

  explicit Bench(const std::string& toml, const std::vector<std::string>& keys = {})
      : model_(scenario_of(toml + flow("entry", 0, 1, 1), keys)) {}

  // On a connection of its own, now. The times are known once it has run.
  const Times& send(HostId from, HostId to, std::int64_t size) {
    const auto number = static_cast<std::uint32_t>(times_.size());
    const FlowId flow = fluid_.open({number, false, from, to, 3, number, &model_.algorithms->of(from).of(Channel{})});
    fluid_.start(fluid_.add({.flow = flow, .payload = {size}, .handle = number}));
    return times_.emplace_back();
  }

  void run(Time until = never) {
    while (agenda_.now() < until) {
      while (agenda_.has_event_now()) handle(agenda_.take());
      if (fluid_.is_settled()) agenda_.move_to(std::min(agenda_.next(), until));
      fluid_.settle();
    }
  }

  void slow_down(HostId host, Rate speed) {
    fluid_.apply({.type = FaultEvent::Type::link_speed, .begins = true, .links = {port_of(host)}, .speed = speed});
    fluid_.review_ways();
  }

  const Link& link_to(HostId host) const {
    return fluid_.links[fluid_.links.find(model_.fabric.ports[port_of(host)].peer, 3)];
  }

 private:
  PortId port_of(HostId host) const { return model_.fabric.nodes[host].first_port; }

  void handle(const FlowEvent& event) {
    if (event.type == FlowEvent::arrived) {
      times_[fluid_.works[event.id].handle].arrived_us = microseconds(event.at);
      fluid_.on_arrived(event.id);
    } else if (event.type == FlowEvent::acknowledged) {
      times_[fluid_.finish(event.id).handle].acknowledged_us = microseconds(event.at);
    } else {
      fluid_.handle(event);
    }
  }

  Model model_;
  Agenda agenda_;
  Fluid fluid_{model_, NetworkView::real, 0, agenda_};
  std::deque<Times> times_;
};

TEST(Fluid, QueuePairsShareTheirNicEqually) {
  Bench bench(star(3));
  const Bench::Times &brief = bench.send(0, 1, ten_megabytes), &longer = bench.send(0, 2, 3 * ten_megabytes);
  bench.run();
  EXPECT_NEAR(brief.arrived_us, 2 * wire_us(ten_megabytes) + frame_us + 2, 0.01);
  EXPECT_NEAR(longer.arrived_us, 4 * wire_us(ten_megabytes) + frame_us + 2, 0.01);
}

// host0's link is shared by the uplink and one neighbour, so the uplink's two flows to it get a quarter each. Pauses
// hold the bystander on that uplink to the same, where max-min would give it a third or more.
TEST(Fluid, PausesHoldUpABystander) {
  Bench bench(
      custom(
          6,
          R"(["host0", "a"], ["host1", "a"], ["host2", "a"], ["a", "b"], ["host3", "b"], ["host4", "b"], ["host5", "b"])"),
      {"switch.pfc.pause_at=200KB"});
  bench.send(1, 0, 40 * ten_megabytes);
  for (const HostId from : {3, 4}) bench.send(from, 0, 20 * ten_megabytes);
  const Bench::Times& bystander = bench.send(5, 2, 10 * ten_megabytes);
  bench.run();
  EXPECT_NEAR(bystander.arrived_us / wire_us(10 * ten_megabytes), 4, 0.1);
}

// It shares the wide uplink with an incast that is too short to pause anything.
TEST(Fluid, ABystanderOnALinkWithRoomKeepsItsRate) {
  Bench bench(leaf_spine(2, 1, 4), {"topology.uplink_speed=400G"});
  const Bench::Times &incast = bench.send(4, 0, 500'000), &bystander = bench.send(6, 1, ten_megabytes);
  bench.send(5, 0, 500'000);
  bench.run();
  EXPECT_NEAR(bystander.arrived_us, wire_us(ten_megabytes), 6);
  EXPECT_NEAR(incast.arrived_us, wire_us(1'000'000), 6);
}

// A frame of 1,086 bytes is 1,106 on the wire, and fills 1,536 of the buffer.
TEST(Fluid, ThresholdsCountWholeCells) {
  Bench bench(star(3), {"nic.rdma_mtu=1KiB", "switch.cell=512", "switch.pfc.pause_at=3072000"});
  for (const HostId from : {1, 2}) bench.send(from, 0, 4 * ten_megabytes);
  bench.run();
  EXPECT_NEAR(bench.link_to(0).peak_queued / (2 * 2000 * 1106), 1, 0.02);
}

// Of 16 packets every fourth asks for an ACK, so the first of four is acknowledged three packets late.
TEST(Fluid, AWindowWaitsForThePacketThatAsksForItsAck) {
  Bench bench(star(2), {"nic.window=64KiB", "topology.delay=5us"});
  const Bench::Times& times = bench.send(0, 1, ten_megabytes);
  bench.run();
  const double round_trip = 20 + 2 * frame_us + 2 * 86 * 80e-6;
  EXPECT_NEAR(times.arrived_us, 2560 / 16.0 * (round_trip + 3 * frame_us) + 10 + frame_us, 0.5);
}

// All of the four windows waits, but for the round trip's worth that is on the cables.
TEST(Fluid, WindowsBoundAQueue) {
  Bench bench(star(5), {"nic.window=256KiB"});
  for (HostId from = 1; from <= 4; ++from) bench.send(from, 0, ten_megabytes);
  bench.run();
  EXPECT_NEAR(bench.link_to(0).peak_queued / (4 * 64 * 4178 - 4.7 / 80e-6), 1, 0.1);
}

// All is marked from the start, and sent in 82 us. The first CNP comes after 400.
TEST(Fluid, ACutTakesARoundTripToReachItsSender) {
  Bench bench(star(3),
              {"nic.cc=dcqcn", "nic.feedback=ack", "topology.delay=100us", "switch.ecn.min=5KB", "switch.ecn.max=5KB"});
  const Bench::Times &first = bench.send(1, 0, 1'000'000), &second = bench.send(2, 0, 1'000'000);
  bench.run();
  EXPECT_NEAR(std::max(first.arrived_us, second.arrived_us), 200 + 2 * wire_us(1'000'000) + frame_us, 0.5);
}

// Four hosts spray 1 MB each over two uplinks, so the ACK that comes 80 us later finds 80 us of bytes in each.
TEST(Fluid, AnAckWaitsBehindSprayedData) {
  Bench bench(leaf_spine(2, 2, 5), {"switch.balance.mode=spray", "nic.recovery=selective"});
  for (HostId from = 0; from < 4; ++from) bench.send(from, from + 5, 1'000'000);
  bench.run(78_us);
  const Bench::Times& small = bench.send(9, 4, 100);
  bench.run();
  EXPECT_NEAR(small.acknowledged_us, 2 * wire_us(1'000'000) + 4, 5);
}

// At 100 us it has sent all but 20 us of its bytes. Those, and 10 us on its own cable, cross at a tenth of the speed.
TEST(Fluid, BytesOnTheCablesFeelALinkThatBecomesSlow) {
  Bench bench(star(2), {"topology.delay=10us"});
  const Bench::Times& times = bench.send(0, 1, 359 * 4096);
  bench.run(100_us);
  bench.slow_down(1, 10_Gbps);
  bench.run();
  EXPECT_NEAR(times.arrived_us, 100 + 10 * (20 + 10) + 10, 15);
}

// The egress port grants to its two VOQs in turn, however many flows each holds.
TEST(ScheduledFluid, FirstSwitchesShareAPortEqually) {
  Bench bench(leaf_spine(3, 2, 3), {"switch.balance.mode=cell", "switch.pfc.pause_at=8MB"});
  const Bench::Times& one_of_three = bench.send(3, 0, 2'000'000);
  for (const HostId from : {4, 5}) bench.send(from, 0, 2'000'000);
  const Bench::Times& alone = bench.send(6, 0, 2'000'000);
  bench.run();
  EXPECT_NEAR(alone.arrived_us, 2 * wire_us(2'000'000) + 8, 5);
  EXPECT_NEAR(one_of_three.arrived_us, 4 * wire_us(2'000'000) + 8, 5);
  EXPECT_LT(bench.link_to(0).peak_queued, 50e3);
}

// A frame of 4,158 bytes is 16 cells of 264 and one of 84, and its credit a frame of 84.
TEST(ScheduledFluid, CellsAndCreditsTakeAPartOfTheFabric) {
  Bench bench(leaf_spine(2, 1, 1), {"switch.balance.mode=cell", "switch.pfc.pause_at=8MB"});
  const Bench::Times& times = bench.send(0, 1, ten_megabytes);
  bench.send(1, 0, ten_megabytes);
  bench.run();
  EXPECT_NEAR(times.arrived_us, 2560 * (16 * 264 + 84 + 84) * 80e-6 + 8, 3);
}

}  // namespace
}  // namespace nodrop::testing
