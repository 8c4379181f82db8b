#include "flow/unmodelled.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "fabric/faults.hpp"
#include "fabric/profile.hpp"
#include "scenario/nccl_settings.hpp"
#include "scenario/nic_settings.hpp"
#include "transport/cc/algorithms.hpp"

namespace nodrop {
namespace {

constexpr const char* doubt_rule = "approximation-doubtful";

class Gaps {
 public:
  void always(bool is_there, const std::string& what) { add(is_there, what, false); }
  void under_congestion(bool is_there, const std::string& what) { add(is_there, what, true); }

  std::vector<Unmodelled> found;

 private:
  void add(bool is_there, const std::string& what, bool needs_congestion) {
    if (is_there && std::ranges::find(found, what, &Unmodelled::what) == found.end())
      found.push_back({what, needs_congestion});
  }
};

void add_switch_gaps(const SwitchSettings& settings, Gaps& gaps) {
  gaps.always(settings.tunnel.mode != TunnelMode::off, "switch.tunnel");
  gaps.under_congestion(settings.viq, "switch.viq");
  gaps.under_congestion(settings.cnp.fast, "switch.cnp.fast");
  gaps.under_congestion(settings.cnp.iqcn, "switch.cnp.iqcn");
  gaps.under_congestion(settings.scheduler.mice_first, "switch.scheduler.mice_first");
  gaps.under_congestion(settings.scheduler.isolation, "switch.scheduler.isolation");
  gaps.under_congestion(settings.ecn.mode == EcnMode::dynamic, "dynamic ECN thresholds");
  gaps.under_congestion(settings.ecn.wred || settings.ecn.average > 0, "WRED and averaged queues");
}

void add_nic_gaps(const Fabric& fabric, HostId host, Gaps& gaps) {
  const NicSettings& nic = fabric.nic(host);
  Rate cables;
  for (const PortId port : fabric.ports_of(host)) cables += fabric.ports[port].speed;
  gaps.always(fabric.nodes[host].port_count > 1 && nic.pcie_speed && nic.pcie_speed->scaled(1.1) < cables,
              "a PCIe bus that several ports share");
  gaps.always(fabric.transports.uses(Transport::uet) && nic.uet.entropies < 64, "UET with few entropy values");
  gaps.always(fabric.transports.has_multipath() && (nic.uet.first_window || nic.uet.base_rtt),
              "windows that are set by hand");
  gaps.under_congestion(fabric.transports.uses(Transport::uet) && nic.uet.delivery == Delivery::ordered,
                        "UET's ordered delivery");
  gaps.always(nic.entropy == Entropy::flowlet, "nic.entropy = \"flowlet\"");
}

// Link-level retry hides a loss. It matters only if the replays take a noticeable part of a link's time.
bool is_hidden(const FaultEvent& loss, const Fabric& fabric) {
  constexpr double unnoticed_share = 0.02;
  return fabric.link_retry && std::ranges::all_of(loss.links, [&](PortId id) {
           const PortProfile& port = fabric.profile(id);
           const double chance = loss.bit_error_rate > 0
                                     ? frame_error_rate(loss.bit_error_rate, port.largest_frame.count)
                                     : loss.probability;
           const Time frame = wire_time(port.largest_frame, fabric.ports[id].speed);
           return chance * ((frame + 2 * fabric.ports[id].delay + port.reaction) / frame) < unnoticed_share;
         });
}

// The share of its time in which an entry communicates without computing.
double exposed_share(const TrafficResult& entry) {
  Time computing;
  for (const RankActivity& rank : entry.activity.ranks) computing += rank.compute / std::ssize(entry.activity.ranks);
  return entry.time > Time{} ? 1 - computing / entry.time : 1;
}

// The causes count together.
void add_window_doubts(const MultipathModel::Times& times, const std::string& name, const TrafficResult& entry,
                       Results& results) {
  constexpr double share_that_matters = 0.15;  // fitted to the errors of seeded scenarios
  if (times.unlucky_search > entry.time / 10)
    add_doubt("a sender of " + name + " may meet dead paths twice, and one timeout more or less would matter", results);
  const double unsure_ps = times.trimmed_ps + times.rivalled_ps + times.searching_ps + times.slow_host_ps;
  if (unsure_ps * exposed_share(entry) <= share_that_matters * times.all_ps) return;
  const std::array<std::pair<double, std::string>, 4> causes = {
      {{times.trimmed_ps, "the messages of " + name + " meet in bursts that would be trimmed"},
       {times.rivalled_ps, "the windows of " + name + " compete with other traffic, and shares of a queue vary"},
       {times.searching_ps, "the senders of " + name + " spend much of their time on slow or dead paths"},
       {times.slow_host_ps, "the packets of " + name + " wait for a slow host, and may time out"}}};
  add_doubt(std::ranges::max(causes).second, results);
}

// Of the host that has this port.
Time timeout_behind(PortId port, const Fabric& fabric) {
  const bool has_long_timeouts = fabric.transports.uses(Transport::roce) || !fabric.transports.has_multipath();
  return has_long_timeouts ? fabric.nic(fabric.ports[port].node).timeout : MultipathModel::longest_backoff;
}

// Over three tiers, the choices of two switches in a row add up to bursts, and a few marks halve DCQCN's rates.
PortId busy_adaptive_core_port(const Fabric& fabric, const Results& results) {
  constexpr double busy = 0.6;
  for (PortId id = 0; id < fabric.ports.size() && fabric.transports.uses(Transport::roce); ++id) {
    const Port& port = fabric.ports[id];
    const int level = fabric.nodes[port.node].level;
    if (level >= 3 && level != Node::unknown_level &&
        fabric.settings(port.node).balance.mode == BalanceMode::adaptive &&
        wire_time(results.ports[id].bytes, port.speed) > results.end.scaled(busy))
      return id;
  }
  return no_id;
}

std::string text_of(Doubt doubt, const std::string& link) {
  switch (doubt) {
    case Doubt::overflow: return "the queue of " + link + " would drop packets";
    case Doubt::possible_deadlock: return link + " is paused on a path that could deadlock";
    case Doubt::long_pause_loop: return link + " is paused, and is too long for its pause level";
    case Doubt::long_control_loop: return "congestion control acts over a long round trip from " + link;
    case Doubt::reordering: return "go-back-N would resend the sprayed packets of " + link;
    case Doubt::moved_past_queue:
      return "go-back-N would resend what a flow of " + link + " has waiting when it is moved";
    case Doubt::long_credit_loop: return "the bytes of " + link + " that wait for credit could be enough to pause it";
    case Doubt::outage:
      return "packets from " + link + " are lost to a failure, and one timeout more or less would matter";
    case Doubt::needless_timeouts: return "packets wait at " + link + " for longer than nic.timeout";
    case Doubt::short_window: return "nic.window makes " + link + " send in bursts";
    case Doubt::waiting_acks: return "the ACKs that steer the senders of " + link + " wait behind other data";
    case Doubt::many_acks: return "the ACKs of small packets take a part of " + link + " from its data";
    case Doubt::sprayed_telemetry: return "the sprayed packets of " + link + " would bring uneven telemetry";
    case Doubt::replays_share_nic: return "two jobs share " + link + ", and their calls are replayed one by one";
    case Doubt::shared_scale_up:
      return "two entries share the scale-up port behind " + link + ", and the calls of one take no turns there";
    case Doubt::priced_pauses: return "pauses spread among thousands of long flows, as at " + link;
  }
  return "";
}

}  // namespace

std::vector<Unmodelled> unmodelled_in(const Model& model) {
  const Fabric& fabric = model.fabric;
  Gaps gaps;
  const bool reduces =
      std::ranges::any_of(model.workload, [](const auto& traffic) { return !traffic->reduction_groups.empty(); });
  gaps.always(reduces && fabric.transports.has_multipath(), "an in-network reduction beside a multipath transport");
  gaps.always(reduces && model.workload.size() > 1, "an in-network reduction beside other traffic");
  const NicSettings& first_nic = fabric.nic(fabric.transports.first_host);
  bool has_slow_link = false;
  for (const FaultEvent& fault : model.faults) {
    gaps.always(fault.type == FaultEvent::Type::loss && !is_hidden(fault, fabric), "packet loss");
    gaps.always(fault.type == FaultEvent::Type::storm, "a pause storm");
    gaps.always(fault.changes_routes() && fabric.transports.uses(Transport::uet) &&
                    (first_nic.uet.delivery == Delivery::ordered || first_nic.uet.spraying == Spraying::oblivious),
                "a failure under UET's ordered delivery or oblivious spraying");
    has_slow_link = has_slow_link || fault.type == FaultEvent::Type::link_speed;
    gaps.always(reduces && fault.changes_routes(), "a failure under an in-network reduction");
  }
  gaps.under_congestion(has_slow_link && fabric.transports.uses(Transport::spectrum_x), "a slow link under Spectrum-X");
  std::set<const void*> seen;
  bool is_scheduled = false;
  for (const auto& profile : fabric.profiles) {
    if (!profile->settings || !seen.insert(profile.get()).second) continue;
    add_switch_gaps(*profile->settings, gaps);
    is_scheduled = is_scheduled || profile->settings->balance.mode == BalanceMode::cell;
    gaps.under_congestion(has_slow_link && fabric.transports.uses(Transport::roce) &&
                              profile->settings->balance.mode == BalanceMode::spray,
                          "the resending of packets that are sprayed over a slow link");
    gaps.always(profile->flow_control == FlowControl::credit && fabric.transports.has_trimming(),
                "UET or MRC over credit-based flow control");
    for (const QueueProfile& queue : profile->queues) {
      if (queue.settings) add_switch_gaps(*queue.settings, gaps);
    }
  }
  gaps.always(is_scheduled && has_slow_link, "cells that cross a slow link");
  for (HostId host = 0; host < fabric.host_count; ++host) {
    if (!seen.insert(&fabric.nic(host)).second) continue;
    add_nic_gaps(fabric, host, gaps);
    for (const auto& traffic : model.workload) {
      const Algorithm& algorithm = model.algorithms->of(host).of(traffic->channel);
      const std::string name = traffic->channel.transport == Transport::tcp ? "TCP"
                               : traffic->channel.cc.empty()                ? fabric.nic(host).cc
                                                                            : traffic->channel.cc;
      gaps.under_congestion(
          algorithm.make && algorithm.packet_flags != Packet::wants_cnp && (name != "swift" || has_slow_link),
          "the congestion control of " + name);
      gaps.always(
          is_scheduled && (algorithm.follows_acks || is_multipath(algorithm.transport) || fabric.nic(host).window),
          "windows over a scheduled fabric");
    }
  }
  return gaps.found;
}

bool is_doubted(const Results& results) { return std::ranges::count(results.findings, doubt_rule, &Finding::rule) > 0; }

void add_doubt(const std::string& cause, Results& results) {
  const auto known = std::ranges::find(results.findings, doubt_rule, &Finding::rule);
  if (known == results.findings.end()) {
    results.findings.push_back({Severity::warning,
                                doubt_rule,
                                "The flow engine may be over 10% off here: " + cause + '.',
                                {},
                                "confirm it with --exact and --seeds, on a smaller case if this one is too large"});
  } else {
    known->message.insert(known->message.size() - 1, "; " + cause);
  }
}

void add_doubts(const Model& model, const Fluid& fluid, Results& results) {
  constexpr double share_that_matters = 0.1;
  constexpr double blur_that_matters = 0.07;  // fitted to the errors of seeded scenarios
  const Fabric& fabric = model.fabric;
  Time shortest = results.end;
  for (const TrafficResult& entry : results.traffic) shortest = std::min(shortest, entry.time);
  for (const auto& [doubt, port] : fluid.doubts) {
    if (doubt == Doubt::outage && timeout_behind(port, fabric) < shortest.scaled(share_that_matters)) continue;
    add_doubt(text_of(doubt, fabric.link_label(port)), results);
  }
  if (const PortId port = busy_adaptive_core_port(fabric, results); port != no_id)
    add_doubt("adaptive routing fills " + fabric.link_label(port) + ", where chance would build a queue", results);
  for (std::size_t entry = 0; entry < fluid.blurs.size(); ++entry) {
    const Fluid::Blur& blur = fluid.blurs[entry];
    const double ranks = static_cast<double>(std::max<std::size_t>(results.traffic[entry].activity.ranks.size(), 1));
    if (uses_nccl(model.scenario) && blur.burst_ps / ranks > in_ps(results.traffic[entry].time) / 3)
      add_doubt("the trees or all-to-alls of " + model.workload[entry]->name +
                    " flow evenly here, and their chunks would meet, and be marked or held back",
                results);
    if (blur.starved_ps > share_that_matters * in_ps(results.traffic[entry].time))
      add_doubt(
          model.workload[entry]->name + " waits for a queue pair that DCQCN has starved, which is a matter of chance",
          results);
    if (blur.unsure_ps * exposed_share(results.traffic[entry]) > blur_that_matters * blur.all_ps ||
        blur.most_by_pauses_ps > 2 * share_that_matters * in_ps(results.traffic[entry].time))
      add_doubt("the messages of " + model.workload[entry]->name +
                    " are too short beside their cables' delays or the pauses that they meet",
                results);
  }
  for (std::size_t entry = 0; entry < fluid.multipath.times.size(); ++entry)
    add_window_doubts(fluid.multipath.times[entry], model.workload[entry]->name, results.traffic[entry], results);
  const auto is_congested = [&](const PortCounters& port) {
    return port.peak_queued > 4 * fabric.profile(0).largest_frame;
  };
  const bool was_congested = fluid.totals.has_paused || std::ranges::any_of(results.ports, is_congested);
  for (const Unmodelled& gap : unmodelled_in(model)) {
    if (was_congested || !gap.needs_congestion) add_doubt("it does not follow " + gap.what + " closely", results);
  }
}

}  // namespace nodrop
