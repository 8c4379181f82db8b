// Packets that switches dropped, and the losses that only NICs have noticed.
#include <fmt/core.h>

#include <algorithm>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "run/diagnosis/observed.hpp"
#include "run/diagnosis/stand_ins.hpp"
#include "run/explain/rules.hpp"

namespace nodrop {
namespace {

using counters::whole_port;

constexpr std::array signs_of_loss = {Counter::timeouts, Counter::out_of_sequence, Counter::sequence_errors};

// As for a bad link: each loss has about a round trip's packets sent again.
double cost_of_loss(double drops, double frames) { return drops / (drops + std::max(frames, 1.0) / 1000); }

// A few among a device's whole life are no cause of today's trouble.
Severity severity_of_loss(const Observed& seen, double drops, double frames) {
  return seen.snapshot.is_growth || drops > 1e-8 * frames ? Severity::error : Severity::note;
}

struct Drops {
  double lossless = 0, lossy = 0, unsorted = 0;
  int priority = whole_port;  // the lossless one with the most
};

Drops sort_drops(const Observed& seen, PortId port, Counter first, Counter second) {
  const PortReadings& own = seen.at(port);
  Drops drops;
  if (own.total(first) + own.total(second) == 0) return drops;
  double most = 0;
  for (int priority = 0; priority < priority_count; ++priority) {
    const double count = own.at(first, priority) + own.at(second, priority);
    const bool is_lossless = first == Counter::egress_drops ? seen.is_lossless_queue(port, priority)
                                                            : seen.is_lossless_group(port, priority);
    (is_lossless ? drops.lossless : drops.lossy) += count;
    if (is_lossless && count > most) drops.priority = priority;
    if (is_lossless) most = std::max(most, count);
  }
  if (own.priorities_of(first).empty()) drops.unsorted = own.at(first, whole_port);
  return drops;
}

// The priority in which a switch's port sent most pauses, or else its lowest lossless one.
int paused_priority(const Observed& seen, PortId port) {
  const counters::Reading* pauses = seen.at(port).largest(Counter::pauses_sent);
  if (pauses != nullptr && pauses->priority != whole_port) return pauses->priority;
  for (int priority = 0; priority < priority_count; ++priority) {
    if (seen.lossless(port).has(priority)) return priority;
  }
  return 0;
}

// mlx5 has no pause counters for a priority without PFC.
bool lacks_pfc(const PortReadings& nic, int priority) {
  return !nic.has(Counter::pauses_received, priority) && nic.has(Counter::bytes_sent, priority) &&
         nic.has(Counter::frames_sent, priority) && nic.has(Counter::crc_errors) &&
         nic.total(Counter::link_pauses_received) == 0;
}

// A NIC that stops loses at most what was on its way after each pause, even at a port with no headroom at all.
bool ignores_pauses(const Observed& seen, PortId nic, double drops) {
  const PortReadings& own = seen.at(nic);
  const PortId port = seen.peer(nic);
  if (!seen.is_nic(nic) || seen.at(port).total(Counter::pauses_sent) == 0) return false;
  const int priority = paused_priority(seen, port);
  if (own.has(Counter::pauses_received, priority)) return own.at(Counter::pauses_received, priority) == 0;
  if (seen.is_captured(nic) || !seen.knows_traffic(nic)) return lacks_pfc(own, priority);
  const auto on_its_way = static_cast<double>(seen.fabric->profile(port).queues[priority].needed_headroom.count);
  return on_its_way > 0 && drops * seen.bytes(nic) / std::max(seen.frames(nic), 1.0) > seen.pauses(nic) * on_its_way;
}

// Senders that slow down in time are never paused, so the traffic has no congestion control.
void leave_to_pfc(Cause& cause) {
  for (Value& entry : cause.traffic.items()) entry.set("cc", "none");
  cause.guess = "Traffic without congestion control stands for the bursts that were paused.";
}

void blame_deaf_nic(const Observed& seen, PortId nic, int priority, Cause& cause) {
  cause.finding.rule = "pfc-mismatch";
  cause.finding.where.insert(cause.finding.where.begin(), seen.label(nic));
  std::vector<std::string> flags(priority_count, "0");
  flags[priority] = "1";
  cause.finding.fix = "turn PFC on at the NIC: mlnx_qos -i NIC --pfc " + join(flags, ",");
  cause.check_rules = {"pfc-mismatch"};
  cause.overrides.push(port_override(*seen.fabric, nic, "nic.pfc.priorities", Value::list()));
  cause.traffic = incast_into(seen, seen.peer(nic));
  leave_to_pfc(cause);
}

Cause headroom_drops(const Observed& seen, PortId port, double drops, int priority) {
  const PortId far = seen.peer(port);
  Cause cause{{severity_of_loss(seen, drops, seen.frames(far)),
               "headroom",
               fmt::format("{} dropped {} of a lossless class", seen.label(port), count_text(drops, "packet")),
               {seen.label(port)},
               "raise the headroom of that port, or the cable length from which the switch works it out"},
              cost_of_loss(drops, seen.frames(far)),
              {port}};
  Finding& finding = cause.finding;
  seen.cite(cause, port, Counter::ingress_drops);
  seen.cite(cause, port, Counter::pool_drops);
  seen.cite_pauses(cause, far);
  if (seen.is_in_fabric(port)) cause.traffic = incast_into(seen, port);
  if (ignores_pauses(seen, far, drops)) {
    finding.message = fmt::format("{} does not obey pauses, so {}.", seen.label(far), finding.message);
    blame_deaf_nic(seen, far, priority, cause);
    return cause;
  }
  if (seen.at(port).has(Counter::pauses_sent) && seen.pauses(far) == 0) {
    finding.rule = "pfc-mismatch";
    finding.message += ", and never paused the sender. PFC is not at work on that port.";
    finding.fix = "turn PFC on for that port and priority; if DCBX decides it, see that the two ends agree";
    cause.setting = "switch.pfc.priorities";
    cause.check_rules = {"pfc-mismatch"};
    if (seen.is_in_fabric(port)) cause.overrides.push(port_override(*seen.fabric, port, "switch.pfc.mode", "off"));
    return cause;
  }
  finding.message += fmt::format(", because {}.", drop_advice(DropCause::headroom).reason);
  cause.setting = "switch.pfc.headroom";
  cause.check_rules = {"headroom", "headroom-pool", "pfc-mismatch"};
  if (!seen.is_in_fabric(port)) return cause;
  const QueueProfile& queue = seen.fabric->profile(port).queues[priority];
  if (queue.headroom >= queue.needed_headroom) {  // otherwise `check` has the figures
    finding.message += fmt::format(
        " As described it has {}, and needs only {}. So the switch has less than that, the cable is longer, or the "
        "sender is slow to stop.",
        rounded_text(queue.headroom), rounded_text(queue.needed_headroom));
    cause.overrides.push(port_override(*seen.fabric, port, "switch.pfc.headroom", to_text(queue.needed_headroom / 10)));
    leave_to_pfc(cause);
    cause.guess += " The counters do not say how much headroom is lacking.";
  }
  return cause;
}

Cause egress_drops(const Observed& seen, PortId port, double drops) {
  Cause cause{{severity_of_loss(seen, drops, seen.frames(port)),
               "egress-limit",
               fmt::format("{} dropped {} from a lossless queue. Either {}, or WRED drops where it should mark.",
                           seen.label(port), count_text(drops, "packet"), drop_advice(DropCause::egress_limit).reason),
               {seen.label(port)},
               "lift the limit of that egress queue, so that PFC acts first, and let WRED only mark"},
              cost_of_loss(drops, seen.frames(port)),
              {port}};
  for (const Counter counter : {Counter::egress_drops, Counter::wred_drops}) {
    if (seen.at(port).total(counter) > 0) seen.cite(cause, port, counter);
  }
  cause.setting = "switch.egress_limit";
  cause.check_rules = {"egress-limit"};
  if (seen.is_in_fabric(port)) {
    cause.traffic = incast_out_of(seen, port);
    cause.overrides.push(port_override(*seen.fabric, port, "switch.egress_limit", "200KB"));
    cause.guess = "The counters do not say where the queue's limit lies.";
  }
  return cause;
}

// Switches also discard what they were never meant to forward, so these count only when they are many.
std::optional<Cause> other_drops(const Observed& seen, PortId port, Counter counter, const Drops& drops) {
  const double count = drops.lossy + drops.unsorted;
  const double frames = seen.frames(counter == Counter::egress_drops ? port : seen.peer(port));
  if (count < 100 || count < 1e-4 * frames) return std::nullopt;
  const bool has_lossless = !seen.lossless(port).empty();
  Cause cause{{drops.unsorted == 0 && has_lossless ? Severity::note : Severity::warning,
               "drops",
               fmt::format("{} dropped {} {}, {}.", seen.label(port), count_text(count, "packet"),
                           counter == Counter::egress_drops ? "from its queues" : "on arrival",
                           drops.unsorted > 0 ? "and does not say of which class" : "in a lossy class"),
               {seen.label(port)},
               drops.unsorted > 0 ? "capture its counters by queue and priority group" : ""},
              cost_of_loss(count, frames) / 10,
              {port}};
  cause.check_rules = {"mtu"};
  seen.cite(cause, port, counter);
  return cause;
}

void find_switch_drops(const Observed& seen, PortId port, std::vector<Cause>& causes) {
  Drops in = sort_drops(seen, port, Counter::ingress_drops, Counter::pool_drops);
  const Drops out = sort_drops(seen, port, Counter::egress_drops, Counter::wred_drops);
  // Drops of no stated class are the headroom's where they are about as common as the pauses.
  const double pauses = seen.pauses(seen.peer(port));
  const bool is_inferred =
      in.unsorted > 0 && pauses > 0 && 100 * in.unsorted > pauses && in.unsorted > 1e-6 * seen.frames(seen.peer(port));
  if (is_inferred) in.lossless = std::exchange(in.unsorted, 0);
  if (in.lossless > 0 && (in.priority == whole_port || !seen.lossless(port).has(in.priority)))
    in.priority = paused_priority(seen, port);
  const bool is_watched = watchdog_acted(seen, port);  // SONiC's also drops what arrives
  if (in.lossless > 0 && !is_watched) {
    Finding& finding = causes.emplace_back(headroom_drops(seen, port, in.lossless, in.priority)).finding;
    if (is_inferred) finding.message += " The switch does not name their class; it is inferred from the port's pauses.";
  }
  if (out.lossless > 0 && !is_watched) causes.push_back(egress_drops(seen, port, out.lossless));
  for (const auto& [counter, drops] : {std::pair(Counter::ingress_drops, in), std::pair(Counter::egress_drops, out)}) {
    if (std::optional<Cause> cause = is_watched ? std::nullopt : other_drops(seen, port, counter, drops))
      causes.push_back(std::move(*cause));
  }
}

double losses_noticed(const PortReadings& nic) {
  double sum = 0;
  for (const Counter counter : signs_of_loss) sum += nic.total(counter);
  return sum;
}

// Its port's drops would tell, but that switch is not captured. The other NICs show that the counters would be there.
std::optional<Cause> nic_without_pfc(const Observed& seen) {
  bool others_have_it = false;
  PortId deaf = no_id;
  for (PortId nic = 0; seen.is_in_fabric(nic) && seen.is_nic(nic); ++nic) {
    if (seen.lossless(nic).empty()) continue;
    const int priority = paused_priority(seen, seen.peer(nic));
    others_have_it |= seen.at(nic).has(Counter::pauses_received, priority);
    if (!seen.is_captured(seen.peer(nic)) && lacks_pfc(seen.at(nic), priority) &&
        seen.at(nic).at(Counter::bytes_sent, priority) > 0)
      deaf = nic;
  }
  if (deaf == no_id || !others_have_it) return std::nullopt;
  const int priority = paused_priority(seen, seen.peer(deaf));
  Cause cause{{Severity::error, "",
               fmt::format("{} sends in priority {} but has no pause counters for it, so its PFC is off. Packets were "
                           "lost, most likely at {}, which no file covers.",
                           seen.label(deaf), priority, seen.label(seen.peer(deaf)))},
              0.95,
              {deaf}};
  seen.cite(cause, deaf, Counter::bytes_sent, priority);
  blame_deaf_nic(seen, deaf, priority, cause);
  return cause;
}

// Its neighbours count the pauses of a switch that is not captured. As at a captured one, loss that is about as common
// as those is put down to the headroom.
std::optional<Cause> missing_headroom(const Observed& seen, double losses) {
  PortId loudest = no_id;
  double all = 0;
  for (PortId port = 0; seen.is_in_fabric(port); ++port) {
    if (seen.is_nic(port) || seen.pauses(seen.peer(port)) == 0 || !seen.is_missing(seen.fabric->ports[port].node))
      continue;
    all += seen.pauses(seen.peer(port));
    if (loudest == no_id || seen.pauses(seen.peer(port)) > seen.pauses(seen.peer(loudest))) loudest = port;
  }
  if (loudest == no_id || 100 * losses < all) return std::nullopt;
  const std::string& name = seen.fabric->nodes[seen.fabric->ports[loudest].node].name;
  Cause cause{{Severity::warning,
               "headroom",
               fmt::format("Packets were lost, and no captured port shows where. {}, which no file covers, paused its "
                           "neighbours, so the likeliest place is its headroom.",
                           name),
               {name},
               "capture its drops and errors; if a lossless class dropped on arrival, raise that port's headroom"},
              0.95,
              {loudest}};
  seen.cite_pauses(cause, seen.peer(loudest));
  cause.setting = "switch.pfc.headroom";
  cause.check_rules = {"headroom", "headroom-pool"};
  return cause;
}

Cause unplaced_loss(const Observed& seen, const std::vector<PortId>& nics) {
  if (std::optional<Cause> cause = nic_without_pfc(seen)) return std::move(*cause);
  double timeouts = 0, all = 0;
  for (const PortId nic : nics) {
    timeouts += seen.at(nic).total(Counter::timeouts);
    all += losses_noticed(seen.at(nic));
  }
  const char* spraying = seen.fabric == nullptr || 2 * timeouts > all ? nullptr : spraying_key(*seen.fabric);
  if (std::optional<Cause> cause = spraying == nullptr ? missing_headroom(seen, all) : std::nullopt)
    return std::move(*cause);
  Cause cause{{Severity::warning, 2 * timeouts > all ? "timeouts" : "drops"}, 0.95};
  Finding& finding = cause.finding;
  std::vector<std::string> signs;  // a count of 0 may be one that was not captured
  if (timeouts > 0) signs.push_back(count_text(timeouts, "timeout"));
  if (all > timeouts) signs.push_back(count_text(all - timeouts, "packet") + " out of sequence");
  finding.message = fmt::format("{} noticed loss: {}. No captured port shows where it happened.",
                                counted(std::ssize(nics), "NIC"), join(signs, " and "));
  finding.fix = "capture the errors and drops of every switch on their paths";
  if (spraying != nullptr) {
    finding.rule = "reordering";
    finding.message +=
        fmt::format(" {} spreads a flow over several paths, and these NICs take that for loss.", spraying);
    finding.fix = "turn on out-of-order placement at the NICs, or keep each flow on one path";
  }
  for (NodeId node = 0; seen.fabric != nullptr && node < seen.fabric->node_count(); ++node) {
    if (seen.fabric->is_host(node) || !seen.is_missing(node)) continue;
    finding.where.push_back(seen.fabric->nodes[node].name);
  }
  if (!finding.where.empty())
    finding.message += fmt::format(" It may have been at {}, which no file covers.", abridged(finding.where, 4));
  for (const PortId nic : nics) finding.where.push_back(seen.label(nic));
  return cause;
}

}  // namespace

void find_drops(const Observed& seen, std::vector<Cause>& causes) {
  std::vector<PortId> nics;
  for (const PortId port : seen.ports()) {
    if (!seen.is_captured(port)) continue;
    if (!seen.is_nic(port)) find_switch_drops(seen, port, causes);
    const double noticed = losses_noticed(seen.at(port));
    if (noticed >= (seen.snapshot.is_growth || seen.knows_traffic(port) ? 1 : 10) && noticed > 1e-8 * seen.frames(port))
      nics.push_back(port);
  }
  if (nics.empty()) return;
  std::ranges::stable_sort(nics, std::greater{}, [&](PortId nic) { return losses_noticed(seen.at(nic)); });

  // Counters do not say which NIC's packets a port dropped, so all are put down to the gravest cause of loss.
  const auto rank = [](const Cause& cause) {
    const std::array<std::string_view, 8> losing = {"bad-link",    "headroom",    "pfc-mismatch",   "egress-limit",
                                                    "lossy-class", "pause-storm", "deadlock-cycle", "drops"};
    const bool overflows = cause.finding.rule == "slow-host" && cause.finding.severity == Severity::error;
    const bool loses = std::ranges::count(losing, cause.finding.rule) > 0 && cause.finding.severity != Severity::note;
    return std::tuple(loses || overflows, loses, cause.finding.severity == Severity::error, cause.weight);
  };
  const auto gravest = std::ranges::max_element(causes, {}, rank);
  Cause& cause = gravest != causes.end() && std::get<0>(rank(*gravest))
                     ? *gravest
                     : causes.emplace_back(unplaced_loss(seen, nics));
  for (const Counter counter : signs_of_loss) {
    if (seen.at(nics.front()).total(counter) > 0) seen.cite(cause, nics.front(), counter);
  }
  for (const PortId nic : nics) cause.victims.push_back(seen.label(nic));
}

}  // namespace nodrop
