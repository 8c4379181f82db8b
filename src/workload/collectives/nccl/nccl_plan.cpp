#include "workload/collectives/nccl/nccl_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "fabric/network.hpp"
#include "workload/collectives/plan.hpp"

namespace nodrop {
namespace {

// LL and LL128 send flags with the data, so a peer reads each pass of the threads as soon as it is written. Simple
// writes a whole chunk, and then a fence and a flag.
struct ProtocolFacts {
  std::int64_t line, data;  // bytes on the wire, and of data among them
  Bytes pass;
  // These are fitted to published runs of nccl-tests (docs/validation.md).
  double speed;  // of server.channel_speed
  Time launch;   // beyond server.launch_latency
  Time step;
  Time network;  // beyond server.step_latency
};

ProtocolFacts facts_of(NcclProtocol protocol) {
  constexpr std::array<ProtocolFacts, 3> facts = {{{16, 8, Bytes{4096}, 0.5, 0_ns, 0_ns, 0_ns},
                                                   {128, 120, Bytes{38'400}, 1, 1500_ns, 300_ns, 0_ns},
                                                   {1, 1, {}, 1, 1800_ns, 0_ns, 3_us}}};
  return facts[static_cast<int>(protocol)];
}

}  // namespace

NcclPlan::NcclPlan(const Communicator& owner, const CollectiveCall& order)
    : communicator(owner), group(owner.group), call(order), choice(owner.select(order)) {}

std::vector<Stage> NcclPlan::stages(Member self, std::uint32_t wave) const {
  switch (choice.algorithm) {
    case NcclAlgorithm::ring: return is_chain() ? chain_stages(self) : ring_stages(self);
    case NcclAlgorithm::tree: return tree_stages(self);
    case NcclAlgorithm::pat: return pat_stages(self);
    case NcclAlgorithm::point_to_point: return exchange_stages(self, wave);
    default: return nvls_stages(self);
  }
}

const char* NcclPlan::algorithm_name() const {
  const bool relays = communicator.env.p2p_pxn && group.rails > 1;
  return std::array{
      "tree", "ring", "nvls", "nvls-tree", "pat", relays ? "pxn" : "direct"}[static_cast<int>(choice.algorithm)];
}

// NCCL skips a collective of nothing.
Time NcclPlan::launch_time() const {
  return call.size == 0_B ? 0_ns : communicator.server.launch_latency + facts_of(choice.protocol).launch;
}

Time NcclPlan::network_delay() const { return facts_of(choice.protocol).network; }

NcclPlan::Member NcclPlan::relay_between(Member from, Member to) const {
  const GpuLayout& layout = communicator.layout;
  const HostId sender = group.hosts[from], receiver = group.hosts[to];
  if (std::max(sender, receiver) >= layout.network.gpu_count() || layout.rail_of(sender) == layout.rail_of(receiver))
    return no_id;
  const Member relay = group.member_on(layout.on_rail_of(receiver, sender));
  return relay != no_id && !crosses_network(from, relay) ? relay : no_id;
}

Bytes NcclPlan::on_wire(Bytes data) const {
  const ProtocolFacts facts = facts_of(choice.protocol);
  return {divide_up(data.count, facts.data) * facts.line};
}

Bytes NcclPlan::share_of(std::uint32_t channel) const {
  return Extent{0_B, call.size}.part(channel, choice.channels).size;
}

void NcclPlan::time_stage(Stage& stage, Member self, Bytes data, double share) const {
  const ProtocolFacts facts = facts_of(choice.protocol);
  const Rate speed = communicator.server.channel_speed.scaled(facts.speed * share);
  const Bytes chunk = data / stage.chunks;
  const bool is_simple = choice.protocol == NcclProtocol::simple;
  // The NIC reads LL128's lines in any order, so they too need a fence.
  const auto needs_fence = [&](const StageLink& sink) {
    return is_simple || (choice.protocol == NcclProtocol::ll128 && crosses_network(self, sink.peer));
  };
  stage.step = stage.last_step = facts.step + wire_time(chunk, speed);
  if (std::ranges::any_of(stage.sinks, needs_fence)) stage.step += communicator.server.fence_latency;
  stage.first_out = is_simple ? stage.step : facts.step + wire_time(std::min(chunk, facts.pass), speed);
}

// The first links are enough to catch a wrong choice of ranks. A later one still fails the run.
void refuse_unjoined_rails(const NcclPlan& plan, const Place& place) {
  const CollectiveGroup& group = plan.group;
  const GpuLayout& layout = plan.communicator.layout;
  if (layout.network.islands.empty() || group.servers.size() == 1) return;
  const auto island_of = [&](NcclPlan::Member member) {
    return layout.network.island_of(layout.nic_of(group.hosts[member]));
  };
  std::int64_t budget = 200'000;
  for (NcclPlan::Member member = 0; member < group.size() && budget > 0; ++member) {
    for (std::uint32_t wave = 0; wave < plan.waves(member); ++wave) {
      for (const Stage& stage : plan.stages(member, wave)) {
        for (const StageLink& sink : stage.sinks) {
          --budget;
          if (!plan.crosses_network(member, sink.peer) ||
              layout.network.island_of(plan.nic_of(member, sink)) == island_of(sink.peer))
            continue;
          const bool may_relay = plan.is_point_to_point() ? plan.communicator.env.p2p_pxn : plan.communicator.env.pxn;
          throw InputError(
              place,
              fmt::format("{} cannot reach {}: no switch joins their rails, and {}",
                          layout.network.nodes[group.hosts[member]].name,
                          layout.network.nodes[group.hosts[sink.peer]].name,
                          may_relay ? "NCCL relays only through members of the group" : "nccl.env turns PXN off"),
              may_relay ? "give every server ranks on the same rails, or join the rails with spines"
                        : "turn it on, or join the rails with spines");
        }
      }
    }
  }
}

}  // namespace nodrop
