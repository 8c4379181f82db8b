#include "live/frames/frame_edits.hpp"

#include <algorithm>

#include "wire/checksums.hpp"
#include "wire/octets.hpp"

namespace nodrop {
namespace {

constexpr std::uint64_t vlan_type = 0x8100;

void set_octets(std::string& bytes, std::size_t at, std::uint64_t number, int count) {
  while (count-- > 0) bytes[at++] = static_cast<char>(number >> 8 * count);
}

bool has_tag(std::string_view frame) { return octets_at(frame, 12, 2) == vlan_type; }
std::size_t ip_offset(std::string_view frame) { return ethernet_header_bytes + (has_tag(frame) ? vlan_tag_bytes : 0); }

void renew_checksum(std::string& frame, std::size_t start, std::size_t length, std::size_t field) {
  set_octets(frame, start + field, 0, 2);
  set_octets(frame, start + field, internet_checksum(std::string_view(frame).substr(start, length)), 2);
}

void renew_ip_checksum(std::string& frame, std::size_t ip) { renew_checksum(frame, ip, 4 * (frame[ip] & 15), 10); }

}  // namespace

void set_mac_addresses(std::string& frame, std::uint64_t from, std::uint64_t to) {
  set_octets(frame, 0, to, 6);
  set_octets(frame, 6, from, 6);
}

void set_vlan_tag(std::string& frame, std::uint16_t tag) {
  if (!has_tag(frame)) frame.insert(12, vlan_tag_bytes, '\0');
  set_octets(frame, 12, vlan_type << 16 | tag, vlan_tag_bytes);
}

void rewrite_ip_header(std::string& frame, std::uint8_t tos, std::uint8_t ttl) {
  constexpr unsigned ecn_bits = 3;
  const std::size_t ip = ip_offset(frame);
  const bool is_marked = (tos & ecn_bits) == ecn_bits;
  set_octets(frame, ip + 1, is_marked ? tos : (tos & ~ecn_bits) | (frame[ip + 1] & ecn_bits), 1);
  set_octets(frame, ip + 8, std::min<std::uint64_t>(ttl, octets_at(frame, ip + 8, 1)), 1);
  renew_ip_checksum(frame, ip);
}

std::string arp_frame(const ArpFrame& arp, std::uint64_t to) {
  std::string frame;
  put_octets(frame, to, 6);
  put_octets(frame, arp.sender_mac, 6);
  put_octets(frame, 0x0806'0001'0800'0604, 8);
  put_octets(frame, arp.is_request ? 1 : 2, 2);
  put_octets(frame, arp.sender_mac, 6);
  put_octets(frame, arp.sender, 4);
  put_octets(frame, arp.is_request ? 0 : to, 6);
  put_octets(frame, arp.target, 4);
  frame.resize(least_captured_frame);
  return frame;
}

std::optional<std::string> echo_reply(std::string_view frame) {
  constexpr std::uint64_t icmp = 1, echo_request = 0x0800, icmp_header = 8, usual_ttl = 64;
  const ParsedFrame parsed = parse_frame(frame, frame.size());
  const auto* request = std::get_if<IpFrame>(&parsed.content);
  if (request == nullptr || request->protocol != icmp || request->is_fragment) return std::nullopt;
  if ((frame[0] & 1) != 0) return std::nullopt;  // a group address cannot be the answer's source
  const std::string_view body = request->body;
  if (body.size() < icmp_header || octets_at(body, 0, 2) != echo_request || internet_checksum(body) != 0)
    return std::nullopt;

  std::string reply(frame);
  const std::size_t ip = ip_offset(frame), message = body.data() - frame.data();
  set_mac_addresses(reply, octets_at(frame, 0, 6), parsed.source_mac);
  set_octets(reply, ip + 1, request->tos & ~3U, 1);
  set_octets(reply, ip + 8, usual_ttl, 1);
  set_octets(reply, ip + 12, std::uint64_t{request->to} << 32 | request->from, 8);
  renew_ip_checksum(reply, ip);
  set_octets(reply, message, 0, 1);
  renew_checksum(reply, message, body.size(), 2);
  return reply;
}

}  // namespace nodrop
