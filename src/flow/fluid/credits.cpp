// A scheduled fabric. Bytes wait at their first switch, and get only as much credit as the links beyond can carry.
#include <algorithm>

#include "flow/fluid/fluid.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop {
namespace {

// The links of the fabric that a VOQ's bytes cross, and the egress port.
std::span<const Hop> hops_beyond(const Link& voq, const Links& links) {
  const Hop* first = voq.crossings.front().hop + 1;
  const Hop* end = first;
  while (end->link != no_id && links[end->link].kind == Link::Kind::queue) ++end;
  return {first, end};
}

}  // namespace

// The bytes that come in while one that leaves now has waited for its credit. Fluid spends that time later.
double Fluid::asking_at(const Link& voq) const {
  double unsent = 0;
  for (const Link::Crossing& crossing : voq.crossings) {
    const Flow& flow = flows[crossing.flow];
    unsent += flow.posted - flow.sent - flow.offered / 2;
  }
  return std::clamp(unsent, 0.0, voq.inflow * voq.credit_ps);
}

// Credits run a little faster than a link, until half a round trip's worth waits there.
double Fluid::credit_for(const Link& link, const Link& voq, double span) const {
  const double room = std::max(room_of(link, span) - link.load * span, 0.0);
  const BalanceSettings& balance = fabric_.settings(voq.node).balance;
  const bool is_egress = fabric_.is_host(fabric_.peer_node(link.port));
  const double may_wait = 2 * link.width * (balance.credit_size / 1_B + flows[voq.crossings.front().flow].frame) +
                          (is_egress ? link.capacity * voq.credit_ps / 2 : 0);
  return std::clamp(room + may_wait - link.queued, 0.0, link.capacity * span * balance.speedup);
}

// VOQs take turns, which is max-min among them, however many flows each holds. Sets each one's `spare`.
void Fluid::grant_credits(std::span<const LinkId> voqs, double span) {
  constexpr int most_rounds = 12;
  constexpr double nearly = 1 - 1e-9;
  ungranted_.assign(voqs.begin(), voqs.end());
  for (const LinkId id : voqs) {
    for (const Hop& hop : hops_beyond(links[id], links)) {
      links[hop.link].spare = credit_for(links[hop.link], links[id], span);
      links[hop.link].unsettled = 0;
    }
  }
  for (const LinkId id : voqs) {
    for (const Hop& hop : hops_beyond(links[id], links)) ++links[hop.link].unsettled;
  }
  const auto share_of = [&](const Hop& hop) { return links[hop.link].spare / links[hop.link].unsettled; };
  for (int round = 1; !ungranted_.empty() && round <= most_rounds; ++round) {
    for (const LinkId id : ungranted_) {
      Link& voq = links[id];
      voq.spare = boundless;
      for (const Hop& hop : hops_beyond(voq, links))
        voq.spare = std::min(voq.spare, links[hop.link].lowest = share_of(hop));
      voq.lowest = std::min(voq.spare, voq.waiting());
    }
    for (const LinkId id : ungranted_) {
      for (const Hop& hop : hops_beyond(links[id], links))
        links[hop.link].lowest = std::min(links[hop.link].lowest, links[id].lowest);
    }
    const auto is_open = [&](LinkId id) {
      const auto binds = [&](const Hop& hop) { return links[hop.link].lowest >= nearly * share_of(hop); };
      return links[id].lowest == links[id].spare && std::ranges::none_of(hops_beyond(links[id], links), binds);
    };
    const auto granted = std::stable_partition(ungranted_.begin(), ungranted_.end(), is_open);
    for (const LinkId id : std::span(granted, ungranted_.end())) {
      for (const Hop& hop : hops_beyond(links[id], links)) {
        links[hop.link].spare = std::max(links[hop.link].spare - links[id].lowest, 0.0);
        --links[hop.link].unsettled;
      }
    }
    ungranted_.erase(granted, ungranted_.end());
  }
}

}  // namespace nodrop
