// Names the link that cost the most time and the reason, and the senders that left a link idle.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "model/model.hpp"
#include "run/explain/congestion.hpp"
#include "run/explain/fixes.hpp"
#include "run/explain/hash_collisions.hpp"
#include "run/explain/slow_flows.hpp"
#include "run/summary.hpp"
#include "scenario/nic_settings.hpp"
#include "transport/multipath/profile.hpp"

namespace nodrop {
namespace {

using Trip = Congestion::Trip;
using Trips = Congestion::Trips;

// The most hosts that were at one end of the flows at the same time, and the most that their links could carry.
struct Crowd {
  int hosts = 0;
  Rate speed;
};

enum class End { senders, receivers };

Crowd largest_crowd(const Fabric& fabric, const Trips& trips, End end) {
  std::vector<std::tuple<Time, int, PortId>> changes;
  for (const Trip* trip : trips) {
    const PortId link = end == End::senders ? trip->path.front() : trip->path.back();
    changes.emplace_back(trip->flow.start, 1, link);
    changes.emplace_back(trip->flow.end, -1, link);
  }
  std::sort(changes.begin(), changes.end());
  std::map<PortId, int> under_way;
  Crowd now, most;
  for (const auto& [time, change, link] : changes) {
    if ((under_way[link] += change) != std::max(change, 0)) continue;
    now = {now.hosts + change, now.speed + change * fabric.ports[link].speed};
    most = {std::max(most.hosts, now.hosts), std::max(most.speed, now.speed)};
  }
  return most;
}

// Hosts, or the switches below, can offer this switch more than its uplinks carry. Otherwise only bad luck fills them.
bool narrows_upwards(const Fabric& fabric, PortId port) {
  const NodeId near = fabric.ports[port].node, far = fabric.peer_node(port);
  if (fabric.nodes[near].level == fabric.nodes[far].level) return true;
  const NodeId lower = fabric.nodes[near].level < fabric.nodes[far].level ? near : far;
  Rate up, rest;
  for (const PortId own : fabric.ports_of(lower)) {
    if (fabric.ports[own].is_live())
      (fabric.nodes[fabric.peer_node(own)].level > fabric.nodes[lower].level ? up : rest) += fabric.ports[own].speed;
  }
  return rest > up;
}

// A job's chunks also wait their turn at their own NIC, so their times would overstate what a link costs.
std::string cost_text(const Congestion& congestion, const Trips& delayed) {
  const Workload& workload = congestion.model.workload;
  if (!std::ranges::all_of(delayed, [&](const Trip* trip) { return workload[trip->flow.entry]->is_job(); }))
    return fmt::format(" The flows that it delayed took {:.1f} times as long as alone.", joint_slowdown(delayed));
  const auto times_ideal = [&](const Trip* trip) {
    const TrafficResult& job = congestion.results.traffic[trip->flow.entry];
    return job.ideal > Time{} ? job.time / *job.ideal : 0;
  };
  const Trip* worst = std::ranges::max(delayed, {}, times_ideal);
  if (times_ideal(worst) == 0) return "";
  return fmt::format(" In all, {} took {:.2f} times its ideal time.", workload[worst->flow.entry]->name,
                     times_ideal(worst));
}

class Bottleneck {
 public:
  Bottleneck(const Congestion& congestion, const Congestion::Suspect& suspect, bool is_first = true)
      : congestion_(congestion),
        fabric_(congestion.fabric),
        port_(suspect.port),
        label_(fabric_.link_label(port_)),
        opening_(is_first ? "The bottleneck" : "Another bottleneck"),
        trips_(congestion.crossing(port_)),
        cost_(cost_text(congestion, suspect.trips)) {}

  // For a port that faces a slow host, or whose link a fault slowed.
  Finding fault() const {
    if (const Rate* speed = congestion_.slowed_speed(port_)) {
      const bool has_choice = !fabric_.is_host(fabric_.ports[port_].node) && !fabric_.is_host(fabric_.peer_node(port_));
      Fixes fix = fixes().without_fault("slow-link", "speed=" + to_text(fabric_.ports[port_].speed), "mend the link");
      if (has_choice && !fabric_.transports.has_multipath())
        fix.set({"switch.balance.mode=adaptive", "nic.recovery=selective"}, "or steer around it");
      return finding("slow-link",
                     fmt::format("it ran at {} in place of {}", to_text(*speed), to_text(fabric_.ports[port_].speed)),
                     fix);
    }
    const NodeId host = fabric_.peer_node(port_);
    const std::string& name = fabric_.nodes[host].name;
    const Time paused = congestion_.results.ports[port_].paused;
    const bool storms = std::ranges::any_of(congestion_.model.faults, [&](const FaultEvent& fault) {
      return fault.type == FaultEvent::Type::storm && std::ranges::count(fault.nodes, host) > 0;
    });
    if (storms) {
      const auto& settings = fabric_.profile(port_).settings;
      Fixes fix = fixes();
      if (settings && !settings->deadlock.detect)
        fix.set({"switch.deadlock.detect=" + to_text(paused < 10_ms ? 100_us : 1_ms)},
                "let the watchdog stop obeying that NIC");
      return finding("pause-storm", fmt::format("the NIC of {} paused it for {}", name, rounded_text(paused)),
                     fix.without_fault("pause-storm", "duration=1us", "reset or replace the NIC"));
    }
    const std::string pauses = paused > Time{} ? ", and paused it for " + rounded_text(paused) : "";
    const std::string speed = to_text(2 * fabric_.ports[port_].speed);
    Fixes fix = fixes();
    fix.without_fault("slow-host", "speed=" + speed, "mend the host");
    if (fix.empty() || fabric_.nic(host).pcie_speed) fix.set({"nic.pcie_speed=" + speed}, "a faster bus");
    return finding("slow-host", slow_host_reason(name) + pauses, fix.mark_sooner(port_));
  }

  std::optional<Finding> incast() const {
    std::map<PortId, Trips> by_receiver;
    for (const Trip* trip : trips_) by_receiver[trip->path.back()].push_back(trip);
    for (const auto& [last, trips] : by_receiver) {
      if (3 * trips.size() < 2 * trips_.size() || fabric_.ports[last].speed > fabric_.ports[port_].speed) continue;
      const Trips inbound = congestion_.crossing(last);
      const Crowd senders = largest_crowd(fabric_, inbound, End::senders);
      const Trips outbound = congestion_.crossing(inbound[inbound.size() / 2]->path.front());
      if (!is_incast(senders.hosts, largest_crowd(fabric_, outbound, End::receivers).hosts)) continue;
      return finding("incast",
                     fmt::format("an incast. Up to {} senders with {} between them sent to {}, whose link has {}",
                                 with_commas(senders.hosts), to_text(senders.speed),
                                 fabric_.nodes[fabric_.peer_node(last)].name, to_text(fabric_.ports[last].speed)),
                     fixes().faster_host_links(last));
    }
    return std::nullopt;
  }

  std::optional<Finding> oversubscription() const {
    if (!is_narrow()) return std::nullopt;
    const std::vector<PortId> links = fellow_links(fabric_, port_);
    Trips trips;
    Rate capacity;
    for (const PortId link : links) {
      for (const Trip* trip : congestion_.crossing(link)) trips.push_back(trip);
      capacity += fabric_.ports[link].speed;
    }
    const Rate demand = std::min(largest_crowd(fabric_, trips, End::senders).speed,
                                 largest_crowd(fabric_, trips, End::receivers).speed);
    if (demand <= capacity) return std::nullopt;
    const std::string supply =
        links.size() == 1 ? "this link has" : fmt::format("this link and the {} beside it have", links.size() - 1);
    return finding(
        "oversubscription",
        fmt::format("oversubscription. Hosts could use {} here, and {} {}", to_text(demand), supply, to_text(capacity)),
        fixes().faster_uplinks(port_, gbps(demand) / gbps(capacity)));
  }

  // A switch that sees only its own links cannot keep flows from several others off one link further on.
  std::optional<Finding> imbalance() const {
    if (fabric_.is_host(fabric_.peer_node(port_)) || fabric_.transports.has_multipath()) return std::nullopt;
    const auto use = [&](PortId port) { return link_use(congestion_.model, congestion_.results, port); };
    PortId emptier = port_;
    for (const PortId link : fellow_links(fabric_, port_)) {
      if (use(link) < use(emptier)) emptier = link;
    }
    if (use(port_) < 0.5 || use(port_) < 1.5 * use(emptier)) return std::nullopt;
    return finding("imbalance",
                   fmt::format("it was in use for {:.0f}% of the run, and {} beside it for {:.0f}%", 100 * use(port_),
                               fabric_.link_label(emptier), 100 * use(emptier)),
                   fixes().spread_flows(port_));
  }

  Finding queueing() const {
    const PortCounters& counters = congestion_.results.ports[port_];
    // A marking link that stood idle has slowed its senders too much already.
    const bool is_throttled = counters.marked > 0 && link_use(congestion_.model, congestion_.results, port_) < 0.75;
    Fixes fix = fixes();
    if (is_narrow()) fix.faster_uplinks(port_, 2);
    Finding result =
        finding("bottleneck",
                fmt::format("it was in use for {:.0f}% of the run, and a packet waited {} for it on average",
                            100 * link_use(congestion_.model, congestion_.results, port_),
                            rounded_text((1_us).scaled(counters.mean_delay_us()))),
                is_throttled ? fix.mark_later(port_) : fix.mark_sooner(port_));
    result.severity = Severity::note;
    return result;
  }

 private:
  Fixes fixes() const { return Fixes(congestion_.model); }
  bool is_narrow() const { return !fabric_.is_host(fabric_.peer_node(port_)) && narrows_upwards(fabric_, port_); }

  Finding finding(const char* rule, const std::string& reason, const Fixes& fix) const {
    return {
        Severity::warning, rule, fmt::format("{} is {}: {}.{}", opening_, label_, reason, cost_), {label_}, fix.text()};
  }

  const Congestion& congestion_;
  const Fabric& fabric_;
  PortId port_;
  std::string label_;
  const char* opening_;
  Trips trips_;
  std::string cost_;
};

// An upper bound, since the totals include other flows and other times.
Time most_occupied(const Congestion& congestion, const Trips& trips) {
  const Fabric& fabric = congestion.fabric;
  Time most;
  const auto consider = [&](PortId port) {
    const bool is_slow = congestion.faces_slow_host(port) || congestion.slowed_speed(port) != nullptr;
    most = std::max(most, is_slow ? never : congestion.busy_time(port) + congestion.results.ports[port].paused);
  };
  for (const Trip* trip : trips) std::ranges::for_each(trip->path, consider);
  for (PortId port = 0; !congestion.paths_are_exact() && port < fabric.ports.size(); ++port) {
    if (fabric.ports[port].peer != no_id && !fabric.is_host(fabric.ports[port].node) &&
        !fabric.is_host(fabric.peer_node(port)))
      consider(port);
  }
  return most;
}

// A flow ends with its last ACK, which may wait behind other flows' data.
bool waited_for_acks(const Congestion& congestion, const FlowRecord& flow) {
  const FlowHeader header{.src = flow.src, .dst = flow.dst, .entropy = flow.entropy};
  std::vector<PortId> ports;
  if (!congestion.paths.trace(header, ports) || !congestion.paths.trace_back(header, ports)) return false;
  return std::ranges::any_of(ports, [&](PortId port) {
    const PortCounters& counters = congestion.results.ports[port];
    return wire_time(counters.peak_queued, congestion.fabric.ports[port].speed) + counters.paused > lost_time(flow) / 2;
  });
}

std::string advice_for_idle_link(const Congestion& congestion, const Congestion::Suspect& suspect) {
  const NicSettings& nic = congestion.fabric.nic(suspect.trips.front()->flow.src);
  Fixes fix(congestion.model);
  const FlowRecord& flow = suspect.trips.front()->flow;
  if (const Channel& channel = congestion.model.workload[flow.entry]->channel; is_multipath(channel.transport)) {
    const Time target = multipath_profile(congestion.fabric, flow.src, channel, flow.priority).target_delay;
    return fix.set({"nic.uet.target_delay=" + to_text(2 * target)}, "let queues grow before senders slow down").text();
  }
  if (congestion.results.ports[suspect.port].marked > 0 && !fix.mark_later(suspect.port).empty()) return fix.text();
  if (nic.window)
    return fix.set({"nic.window=" + to_text(4 * *nic.window)}, "towards the bandwidth-delay product").text();
  return fix.set({nic.cc == "none" ? "nic.cc=dcqcn" : "nic.cc=none"}, "or compare others with `nodrop sweep`").text();
}

// Those that cost at least a quarter of what the worst did.
std::vector<const Congestion::Suspect*> main_suspects(const Congestion& congestion) {
  std::vector<const Congestion::Suspect*> suspects;
  for (const Congestion::Suspect& suspect : congestion.suspects()) {
    if (suspect.delay < congestion.suspects().front().delay / 4) break;
    if (joint_slowdown(suspect.trips) >= notable_ratio) suspects.push_back(&suspect);
  }
  return suspects;
}

// A flow that met no queue lost its time to its sender's other flows, or to its sender's pace.
bool is_senders_link(const Congestion& congestion, const Congestion::Suspect& suspect) {
  return congestion.fabric.is_host(congestion.fabric.ports[suspect.port].node);
}

}  // namespace

std::vector<Finding> bottleneck_findings(const Congestion& congestion) {
  constexpr std::size_t most_faults = 3;
  std::vector<Finding> findings;
  const Congestion::Suspect* worst_healthy = nullptr;
  for (const Congestion::Suspect* suspect : main_suspects(congestion)) {
    if (congestion.faces_slow_host(suspect->port) || congestion.slowed_speed(suspect->port) != nullptr) {
      if (findings.size() < most_faults) findings.push_back(Bottleneck(congestion, *suspect, findings.empty()).fault());
    } else if (worst_healthy == nullptr && !is_senders_link(congestion, *suspect)) {
      worst_healthy = suspect;
    }
  }
  if (worst_healthy == nullptr) return findings;

  const Bottleneck link(congestion, *worst_healthy, findings.empty());
  if (std::optional<Finding> incast = link.incast()) {
    double all_lost_us = 0;
    for (const Congestion::Suspect& suspect : congestion.suspects()) all_lost_us += suspect.lost_us;
    // Random traffic has many small ones, but one that keeps its link busy all through the run sets the run's time.
    const bool sets_the_pace = congestion.busy_time(worst_healthy->port) > congestion.results.end.scaled(0.75);
    if (worst_healthy->lost_us < all_lost_us / 4 && !sets_the_pace) incast->severity = Severity::note;
    findings.push_back(*incast);
  } else if (const std::optional<Finding> oversubscription = link.oversubscription()) {
    findings.push_back(*oversubscription);
  }
  return findings;
}

std::vector<Finding> queueing_findings(const Congestion& congestion) {
  for (const Congestion::Suspect* suspect : main_suspects(congestion)) {
    if (is_senders_link(congestion, *suspect)) continue;
    const Bottleneck link(congestion, *suspect);
    return {link.imbalance().value_or(link.queueing())};
  }
  return {};
}

std::vector<Finding> held_back_findings(const Congestion& congestion) {
  constexpr std::size_t suspects_tried = 8;
  constexpr double idle_enough = 0.75;
  const Results& results = congestion.results;
  if (results.tally.timeouts + results.tally.all_dropped() > 0 ||
      (congestion.fabric.transports.has_trimming() && results.tally.retransmitted > 0))
    return {};
  for (std::size_t i = 0; i < congestion.suspects().size() && i < suspects_tried; ++i) {
    const Congestion::Suspect& suspect = congestion.suspects()[i];
    const Time span = time_covered(suspect.trips);
    if (span < results.end / 10 || joint_slowdown(suspect.trips) < 1 / idle_enough) continue;
    // Short flows leave a link idle while they cross the fabric, and nothing holds them back.
    const Trip& worst = *suspect.trips.front();
    if (worst.flow.form != FlowRecord::Form::message) continue;  // it went at the pace of its collective's slowest link
    if (wire_time(worst.flow.size, congestion.fabric.ports[worst.path.front()].speed) < worst.flow.idle_time / 2)
      continue;
    const double occupied = most_occupied(congestion, suspect.trips) / span;
    if (occupied > idle_enough || waited_for_acks(congestion, worst.flow)) continue;
    return {{Severity::warning,
             "held-back",
             fmt::format("Senders were held back while the link sat idle. {} had data to send for {}, yet no link on "
                         "the way was busy or paused for more than {:.0f}% of that time.",
                         counted(std::ssize(suspect.trips), "flow"), rounded_text(span), 100 * occupied),
             {congestion.fabric.link_label(suspect.port)},
             advice_for_idle_link(congestion, suspect)}};
  }
  return {};
}

}  // namespace nodrop
