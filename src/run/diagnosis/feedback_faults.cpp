// DCQCN's loop: a switch marks, the receiver sends a CNP, and the sender slows down.
#include <fmt/core.h>

#include <algorithm>

#include "run/diagnosis/observed.hpp"
#include "run/diagnosis/stand_ins.hpp"
#include "scenario/nic_settings.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop {
namespace {

constexpr double enough_to_judge = 10;

bool should_use_cnps(const Observed& seen, PortId nic) {
  if (!seen.is_in_fabric(nic)) return true;
  const NicSettings& settings = seen.fabric->nic(seen.fabric->ports[nic].node);
  return settings.cc == "dcqcn" && settings.feedback == Feedback::cnp;
}

// Any NIC may send to the one that sends no CNPs, so all go without congestion control.
void pose_missing_cnps(const Observed& seen, PortId nic, Cause& cause) {
  if (!seen.is_in_fabric(nic)) return;
  cause.traffic = incast_out_of(seen, seen.peer(nic));
  cause.overrides.push(Value::table()).set_path("nic.cc", "none");
  cause.spared = {seen.fabric->ports[nic].node};
  cause.guess = "NICs without congestion control stand for the missing CNPs.";
}

Cause broken_loop(const Observed& seen, PortId nic, const std::string& message, const char* side) {
  Cause cause{
      {Severity::error,
       "no-cnps",
       message + " So nothing but PFC slows the senders.",
       {seen.label(nic)},
       fmt::format(
           "turn DCQCN on at that NIC, for RoCE's priority; on mlx5: echo 1 > /sys/class/net/NIC/ecn/{}/enable/3",
           side)},
      0.3,
      {nic}};
  pose_missing_cnps(seen, nic, cause);
  return cause;
}

// Of two NICs that do not answer marks, the one with more comes first.
double weight_of_marks(double marks) { return 0.01 * marks / (marks + enough_to_judge); }

// The CNPs of a NIC that is not captured would have reached those that are, unless its senders are missing too.
// That doubt is lifted if a captured NIC has the same fault.
std::optional<Cause> silent_receiver(const Observed& seen, bool is_confirmed) {
  std::int64_t lead = 0;  // of the NICs that count CNPs over those that do not
  PortId port = no_id;
  for (PortId nic = 0; seen.is_in_fabric(nic) && seen.is_nic(nic); ++nic) {
    const PortReadings& own = seen.at(nic);
    if (!should_use_cnps(seen, nic) || own.total(Counter::cnps_handled) + own.total(Counter::cnps_ignored) > 0)
      return std::nullopt;
    lead += own.has(Counter::cnps_handled) ? 1 : -1;
    if (!own.has(Counter::cnps_sent) && (port == no_id || seen.marks(seen.peer(nic)) > seen.marks(port)))
      port = seen.peer(nic);
  }
  if (lead <= 0 || port == no_id || seen.marks(port) < enough_to_judge) return std::nullopt;
  Cause cause = broken_loop(seen, seen.peer(port),
                            fmt::format("{} was sent {}, and no captured NIC got a CNP.", seen.label(seen.peer(port)),
                                        count_text(seen.marks(port), "marked packet")),
                            "roce_np");
  if (!is_confirmed) cause.finding.severity = Severity::warning;
  cause.weight = is_confirmed ? cause.weight + weight_of_marks(seen.marks(port)) : 0.9;
  seen.cite(cause, port, Counter::marked);
  return cause;
}

std::optional<Cause> judge_nic(const Observed& seen, PortId nic) {
  const PortReadings& own = seen.at(nic);
  const double received = own.total(Counter::marks_received), marks = std::max(received, seen.marks(seen.peer(nic)));
  const double sent = own.total(Counter::cnps_sent), ignored = own.total(Counter::cnps_ignored);
  std::optional<Cause> cause;
  if (own.has(Counter::cnps_sent) && sent == 0 && (received > 1 || marks >= enough_to_judge)) {
    cause = broken_loop(
        seen, nic,
        fmt::format("{} was sent {} and answered with no CNP.", seen.label(nic), count_text(marks, "marked packet")),
        "roce_np");
    cause->weight += weight_of_marks(marks);
  } else if (ignored >= enough_to_judge && ignored > own.total(Counter::cnps_handled)) {
    cause =
        broken_loop(seen, nic, fmt::format("{} ignored {}.", seen.label(nic), count_text(ignored, "CNP")), "roce_rp");
    seen.cite(*cause, nic, Counter::cnps_ignored);
    seen.cite(*cause, nic, Counter::cnps_handled);
    return cause;
  } else if (own.has(Counter::marks_received) && marks == 0 && sent >= enough_to_judge) {
    cause = {
        {Severity::warning,
         "cnps-without-marks",
         fmt::format("{} sent {} but counted no marked packet. Either it answers lost packets with CNPs, which slows "
                     "senders where nothing is congested, or its firmware does not count marks.",
                     seen.label(nic), count_text(sent, "CNP")),
         {seen.label(nic)},
         "compare with the marks of its switch port, and look for loss on its paths"},
        0.1,
        {nic}};
  } else {
    return std::nullopt;
  }
  seen.cite(*cause, nic, Counter::cnps_sent);
  seen.cite(*cause, nic, Counter::marks_received);
  seen.cite(*cause, seen.peer(nic), Counter::marked);
  return cause;
}

}  // namespace

void find_broken_feedback(const Observed& seen, std::vector<Cause>& causes) {
  double sent = 0, arrived = 0;
  bool has_every_nic = seen.fabric != nullptr;
  PortId loudest = no_id;
  for (const PortId nic : seen.ports()) {
    if (!seen.is_nic(nic) || !should_use_cnps(seen, nic)) continue;
    const PortReadings& own = seen.at(nic);
    if (std::optional<Cause> cause = judge_nic(seen, nic)) causes.push_back(std::move(*cause));
    has_every_nic &= (own.has(Counter::cnps_handled) && !own.was_reset) || !seen.is_in_fabric(nic);
    sent += own.total(Counter::cnps_sent);
    arrived += own.total(Counter::cnps_handled) + own.total(Counter::cnps_ignored);
    if (loudest == no_id || own.total(Counter::cnps_sent) > seen.at(loudest).total(Counter::cnps_sent)) loudest = nic;
  }
  const bool is_confirmed =
      std::ranges::any_of(causes, [](const Cause& cause) { return cause.finding.rule == "no-cnps"; });
  if (std::optional<Cause> cause = silent_receiver(seen, is_confirmed)) causes.push_back(std::move(*cause));
  if (!has_every_nic || sent < 10 * enough_to_judge || 4 * arrived > sent) return;
  Cause& cause = causes.emplace_back(Cause{{Severity::error,
                                            "no-cnps",
                                            fmt::format("The NICs sent {} and received {:.0f}% of them. The others are "
                                                        "lost on the way, so nothing but PFC slows the senders.",
                                                        count_text(sent, "CNP"), 100 * arrived / sent),
                                            {seen.label(loudest)},
                                            "give the CNPs' DSCP, usually 48, a strict queue on every switch"},
                                           0.3,
                                           {loudest}});
  cause.check_rules = {"cnp-priority"};
  seen.cite(cause, loudest, Counter::cnps_sent);
  pose_missing_cnps(seen, loudest, cause);
}

}  // namespace nodrop
