#pragma once

#include <string>

#include "core/random.hpp"
#include "live/frames/frame_edits.hpp"
#include "wire/checksums.hpp"
#include "wire/octets.hpp"

// Frames as endpoints send them, written without the program's own writers.
namespace nodrop::testing {

constexpr std::uint8_t lossless_tos = 26 << 2, ect = 2, ce = 3;
constexpr std::size_t tos_at = 15, ttl_at = 22;  // in a frame with no tag

constexpr std::uint32_t host_address(int host) { return 0x0a00'0001 + host; }
constexpr std::uint64_t endpoint_mac(int host) { return 0x5254'0000'0000 + host; }

inline std::string from_hex(std::string digits) {
  std::erase(digits, ' ');
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  return bytes;
}

inline std::string octets(std::uint64_t number, int count) {
  std::string out;
  put_octets(out, number, count);
  return out;
}

inline std::string ethernet(int from, int type, const std::string& body) {
  return octets(broadcast_mac, 6) + octets(endpoint_mac(from), 6) + octets(type, 2) + body;
}

inline std::string tagged(std::string frame, int priority, int vlan) {
  return frame.insert(12, octets(0x8100, 2) + octets(priority << 13 | vlan, 2));
}

inline std::string with_ip_checksum(std::string frame) {
  frame.replace(24, 2, 2, '\0');
  return frame.replace(24, 2, octets(internet_checksum(frame.substr(14, 4 * (frame[14] & 15))), 2));
}

struct Route {
  int from = 0;
  int to = 1;
  std::uint8_t tos = lossless_tos;
  std::uint16_t source_port = 50'000;
};

inline std::string ipv4(const Route& route, int protocol, const std::string& body) {
  const std::string header = octets(0x4500 | route.tos, 2) + octets(20 + body.size(), 2) + from_hex("0001 4000 40") +
                             octets(protocol << 16, 3) + octets(host_address(route.from), 4) +
                             octets(host_address(route.to), 4);
  return with_ip_checksum(ethernet(route.from, 0x0800, header + body));
}

inline std::string udp(const Route& route, const std::string& payload, int port = 9000) {
  return ipv4(route, 17,
              octets(route.source_port, 2) + octets(port, 2) + octets((8 + payload.size()) << 16, 4) + payload);
}

inline std::string tcp(const Route& route, const std::string& payload) {
  return ipv4(route, 6, octets(route.source_port, 2) + from_hex("0050 00000001 00000001 5010 ffff 00000000") + payload);
}

inline std::string roce(const Route& route, int opcode, std::uint32_t queue_pair, std::uint32_t psn, int bytes) {
  const std::string bth = octets(opcode, 1) + from_hex("40ffff") + octets(queue_pair, 4) + octets(psn, 4);
  std::string frame = udp(route, bth + std::string(bytes + 4, 'r'), 4791);
  frame.resize(frame.size() - 4);
  return frame + octets(__builtin_bswap32(invariant_crc(frame.substr(14))), 4);
}

inline std::string ping(const Route& route) {
  std::string message = from_hex("0800 0000 1234 0001") + std::string(56, 'p');
  return ipv4(route, 1, message.replace(2, 2, octets(internet_checksum(message), 2)));
}

inline std::string arp_request(int from, int wanted) {
  return ethernet(from, 0x0806,
                  from_hex("0001 0800 0604 0001") + octets(endpoint_mac(from), 6) + octets(host_address(from), 4) +
                      octets(0, 6) + octets(host_address(wanted), 4));
}

inline std::string pfc(int from, int priority, int quanta) {
  std::string times(16, '\0');
  return ethernet(from, 0x8808,
                  from_hex("0101") + octets(1 << priority, 2) + times.replace(2 * priority, 2, octets(quanta, 2)));
}

// From "gpu", which is not willing to change its PFC priorities.
inline std::string lldp(int from, int pfc_priorities) {
  return ethernet(from, 0x88cc,
                  from_hex("0207 04525400000000 0403 056530 0602 0078 0a03 677075 fe06 0080c20b 08") +
                      octets(pfc_priorities, 1) + octets(0, 2));
}

// One of the above from host 0, damaged a little. Half get a right IPv4 checksum, or few would get past that.
inline std::string mutated_frame(Random& random) {
  const Route route{.to = 1 + static_cast<int>(random.below(3)), .tos = static_cast<std::uint8_t>(random.next())};
  constexpr int opcodes[] = {0x04, 0x06, 0x07, 0x0c, 0x11, 0x81};
  std::string frame;
  switch (random.below(7)) {
    case 0: frame = udp(route, std::string(random.below(300), 'u')); break;
    case 1: frame = tcp(route, "segment"); break;
    case 2: frame = roce(route, opcodes[random.below(6)], random.below(4), random.below(8), 32); break;
    case 3: frame = ping(route); break;
    case 4: frame = arp_request(0, route.to); break;
    case 5: frame = pfc(0, 3, static_cast<int>(random.below(100))); break;
    default: frame = lldp(0, 8);
  }
  for (std::uint64_t left = random.below(4); left > 0; --left)
    frame[random.below(std::min<std::size_t>(frame.size(), 60))] = static_cast<char>(random.next());
  if (octets_at(frame, 12, 2) == 0x0800 && random.chance(0.5)) frame = with_ip_checksum(frame);
  if (random.chance(0.2)) frame = tagged(frame, static_cast<int>(random.below(8)), 7);
  if (random.chance(0.2)) frame.resize(random.below(random.chance(0.1) ? 10'000 : frame.size()));
  return frame;
}

}  // namespace nodrop::testing
