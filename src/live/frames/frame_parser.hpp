#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

// Reads what a switch reads of an Ethernet frame without its FCS: one 802.1Q tag, then IPv4, ARP, 802.3x, 802.1Qbb or
// LLDP. Like a switch it checks the IPv4 header's checksum, and neither those of TCP and UDP nor the ICRC.
namespace nodrop {

// The last two need the fabric's addresses, so they do not come from the parser.
enum class Rejection : std::uint8_t { truncated, oversized, malformed, unknown, wrong_source, no_such_host };
inline constexpr std::array rejection_names = {"truncated", "oversized",    "malformed",
                                               "unknown",   "wrong_source", "no_such_host"};

constexpr std::size_t ethernet_header_bytes = 14, vlan_tag_bytes = 4;

// The base transport header of RoCEv2.
struct Bth {
  static constexpr std::uint8_t acknowledge = 0x11, notification = 0x81;

  std::uint8_t opcode = 0;
  std::uint32_t queue_pair = 0;
  std::uint32_t psn = 0;
};

struct IpFrame {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint8_t tos = 0;
  std::uint8_t ttl = 0;
  std::uint8_t protocol = 0;
  bool is_fragment = false;
  std::uint16_t source_port = 0;  // both are 0 in every fragment, so that all take one path
  std::uint16_t destination_port = 0;
  std::uint16_t payload = 0;
  std::optional<Bth> roce;
  std::string_view body;  // after the IPv4 header
};

struct ArpFrame {
  bool is_request = true;
  std::uint64_t sender_mac = 0;
  std::uint32_t sender = 0;
  std::uint32_t target = 0;
};

struct PauseFrame {
  bool whole_link = false;
  std::array<std::optional<std::uint16_t>, 8> quanta;  // for the priorities that it speaks of
};

struct LldpFrame {
  std::string_view system_name;
  std::optional<std::uint8_t> pfc_priorities;
  bool pfc_willing = false;
};

struct ParsedFrame {
  std::uint64_t source_mac = 0;
  std::optional<std::uint16_t> tag;  // priority x 8192 + VLAN
  std::variant<Rejection, IpFrame, ArpFrame, PauseFrame, LldpFrame> content;
};

// `mtu` bounds what follows the Ethernet header and its tag. The result points into `frame`.
ParsedFrame parse_frame(std::string_view frame, std::size_t mtu);

// A big-endian number that lies within `bytes`.
inline std::uint64_t octets_at(std::string_view bytes, std::size_t at, int count) {
  std::uint64_t number = 0;
  for (int i = 0; i < count; ++i) number = number << 8 | static_cast<std::uint8_t>(bytes[at + i]);
  return number;
}

}  // namespace nodrop
