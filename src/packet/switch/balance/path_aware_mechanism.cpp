// Path-aware balancing: a flowlet takes the link that starts the best path, as probes last found it. Huawei describes
// the behaviour and gives no format, so the probes are ours. Delays are one-way, which assumes synchronised clocks.
#include <vector>

#include "packet/switch/balance/load_balancer.hpp"

namespace nodrop {
namespace {

// A probe or its answer. `src` is the switch that asks, and `dst` a host behind the one that answers.
struct PathProbe {
  static constexpr std::uint16_t answered = Packet::echo;
  static constexpr int priority_shift = 13;

  Packet& packet;

  std::uint16_t& first_link() const { return packet.payload; }
  std::uint32_t& worst_load() const { return packet.qp; }
  std::uint32_t& queueing_ns() const { return packet.entropy; }
  std::uint32_t& clock_ns() const { return packet.psn; }  // when it left; in the answer, how long it took
  int data_priority() const { return packet.flags >> priority_shift; }
};

std::uint32_t in_ns(Time time) { return time.count / (1_ns).count; }

class PathAware final : public LoadBalancer {
 public:
  explicit PathAware(Switch& owner)
      : LoadBalancer(owner, BalanceMode::path_aware, owner.settings().balance.flowlet_gap) {}

  // Switches in other modes stamp and answer probes too.
  static bool is_on(const Switch& owner) {
    return owner.fabric().routes_to_switches && owner.settings().balance.mode != BalanceMode::cell;
  }

  // The length of a path is worth knowing before there is traffic.
  void start() override {
    if (settings_.mode != BalanceMode::path_aware || settings_.path_metric != PathMetric::delay) return;
    for (HostId host = 0; host < switch_.fabric().host_count; ++host) {
      if (switch_.routes().hops(switch_.id(), class_of(host)).size() < 2) continue;
      if (Target& target = target_of(host); target.next_round == Time{}) probe(target, host, 0);
    }
  }

  // The data sets the probes off, so they end with it.
  PortIndex choose(QueuedPacket& cell, Members members) override {
    if (cell.packet.kind == Kind::data) {
      Target& target = target_of(cell.packet.dst);
      if (switch_.now() >= target.next_round) probe(target, cell.packet.dst, cell.priority());
    }
    return LoadBalancer::choose(cell, members);
  }

  bool on_arrival(QueuedPacket& cell) override {
    if (cell.packet.kind != Kind::balancing) return true;
    if (!cell.packet.has(PathProbe::answered)) {
      relay(cell);
    } else if (cell.packet.src != switch_.id()) {
      send_back(cell);
    } else {
      learn({cell.packet});
      switch_.absorb(cell);
    }
    return false;
  }

 private:
  struct Path {
    Time heard = never;
    Time unanswered_since = never;
    std::int64_t worst_load = 0;
    Time length = 1_s;  // until it is known, longer than any
    Time queueing;
  };
  struct Target {
    Time next_round;
    FlatTable<Path> paths;  // by first link
  };

  // By the class at the start, since the numbers of the classes change with the routes.
  Target& target_of(HostId host) { return targets_[switch_.fabric().routes.destinations()[host].class_id]; }

  void probe(Target& target, HostId host, int priority) {
    const Time now = switch_.now();
    target.next_round = now + settings_.probe_period;
    for (const PortIndex port : switch_.routes().hops(switch_.id(), class_of(host))) {
      Time& since = target.paths[port].unanswered_since;
      since = std::min(since, now);
      QueuedPacket& cell = make_control({.src = switch_.id(), .dst = host});
      cell.packet.flags |= priority << PathProbe::priority_shift;
      const PathProbe fresh{cell.packet};
      fresh.clock_ns() = in_ns(now);
      fresh.first_link() = cell.out = port;
      switch_.accept(cell);
    }
  }

  // A probe goes the way that a new flowlet would.
  void relay(QueuedPacket& cell) {
    const PathProbe probe{cell.packet};
    const std::uint32_t class_id = class_of(cell.packet.dst);
    if (switch_.routes().row(switch_.id())[class_id] == Routes::attached) {
      probe.clock_ns() = in_ns(switch_.now()) - probe.clock_ns();
      cell.packet.flags |= PathProbe::answered;
      return cell.packet.src == switch_.id() ? switch_.absorb(cell) : send_back(cell);
    }
    pass_on(cell, switch_.routes().hops(switch_.id(), class_id), [&](Members members) {
      const PortIndex port = settings_.mode == BalanceMode::path_aware
                                 ? best_toward(cell.packet, probe.data_priority(), members)
                                 : members[switch_.random().below(members.size())];
      probe.worst_load() = std::max<std::int64_t>(probe.worst_load(), load(port, probe.data_priority()));
      probe.queueing_ns() += in_ns(queue_delay(port));
      return port;
    });
  }

  // The answer leaves by the link that the probe came in on, if it may, so that a dead link silences only its own
  // paths.
  void send_back(QueuedPacket& cell) {
    pass_on(cell, switch_.routes().toward_switch(switch_.id(), cell.packet.src), [&](Members members) {
      return contains(members, cell.in) ? cell.in : members[switch_.random().below(members.size())];
    });
  }

  void learn(const PathProbe& answer) {
    target_of(answer.packet.dst).paths[answer.first_link()] = {.heard = switch_.now(),
                                                               .worst_load = answer.worst_load(),
                                                               .length = answer.clock_ns() * 1_ns,
                                                               .queueing = answer.queueing_ns() * 1_ns};
  }

  PortIndex best(const QueuedPacket& cell, Members members) override {
    return best_toward(cell.packet, cell.priority(), members);
  }

  PortIndex best_toward(const Packet& packet, int priority, Members members) {
    constexpr Time delay_step = 1_us;
    const Time now = switch_.now(), shelf_life = 3 * settings_.probe_period;
    Target& target = target_of(packet.dst);
    const auto cost = [&](PortIndex port) {
      const Path& path = target.paths[port];
      const bool is_silent = now - path.unanswered_since > shelf_life + 2 * path.length;
      const bool is_fresh = now - path.heard <= shelf_life;
      const std::int64_t local = load(port, priority);
      const Time delay = path.length + queue_delay(port) + (is_fresh ? path.queueing : Time{});
      const std::int64_t whole = settings_.path_metric == PathMetric::delay
                                     ? delay.count / delay_step.count
                                     : std::max(local, is_fresh ? path.worst_load : 0);
      return std::tuple(is_silent, whole, local);
    };
    return cheapest(members, cost, roll_for(packet));
  }

  FlatTable<Target> targets_;
};

}  // namespace

MechanismKind path_aware_mechanism() {
  return mechanism_kind<PathAware>("path_aware_balancing", "switch.balance.mode = \"path-aware\"", 45);
}

}  // namespace nodrop
