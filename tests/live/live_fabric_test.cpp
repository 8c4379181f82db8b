#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "live/live_report.hpp"
#include "live/port_table.hpp"
#include "real_frames.hpp"
#include "support/scenarios.hpp"
#include "testbed.hpp"

namespace nodrop::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

// Hosts 0 and 1 hang on leaf0, and 2 and 3 on leaf1.
std::string two_leaves() {
  return std::string(bare_settings) +
         R"(topology = { kind = "leaf-spine", leaves = 2, spines = 4, hosts_per_leaf = 2, speed = "100G", delay = "1us" }
)";
}

// Its payload makes a frame take 1,250 bytes of the wire, which is 100 ns.
std::string datagram(const Route& route) { return udp(route, std::string(1250 - 20 - 4 - 14 - 28, 'x')); }

IpFrame ip_of(const std::string& frame) { return std::get<IpFrame>(parse_frame(frame, frame.size()).content); }

int spines_used(Testbed& bed) {
  int used = 0;
  for (int spine = 0; spine < 4; ++spine) used += bed.counters("leaf0", fmt::format("spine{}", spine)).frames > 0;
  return used;
}

TEST(LiveFabric, AFrameIsRoutedInTheTimeOfItsHops) {
  Testbed bed(two_leaves(), 3);
  const std::string frame = datagram({.to = 2});
  bed.send(2, arp_request(2, 0));
  bed.send(0, frame, 3);
  bed.run(10_us);

  std::string expected = frame;
  expected[ttl_at] = 64 - 3;
  expected.replace(0, 12, octets(endpoint_mac(2), 6) + octets(mac_address_of(bed.port("leaf1", "host2")), 6));
  EXPECT_EQ(bed.received<IpFrame>(2), std::vector(3, with_ip_checksum(expected)));
  const std::vector<Time>& times = bed.device(2).arrivals;
  EXPECT_EQ(std::vector(times.end() - 3, times.end()), (std::vector{4400_ns, 4500_ns, 4600_ns}));
  EXPECT_THAT(bed.received<IpFrame>(1), SizeIs(0));
}

TEST(LiveFabric, ThePortAnswersArpForOtherHostsOnly) {
  Testbed bed(two_leaves(), 1);
  for (const int wanted : {0, 3, 77}) bed.send(0, tagged(arp_request(0, wanted), 0, 12));
  bed.run(2_us);
  const std::vector<std::string> replies = bed.received<ArpFrame>(0);
  ASSERT_THAT(replies, SizeIs(1));
  const ParsedFrame reply = parse_frame(replies[0], 1500);
  EXPECT_EQ(reply.tag, 12);
  EXPECT_EQ(std::get<ArpFrame>(reply.content).sender, host_address(3));
  EXPECT_EQ(std::get<ArpFrame>(reply.content).sender_mac, mac_address_of(bed.port("leaf0", "host0")));
}

// As a guest that is still booting, it misses the first request.
TEST(LiveFabric, ThePortAsksASilentEndpointForItsAddressAndThenSendsAgain) {
  Testbed bed(star(2), 2);
  for (const int requests : {1, 2}) {
    bed.send(0, datagram({}));
    bed.run(10_us);
    EXPECT_THAT(bed.received<ArpFrame>(1), SizeIs(requests));
  }
  bed.device(1).received.clear();
  bed.send(1, arp_frame({false, endpoint_mac(1), host_address(1), host_address(0)}, 2));
  bed.run(10_us);
  EXPECT_THAT(bed.device(1).received,
              ::testing::AllOf(SizeIs(2), ::testing::Each(::testing::StartsWith(octets(endpoint_mac(1), 6)))));
}

TEST(LiveFabric, ASimulatedHostAnswersPingsAndSwallowsTheRest) {
  Testbed bed(two_leaves(), 1);
  bed.send(0, ping({.to = 3}));
  bed.send(0, datagram({.to = 3}));
  bed.run(20_us);
  const std::vector<std::string> replies = bed.received<IpFrame>(0);
  ASSERT_THAT(replies, SizeIs(1));
  EXPECT_EQ(ip_of(replies[0]).from, host_address(3));
  EXPECT_EQ(ip_of(replies[0]).body[0], 0);
  EXPECT_EQ(internet_checksum(ip_of(replies[0]).body), 0);
}

TEST(LiveFabric, ThePriorityComesFromWhatThePortTrusts) {
  for (const auto& [trust, priority] : {std::pair("dscp", 3), {"pcp", 5}, {"none", 0}}) {
    Testbed bed(star(2), 2, {fmt::format("switch.trust={}", trust)});
    bed.send(0, tagged(datagram({}), 5, 100));
    bed.run(4_us);
    EXPECT_EQ(bed.live.counters(bed.port("switch0", "host1"), priority).frames, 1) << trust;
    EXPECT_EQ(parse_frame(bed.received<IpFrame>(1).at(0), 1500).tag, 5 << 13 | 100);
  }
}

TEST(LiveFabric, AStrictPriorityOvertakes) {
  Testbed bed(star(2), 2);
  bed.send(0, datagram({}), 50);
  bed.send(0, datagram({.tos = 48 << 2}));
  bed.run(20_us);
  EXPECT_EQ(ip_of(bed.received<IpFrame>(1).at(1)).tos, 48 << 2);
}

TEST(LiveFabric, PathsFollowTheHashedFields) {
  const auto paths = [](const char* fields, bool ports_differ, bool queue_pairs_differ) {
    Testbed bed(two_leaves(), 3, {fmt::format("switch.balance.fields={}", fields)});
    for (std::uint16_t i = 0; i < 64; ++i) {
      const Route route{.to = 2, .source_port = static_cast<std::uint16_t>(50'000 + i * ports_differ)};
      bed.send(0, roce(route, 0x04, 17 + i * queue_pairs_differ, i, 64));
    }
    bed.run(20_us);
    return spines_used(bed);
  };
  EXPECT_EQ(paths("5-tuple", true, false), 4);
  EXPECT_EQ(paths("5-tuple", false, true), 1);
  EXPECT_EQ(paths("queue-pair", false, true), 4);
  EXPECT_EQ(paths("queue-pair", false, false), 1);
  EXPECT_EQ(paths("addresses", true, true), 1);
}

TEST(LiveFabric, OnlyCapableFramesAreMarked) {
  Testbed bed(star(4), 4, {"switch.ecn.min=5KB", "switch.ecn.max=10KB"});
  for (const int host : {1, 2, 3}) {  // Not-ECT, ECT(1) and ECT(0)
    bed.send(host, datagram({host, 0, static_cast<std::uint8_t>(lossless_tos | (host - 1))}), 100);
  }
  bed.run(60_us);
  const std::vector<std::string> frames = bed.received<IpFrame>(0);  // the parser has checked their checksums
  ASSERT_THAT(frames, SizeIs(300));
  std::set<std::pair<int, int>> seen;
  int marked = 0;
  for (const std::string& frame : frames) {
    seen.emplace(ip_of(frame).from - host_address(0), frame[tos_at] & 3);
    marked += (frame[tos_at] & 3) == ce;
  }
  EXPECT_EQ(seen, (std::set<std::pair<int, int>>{{1, 0}, {2, 1}, {2, ce}, {3, ect}, {3, ce}}));
  EXPECT_EQ(marked, bed.counters("switch0", "host0").marked);
}

TEST(LiveFabric, AFastCnpNamesTheSendersQueuePairOnceAnAckHasShownIt) {
  Testbed bed(star(3), 3, {"switch.ecn.min=5KB", "switch.ecn.max=10KB", "switch.cnp.fast=true"});
  const auto burst = [&](int first_psn) {
    for (const int host : {1, 2}) {
      for (int psn = first_psn; psn < first_psn + 100; ++psn)
        bed.send(host, roce({host, 0, lossless_tos | ect}, 0x07, 0x20 + host, psn, 1024));
    }
    bed.run(60_us);
  };
  burst(0);
  const std::int64_t marked = bed.counters("switch0", "host0").marked;
  EXPECT_GT(marked, 0);
  EXPECT_EQ(bed.live.tally().cnps, 0);

  for (const int host : {1, 2}) bed.send(0, roce({0, host}, Bth::acknowledge, 0x700 + host, 99, 4));
  bed.run(10_us);
  burst(100);
  EXPECT_EQ(bed.counters("switch0", "host0").marked, marked);
  for (const int host : {1, 2}) {
    const std::string cnp = bed.received<IpFrame>(host).back();
    ASSERT_THAT(cnp, SizeIs(74));
    const IpFrame ip = ip_of(cnp);
    EXPECT_EQ(ip.from, host_address(0));
    EXPECT_EQ(ip.roce.value().opcode, Bth::notification);
    EXPECT_EQ(ip.roce.value().queue_pair, 0x700 + host);
    EXPECT_EQ(octets_at(cnp, 70, 4), __builtin_bswap32(invariant_crc(cnp.substr(14, 56))));
  }
}

TEST(LiveFabric, AnIncastIsPausedIfLosslessAndDroppedIfNot) {
  for (const std::uint8_t tos : {lossless_tos, std::uint8_t{0}}) {
    Testbed bed(star(5), 5, {"switch.buffer=1MB"});
    for (int host = 1; host <= 4; ++host) bed.send(host, datagram({host, 0, tos}), 500);
    bed.run(300_us);
    EXPECT_EQ(std::ssize(bed.received<IpFrame>(0)) + bed.dropped(), 2000);
    EXPECT_EQ(bed.dropped() == 0, tos == lossless_tos);
    std::set<std::optional<std::uint16_t>> quanta;
    for (const std::string& frame : bed.received<PauseFrame>(1))
      quanta.insert(std::get<PauseFrame>(parse_frame(frame, 1500).content).quanta[3]);
    EXPECT_EQ(quanta, (tos == lossless_tos ? decltype(quanta){0, 65535} : decltype(quanta){}));
  }
}

// 10,000 quanta last 51.2 us.
TEST(LiveFabric, AnEndpointsPauseStopsOnePriorityForItsTime) {
  Testbed bed(star(2), 2);
  bed.send(1, pfc(1, 3, 10'000));
  bed.run(10_us);
  bed.send(0, datagram({}));
  bed.send(0, datagram({.tos = 0}));
  bed.run(40_us);
  ASSERT_THAT(bed.received<IpFrame>(1), SizeIs(1));
  EXPECT_EQ(bed.received<IpFrame>(1)[0][tos_at], 0);
  bed.run(20_us);
  EXPECT_THAT(bed.received<IpFrame>(1), SizeIs(2));
  EXPECT_NEAR(bed.counters("switch0", "host1").paused / 1_us, 51.2, 0.1);
}

TEST(LiveFabric, AReceiverThatDoesNotReadStopsTheReadingOfItsSender) {
  Testbed bed(star(2), 2, {"switch.pfc.pause_at=50KB"}, 100_KB);
  bed.device(1).backlog = 10_MB;
  bed.run(10_us);
  bed.send(0, datagram({}), 1000);
  bed.run(200_us);
  EXPECT_GT(bed.device(0).to_send.size(), 700);
  EXPECT_THAT(bed.received<IpFrame>(1), SizeIs(0));
  bed.device(1).backlog = {};
  bed.run(200_us);
  EXPECT_THAT(bed.received<IpFrame>(1), SizeIs(1000));
}

TEST(LiveFabric, LossInTheHostIsNotLossInTheFabric) {
  Testbed bed(star(2), 2);
  bed.device(1).backlog = 10_MB;
  bed.send(0, datagram({.tos = 0}), 20);
  bed.run(20_us);
  EXPECT_EQ(bed.account(1).lost_receiving, 20);
  EXPECT_EQ(bed.dropped(), 0);
}

// Alone, the simulated megabyte takes 82 us. It shares the link with as much real traffic.
TEST(LiveFabric, RealAndSimulatedTrafficShareALink) {
  Testbed bed(star(3) + flow("simulated", 2, 0, 1'000'000), 2);
  bed.send(1, datagram({1, 0}), 1000);
  bed.run(300_us);
  EXPECT_THAT(bed.received<IpFrame>(0), SizeIs(1000));
  const Results results = bed.live.finish(false);
  EXPECT_EQ(results.status, Status::completed);
  EXPECT_NEAR(results.flows.last_end / 1_us, 2 * wire_us(1'000'000) + 4, 3);
}

TEST(LiveFabric, ALinkThatIsDownTakesTheCarrierWithIt) {
  Testbed bed(star(2), 2);
  bed.live.apply({.links = {bed.port("host1", "switch0")}});
  EXPECT_FALSE(bed.device(1).has_carrier);
  bed.send(0, datagram({}));
  bed.run(10_us);
  EXPECT_EQ(bed.dropped(), 1);
  EXPECT_THAT(PortTable(bed.live).text(10), ::testing::ContainsRegex("switch0:port1 to host1 +down"));
  bed.live.apply({.begins = false, .links = {bed.port("host1", "switch0")}});
  EXPECT_TRUE(bed.device(1).has_carrier);
}

TEST(LiveFabric, DcbxShowsAMismatch) {
  for (const int priority : {3, 4}) {
    Testbed bed(star(2), 1);
    bed.send(0, lldp(0, 1 << priority));
    bed.run(2_us);
    const std::string announcement = bed.received<LldpFrame>(0).at(0);
    EXPECT_EQ(std::get<LldpFrame>(parse_frame(announcement, 1500).content).system_name, "switch0");
    EXPECT_EQ(bed.account(0).neighbour, "gpu");
    const LiveReport report{.endpoints = {{}}, .accounts = {bed.account(0)}};
    EXPECT_THAT(live_findings(bed.model.fabric, report), SizeIs(priority == 3 ? 0 : 1));
  }
}

// The real frames share an uplink with simulated ones, and must come out as they went in.
TEST(LiveFabric, EveryMechanismCarriesRealFrames) {
  for (const char* setting :
       {"balance.mode=flow", "balance.mode=flowlet", "balance.mode=path-aware", "balance.mode=cluster",
        "balance.mode=spray", "balance.mode=adaptive", "balance.mode=cell", "tunnel.mode=vxlan", "pfc.mode=pause",
        "pfc.mode=credit", "forwarding=cut-through", "viq=true", "scheduler.mice_first=true",
        "scheduler.isolation=true", "cnp.iqcn=true", "ecn.mode=dynamic", "deadlock.prevention=tagger"}) {
    Testbed bed(two_leaves() + flow("simulated", 1, 2, 1'000'000), 3,
                {std::string("switch.") + setting, "nic.recovery=selective"});
    std::multiset<std::string> sent, arrived;
    for (int psn = 0; psn < 500; ++psn) {
      const std::string frame = roce({.to = 2, .tos = lossless_tos | ect}, 0x07, 17, psn, 1024);
      sent.emplace(ip_of(frame).body);
      bed.send(0, frame);
    }
    bed.run(500_us);
    for (const std::string& frame : bed.received<IpFrame>(2)) arrived.emplace(ip_of(frame).body);
    EXPECT_TRUE(arrived == sent) << setting << ": " << arrived.size();
    EXPECT_EQ(bed.live.finish(false).status, Status::completed) << setting;
  }
}

TEST(LiveFabric, EveryFuzzedFrameIsAccountedFor) {
  constexpr int frames = 20'000;
  Testbed bed(two_leaves(), 3, {"switch.cnp.fast=true"});
  Random random(11);
  for (int i = 0; i < frames; ++i) bed.send(0, mutated_frame(random));
  bed.run(2_ms);
  const FrameAccount account = bed.account(0);
  EXPECT_THAT(account.rejected, ::testing::Each(::testing::Gt(0)));
  EXPECT_EQ(std::accumulate(account.rejected.begin(), account.rejected.end(), account.forwarded + account.local),
            frames);
  EXPECT_EQ(bed.account(1).delivered + bed.account(2).delivered + bed.account(3).delivered + bed.dropped(),
            account.forwarded);
  EXPECT_EQ(bed.live.finish(false).status, Status::completed);  // which balances the books
}

TEST(ClockFinding, SaysHowFarBehindTheProcessIs) {
  EXPECT_FALSE(clock_finding({}, {.elapsed = 2_s, .overloaded = 10_ms, .longest_stall = 10_ms}, 1));
  const Finding slipped = clock_finding({}, {.elapsed = 2_s, .slipped = 1500_ms}, 10).value();
  EXPECT_THAT(slipped.message, HasSubstr("1.5 s behind the clock in 2 s"));
  EXPECT_THAT(slipped.fix, HasSubstr("--slow 80 "));
  EXPECT_THAT(clock_finding({}, {.elapsed = 2_s, .overloaded = 1_s}, 1).value().message, HasSubstr("sent faster"));
  EXPECT_THAT(clock_finding({}, {.elapsed = 2_s, .longest_stall = 80_ms}, 1).value().message, HasSubstr("80 ms"));
}

}  // namespace
}  // namespace nodrop::testing
