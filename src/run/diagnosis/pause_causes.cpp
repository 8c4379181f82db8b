// Follows pauses hop by hop to their root: a slow host, a storm, a full queue or a cycle.
#include <fmt/core.h>

#include <algorithm>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "run/diagnosis/pause_graph.hpp"
#include "run/diagnosis/stand_ins.hpp"
#include "run/explain/rules.hpp"

namespace nodrop {
namespace {

constexpr double longest_pause = 65535.0 * 64;  // in the bytes that the link could have carried

class PauseCauses {
 public:
  PauseCauses(const Observed& seen, std::vector<Cause>& causes) : seen_(seen), causes_(causes), graph_(seen) {
    for (std::size_t i = 0; i < causes.size(); ++i) {
      const Finding& found = causes[i].finding;
      if (found.severity == Severity::note || (found.rule != "slow-link" && found.rule != "imbalance")) continue;
      for (const PortId port : causes[i].ports) cause_at_.emplace(port, i);
    }
  }

  void find() {
    for (const PortId port : seen_.ports()) has_marks_ |= marks_toward(port) > 0;
    if (seen_.fabric != nullptr) {
      roots_ = find_pause_roots(*seen_.fabric, graph_.paused(), [&](PortId port) { return steps_[port] = step(port); });
      for (const auto& [port, root] : roots_) trees_[root].push_back(port);
    }
    for (const PortId port : seen_.ports()) {
      if (seen_.is_nic(seen_.peer(port))) add(pausing_host(port));
    }
    if (seen_.fabric != nullptr) add(deadlock());
    for (const PortId port : seen_.ports()) {
      if (seen_.is_nic(port) || seen_.is_far_end(port) || cause_at_.contains(port)) continue;
      if (!seen_.is_nic(seen_.peer(port)) && watchdog_acted(seen_, port) && !is_explained(port)) {
        add(stuck_queue(port));
      } else if (seen_.is_in_fabric(port) && !is_explained(port)) {
        add(full_queue(port));
      }
    }
    for (const auto& [root, index] : cause_at_) add_tree(causes_[index], root);
    find_outside_fabric();
  }

 private:
  void add(std::optional<Cause> cause) {
    if (!cause) return;
    for (const PortId port : cause->ports) cause_at_.emplace(port, causes_.size());
    causes_.push_back(std::move(*cause));
  }

  const std::vector<PortId>& tree(PortId root) const {
    const auto found = trees_.find(root);
    return found == trees_.end() ? no_ports_ : found->second;
  }

  bool is_explained(PortId port) const {
    const auto root = roots_.find(port);
    return root != roots_.end() && (root->second == no_id ? has_deadlock_ : cause_at_.contains(root->second));
  }

  // In the bytes that the link could have carried. Where only frames are counted, the most that they can mean.
  double paused(PortId port) const {
    const std::optional<double> time = seen_.paused_us(port);
    const std::optional<Rate> speed = seen_.speed(port);
    return time ? *time * gbps(speed.value_or(100_Gbps)) * 125 : seen_.pauses(port) * longest_pause;
  }

  // A port that had little to send is not judged by that little.
  double work(PortId port) const { return std::max({seen_.bytes(port), seen_.most_bytes() / 20, 1e5}); }
  double paused_share(PortId port) const { return paused(port) / (paused(port) + work(port)); }

  bool is_held(PortId port) const {
    const double fewest = seen_.paused_us(port) ? 2 : seen_.bytes(port) > 1e6 ? 3 : seen_.most_bytes() > 0 ? 10 : 100;
    return seen_.pauses(port) >= fewest && pauses_matter(paused(port), work(port));
  }

  // Pauses that are renewed and never lifted let nothing through.
  bool stands_still(PortId port) const {
    if (seen_.pauses(port) < 3) return false;
    if (seen_.paused_us(port) && seen_.speed(port))
      return is_held(port) && paused(port) > 15 * seen_.bytes(port) && seen_.knows_traffic(port);
    return seen_.knows_traffic(port) && seen_.bytes(port) < 1000 * seen_.pauses(port);
  }

  // The frames of each hop are of different lengths, so a host that holds its link comes before any count.
  PauseStep step(PortId port) const {
    const std::vector<PortId> queues = graph_.next_queues(port);
    if (queues.empty()) return {};
    const auto is_held_by_host = [&](PortId queue) {
      return seen_.is_nic(seen_.peer(queue)) && (is_held(queue) || watchdog_acted(seen_, queue) || stands_still(queue));
    };
    double onward = 0;
    PortId most_paused = queues.front(), fullest = queues.front();
    const auto pausing = [&](PortId queue) { return std::pair(is_held_by_host(queue), seen_.pauses(queue)); };
    for (const PortId queue : queues) {
      onward += seen_.pauses(queue);
      if (seen_.pauses(queue) > 0 && pausing(queue) > pausing(most_paused)) most_paused = queue;
      if (filling(queue) > filling(fullest)) fullest = queue;
    }
    if (seen_.pauses(most_paused) > 0 && (is_held_by_host(most_paused) || passes_pauses_on(onward, seen_.pauses(port))))
      return {most_paused, true};
    return {fullest, false};
  }

  std::pair<double, double> filling(PortId queue) const { return {marks_toward(queue), seen_.use(queue)}; }

  // A NIC also counts the marks of the switches further back.
  double marks_toward(PortId port) const {
    const PortReadings& own = seen_.at(port);
    return own.has(Counter::marked) ? seen_.marks(port) : seen_.at(seen_.peer(port)).total(Counter::marks_received);
  }

  std::string pause_text(PortId port) const {
    const std::optional<double> time = seen_.paused_us(port);
    if (!time) return "with " + count_text(seen_.pauses(port), "frame");
    const std::string length = *time < 1e12 ? rounded_text((1_us).scaled(*time)) : count_text(*time / 1e6, "second");
    return seen_.speed(port) && seen_.knows_traffic(port)
               ? fmt::format("for {}, {:.0f}% of the time in which it had data", length,
                             100 * paused(port) / std::max(paused(port) + seen_.bytes(port), 1.0))
               : "for " + length;
  }

  std::optional<Cause> pausing_host(PortId port) const {
    const PortId nic = seen_.peer(port);
    const PortReadings& own = seen_.at(nic);
    const double drops = own.total(Counter::ingress_drops);
    const bool overflows = drops >= 10 && drops > 1e-5 * seen_.frames(port);
    const bool has_moved = seen_.most_bytes() > 0 || seen_.paused_us(port);
    const bool storms =
        watchdog_acted(seen_, port) || own.total(Counter::storm_events) > 0 || (stands_still(port) && has_moved);
    const bool has_time = seen_.paused_us(port).has_value();
    const bool spreads =
        !has_time && tree(port).size() > 1 && seen_.pauses(port) >= 20 && 1000 * paused(port) > work(port);
    const bool is_slight = seen_.pauses(port) >= 100 && 100 * paused(port) > work(port);
    if (!storms && !overflows && !is_held(port) && !is_slight && !spreads) return std::nullopt;

    const std::string name = seen_.label(nic);
    const bool is_grave = is_held(port) && (has_time || paused_share(port) > 1.0 / 3);
    Cause cause{
        {is_grave || overflows ? Severity::error : Severity::warning, "slow-host", slow_host_reason(name), {name}},
        std::max(paused_share(port) * (has_time ? 1 : 0.5), overflows ? 0.5 : 0),
        {port}};
    if (seen_.is_in_fabric(port)) cause.finding.where.push_back(seen_.label(port));
    seen_.cite_pauses(cause, port);
    if (storms) return storm(std::move(cause), port);
    if (seen_.pauses(port) > 0) cause.finding.message += ", and paused it " + pause_text(port);
    cause.finding.message += overflows ? fmt::format(". Its NIC had no room for {}.", count_text(drops, "frame")) : ".";
    if (overflows) seen_.cite(cause, nic, Counter::ingress_drops);
    cause.finding.fix =
        "take the server out of the job; check that NIC's PCIe speed and width (lspci -vv), ACS, the IOMMU, "
        "and that the NIC is near its GPU";
    if (seen_.is_in_fabric(port)) {
      const double left =
          has_time && seen_.bytes(port) > 0 ? seen_.bytes(port) / (seen_.bytes(port) + paused(port)) : 0.5;
      const Rate speed =
          std::max<std::int64_t>(static_cast<std::int64_t>(*seen_.speed(port) / 100_Mbps * left), 1) * 100_Mbps;
      cause.faults.push(Value::table({{"kind", "slow-host"}, {"host", host_name(nic)}, {"speed", to_text(speed)}}));
      cause.traffic = flow_from_beside(*seen_.fabric, port);
      if (!has_time) cause.guess = "The counters do not say how long " + name + " paused, so its speed is a guess.";
    }
    return cause;
  }

  Cause storm(Cause cause, PortId port) const {
    const PortId nic = seen_.peer(port);
    const bool is_watched = watchdog_acted(seen_, port);
    cause.finding.rule = "pause-storm";
    cause.finding.severity = is_recent(port) ? Severity::error : Severity::warning;
    cause.weight = 2 + paused_share(port);
    cause.finding.message =
        fmt::format("{} sends a pause storm: it keeps its link stopped, and takes in next to nothing{}.",
                    seen_.label(nic), is_watched ? " until the switch's watchdog acts" : "");
    cause.finding.fix =
        "reset or replace the NIC, and look in that server's kernel log for a hung driver or PCIe errors";
    cite_watchdog(cause, port);
    if (seen_.at(nic).total(Counter::storm_events) > 0) seen_.cite(cause, nic, Counter::storm_events);
    if (!is_watched) {
      cause.finding.fix += "; a PFC watchdog on the switch would confine the next storm";
      cause.setting = "switch.deadlock.detect";
    }
    if (seen_.is_in_fabric(port)) {
      cause.faults.push(
          Value::table({{"kind", "pause-storm"}, {"host", host_name(nic)}, {"at", "50us"}, {"duration", "10ms"}}));
      cause.guess = "The counters do not say when the storm began, or how long it lasted.";
    }
    return cause;
  }

  // A total since the device started may tell of a storm long past.
  bool is_recent(PortId port) const {
    return seen_.snapshot.is_growth || seen_.at(port).total(Counter::is_stormed) > 0 || stands_still(port) ||
           pauses_matter(paused(port), work(port));
  }

  void cite_watchdog(Cause& cause, PortId port) const {
    if (!watchdog_acted(seen_, port)) return;
    for (const Counter counter : {Counter::is_stormed, Counter::watchdog_trips, Counter::egress_drops}) {
      if (seen_.at(port).total(counter) > 0) seen_.cite(cause, port, counter);
    }
  }

  Cause stuck_queue(PortId port) const {
    Cause cause{{is_recent(port) ? Severity::error : Severity::warning,
                 "pause-storm",
                 fmt::format("{} stayed paused until its watchdog acted. The storm comes from {} or from beyond it.",
                             seen_.label(port),
                             seen_.is_in_fabric(port) ? seen_.label(seen_.peer(port)) : "the device on that port"),
                 {seen_.label(port)},
                 "capture the counters of the device on that port, and of those behind it"},
                1.5,
                {port}};
    cite_watchdog(cause, port);
    seen_.cite_pauses(cause, port);
    return cause;
  }

  std::optional<Cause> deadlock() {
    std::vector<PortId> paused, stuck, one_way;
    for (const PortId port : graph_.paused()) {
      if (seen_.is_nic(port) || seen_.is_nic(seen_.peer(port)) || is_explained(port)) continue;
      paused.push_back(port);
      if (stands_still(port) || watchdog_acted(seen_, port)) stuck.push_back(port);
      if (is_held(port) && !seen_.knows_traffic(port) && seen_.pauses(seen_.peer(port)) == 0) one_way.push_back(port);
    }
    std::vector<PortId> cycle = graph_.cycle(stuck, false);
    if (cycle.empty()) cycle = graph_.cycle(paused, false);
    const bool is_routed = !cycle.empty();
    if (cycle.empty()) cycle = graph_.cycle(stuck, true);
    if (cycle.empty()) cycle = graph_.cycle(one_way, true);
    if (cycle.empty()) return std::nullopt;

    const Fabric& fabric = *seen_.fabric;
    const bool has_stood =
        std::ranges::any_of(cycle, [&](PortId port) { return std::ranges::binary_search(stuck, port); });
    Cause cause{{has_stood || is_routed ? Severity::error : Severity::warning, "deadlock-cycle"}, 4, cycle};
    std::vector<std::string> switches;
    for (const PortId port : cycle) {
      switches.push_back(fabric.nodes[fabric.ports[port].node].name);
      cause.finding.where.push_back(fabric.port_label(port));
      cite_watchdog(cause, port);
      seen_.cite_pauses(cause, port);
    }
    cause.finding.message = fmt::format(
        "Pauses go round a cycle: {} -> {}. Each queue is paused by the next{}.{}", join(switches, " -> "),
        switches.front(),
        has_stood ? ", and they have stood still: a deadlock" : ". If their bytes no longer grow, it is a deadlock",
        !is_routed               ? " The known routes have no such cycle, so others are in use."
        : seen_.has_links_down() ? " The links that are down send packets down and up again."
                                 : "");
    cause.finding.fix =
        "mend the links that are down, and route so that no packet goes down and up again; a PFC watchdog "
        "frees the queues meanwhile";
    cause.setting = "switch.deadlock.detect";
    cause.check_rules = {"deadlock-cycle"};
    has_deadlock_ = true;
    add_victims(cause, tree(no_id));
    return cause;
  }

  // NICs say how long they were paused, and switches only how often.
  double harm(PortId root) const {
    const std::vector<PortId>& ports = tree(root);
    const bool has_times = std::ranges::any_of(ports, [&](PortId port) { return seen_.paused_us(port).has_value(); });
    double most = 0;
    for (const PortId port : ports) {
      if (port == root || !is_held(port) || (has_times && !seen_.paused_us(port))) continue;
      most = std::max(most, paused_share(port) * (has_times ? 1 : 0.25));
    }
    return most;
  }

  // The queues that its first paused port can have waited for, unless marks single this one out.
  std::vector<PortId> possible_queues(PortId root) const {
    const auto first =
        std::ranges::find_if(tree(root), [&](PortId port) { return port != root && steps_.at(port).queue == root; });
    return first == tree(root).end() || marks_toward(root) > 0 ? std::vector<PortId>{} : graph_.next_queues(*first);
  }

  // Of those, the others that the counters do not tell from it.
  std::vector<PortId> equal_suspects(PortId root) const {
    std::vector<PortId> suspects = possible_queues(root);
    std::erase_if(suspects,
                  [&](PortId queue) { return queue == root || notable_ratio * seen_.use(queue) < seen_.use(root); });
    return suspects;
  }

  // Where neither end of a link shows its pauses, they may have come over that link.
  std::optional<Cause> lost_trail(PortId root) const {
    std::vector<std::string> beyond;
    for (const PortId queue : possible_queues(root)) {
      if (!seen_.at(queue).has(Counter::pauses_received) && !seen_.at(seen_.peer(queue)).has(Counter::pauses_sent))
        beyond.push_back(host_name(seen_.peer(queue)));
    }
    if (beyond.empty()) return std::nullopt;
    const std::string node = host_name(root);
    Cause cause{
        {Severity::warning,
         "pause-tree",
         fmt::format("Pauses come from {}, or through it from {}. No capture shows which.", node, abridged(beyond, 4)),
         {node},
         "capture the pause counters of " + node},
        harm(root) / 2,
        {root}};
    cause.finding.where.insert(cause.finding.where.end(), beyond.begin(), beyond.end());
    return cause;
  }

  std::optional<Cause> full_queue(PortId port) const {
    const bool faces_host = seen_.is_nic(seen_.peer(port));
    const double paused = harm(port);
    const bool is_crowded = faces_host && seen_.bytes(port) > 0 && seen_.is_comparable(port) &&
                            is_incast(seen_.bytes(port), seen_.usual_nic_bytes()) &&
                            is_incast(seen_.bytes(port), seen_.bytes(seen_.peer(port)));
    if (paused == 0 && !(is_crowded && tells_of_a_queue(marks_toward(port), seen_.frames(port)))) return std::nullopt;
    if (std::optional<Cause> cause = is_crowded ? std::nullopt : lost_trail(port)) return cause;

    const std::vector<PortId> others = equal_suspects(port);
    const std::string& node = seen_.fabric->nodes[seen_.fabric->ports[port].node].name;
    // What one NIC could have sent may be a single large flow, whose marks are from a link that it shared.
    const double crowding = !is_crowded ? 0 : is_incast(seen_.bytes(port), seen_.most_nic_bytes()) ? 1 : 0.1;
    Cause cause{{Severity::warning, "", "", {seen_.link(port)}}, (paused + crowding * seen_.use(port)) / 2, {port}};
    Finding& finding = cause.finding;
    const std::string place = others.empty() ? "the queue of " + seen_.link(port) : "a queue of " + node;
    if (faces_host) {
      finding.rule = "incast";
      finding.message = fmt::format("An incast fills {}: several senders send more than the link carries.", place);
      if (is_crowded) {
        finding.message += fmt::format(" It carried {:.1f} times as much as the link of the median NIC.",
                                       seen_.bytes(port) / seen_.usual_nic_bytes());
      }
      finding.fix = "spread the data over more receivers, or let fewer senders start at once";
      cause.traffic = incast_out_of(seen_, port);
    } else {
      const bool is_short = lacks_uplinks(port);
      cause.crowded = port;
      finding.rule = is_short ? "oversubscription" : "pause-tree";
      finding.message = fmt::format("Pauses start in {}. {}", place,
                                    is_short ? "That switch's uplinks carry less than its other links bring."
                                             : "More flows meet there than the link carries.");
      finding.fix = is_short ? "add uplinks, or place hosts that talk under one leaf"
                             : "use more queue pairs (NCCL_IB_QPS_PER_CONNECTION), or adaptive routing";
    }
    if (!others.empty()) {
      finding.message += fmt::format(" The counters do not say which of {} queues; ECN marks or bytes by port would.",
                                     others.size() + 1);
      finding.where.insert(finding.where.begin(), node);
      for (const PortId other : others) finding.where.push_back(seen_.link(other));
    }
    seen_.cite_traffic(cause, port);
    seen_.cite(cause, port, Counter::marked);
    seen_.cite(cause, seen_.peer(port), Counter::marks_received);
    if (paused > 0) blame_ecn(cause, port);
    return cause;
  }

  bool lacks_uplinks(PortId port) const {
    const Fabric& fabric = *seen_.fabric;
    const NodeId node = fabric.ports[port].node;
    const auto goes_up = [&](PortId own) {
      return fabric.nodes[fabric.peer_node(own)].level > fabric.nodes[node].level;
    };
    Rate up, down;
    for (const PortId own : fabric.ports_of(node)) {
      if (fabric.ports[own].is_live() && !seen_.is_down(own)) (goes_up(own) ? up : down) += *seen_.speed(own);
    }
    return goes_up(port) && up < down;
  }

  // A queue that causes pauses should have marked first.
  void blame_ecn(Cause& cause, PortId port) const {
    const PortReadings &own = seen_.at(port), &far = seen_.at(seen_.peer(port));
    cause.setting = "switch.ecn.min";
    cause.check_rules = {"pfc-before-ecn"};
    const bool is_silent = (own.has(Counter::marked) || far.has(Counter::marks_received)) &&
                           seen_.marks(port) + far.total(Counter::marks_received) + far.total(Counter::cnps_sent) == 0;
    if (!is_silent) {
      cause.finding.fix += "; lower ECN thresholds would slow the senders before PFC acts";
      return;
    }
    cause.finding.rule = "pfc-before-ecn";
    cause.finding.message += " No packet was marked there, so only PFC held the senders back.";
    cause.finding.fix = "turn ECN on for that queue, with thresholds below the level at which the switch pauses";
    cause.weight += 0.5;
    // Marks on the way to the queue would slow the senders too.
    Value off = port_override(*seen_.fabric, port, "switch.ecn.mode", "off");
    if (!has_marks_) {
      for (const char* key : {"nodes", "ports"}) off.erase(key);
      cause.guess = "No counter shows a mark, so ECN is taken to be off everywhere.";
    }
    cause.overrides.push(std::move(off));
  }

  void add_victims(Cause& cause, std::vector<PortId> ports) const {
    std::erase_if(ports, [&](PortId port) { return !seen_.is_nic(port); });
    std::ranges::stable_sort(ports, std::greater{}, [&](PortId port) { return paused(port); });
    for (const PortId port : ports) cause.victims.push_back(seen_.label(port));
  }

  // With the counters along the way from the loudest port to the root.
  void add_tree(Cause& cause, PortId root) const {
    const std::vector<PortId>& ports = tree(root);
    const std::ptrdiff_t others = std::ssize(ports) - std::ranges::count(ports, root);
    if (others == 0) return;
    const PortId loudest =
        std::ranges::max(ports, {}, [&](PortId port) { return std::pair(port != root, seen_.pauses(port)); });
    std::vector<PortId> way;
    for (PortId port = loudest; port != root && port != no_id && way.size() < 8; port = steps_.at(port).queue)
      way.push_back(port);
    std::vector<std::string> nodes;
    for (auto port = way.rbegin(); port != way.rend(); ++port) {
      seen_.cite_pauses(cause, *port);
      if (nodes.empty()) nodes.push_back(seen_.fabric->nodes[seen_.fabric->peer_node(*port)].name);
      nodes.push_back(host_name(*port));
    }
    cause.finding.message += fmt::format(" Pauses spread from there to {}, and to the loudest by {}.",
                                         counted(others, "port"), join(nodes, " -> "));
    add_victims(cause, ports);
  }

  std::string host_name(PortId port) const { return seen_.fabric->nodes[seen_.fabric->ports[port].node].name; }

  // Without the cabling, the trail ends at the device's own ports. Where it has a root, those that were only
  // paused are notes.
  void find_outside_fabric() {
    std::map<const counters::Device*, std::pair<std::vector<PortId>, std::vector<PortId>>> by_device;
    for (const PortId port : seen_.ports()) {
      if (seen_.is_in_fabric(port) || !seen_.is_captured(port)) continue;
      if (cause_at_.contains(port)) by_device[seen_.device(port)].first.push_back(no_id);
      if (is_held(port) && !cause_at_.contains(port)) by_device[seen_.device(port)].first.push_back(port);
      if (is_held(seen_.peer(port)) && !seen_.is_nic(port)) by_device[seen_.device(port)].second.push_back(port);
    }
    const bool has_root = !cause_at_.empty() ||
                          std::ranges::any_of(by_device, [](const auto& each) { return each.second.first.empty(); });
    for (auto& [device, ports] : by_device) {  // in the order of the snapshot's array
      auto& [stopped, pausing] = ports;
      if (std::ranges::count(stopped, no_id) > 0) continue;
      std::ranges::stable_sort(stopped, std::greater{}, [&](PortId port) { return seen_.pauses(port); });
      const bool starts_here = stopped.empty();
      Cause cause{{has_root && !starts_here ? Severity::note : Severity::warning, "pause-tree"},
                  starts_here               ? 0.02
                  : device->dialect.empty() ? 0.005
                                            : 0.01};
      for (const PortId port : starts_here ? pausing : stopped) {
        cause.finding.where.push_back(seen_.label(port));
        seen_.cite_pauses(cause, starts_here ? seen_.peer(port) : port);
      }
      cause.finding.message =
          starts_here
              ? fmt::format("Pauses start in {}: it pauses {}, and is not paused itself. One of its queues is full.",
                            device->name, counted(std::ssize(pausing), "neighbour"))
              : fmt::format("{} was paused {}. The cause lies beyond that port.", seen_.label(stopped[0]),
                            pause_text(stopped[0]));
      cause.finding.fix =
          "give the fabric's configurations or scenario before the counters, to have the pauses followed";
      causes_.push_back(std::move(cause));
    }
  }

  const Observed& seen_;
  std::vector<Cause>& causes_;
  const PauseGraph graph_;
  const std::vector<PortId> no_ports_;
  std::map<PortId, PauseStep> steps_;
  std::map<PortId, PortId> roots_;
  std::map<PortId, std::vector<PortId>> trees_;  // by root
  std::map<PortId, std::size_t> cause_at_;
  bool has_deadlock_ = false, has_marks_ = false;
};

}  // namespace

// Where trips are not shown, drops from a paused lossless queue that has no limit can only be a watchdog's.
bool watchdog_acted(const Observed& seen, PortId port) {
  const PortReadings& own = seen.at(port);
  if (own.has(Counter::watchdog_trips) || own.has(Counter::is_stormed))
    return own.total(Counter::watchdog_trips) + own.total(Counter::is_stormed) > 0;
  const counters::Reading* drops = own.largest(Counter::egress_drops);
  if (drops == nullptr || drops->value == 0 || drops->priority == counters::whole_port || seen.pauses(port) == 0 ||
      !seen.is_in_fabric(port) || seen.is_nic(port) || !seen.is_lossless_queue(port, drops->priority))
    return false;
  const PortProfile& profile = seen.fabric->profile(port);
  return profile.settings->deadlock.detect && !profile.queues[drops->priority].egress_limit;
}

void find_pause_causes(const Observed& seen, std::vector<Cause>& causes) { PauseCauses(seen, causes).find(); }

}  // namespace nodrop
