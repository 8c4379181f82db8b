#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fabric/network.hpp"
#include "scenario/routing_settings.hpp"

namespace nodrop {

// Where each switch may send a packet. Hosts that hang on the same switches, and that the same static routes name,
// share a destination class, and each switch keeps every distinct set of next hops once. Paths never lead through a
// host.
class Routes {
 public:
  struct Destination {
    std::uint32_t class_id = 0;
    PortIndex last_port = several_ports;  // on its switch, for a host with one live link
  };
  struct Group {
    std::uint32_t first = 0;  // into members()
    std::uint32_t size = 0;
  };
  using GroupIndex = std::uint16_t;  // within one switch

  static constexpr PortIndex several_ports = 0xffff;
  static constexpr GroupIndex unreachable = 0;
  static constexpr GroupIndex attached = 1;  // the host hangs on this switch

  Routes() = default;
  // `live` says for each port whether its link carries traffic.
  Routes(const Network& network, RoutingMode mode, const std::vector<bool>& live);

  // What switches forward by while they still have these routes, but know of their own links as they are in
  // `converged`. A switch that has lost all its next hops takes only loop-free ones, and otherwise has no route.
  Routes repaired_locally(const Network& network, const Routes& converged) const;

  // The ports of a switch, or of a host, that lead toward a host, in rising order; none if it cannot be reached.
  std::vector<PortIndex> next_hops(const Network& network, NodeId node, HostId destination) const;

  // A host answers from the port that it was reached on, or else from the next one that leads back.
  PortId reply_port(const Network& network, PortId in, HostId to) const;

  // Links from a switch to a host, the last one included, or -1.
  int distance(const Network& network, NodeId node, HostId destination) const;

  // The ports of one switch that lead to another. Empty unless Network::routes_to_switches is set.
  std::span<const PortIndex> toward_switch(NodeId node, NodeId target) const {
    return switch_classes_.empty() ? std::span<const PortIndex>{} : hops(node, switch_classes_[target - first_switch_]);
  }

  // A switch's next hops for a class; none where the class hangs on it or cannot be reached.
  std::span<const PortIndex> hops(NodeId node, std::uint32_t class_id) const {
    const Group group = groups(node)[row(node)[class_id]];
    return {members() + group.first, group.size};
  }

  // The flat tables, for the packet path and for proofs.
  std::uint32_t class_count() const { return class_count_; }
  const Destination* destinations() const { return destinations_.data(); }
  const GroupIndex* row(NodeId node) const { return table_.data() + std::size_t{node - first_switch_} * row_size_; }
  std::span<const Group> groups(NodeId node) const { return groups_[node - first_switch_]; }
  const PortIndex* members() const { return members_.data(); }
  bool is_live(PortId port) const { return live_[port]; }

 private:
  friend class LocalRepair;
  friend class RouteFinder;

  NodeId first_switch_ = 0;
  std::uint32_t class_count_ = 0;
  std::uint32_t row_size_ = 0;  // the hosts' classes, and then those that only switches have
  std::vector<std::uint32_t> switch_classes_;
  std::vector<bool> live_;
  std::vector<Destination> destinations_;
  std::vector<GroupIndex> table_;  // [switch][class]
  std::vector<std::vector<Group>> groups_;
  std::vector<PortIndex> members_;
};

// Which ports are live at the start.
std::vector<bool> live_ports(const Network& network);

}  // namespace nodrop
