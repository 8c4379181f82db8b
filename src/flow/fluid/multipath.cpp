#include "flow/fluid/multipath.hpp"

#include <algorithm>

#include "fabric/profile.hpp"
#include "transport/multipath/profile.hpp"

namespace nodrop {
namespace {

constexpr std::uint32_t several_entries = no_id - 1;

// The part of a time that is in doubt where the model knows only that something else goes on. It is fitted.
constexpr double unsure_share = 0.3;

// Near and far senders aim for the same queueing delay, so that they share a queue.
class DelayWindow final : public CongestionControl {
 public:
  DelayWindow(const PathFacts& path, Time target_delay)
      : CongestionControl(path),
        target_(path.base_rtt + target_delay),
        least_(path.mtu),
        most_(std::max(bytes_in(path.base_rtt, path.line).scaled(1.5), path.mtu)) {
    window = most_;
  }

  void on_ack(const AckFacts& ack) override {
    if (!ack.round) return;
    window = std::clamp(window->scaled(std::clamp(target_ / *ack.round, 0.5, 2.0)) + least_ / 4, least_, most_);
  }

 private:
  Time target_;
  Bytes least_;
  Bytes most_;
};

}  // namespace

const Algorithm& MultipathModel::stand_in(const Fabric& fabric, Transport transport, HostId host, int priority) {
  const auto [found, is_new] = stand_ins_.try_emplace({transport, priority});
  StandIn& rules = found->second;
  if (!is_new) return rules;
  const MultipathProfile profile = multipath_profile(fabric, host, {transport}, priority);
  rules.transport = transport;
  rules.follows_acks = true;
  rules.timeout = std::max(profile.timeout, longest_backoff);  // where it has no path at all
  rules.make = [target = profile.target_delay](const PathFacts& path) {
    return std::make_unique<DelayWindow>(path, target);
  };
  rules.round_trip = profile.round_trip;
  rules.first_timeout = profile.timeout;
  rules.entropies = profile.entropies;
  rules.is_blind = transport == Transport::uet && profile.spraying == Spraying::oblivious;
  return rules;
}

void MultipathModel::on_start(const Flow& flow, const Work& work) {
  for (const Hop& hop : flow.hops()) {
    if (hop.link >= users_.size()) users_.resize(2 * std::size_t{hop.link} + 1, no_id);
    std::uint32_t& user = users_[hop.link];
    user = user == no_id || user == work.notice.entry ? work.notice.entry : several_entries;
  }
}

// Each message that loses a packet ends a timeout late, until the sender has been through its entropy values.
Time MultipathModel::wait_for_dead_paths(const Flow& flow, const Work& work, const StandIn& rules) {
  constexpr double laps = 1.5;  // fitted: recycled values and spares lengthen the first
  if (flow.way.dead_share == 0) return {};
  Search only_once;
  Search& search = flow.is_long_lived ? searches_[flow.key] : only_once;
  if (std::exchange(search.dead_share, flow.way.dead_share) < flow.way.dead_share)
    search.untried = laps * rules.entropies;
  const double packets = std::min(work.size / flow.frame, search.untried);
  search.untried -= packets;
  const double messages = std::max(packets * flow.frame / work.size * static_cast<double>(work.messages), 1.0);
  Random random(key_of(flow.key, purpose("dead paths"), work.posted.count));
  const double expected = std::min(packets * flow.way.dead_share, messages);
  return static_cast<std::int64_t>(expected + random.uniform()) * rules.first_timeout;
}

// The cable of a trunk that an even spray would fill long before the others, if there is one.
const Link::Member* MultipathModel::slow_member(const Links& links, LinkId id) {
  constexpr int unknown = -2, none = -1;
  const Link& link = links[id];
  if (link.members.empty()) return nullptr;
  if (id >= slowest_.size()) slowest_.resize(links.size(), unknown);
  if (slowest_[id] == unknown) {
    const auto speed = [&](const Link::Member& member) { return links.speed(member.port); };
    const auto [least, most] = std::ranges::minmax_element(link.members, {}, speed);
    slowest_[id] = speed(*least) < speed(*most) ? static_cast<int>(least - link.members.begin()) : none;
  }
  return slowest_[id] == none ? nullptr : &link.members[slowest_[id]];
}

// A slow cable that gets more than it carries has a full queue. A message's last packets wait there, or time out.
Time MultipathModel::wait_for_slow_paths(const Fabric& fabric, const Links& links, const Flow& flow, const Work& work,
                                         double age_ps) {
  constexpr double share_that_senders_avoid = 1.0 / 8;  // beyond it, marks on the slow cable also cut their windows
  const auto& rules = static_cast<const StandIn&>(*flow.algorithm);
  double wait_ps = 0;
  bool is_avoided = true;
  for (const Hop& hop : flow.hops()) {
    const Link::Member* slow = hop.is_counted ? slow_member(links, hop.link) : nullptr;
    if (slow == nullptr || !links[hop.link].is_adaptive) continue;
    const Link& link = links[hop.link];
    const double rate = per_ps(links.speed(slow->port));
    const double load = static_cast<double>(link.crossings.size()) * work.size / age_ps;
    const double overload = std::min(load, link.capacity) * slow->share / rate;
    if (overload <= 1) continue;
    const Bytes limit = fabric.profile(slow->port).queues[link.priority].egress_limit.value_or(1_MB);
    wait_ps = std::max(wait_ps, std::min(limit / 1_B / rate, (overload - 1) * age_ps));
    is_avoided = is_avoided && slow->share <= share_that_senders_avoid && !rules.is_blind;
  }
  if (!is_avoided) times[work.notice.entry].searching_ps += age_ps;
  return std::min(time_of_ps(wait_ps), rules.first_timeout);
}

Time MultipathModel::on_delivery(const Fabric& fabric, const Links& links, const Flow& flow, const Work& work,
                                 Time now) {
  if (work.notice.entry >= times.size()) times.resize(work.notice.entry + 1);
  Times& sums = times[work.notice.entry];
  const double age_ps = std::max(in_ps(now - work.posted), 1.0);
  const double delayed_ps = std::max(age_ps - work.size / flow.line, 0.0);
  bool has_trimmed = false, is_swamped = false, has_rival = false, has_slow_host = false;
  for (const Hop& hop : flow.hops()) {
    const Link& link = links[hop.link];
    if (link.peak_queued <= 4 * flow.frame) continue;
    has_trimmed = has_trimmed || link.peak_queued >= link.trims_from;
    is_swamped = is_swamped || link.queued > 2 * link.trims_from;
    has_rival = has_rival || (hop.link < users_.size() && users_[hop.link] == several_entries);
    has_slow_host = has_slow_host || link.kind == Link::Kind::intake;
  }
  sums.all_ps += age_ps + flow.round_trip_ps;
  sums.rivalled_ps += has_rival ? unsure_share * delayed_ps : 0;
  if (!is_multipath(flow.algorithm->transport)) return {};

  const auto& rules = static_cast<const StandIn&>(*flow.algorithm);
  sums.slow_host_ps += has_slow_host ? unsure_share * delayed_ps : 0;
  sums.trimmed_ps += std::max(is_swamped ? unsure_share * delayed_ps : 0,
                              has_trimmed ? std::min(delayed_ps, 2 * in_ps(rules.round_trip)) : 0);
  if (!flow.request.is_multipath) return {};
  if (flow.way.dead_share > 0 && rules.transport == Transport::uet) sums.unlucky_search = 3 * rules.first_timeout;
  const Time late =
      std::max(wait_for_dead_paths(flow, work, rules), wait_for_slow_paths(fabric, links, flow, work, age_ps));
  sums.all_ps += in_ps(late);
  sums.searching_ps += unsure_share * in_ps(late);
  return late;
}

}  // namespace nodrop
