#pragma once

#include <cstdint>
#include <string>

#include "core/ids.hpp"

namespace nodrop {

// Appends the low `count` bytes of a number, in network order.
inline void put_octets(std::string& out, std::uint64_t number, int count) {
  while (count-- > 0) out += static_cast<char>(number >> 8 * count);
}

// A locally administered address that holds the port's id.
constexpr std::uint64_t mac_address_of(PortId port) { return 0x0200'0000'0000 | port; }

// The shortest Ethernet frame, without its FCS.
constexpr std::size_t least_captured_frame = 60;

}  // namespace nodrop
