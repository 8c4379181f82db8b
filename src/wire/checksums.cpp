#include "wire/checksums.hpp"

#include <zlib.h>

#include <string>

namespace nodrop {

std::uint32_t invariant_crc(std::string_view ip_packet) {
  constexpr std::size_t lead = 8;
  std::string masked = std::string(lead, '\xff').append(ip_packet);
  // What switches may rewrite: TOS, TTL, both checksums, and the BTH's congestion bits.
  for (const std::size_t at : {1, 8, 10, 11, 26, 27, 32}) masked[lead + at] = '\xff';
  return crc32(0, reinterpret_cast<const Bytef*>(masked.data()), masked.size());
}

std::uint16_t internet_checksum(std::string_view bytes) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) sum += static_cast<std::uint8_t>(bytes[i]) << (i % 2 == 0 ? 8 : 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return ~sum;
}

}  // namespace nodrop
