// LLDP (802.1AB) with the DCBX TLVs of 802.1Qaz and the topology recognition TLV of 802.1Qcz.
#include <bit>

#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/profile.hpp"
#include "scenario/nic_settings.hpp"
#include "wire/frame_bytes.hpp"
#include "wire/octets.hpp"

namespace nodrop {
namespace {

enum TlvType { end_of_frame = 0, chassis_id = 1, port_id = 2, time_to_live = 3, system_name = 5, organisation = 127 };
enum IeeeSubtype { ets = 9, pfc_configuration = 11, application_priority = 12, topology_recognition = 0x14 };

std::string octets(std::uint64_t number, int count) {
  std::string out;
  put_octets(out, number, count);
  return out;
}

std::string tlv(TlvType type, const std::string& body) { return octets(type << 9 | body.size(), 2) + body; }

std::string ieee_tlv(IeeeSubtype subtype, const std::string& body) {
  return tlv(organisation, octets(0x0080'c200 | subtype, 4) + body);
}

// Each priority is a traffic class of its own.
std::string ets_tables(const PortProfile& profile) {
  constexpr char strict = 0, weighted = 2;
  const auto weight = [&](int priority) { return profile.strict.has(priority) ? 0 : profile.weights[priority]; };
  int total = 0;
  for (int priority = 0; priority < priority_count; ++priority) total += weight(priority);
  std::string shares, algorithms;
  for (int priority = 0, so_far = 0, given = 0; priority < priority_count; ++priority) {
    so_far += weight(priority);
    const int due = total == 0 ? 0 : (100 * so_far + total / 2) / total;  // rounding the running sum keeps it at 100
    shares += static_cast<char>(due - given);
    given = due;
    algorithms += profile.strict.has(priority) ? strict : weighted;
  }
  return octets(0x0123'4567, 4) + shares + algorithms;
}

std::string place_in_topology(const Fabric& fabric, PortId port) {
  constexpr int end_station = 0, router = 2, uplink = 0, downlink = 1, crosslink = 2, unknown = Node::unknown_level;
  const NodeId node = fabric.ports[port].node;
  const int own = fabric.nodes[node].level, peer = fabric.nodes[fabric.peer_node(port)].level;
  const int orientation = own == peer ? crosslink : own < peer ? uplink : downlink;
  return octets(fabric.is_host(node) ? end_station : router, 1) + octets(own, 1) +
         octets(own == unknown || peer == unknown ? unknown : orientation, 1);
}

}  // namespace

std::string lldp_frame(const Fabric& fabric, PortId port) {
  constexpr std::size_t longest_name = 255;
  constexpr char by_mac_address = 4, by_interface_name = 5;
  constexpr int lifetime_s = 120, udp_selector = 3;
  const NodeId node = fabric.ports[port].node;
  const PortProfile& profile = fabric.profile(port);
  const bool willing = profile.settings ? profile.settings->pfc.willing : !fabric.nic(node).pfc_priorities;
  const int willing_bit = willing ? 0x80 : 0;
  const unsigned paused = profile.flow_control == FlowControl::pfc ? profile.lossless.bits : 0;

  std::string out = octets(0x0180'c200'000e, 6) + octets(mac_address_of(port), 6) + octets(0x88cc, 2);
  out += tlv(chassis_id, by_mac_address + octets(mac_address_of(fabric.nodes[node].first_port), 6));
  out += tlv(port_id, by_interface_name + first_bytes(fabric.port_name(port), longest_name));
  out += tlv(time_to_live, octets(lifetime_s, 2));
  out += tlv(system_name, first_bytes(fabric.nodes[node].name, longest_name));
  out += ieee_tlv(ets, octets(willing_bit, 1) + ets_tables(profile));
  out += ieee_tlv(pfc_configuration, octets(willing_bit | priority_count, 1) + octets(paused, 1));
  if (paused != 0) {
    const int priority = profile.lossless.has(3) ? 3 : std::countr_zero(paused);
    out += ieee_tlv(application_priority, octets(priority << 5 | udp_selector, 2) + octets(roce_port, 2));
  }
  return out + ieee_tlv(topology_recognition, place_in_topology(fabric, port)) + tlv(end_of_frame, "");
}

}  // namespace nodrop
