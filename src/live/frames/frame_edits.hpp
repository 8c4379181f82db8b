#pragma once

#include <string>

#include "live/frames/frame_parser.hpp"

// Changes to frames that parse_frame has accepted, and answers to them.
namespace nodrop {

constexpr std::uint64_t broadcast_mac = 0xffff'ffff'ffff;

void set_mac_addresses(std::string& frame, std::uint64_t from, std::uint64_t to);

// Adds a tag, or replaces the one that is there.
void set_vlan_tag(std::string& frame, std::uint16_t tag);

// Gives an IPv4 frame the DSCP of `tos`, its ECN field if that is a mark, a TTL of at most `ttl`, and a new checksum.
// The checksums of TCP and UDP, and the ICRC, cover none of these.
void rewrite_ip_header(std::string& frame, std::uint8_t tos, std::uint8_t ttl);

std::string arp_frame(const ArpFrame& arp, std::uint64_t to);

// The answer to a whole ICMP echo request, or nothing for any other frame.
std::optional<std::string> echo_reply(std::string_view frame);

}  // namespace nodrop
