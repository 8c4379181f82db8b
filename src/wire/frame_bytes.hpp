#pragma once

#include <string>
#include <string_view>

#include "wire/packet.hpp"

// Packets as real Ethernet frames, without the FCS: RoCEv2 (IBTA annex A17), 802.3x, 802.1Qbb, 802.1Qau, TCP and VXLAN
// (RFC 7348). Payloads are zeros. docs/captures.md lists the fields that the model does not have.
namespace nodrop {

struct Fabric;

// What the head of a packet does not say about its message.
struct MessageFacts {
  bool is_read_request = false;
  std::int64_t bytes = 0;  // for the RETH
};

// The frame as it leaves `port`, which must have a peer.
std::string ethernet_frame(const Fabric& fabric, PortId port, const Packet& packet, const MessageFacts& message = {});

// What `port` tells its peer: LLDP with DCBX and the topology TLV of 802.1Qcz.
std::string lldp_frame(const Fabric& fabric, PortId port);

// Over an IPv4 packet without options, from its header up to where the ICRC goes.
std::uint32_t invariant_crc(std::string_view ip_packet);

// RFC 1071.
std::uint16_t internet_checksum(std::string_view bytes);

}  // namespace nodrop
