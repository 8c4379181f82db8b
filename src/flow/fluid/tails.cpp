// The last bytes of messages, on their way through a stepped group's queues.
#include <algorithm>

#include "flow/fluid/fluid.hpp"

namespace nodrop {
namespace {

// Within the last step. An inflow that has fallen is taken to have gone on at its old rate, and then stopped.
double queued_after(const Link& link, double time, double span) {
  const double evenly = link.queued_before + (link.queued - link.queued_before) * time / span;
  if (link.queued_before == 0 || link.inflow >= link.inflow_before) return evenly;
  return std::max(evenly,
                  link.queued_before + std::min(link.inflow_before * time, link.inflow * span) - link.service * time);
}

}  // namespace

// Bytes cross a cable in no time here, so flows that come from nearer and from farther meet out of step. And a pause is
// a steady brake here, which is not what a message that is small beside the buffer feels.
void Fluid::note_blur(const Work& work, const FlowGroup& group) {
  constexpr double paused_share = 0.3;
  const Flow& flow = flows[work.flow];
  const double age = in_ps(now() - work.posted);
  if (work.messages > 1 || work.is_reduction) return;
  const auto stops_ack = [&] {
    const LinkId back = links.find(flow.way.back.front(), flow.request.priority);
    return back != no_id && links[back].is_paused_for(0);
  };
  const double by_pauses = model_.workload.size() > 1 && (work.was_paused || stops_ack()) ? paused_share * age : 0;
  Blur& blur = blurs[work.notice.entry];
  blur.unsure_ps += std::max(by_pauses, std::min(group.flight_spread, age - work.size / flow.line));
  blur.most_by_pauses_ps = std::max(blur.most_by_pauses_ps, by_pauses);
  if (work.was_starved) blur.starved_ps += std::min(age, in_ps(now() - std::exchange(blur.starved_until, now())));
}

// A last packet does not wait for the packet that each flow which ends later is still bringing. Without that, like
// flows would stay in step for ever, which real ones soon cease to be.
Time Fluid::sooner_than_fluid(const FlowGroup::Tail& tail) {
  if (tail.queue == no_id) return {};
  const Work& work = works[tail.work];
  Link& link = links[tail.queue];
  flows[work.flow].last_queued = now();
  link.tails_left = std::exchange(link.tails_at, now()) == now() ? link.tails_left + 1 : 1;
  const double later = std::max(static_cast<double>(link.crossings.size()) - link.tails_left, 0.0);
  return time_of_ps(std::min(later * std::min(flows[work.flow].frame, work.size), tail.queued) /
                    std::max(link.capacity, flows[work.flow].line));
}

void Fluid::move_tails(FlowGroup& group, Time from, double span) {
  std::size_t kept = 0;
  through_.clear();
  for (FlowGroup::Tail tail : group.tails) {
    Flow& flow = flows[works[tail.work].flow];
    const std::span<const Hop> hops = flow.hops();
    for (tail.at = std::max(tail.at, from); tail.hop < hops.size(); ++tail.hop) {
      const Link& link = links[hops[tail.hop].link];
      if (tail.ahead < 0) tail.ahead = queued_after(link, in_ps(tail.at - from), span);
      if (tail.ahead > std::max(tail.queued, no_bytes)) {
        tail.queued = tail.ahead;
        tail.queue = hops[tail.hop].link;
      }
      const double served = link.service * in_ps(now() - tail.at);
      works[tail.work].was_paused |= link.is_paused_for(works[tail.work].size);
      if (tail.ahead > served + no_bytes && link.queued > 0) {
        tail.ahead -= served;
        break;
      }
      if (tail.ahead > no_bytes)
        tail.at = std::min(tail.at + time_of_ps(tail.ahead / std::max(link.service, 1e-12)), now());
      tail.ahead = -1;
    }
    if (tail.hop < hops.size()) {
      group.tails[kept++] = tail;
    } else {
      through_.push_back(tail);
    }
  }
  group.tails.resize(kept);
  const auto in_turn = [](const FlowGroup::Tail& tail) { return tail.at; };
  if (!std::ranges::is_sorted(through_, {}, in_turn)) std::ranges::stable_sort(through_, {}, in_turn);
  for (const FlowGroup::Tail& tail : through_) {
    --flows[works[tail.work].flow].tails;
    note_blur(works[tail.work], group);
    deliver(tail.work, tail.at - sooner_than_fluid(tail));
  }
}

}  // namespace nodrop
