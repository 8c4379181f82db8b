#include <gmock/gmock.h>

#include <array>
#include <vector>

#include "live/frames/frame_stream.hpp"
#include "real_frames.hpp"

namespace nodrop::testing {
namespace {

constexpr std::size_t usual_mtu = 1500;

std::string verdict(const std::string& frame) {
  const ParsedFrame parsed = parse_frame(frame, usual_mtu);
  const auto* rejection = std::get_if<Rejection>(&parsed.content);
  return rejection == nullptr ? "accepted" : rejection_names[static_cast<int>(*rejection)];
}

template <class Content>
Content content_of(const std::string& frame) {
  return std::get<Content>(parse_frame(frame, usual_mtu).content);
}

std::string with_byte(std::string frame, std::size_t at, int value) {
  frame[at] = static_cast<char>(value);
  return frame;
}

// A ConnectX-4 Lx's CNP, from scapy's tests.
TEST(FrameParser, ReadsARealCnp) {
  const std::string packet = from_hex("45c2003c718c400040119161 0a001101 0a001201 000012b700280000") +
                             from_hex("8100ffff4000011800000000") + std::string(16, '\0') + from_hex("82fd002a");
  const auto ip = content_of<IpFrame>(ethernet(0, 0x0800, packet));
  EXPECT_EQ(ip.from, 0x0a00'1101);
  EXPECT_EQ(ip.to, 0x0a00'1201);
  EXPECT_EQ(ip.tos, 48 << 2 | ect);
  ASSERT_TRUE(ip.roce);
  EXPECT_EQ(ip.roce->opcode, Bth::notification);
  EXPECT_EQ(ip.roce->queue_pair, 0x118);
}

TEST(FrameParser, CountsPayloadWithoutHeadersOrPadding) {
  EXPECT_EQ(content_of<IpFrame>(udp({}, "abc") + std::string(15, '\0')).payload, 3);
  EXPECT_EQ(content_of<IpFrame>(tcp({}, "abcd")).payload, 4);
  EXPECT_EQ(content_of<IpFrame>(roce({}, 0x07, 5, 6, 1024)).payload, 1024);
  EXPECT_FALSE(content_of<IpFrame>(udp({}, "too short", 4791)).roce);
}

TEST(FrameParser, ReadsTagsArpPausesAndLldp) {
  EXPECT_EQ(parse_frame(tagged(udp({}, ""), 5, 100), usual_mtu).tag, 5 << 13 | 100);
  EXPECT_EQ(content_of<ArpFrame>(arp_request(0, 2)).target, host_address(2));
  const auto pause = content_of<PauseFrame>(pfc(0, 3, 500));
  EXPECT_EQ(pause.quanta[3], 500);
  EXPECT_EQ(pause.quanta[2], std::nullopt);
  EXPECT_TRUE(content_of<PauseFrame>(ethernet(0, 0x8808, from_hex("0001 ffff"))).whole_link);
  const std::string announcement = lldp(0, 0x18);
  EXPECT_EQ(content_of<LldpFrame>(announcement).system_name, "gpu");
  EXPECT_EQ(content_of<LldpFrame>(announcement).pfc_priorities, 0x18);
}

TEST(FrameParser, GivesNoFragmentPorts) {
  const auto first = content_of<IpFrame>(with_ip_checksum(with_byte(udp({}, "abcdefgh"), 20, 0x20)));
  EXPECT_TRUE(first.is_fragment);
  EXPECT_EQ(first.source_port, 0);
}

TEST(FrameParser, NamesWhatIsWrong) {
  const std::string good = udp({}, std::string(usual_mtu - 28, 'x'));
  EXPECT_EQ(verdict(good), "accepted");
  EXPECT_EQ(verdict(tagged(good, 0, 1)), "accepted");
  EXPECT_EQ(verdict(good + 'x'), "oversized");
  EXPECT_EQ(verdict(with_byte(good, 25, good[25] ^ 1)), "malformed");            // the checksum
  EXPECT_EQ(verdict(with_ip_checksum(with_byte(good, 14, 0x65))), "malformed");  // the version
  EXPECT_EQ(verdict(with_ip_checksum(with_byte(good, 14, 0x44))), "malformed");  // the header's length
  EXPECT_EQ(verdict(with_ip_checksum(with_byte(good, ttl_at, 0))), "malformed");
  EXPECT_EQ(verdict(with_byte(good, 6, 1)), "malformed");  // from a group address
  EXPECT_EQ(verdict(with_byte(tcp({}, ""), 46, 0xf0)), "malformed");
  EXPECT_EQ(verdict(ethernet(0, 0x86dd, std::string(60, '\0'))), "unknown");
  EXPECT_EQ(verdict(tagged(tagged(udp({}, ""), 0, 1), 0, 2)), "unknown");
  for (const std::string& frame : {tagged(tcp({}, "abc"), 3, 1), arp_request(0, 1), pfc(0, 3, 1)}) {
    for (std::size_t size = 0; size < frame.size(); ++size) EXPECT_EQ(verdict(frame.substr(0, size)), "truncated");
  }
}

// Each frame has a block of its own size, so that AddressSanitizer sees a read beyond it.
TEST(FrameParser, SurvivesFuzzing) {
  Random random(10);
  std::array<int, 5> kinds{};
  for (int round = 0; round < 100'000; ++round) {
    std::string frame = mutated_frame(random);
    const std::vector<char> block(frame.begin(), frame.end());
    const ParsedFrame parsed = parse_frame({block.data(), block.size()}, usual_mtu);
    ++kinds[parsed.content.index()];
    const auto* ip = std::get_if<IpFrame>(&parsed.content);
    if (ip == nullptr) continue;
    ASSERT_LE(ip->body.data() + ip->body.size(), block.data() + block.size());
    ASSERT_LE(ip->payload, ip->body.size());
    set_mac_addresses(frame, 2, 4);
    const std::optional<std::string> reply = echo_reply(frame);
    ASSERT_EQ(reply ? content_of<IpFrame>(*reply).to : ip->from, ip->from);
    rewrite_ip_header(frame, lossless_tos | ce, 1);
    set_vlan_tag(frame, 1);
    const auto edited = content_of<IpFrame>(frame);
    ASSERT_EQ(edited.tos, lossless_tos | ce);
    ASSERT_EQ(edited.body, ip->body);
  }
  EXPECT_THAT(kinds, ::testing::Each(::testing::Gt(5000)));
}

TEST(FrameEdits, AMarkChangesOnlyTheHeader) {
  const std::string rest = from_hex("0a000001 0a000101 c00012b7002c0000 0a40ffff0000001180000064") +
                           from_hex("00000000000010000000123400000004 deadbeef c5d52c5a");
  std::string frame = ethernet(0, 0x0800, from_hex("456a00400001400040112541") + rest);
  rewrite_ip_header(frame, lossless_tos | ce, 62);
  EXPECT_EQ(frame, ethernet(0, 0x0800, from_hex("456b0040000140003e112740") + rest));
}

TEST(FrameStream, FindsFramesHoweverTheBytesAreCut) {
  const std::vector<std::string> sent = {"first", "", std::string(200'000, 'x'), "last"};
  std::string bytes;
  for (const std::string& frame : sent) bytes += octets(frame.size(), 4) + frame;
  for (const std::size_t piece : {3, 1000, 1'000'000}) {
    FrameStream stream;
    std::vector<std::string> taken;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      stream.add(std::string_view(bytes).substr(at, piece));
      for (std::string frame; stream.take(frame);) taken.push_back(frame);
    }
    EXPECT_THAT(taken, ::testing::ElementsAre("first", "", ::testing::SizeIs(FrameStream::longest_kept), "last"));
    EXPECT_FALSE(stream.reset());
    stream.add(bytes.substr(0, 6));
    EXPECT_TRUE(stream.reset());
  }
}

}  // namespace
}  // namespace nodrop::testing
