// Adaptive routing: each RoCE packet takes one of the next hops with the shortest queue, at random. NVIDIA publishes
// no algorithm, so this rule is ours. It keeps to shortest paths, and hears nothing from other switches but pauses.
// An idle link is no better than a short queue: at line rate the one idle link is that which the flow has just left, so
// flows would keep to their links, and collide beyond them.
#include "packet/switch/balance/balancer.hpp"

namespace nodrop {
namespace {

class Adaptive final : public Balancer {
 public:
  explicit Adaptive(Switch& owner) : Balancer(owner, BalanceMode::adaptive) {}

  static bool is_on(const Switch& owner) { return owner.settings().balance.mode == BalanceMode::adaptive; }

  PortIndex choose(QueuedPacket& cell, Members members) override {
    if (!is_rdma_data(cell.packet)) return hashed(cell.packet, members);
    ++actions;
    const auto cost = [&](PortIndex index) {
      const Transceiver& port = switch_.port(index);
      const std::int64_t steps = port.backlog == 0 ? 0 : switch_.queued(index) / settings_.queue_step.count;
      return std::pair(port.is_stopped(cell.queue), steps);
    };
    return cheapest(members, cost, [&](PortIndex) { return switch_.random().next(); });
  }
};

}  // namespace

MechanismKind adaptive_mechanism() {
  return mechanism_kind<Adaptive>("adaptive_balancing", "switch.balance.mode = \"adaptive\"", 42);
}

}  // namespace nodrop
