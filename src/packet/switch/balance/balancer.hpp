#pragma once

#include <algorithm>

#include "fabric/routing/group_hash.hpp"
#include "packet/switch/switch.hpp"

namespace nodrop {

// What every way of choosing a next hop shares. Packets that a balancer does not place are hashed.
class Balancer : public Mechanism {
 public:
  using Members = std::span<const PortIndex>;

  // It chooses next hops only on a switch that is set to `mode`.
  Balancer(Switch& owner, BalanceMode mode)
      : Mechanism(owner), settings_(owner.settings().balance), hash_(owner.fabric(), owner.id()) {
    if (settings_.mode == mode) owner.balance_with(*this);
  }

  PortIndex choose(QueuedPacket& cell, Members members) override { return hashed(cell.packet, members); }
  void on_routes() override { hash_.forget_routes(); }

 protected:
  static constexpr int control_priority = 6;  // of probes, requests and credits

  static bool is_rdma_data(const Packet& packet) { return packet.kind == Kind::data && !packet.has(Packet::tcp); }
  static bool contains(Members members, PortIndex port) { return std::ranges::find(members, port) != members.end(); }

  PortIndex hashed(const Packet& packet, Members members) { return hash_.choose(switch_.routes(), packet, members); }
  std::uint32_t class_of(HostId host) const { return switch_.routes().destinations()[host].class_id; }

  // The member of least cost. Ties go by roll(port), or flows that start together would all take one link.
  template <class Cost, class Roll>
  static PortIndex cheapest(Members members, Cost cost, Roll roll) {
    PortIndex best = members[0];
    auto least = std::pair(cost(best), roll(best));
    for (const PortIndex port : members.subspan(1)) {
      const auto own = cost(port);
      if (least.first < own) continue;
      if (const auto rolled = std::pair(own, roll(port)); rolled < least) {
        least = rolled;
        best = port;
      }
    }
    return best;
  }

  // A smallest frame of the balancer's own, with the other fields of `packet`.
  QueuedPacket& make_control(Packet packet) {
    packet.bytes = WireSettings::least_frame.count;
    packet.kind = Kind::balancing;
    packet.set_dscp(8 * control_priority);
    packet.flags |= control_priority;
    return switch_.make(packet, control_priority);
  }

  // Sends a packet of the balancer's own by the member that pick(members) returns, if there is any.
  template <class Pick>
  void pass_on(QueuedPacket& cell, Members members, Pick pick) {
    if (members.empty()) return switch_.drop(cell, DropCause::no_route);
    if (--cell.packet.ttl == 0) return switch_.drop(cell, DropCause::ttl);
    cell.out = pick(members);
    switch_.accept(cell);
  }

  const BalanceSettings& settings_;

 private:
  GroupHash hash_;
};

}  // namespace nodrop
