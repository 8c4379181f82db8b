// NCCL's rings, the chains of broadcast and reduce that lie along them, and PAT.
#include <algorithm>
#include <bit>

#include "fabric/network.hpp"
#include "workload/collectives/nccl/nccl_plan.hpp"

namespace nodrop {

// The hop leaves by the NIC that stands where the receiver does in its own server. A mesh has no link to spare for
// that, so it relays only where the network could not change rails.
NcclPlan::Member NcclPlan::ring_relay(Member from, Member to) const {
  if (!crosses_network(from, to)) return no_id;
  const Network& network = communicator.layout.network;
  const bool must_relay = network.island_of(communicator.layout.nic_of(group.hosts[from])) !=
                          network.island_of(communicator.layout.nic_of(group.hosts[to]));
  const bool may_relay = communicator.env.pxn && (must_relay || (!group.is_mesh && communicator.env.cross_nic != 1) ||
                                                  communicator.env.cross_nic == 0);
  return may_relay && group.local_of[to] < group.rails ? group.servers[group.server_of[from]][group.local_of[to]]
                                                       : no_id;
}

// With Simple a chunk goes round as two slices, each of which takes two of a buffer's eight slots.
std::vector<Stage> NcclPlan::ring_stages(Member self) const {
  const std::int64_t count = group.size();
  const std::int64_t steps = (call.op == CollectiveOp::allreduce ? 2 : 1) * (count - 1);
  const bool is_simple = choice.protocol == NcclProtocol::simple;
  const Bytes block{divide_up(call.size.count, count * choice.channels)};
  const std::int64_t slices = is_simple && block.count > 32 << 10 ? 2 : 1;
  const std::int64_t laps = divide_up(block.count, slices * choice.chunk.count);
  std::vector<Stage> stages(choice.channels);
  for (std::uint32_t channel = 0; channel < choice.channels; ++channel) {
    const CollectiveGroup::Ring& ring = group.rings[channel % communicator.rails];
    const Bytes data = steps * Bytes{divide_up(share_of(channel).count, count)};
    Stage& stage = stages[channel] = {channel, channel, laps * steps * slices, slices, is_simple ? 4 : 8};
    const Member previous = ring.order[(ring.position[self] + count - 1) % count],
                 next = ring.order[(ring.position[self] + 1) % count];
    stage.sources = {{previous, channel, {}, ring_relay(previous, self)}};
    stage.sinks = {{next, channel, on_wire(data), ring_relay(self, next)}};
    time_stage(stage, self, data);
  }
  return stages;
}

std::vector<Stage> NcclPlan::chain_stages(Member self) const {
  const std::uint32_t count = group.size();
  std::vector<Stage> stages(choice.channels);
  for (std::uint32_t channel = 0; channel < choice.channels; ++channel) {
    const CollectiveGroup::Ring& ring = group.rings[channel % communicator.rails];
    const std::uint32_t head = ring.position[call.root] + (call.op == CollectiveOp::reduce ? 1 : 0);
    const std::uint32_t place = (ring.position[self] + count - head) % count;
    const Bytes data = share_of(channel);
    Stage& stage = stages[channel] = {channel, channel, divide_up(data.count, choice.chunk.count)};
    if (data == 0_B) continue;
    const Member previous = ring.order[(head + place + count - 1) % count],
                 next = ring.order[(head + place + 1) % count];
    if (place > 0) stage.sources = {{previous, channel, {}, ring_relay(previous, self)}};
    if (place + 1 < count) stage.sinks = {{next, channel, on_wire(data), ring_relay(self, next)}};
    time_stage(stage, self, data);
  }
  return stages;
}

// Parallel aggregated trees: a binomial tree for each block, with all that go the same distance sent together. An
// allgather takes the longest distance first, which then carries the least; a reduce-scatter runs backwards.
std::vector<Stage> NcclPlan::pat_stages(Member self) const {
  constexpr Time for_each_block = 2800_ns;  // NCCL's own figure
  const std::int64_t count = group.size();
  const auto levels = static_cast<std::uint32_t>(std::bit_width(group.size() - 1));
  const bool gathers = call.op == CollectiveOp::allgather;
  const auto distance = [&](std::uint32_t level) { return std::int64_t{1} << (gathers ? levels - 1 - level : level); };
  const auto blocks = [&](std::uint32_t level) { return divide_up(count - distance(level), 2 * distance(level)); };
  const auto peer = [&](std::int64_t ahead) {
    return static_cast<Member>((self + count + (gathers ? ahead : -ahead)) % count);
  };
  const Bytes block{divide_up(call.size.count, count * choice.channels)};
  const std::int64_t chunks = divide_up(count / 2 * block.count, choice.chunk.count);

  std::vector<Stage> stages(std::size_t{choice.channels} * (levels + 1));
  for (std::uint32_t id = 0; id < stages.size(); ++id) {
    const std::uint32_t level = id % (levels + 1);
    const std::int64_t moved = blocks(std::min(level, levels - 1));
    Stage& stage = stages[id] = {id, id / (levels + 1), chunks};
    if (level > 0) stage.sources = {{peer(-distance(level - 1)), id - 1}, {self, id - 1}};
    if (level < levels) stage.sinks = {{peer(distance(level)), id + 1, moved * block}, {self, id + 1}};
    time_stage(stage, self, moved * block);
    if (level < levels) stage.step = std::max(stage.step, moved * for_each_block / chunks);
  }
  return stages;
}

}  // namespace nodrop
