#include "simulation/approximate/movers.hpp"

#include <tuple>

#include "core/random.hpp"
#include "workload/steps/job.hpp"
#include "workload/steps/rank_runner.hpp"

namespace nodrop {

Movers::Movers(Stage& stage) : hosts(stage.survey_hosts()), is_in_transit(stage.has_signal_under_way()) {
  for (const LongMessage& message : hosts.messages) {
    all.push_back({.spare = message.spare, .paces = {{message.sent, static_cast<double>(message.last_sent.count)}}});
    cast = key_of(cast, message.head.src, message.head.dst, message.head.entropy, message.head.priority());
  }
  struct Pipeline {
    Mover mover;
    std::uint64_t kind = 0;
    std::uint32_t joined = 0;
  };
  std::vector<RankRunner::PipelineState> states;
  for (const Stage::RunningJob& job : stage.jobs) {
    std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>, Pipeline>
        pipelines;  // by group, call and channel
    for (RankRunner* runner : job.runners) {
      is_in_transit = is_in_transit || runner->is_in_transit(stage.now());
      states.clear();
      runner->append_pipelines(states);
      for (const RankRunner::PipelineState& state : states) {
        Pipeline& pipeline = pipelines[{state.group, state.call, state.channel}];
        pipeline.kind = state.kind;
        ++pipeline.joined;
        if (state.strands == 0) continue;
        Mover& mover = pipeline.mover;
        mover.spare = std::min(mover.spare, state.spare);
        mover.stride = state.stride;
        mover.keeps_step = state.keeps_step;
        mover.paces.push_back(state.pace);
        mover.members.push_back({runner, state.task, state.strands});
        mover.entry = job.entry;
        mover.channel = state.channel;
      }
    }
    for (auto& [name, pipeline] : pipelines) {
      is_complete = is_complete && pipeline.joined == job.job->group(std::get<0>(name)).size();
      cast = key_of(cast, job.entry, pipeline.kind, pipeline.mover.members.size());
      if (!pipeline.mover.members.empty()) all.push_back(std::move(pipeline.mover));
    }
  }
}

}  // namespace nodrop
