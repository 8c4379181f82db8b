// Links that corrupt frames, flap, run slowly or are down.
#include <fmt/core.h>

#include <algorithm>

#include "core/quantity_text.hpp"
#include "run/diagnosis/observed.hpp"
#include "run/diagnosis/stand_ins.hpp"
#include "run/explain/rules.hpp"

namespace nodrop {
namespace {

// A frame that FEC cannot mend also fails its CRC. On its own, that counter may only tell of a link coming up.
double corrupted_frames(const PortReadings& port) {
  if (port.has(Counter::crc_errors)) return port.total(Counter::crc_errors);
  return port.total(port.has(Counter::input_errors) ? Counter::input_errors : Counter::fec_uncorrected);
}

// A switch that cuts through cannot take back a bad frame, so the next one counts it too.
bool may_be_passed_on(const Observed& seen, PortId port) {
  const PortId far = seen.peer(port);
  if (!seen.is_in_fabric(far) || seen.is_nic(far)) return false;
  for (const PortId other : seen.fabric->ports_of(seen.fabric->ports[far].node)) {
    if (other != far && corrupted_frames(seen.at(other)) >= corrupted_frames(seen.at(port))) return true;
  }
  return false;
}

// At the end that received the errors.
std::optional<Cause> bad_link(const Observed& seen, PortId port) {
  constexpr double packets_resent = 1000;  // about a round trip's, for each one that is lost
  const PortReadings& own = seen.at(port);
  const bool is_growth = seen.snapshot.is_growth;
  const double errors = std::max(corrupted_frames(own), is_growth ? own.total(Counter::fec_uncorrected) : 0);
  const double frames = seen.frames(seen.peer(port));
  const bool has_rate = frames > errors;
  const double rate = has_rate ? errors / frames : 1e-4;
  const double flaps = is_growth ? own.total(Counter::flaps) : 0;
  const bool is_spare = seen.is_down(port) && !seen.is_in_fabric(port) && seen.fabric != nullptr;
  const bool is_dim = own.total(Counter::has_weak_light) > 0 && !is_spare;
  const bool is_grave =
      (errors >= (has_rate || is_growth ? 10 : 1000) && rate >= 1e-7) || (errors >= 2 && has_rate && rate >= 1e-5);
  const bool corrupts = is_grave || (errors >= (is_growth || (has_rate && rate >= 1e-5) ? 1 : 10) && rate >= 1e-9);
  if (!corrupts && flaps == 0 && !is_dim) return std::nullopt;

  std::string signs;
  if (corrupts) {
    signs = fmt::format(" {} received {}{}.", seen.label(port), count_text(errors, "corrupt frame"),
                        has_rate ? ", one in " + count_text(1 / rate, "frame") : "");
  }
  if (flaps > 0) signs += fmt::format(" It went down {}.", count_text(flaps, "time"));
  if (is_dim) signs += " The light that it receives is too weak.";
  if (!own.module.empty()) signs += fmt::format(" Its optic is a {}.", own.module);
  const bool is_passed_on = corrupts && flaps == 0 && !is_dim && may_be_passed_on(seen, port);
  if (is_passed_on) signs += " The switch before it has as many errors, and may only have passed them on.";
  Cause cause{{(is_grave && !is_passed_on) || flaps > 1 ? Severity::error : Severity::warning,
               "bad-link",
               fmt::format("The link {} is bad.{}", seen.link(port), signs),
               {seen.link(port)},
               "take the link out of service; clean or replace its cable, and then the optics at both ends"},
              flaps > 0  ? 1
              : corrupts ? rate / (rate + 1 / packets_resent)
                         : 0.01,
              {port, seen.peer(port)}};
  for (const Counter counter : {Counter::crc_errors, Counter::input_errors, Counter::fec_uncorrected,
                                Counter::fec_corrected, Counter::flaps, Counter::has_weak_light}) {
    if (own.total(counter) > 0 && (counter != Counter::flaps || is_growth)) seen.cite(cause, port, counter);
  }
  if (is_passed_on) cause.guess = "Its errors may be another link's.";
  if (!seen.is_in_fabric(port) || is_passed_on) return cause;
  const Value ends = link_ends(*seen.fabric, port);
  if (corrupts) {
    cause.faults.push(Value::table({{"kind", "loss"}, {"link", ends}, {"probability", rate}}));
    if (!has_rate)
      cause.guess = "The counters do not say how many frames the link carried, so its rate of loss is a guess.";
  } else if (flaps > 0) {
    cause.faults.push(Value::table({{"kind", "link-down"}, {"link", ends}, {"at", "100us"}, {"duration", "1ms"}}));
    cause.guess = "The counters do not say when the link was down, or for how long.";
  } else {
    cause.guess = "No frame has been lost on it yet.";
  }
  return cause;
}

// The fabric's, or else that of most of the server's NICs.
std::optional<Rate> intended_speed(const Observed& seen, PortId port) {
  if (seen.is_in_fabric(port)) return seen.fabric->ports[port].speed;
  if (!seen.is_nic(port) || seen.fabric != nullptr) return std::nullopt;
  std::vector<Rate> speeds;
  for (const PortId other : seen.nics_of(*seen.device(port))) {
    if (const std::optional<Rate> speed = seen.shown_speed(other)) speeds.push_back(*speed);
  }
  std::ranges::sort(speeds);
  return speeds.size() < 3 ? std::nullopt : std::optional(speeds[speeds.size() / 2]);
}

Cause slow_link(const Observed& seen, PortId port, Rate speed, Rate intended) {
  Cause cause{
      {seen.is_in_fabric(port) ? Severity::error : Severity::warning,
       "slow-link",
       fmt::format("The link {} runs at {} in place of {}.", seen.link(port), to_text(speed), to_text(intended)),
       {seen.link(port)},
       "see why it came up at that speed: a lane, the cable, or the speed set at either end"},
      1 - speed / intended,
      {port, seen.peer(port)}};
  for (const PortId end : cause.ports) seen.cite(cause, end, Counter::speed);
  if (seen.is_in_fabric(port)) {
    cause.faults.push(
        Value::table({{"kind", "slow-link"}, {"link", link_ends(*seen.fabric, port)}, {"speed", to_text(speed)}}));
  }
  return cause;
}

Cause link_down(const Observed& seen, PortId port) {
  const bool cuts_off = seen.is_nic(port) && seen.fabric->nodes[seen.fabric->ports[port].node].port_count == 1;
  Cause cause{{Severity::warning,
               "link-down",
               fmt::format("The link {} is down. {}", seen.link(port),
                           cuts_off ? "That NIC is cut off." : "The links beside it must carry its share."),
               {seen.link(port)},
               "bring it up again, or take it out of the cabling"},
              0.9,
              {port, seen.peer(port)}};
  for (const PortId end : cause.ports) seen.cite(cause, end, Counter::is_down);
  if (cuts_off) cause.guess = "A NIC that is cut off can run no traffic.";
  if (!cuts_off) cause.links_down.push(link_ends(*seen.fabric, port));
  return cause;
}

}  // namespace

void find_link_faults(const Observed& seen, std::vector<Cause>& causes) {
  std::vector<Cause> slow;
  std::size_t with_speed = 0;
  for (const PortId port : seen.ports()) {
    const PortId far = seen.peer(port);
    if (far <= port || (!seen.is_captured(port) && !seen.is_captured(far))) continue;  // each link once
    std::optional<Cause> near_end = bad_link(seen, port), far_end = bad_link(seen, far);
    const auto gravity = [](const Cause& cause) {
      return std::pair(cause.finding.severity == Severity::error, cause.weight);
    };
    if (!near_end || (far_end && gravity(*far_end) > gravity(*near_end))) std::swap(near_end, far_end);
    if (far_end)
      near_end->evidence.insert(near_end->evidence.end(), far_end->evidence.begin(), far_end->evidence.end());
    if (near_end) causes.push_back(std::move(*near_end));

    if (seen.is_down(port)) {
      if (seen.is_in_fabric(port) && seen.fabric->ports[port].is_live()) causes.push_back(link_down(seen, port));
    } else if (const std::optional<Rate> speed = seen.shown_speed(port)) {
      const std::optional<Rate> intended = intended_speed(seen, port);
      ++with_speed;
      if (intended && *intended / *speed >= notable_ratio) slow.push_back(slow_link(seen, port, *speed, *intended));
    }
  }
  for (Cause& cause : slow) {
    if (slow.size() > 2 && 2 * slow.size() > with_speed) {
      cause.finding.severity = Severity::note;
      cause.finding.fix = "most links are slower than the fabric's description says, so correct that";
    }
    causes.push_back(std::move(cause));
  }
}

}  // namespace nodrop
