#include "workload/steps/nccl_phase.hpp"

#include <algorithm>

#include "workload/steps/job.hpp"
#include "workload/steps/stage_graph.hpp"

namespace nodrop {

NcclPhase::NcclPhase(const Job& job, const CollectiveOrder& order, const NcclPlan& plan, CollectiveGroup::Member self)
    : job_(job), order_(order), plan_(plan) {
  operation = order.call.key();
  kind = key_of(operation, order.group, order.priority);
  number = order.number;
  member = self;
  members = plan.group.hosts;
  uses_scale_up = plan.group.servers.size() < members.size();
}

// Messages are more exact than an even flow, so they are followed while they are few.
PhaseCall::Shape NcclPhase::shape() const {
  const CollectiveGroup& group = plan_.group;
  if (order_.call.size == 0_B) return Shape::irregular;
  if (group.servers.size() == 1 && !plan_.is_chain())
    return job_.isolated_groups.contains(order_.group) ? Shape::pipeline : Shape::messages;
  const auto is_paced = [&](HostId host) { return job_.is_paced(group.hosts.front(), host); };
  if (!plan_.keeps_queue_pairs() || std::ranges::any_of(group.hosts, is_paced)) return Shape::irregular;
  // Any member but the root does about as much as the others.
  const CollectiveGroup::Member usual = (order_.call.root + 1) % group.size();
  double steps = 0, longest = 0;
  for (const Stage& stage : plan_.stages(usual, 0)) {
    steps += static_cast<double>(stage.chunks) * plan_.waves(usual) * group.size();
    longest = std::max(longest, static_cast<double>(stage.chunks));
  }
  // One call of a chain begins while the one before drains, which only messages show.
  if (plan_.is_chain() && longest < 32.0 * group.size() && steps < 300'000) return Shape::messages;
  // A ring flows evenly sooner than the others do. A job's many groups share what may be spent on them.
  const bool is_ring = plan_.choice.algorithm == NcclAlgorithm::ring;
  const double in_all_groups = steps * job_.rank_count() / group.size();
  const bool is_long = longest >= (is_ring ? 96 : 256);
  if (steps <= 4000) return in_all_groups > 256'000 && longest >= 8 ? Shape::pipeline : Shape::messages;
  return is_long || in_all_groups > (is_ring ? 30'000 : 80'000) ? Shape::pipeline : Shape::messages;
}

Pattern NcclPhase::pattern() const {
  if (plan_.group.servers.size() > 1) return pattern_of(job_, plan_, order_.priority);
  return {.least_time = job_.lone_call(order_.group, order_.call).time - plan_.launch_time()};
}

std::vector<Stage> stages_in_domain(const Job& job, const CollectiveOrder& order, CollectiveGroup::Member self) {
  enum : std::uint32_t { enter, meet, work };
  constexpr std::int64_t largest_piece = 16 << 20;
  const LoneCall& call = job.lone_call(order.group, order.call);
  const auto once = [](CollectiveGroup::Member peer, std::uint32_t stage) {
    return StageLink{peer, stage, {}, no_id, StageLink::first};
  };
  const std::int64_t pieces = 1 + call.loads[self].count / largest_piece;
  const Time left = std::max(call.time - call.launch_time - 2 * job.server.scale_up_latency, 0_ns);
  std::vector<Stage> stages = {
      {.id = enter, .chunks = 1, .sinks = {once(0, meet)}},
      {.id = meet, .chunks = self == 0 ? 1 : 0},
      {.id = work, .chunks = pieces, .step = left / pieces, .switched = call.loads[self], .sources = {once(0, meet)}}};
  for (CollectiveGroup::Member other = 0; self == 0 && other < call.loads.size(); ++other) {
    stages[meet].sources.push_back(once(other, enter));
    stages[meet].sinks.push_back(once(other, work));
  }
  return stages;
}

}  // namespace nodrop
