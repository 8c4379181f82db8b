// All-to-all, gather, scatter and sendrecv, which NCCL makes of sends and receives (init.cc, enqueue.cc and
// transport/net.cc). Its merging of several relayed chunks under one grant is left out.
#include <algorithm>

#include "workload/collectives/nccl/nccl_plan.hpp"
#include "workload/collectives/plan.hpp"

namespace nodrop {
namespace {

constexpr std::int64_t peers_on_a_channel = 8, rccl_peers_on_a_channel = 2;  // at a time (include/device.h)
constexpr std::int64_t shared_slots = 16;  // of a channel, for all its peers on the network

bool meets_all(const CollectiveCall& call, CollectiveGroup::Member self) {
  return call.op == CollectiveOp::alltoall || (call.op != CollectiveOp::sendrecv && self == call.root);
}

// An even all-to-all has one count for all peers.
Bytes size_between(const CollectiveGroup& group, const CollectiveCall& call, CollectiveGroup::Member from,
                   CollectiveGroup::Member to) {
  if (call.op == CollectiveOp::sendrecv) return call.size;
  if (call.op != CollectiveOp::alltoall)
    return Extent{0_B, call.size}.part(from == call.root ? to : from, group.size()).size;
  if (group.shares_before.empty()) return {divide_up(call.size.count, std::int64_t{group.size()})};
  return exchanged(group, call, from, to).size;
}

}  // namespace

// Beyond 1,024 members there are fewer than NCCL has, so that memory does not grow with the square of the group.
std::uint32_t NcclPlan::peers_in_wave() const {
  if (group.servers.size() == 1) return group.size();
  const std::int64_t affordable = std::max<std::int64_t>(16, (1 << 17) / group.size());
  const std::int64_t peers = peers_on_a_channel * communicator.p2p_channels / choice.channels;
  return call.op == CollectiveOp::alltoall && group.size() > 1024 ? std::min(peers, affordable) : peers;
}

std::uint32_t NcclPlan::waves(Member self) const {
  if (call.size == 0_B) return 0;
  return is_point_to_point() && meets_all(call, self) ? divide_up(group.size(), peers_in_wave()) : 1;
}

bool NcclPlan::keeps_queue_pairs() const {
  constexpr std::uint32_t most_peers = 512;  // of a NIC
  return call.op != CollectiveOp::alltoall || group.size() / (communicator.env.p2p_pxn ? group.rails : 1) <= most_peers;
}

std::vector<Stage> NcclPlan::exchange_stages(Member self, std::uint32_t wave) const {
  const std::uint32_t count = group.size();
  const bool gathers = call.op == CollectiveOp::gather, scatters = call.op == CollectiveOp::scatter;
  std::vector<Stage> stages;
  if (call.op == CollectiveOp::sendrecv) {
    add_peer(stages, self, self, (self + 1) % count);
    add_peer(stages, self, (self + count - 1) % count, self);
    return stages;
  }
  if ((gathers || scatters) && self != call.root) {
    add_peer(stages, self, gathers ? self : call.root, gathers ? call.root : self);
    return stages;
  }
  const std::uint32_t batch = communicator.batch, batches = count / batch;
  const std::uint32_t place = communicator.members_before[group.server_of[self]] + group.local_of[self];
  const auto ahead = [&](std::uint32_t far, std::uint32_t near) {
    return communicator.by_server[(place / batch + far) % batches * batch + (place + near) % batch];
  };
  const std::uint32_t first = wave * peers_in_wave(), last = std::min(first + peers_in_wave(), count);
  for (std::uint32_t round = std::max(first, 1U); round < last; ++round) {
    const std::uint32_t far = communicator.distances[round / batch], near = round % batch;
    if (!gathers) add_peer(stages, self, self, ahead(far, near));
    if (!scatters) add_peer(stages, self, ahead(batches - far, batch - near), self);
  }
  return stages;
}

// Adds this member's end of all that `from` sends to `to`: a stage on each of the peer's channels.
void NcclPlan::add_peer(std::vector<Stage>& stages, Member self, Member from, Member to) const {
  const Bytes size = size_between(group, call, from, to);
  const std::int64_t peers = call.op == CollectiveOp::sendrecv ? 1 : std::min(group.size() - 1, peers_in_wave());
  const bool is_far = crosses_network(from, to);
  const std::int64_t all = communicator.p2p_channels;
  const std::int64_t most =
      group.servers.size() > 1 ? choice.channels : std::clamp<std::int64_t>(2 * all / peers, 1, all);
  const auto parts = static_cast<std::uint32_t>(
      std::min(most, divide_up(size.count, choice.chunk.count / (group.servers.size() > 1 ? 2 : 8))));
  const Bytes chunk = choice.chunk / (!is_far ? 1 : size < choice.chunk ? 4 : size < 8 * choice.chunk ? 2 : 1);
  const bool is_rccl = communicator.server.family == ServerSettings::Family::cdna;
  const std::int64_t together =
      std::min<std::int64_t>(communicator.batch, is_rccl ? rccl_peers_on_a_channel : peers_on_a_channel);
  const std::int64_t sharing = std::max(std::min(together, peers), divide_up(peers * most, all));
  const std::int64_t window = is_far ? std::clamp<std::int64_t>(shared_slots / sharing, 2, 8) : 8;
  // A channel's warps are divided among its peers (device/sendrecv.h), whose fences overlap.
  const double share = meets_all(call, self) && group.servers.size() > 1 ? 1 / static_cast<double>(sharing) : 1;
  const Member relay = is_far && communicator.env.p2p_pxn ? relay_between(from, to) : no_id;

  for (std::uint32_t part = 0; part < parts; ++part) {
    const Bytes data = Extent{0_B, size}.part(part, parts).size;
    const std::uint32_t sender = 2 * part, receiver = sender + 1;
    Stage& stage = stages.emplace_back(
        Stage{self == from ? sender : receiver, part, divide_up(data.count, chunk.count), 0, window});
    if (self == from) {
      stage.sinks = {{to, receiver, data, relay}};
    } else {
      stage.sources = {{from, sender, {}, relay}};
    }
    time_stage(stage, self, data, share);
  }
}

}  // namespace nodrop
