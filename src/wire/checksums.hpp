#pragma once

#include <cstdint>
#include <string_view>

namespace nodrop {

// Over an IPv4 packet without options, from its header up to where the ICRC goes.
std::uint32_t invariant_crc(std::string_view ip_packet);

// RFC 1071.
std::uint16_t internet_checksum(std::string_view bytes);

}  // namespace nodrop
