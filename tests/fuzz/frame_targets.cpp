// Frames from real endpoints, and the stream in which a virtual machine sends them.

#include "fuzz/fuzz_target.hpp"
#include "live/frames/frame_stream.hpp"
#include "live/real_frames.hpp"

namespace nodrop::testing {
namespace {

void fuzz_frame(std::string frame) {
  constexpr std::size_t mtu = 1500;
  const auto is_ip = [&](const std::string& bytes) {
    return std::holds_alternative<IpFrame>(parse_frame(bytes, mtu).content);
  };
  if (!is_ip(frame)) return;
  for (int delivered = 0; delivered < 2; ++delivered) {
    if (const auto reply = echo_reply(frame)) require(is_ip(*reply), "the answer to a ping is IPv4");
    set_mac_addresses(frame, 2, 4);
  }
  rewrite_ip_header(frame, lossless_tos | ce, 9);
  set_vlan_tag(frame, 0x6007);
  require(is_ip(frame), "a frame that is forwarded stays valid");
  const ParsedFrame parsed = parse_frame(frame, mtu);
  require(parsed.tag == 0x6007 && std::get<IpFrame>(parsed.content).tos == (lossless_tos | ce), "edits take effect");
}

std::vector<std::string> frames_of_stream(std::string_view bytes, std::size_t piece) {
  FrameStream stream;
  std::vector<std::string> frames;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    stream.add(bytes.substr(at, piece));
    for (std::string frame; stream.take(frame);) frames.push_back(frame);
  }
  return frames;
}

void fuzz_frames(std::string_view input) {
  const std::string frame(input);
  fuzz_frame(frame);
  if (frame.size() > 74) fuzz_frame(with_ip_checksum(frame));  // or few changes would get past the checksum
  require(frames_of_stream(input, 7) == frames_of_stream(input, input.size()), "a stream may come in any pieces");
}

}  // namespace

FuzzTargets frame_targets() { return {{"frames", fuzz_frames}}; }

}  // namespace nodrop::testing
