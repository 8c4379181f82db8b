#include "workload/steps/collective_phase.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "fabric/fabric.hpp"
#include "workload/steps/job.hpp"

namespace nodrop {
namespace {

// Adds up the streams of all members, and then leaves out those inside servers, which become delays between the rest.
class PatternBuilder {
 public:
  PatternBuilder(const Job& job, const CollectiveOrder& order)
      : job_(job), order_(order), group_(job.group(order.group)) {
    for (Member member = 0; member < group_.size(); ++member) add_member(member);
    for (const Need& need : needs_) {
      const std::uint32_t source = by_conversation_.at({need.from, need.to, need.conversation});
      Leg& leg = legs_[need.leg];
      const auto known = std::ranges::find(leg.feeds, source, &Pattern::Feed::edge);
      (known != leg.feeds.end() ? *known : leg.feeds.emplace_back(Pattern::Feed{source})).lead +=
          static_cast<double>(need.lead) / static_cast<double>(leg.messages);
      legs_[source].is_passed_on = true;
    }
  }

  Pattern build() {
    Pattern pattern{.least_time = scale_up_time()};
    for (Leg& leg : legs_) {
      if (is_local(leg)) continue;
      leg.edge = pattern.edges.size();
      pattern.edges.push_back(edge_of(leg));
    }
    for (std::uint32_t id = 0; id < legs_.size(); ++id) {
      if (!is_local(legs_[id])) {
        Pattern::Edge& edge = pattern.edges[legs_[id].edge];
        edge.before = trace_back(id, edge.before, edge.feeds);
      } else if (!legs_[id].is_passed_on) {
        std::vector<Pattern::Feed> sources;
        trace_back(id, hop_time(legs_[id]), sources);
        for (const Pattern::Feed& source : sources)
          pattern.edges[source.edge].after = std::max(pattern.edges[source.edge].after, source.delay);
      }
    }
    return pattern;
  }

 private:
  using Member = CollectiveGroup::Member;

  // The streams of one role from one member to another.
  struct Leg {
    HostId from, to;
    HostId nic;  // `from`, or its relay
    std::uint32_t lane, port;
    Bytes size;
    std::int64_t messages = 0;
    std::int64_t window = 0;
    std::vector<Pattern::Feed> feeds;  // which name legs
    std::uint32_t edge = no_id;
    bool is_passed_on = false;
  };
  struct Need {
    std::uint32_t leg;
    Member from, to;
    std::uint32_t conversation;
    std::int64_t lead;  // messages
  };

  bool is_local(const Leg& leg) const { return job_.layout.domain_of(leg.from) == job_.layout.domain_of(leg.to); }
  Time hop_time(const Leg& leg) const {
    return job_.server.scale_up_latency + wire_time(leg.size / leg.messages, job_.server.scale_up_speed);
  }

  void add_member(Member self) {
    const std::unique_ptr<CollectivePlan> plan = plan_collective(group_, self, order_.call);
    std::map<std::pair<std::uint32_t, Member>, std::uint32_t> own;  // by role and peer
    for (std::uint32_t strand = 0; strand < plan->strands; ++strand) {
      const std::vector<Stream> streams = plan->streams(strand);
      for (const Stream& out : streams) {
        if (!out.sends) continue;
        const auto [found, is_new] = own.try_emplace({plan->role(strand), out.peer}, legs_.size());
        if (is_new) add_leg(*plan, strand, group_.hosts[self], group_.hosts[out.peer]);
        Leg& leg = legs_[found->second];
        leg.size += out.size;
        leg.messages += out.messages;
        leg.window +=
            std::max<std::int64_t>(CollectivePlan::slots / std::ranges::count(streams, true, &Stream::sends), 1);
        by_conversation_[{self, out.peer, plan->conversation(strand)}] = found->second;
        for (std::size_t in = 0; out.messages > 1 && in < streams.size(); ++in) {
          const std::int64_t lead = std::max<std::int64_t>(streams[in].first_round + 1 - out.first_round, 0);
          if (!streams[in].sends)
            needs_.push_back({found->second, streams[in].peer, self, plan->conversation(strand), lead});
        }
      }
    }
  }

  void add_leg(const CollectivePlan& plan, std::uint32_t strand, HostId from, HostId to) {
    Leg& leg = legs_.emplace_back(Leg{from, to, from, strand % plan.channels, plan.port(strand)});
    if (!is_local(leg))
      leg.nic =
          job_.nic_for(from, {.to = to, .topic = Envelope::collective_topics, .stays_on_rail = plan.stays_on_rails});
  }

  Pattern::Edge edge_of(const Leg& leg) const {
    Pattern::Edge edge{leg.nic, job_.message, leg.messages, leg.window};
    edge.message.to = job_.layout.nic_of(leg.to);
    edge.message.size = leg.size;
    edge.message.priority = order_.priority;
    edge.message.lane = leg.lane;
    if (job_.binds_port(leg.nic, leg.port))
      edge.message.source_port = job_.source_port_through(leg.nic, edge.message.to, leg.port, leg.lane);
    if (leg.nic != leg.from) edge.before = hop_time(leg);
    edge.after = job_.server.step_latency;
    return edge;
  }

  // Finds the edges whose data reaches a leg through its server, each by its shortest way. Returns the longest time
  // from where data starts in the server.
  Time trace_back(std::uint32_t id, Time delay, std::vector<Pattern::Feed>& feeds) const {
    std::vector<Pattern::Feed> reached = {{id, 0, delay}};
    Time from_start;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const Pattern::Feed here = reached[next];
      if (next > 0 && !is_local(legs_[here.edge])) continue;
      if (legs_[here.edge].feeds.empty()) from_start = std::max(from_start, here.delay);
      for (const Pattern::Feed& feed : legs_[here.edge].feeds) {
        if (std::ranges::find(reached.begin() + 1, reached.end(), feed.edge, &Pattern::Feed::edge) != reached.end())
          continue;
        const Leg& source = legs_[feed.edge];
        const Time taken = here.delay + (is_local(source) ? hop_time(source) : job_.server.step_latency);
        reached.push_back({feed.edge, here.lead + feed.lead, taken});
        if (!is_local(source)) feeds.push_back({source.edge, here.lead + feed.lead, taken});
      }
    }
    return from_start;
  }

  Time scale_up_time() const {
    std::map<std::pair<HostId, bool>, Bytes> loads;  // by host, in and out
    Bytes most;
    for (const Leg& leg : legs_) {
      const HostId to = is_local(leg) ? leg.to : leg.nic;
      if (to == leg.from || (!is_local(leg) && to == job_.layout.nic_of(leg.from))) continue;
      for (Bytes* load : {&loads[{leg.from, true}], &loads[{to, false}]}) {
        *load += leg.size;
        most = std::max(most, *load);
      }
    }
    return wire_time(most, job_.server.scale_up_speed);
  }

  const Job& job_;
  const CollectiveOrder& order_;
  const CollectiveGroup& group_;
  std::vector<Leg> legs_;
  std::vector<Need> needs_;
  std::map<std::tuple<Member, Member, std::uint32_t>, std::uint32_t> by_conversation_;
};

}  // namespace

CollectivePhase::CollectivePhase(const Job& job, const CollectiveOrder& order, CollectiveGroup::Member self)
    : job_(job), order_(order), group_(job.group(order.group)) {
  operation = order.call.key();
  kind = key_of(operation, order.group, order.priority);
  number = order.number;
  member = self;
  members = group_.hosts;
  uses_scale_up = group_.servers.size() < members.size();
}

bool CollectivePhase::is_isolated() const {
  return group_.servers.size() == 1 && job_.isolated_groups.contains(order_.group);
}

// Messages are more exact than an even flow, so they are followed while they are few.
PhaseCall::Shape CollectivePhase::shape() const {
  constexpr std::int64_t long_stream = 48, few_messages = 5'000, many_messages = 250'000;
  if (is_isolated()) return Shape::pipeline;
  const std::unique_ptr<CollectivePlan> plan = plan_collective(group_, member, order_.call);
  const auto is_paced = [&](HostId host) { return job_.is_paced(group_.hosts.front(), host); };
  if (!plan->keeps_queue_pairs || algorithm_for(group_, order_.call) == CollectiveAlgorithm::in_network ||
      std::ranges::any_of(group_.hosts, is_paced))
    return Shape::irregular;
  const std::int64_t each = plan->rounds * plan->strands;
  if (group_.servers.size() == 1 || each < long_stream * plan->channels) return Shape::messages;
  // A job's many groups share what may be spent on them.
  const std::int64_t affordable =
      std::max<std::int64_t>(6 * few_messages * group_.size() / job_.rank_count(), few_messages);
  return each * group_.size() > (plan->is_pipeline ? affordable : many_messages) ? Shape::pipeline : Shape::messages;
}

Pattern CollectivePhase::pattern() const {
  if (!is_isolated()) return PatternBuilder(job_, order_).build();
  return {.least_time = *job_.time_alone(order_.group, order_.call) - job_.server.launch_latency};
}

}  // namespace nodrop
