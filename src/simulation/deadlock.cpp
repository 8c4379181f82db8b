#include "simulation/deadlock.hpp"

#include <map>

#include "core/graph.hpp"

namespace nodrop {
namespace {

// A stopped queue with packets, and the ingress groups across its link that keep it so.
struct Waiter {
  Deadlock::Queue queue;
  NodeId downstream;
  PortIndex ingress;
  PrioritySet groups;
  std::map<std::pair<PortIndex, int>, std::int64_t> charges;  // of its own packets, by their ingress group
  bool stuck = true;
};

// The groups whose state has been the same for so long that no XON or credit can still be on its way.
PrioritySet blocking_groups(Machine& machine, PortId port, int priority) {
  const Fabric& fabric = machine.fabric();
  const Transceiver& near = machine.port(port);
  const Transceiver& far = machine.port(fabric.ports[port].peer);
  const Time round_trip = 2 * (fabric.ports[port].delay + near.time_of(near.profile().largest_frame.count)) +
                          near.profile().reaction + far.profile().latency;
  const Time long_ago = machine.engine().now() - round_trip;
  PrioritySet groups;
  if (near.stopped_since(priority) > long_ago) return groups;
  if (far.profile().flow_control == FlowControl::credit) return PrioritySet::only(priority);
  for (int group = 0; group < priority_count; ++group) {
    const bool stops_it = group == priority || far.profile().flow_control == FlowControl::pause;
    if (stops_it && far.peer_paused().has(group) && far.peer_paused_since(group) <= long_ago) groups.add(group);
  }
  return groups;
}

std::vector<Waiter> find_waiters(Machine& machine) {
  const Fabric& fabric = machine.fabric();
  std::vector<Waiter> waiters;
  for (const NodeId node : fabric.switches()) {
    Switch& owner = machine.switch_at(node);
    for (PortIndex index = 0; index < owner.port_count(); ++index) {
      const Transceiver& port = owner.port(index);
      const unsigned waiting = port.backlog & port.stopped_queues();
      for (int priority = 0; waiting >> priority != 0; ++priority) {
        if ((waiting >> priority & 1) == 0 || owner.faces_host(index)) continue;
        const PrioritySet groups = blocking_groups(machine, port.id(), priority);
        if (groups.empty()) continue;
        waiters.push_back(
            {{port.id(), priority}, owner.peer(index), fabric.index_of(fabric.ports[port.id()].peer), groups});
      }
    }
  }
  return waiters;
}

// Would the group still stop its peer after everything had left but `stuck` of its own bytes, and `all_stuck` in all?
bool stays_blocked(Switch& owner, PortIndex index, int priority, std::int64_t stuck, std::int64_t all_stuck) {
  if (stuck == 0) return false;
  IngressGroup group = owner.ingress(index, priority);
  const PortProfile& profile = owner.port(index).profile();
  if (profile.flow_control == FlowControl::credit) {
    return stuck + owner.port(index).credit_owed(priority) + owner.buffer().charge_for(profile.largest_frame.count) >
           group.reserve;
  }
  group.in_headroom = std::max<std::int64_t>(stuck - group.held, 0);
  group.held = stuck - group.in_headroom;
  return group.xoff && !SharedBuffer::may_resume(group, owner.fabric().buffer(owner.id()).shared.count - all_stuck);
}

class Search {
 public:
  explicit Search(Machine& machine) : machine_(machine), waiters_(find_waiters(machine)) {
    for (std::uint32_t i = 0; i < waiters_.size(); ++i)
      at_node_[machine.fabric().ports[waiters_[i].queue.port].node].push_back(i);
  }

  std::optional<Deadlock> run() {
    if (!switches_wait_in_a_circle()) return std::nullopt;
    for (Waiter& waiter : waiters_) count_charges(waiter);
    Graph graph(waiters_.size());
    for (bool changed = true; changed;) {  // whoever could get free may free others
      changed = false;
      for (std::uint32_t i = 0; i < waiters_.size(); ++i) {
        if (!waiters_[i].stuck) continue;
        graph[i] = blockers(waiters_[i]);
        waiters_[i].stuck = !graph[i].empty();
        changed = changed || !waiters_[i].stuck;
      }
    }
    Deadlock deadlock;
    for (const std::uint32_t i : find_cycle(graph)) {
      const Deadlock::Queue& queue = deadlock.cycle.emplace_back(waiters_[i].queue);
      deadlock.since = std::max(deadlock.since, machine_.port(queue.port).stopped_since(queue.priority));
    }
    return deadlock.cycle.empty() ? std::nullopt : std::optional(deadlock);
  }

 private:
  // Cheap, and mostly false.
  bool switches_wait_in_a_circle() const {
    const Fabric& fabric = machine_.fabric();
    Graph graph(waiters_.empty() ? 0 : fabric.switch_count());
    for (const Waiter& waiter : waiters_) {
      graph[fabric.ports[waiter.queue.port].node - fabric.host_count].push_back(waiter.downstream - fabric.host_count);
    }
    return !find_cycle(graph).empty();
  }

  void count_charges(Waiter& waiter) {
    const Fabric& fabric = machine_.fabric();
    const EgressQueue& queue = machine_.switch_at(fabric.ports[waiter.queue.port].node)
                                   .egress(fabric.index_of(waiter.queue.port), waiter.queue.priority);
    for (const Cell* cell : {queue.express.front(), queue.cells.front()}) {
      for (; cell != nullptr; cell = cell->next) {
        if (cell->lossless) waiter.charges[{cell->in, cell->group}] += cell->charge;
      }
    }
  }

  // The stuck queues downstream that hold enough of a group to keep this one stopped.
  std::vector<std::uint32_t> blockers(const Waiter& waiter) {
    Switch& owner = machine_.switch_at(waiter.downstream);
    std::map<std::pair<PortIndex, int>, std::int64_t> stuck;
    std::int64_t stuck_in_shared = 0;
    for (const std::uint32_t i : at_node_[waiter.downstream]) {
      for (const auto& [group, charge] : waiters_[i].charges) stuck[group] += waiters_[i].stuck ? charge : 0;
    }
    for (const auto& [id, charge] : stuck) {
      const IngressGroup& group = owner.ingress(id.first, id.second);
      stuck_in_shared += std::max<std::int64_t>(std::min(charge, group.held) - group.reserve, 0);
    }
    std::vector<std::uint32_t> found;
    for (int priority = 0; priority < priority_count; ++priority) {
      const std::pair<PortIndex, int> group = {waiter.ingress, priority};
      if (!waiter.groups.has(priority)) continue;
      const bool full = stays_blocked(owner, waiter.ingress, priority, stuck[group], stuck_in_shared);
      for (const std::uint32_t i : at_node_[waiter.downstream]) {
        const Waiter& next = waiters_[i];
        const auto holds = [&](const std::unique_ptr<Mechanism>& mechanism) {
          return mechanism->holds_peer_for(waiter.ingress, priority, owner.fabric().index_of(next.queue.port),
                                           next.queue.priority);
        };
        if (next.stuck && ((full && next.charges.contains(group)) || std::ranges::any_of(owner.mechanisms(), holds)))
          found.push_back(i);
      }
    }
    return found;
  }

  Machine& machine_;
  std::vector<Waiter> waiters_;
  std::map<NodeId, std::vector<std::uint32_t>> at_node_;
};

}  // namespace

std::optional<Deadlock> find_deadlock(Machine& machine) { return Search(machine).run(); }

}  // namespace nodrop
