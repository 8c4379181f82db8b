#include "workload/collectives/collective.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "scenario/parameters.hpp"
#include "workload/collectives/plan.hpp"

namespace nodrop {
namespace {

using enum CollectiveOp;

struct AlgorithmEntry {
  std::string name;
  PlanMaker* plan;
  std::vector<CollectiveOp> ops;
};

// In the order of CollectiveAlgorithm, without `auto`.
const std::vector<AlgorithmEntry>& algorithms() {
  static const std::vector<AlgorithmEntry> entries = {
      {"ring", plan_ring, {allreduce, reduce_scatter, allgather, broadcast, reduce, scan, barrier}},
      {"tree", plan_tree, {allreduce, broadcast, reduce, barrier}},
      {"halving-doubling", plan_halving_doubling, {allreduce, reduce_scatter, allgather, scan, barrier}},
      {"direct",
       plan_direct,
       {allreduce, reduce_scatter, allgather, alltoall, broadcast, reduce, gather, scatter, barrier, sendrecv}},
      {"hierarchical", plan_hierarchical, {allreduce, barrier}},
      {"pxn",
       plan_pxn,
       {allreduce, reduce_scatter, allgather, alltoall, broadcast, reduce, gather, scatter, barrier, sendrecv}},
      {"in-network", plan_in_network, {allreduce}},
  };
  return entries;
}

const AlgorithmEntry& entry_of(CollectiveAlgorithm algorithm) { return algorithms()[static_cast<int>(algorithm) - 1]; }

}  // namespace

std::vector<std::string> collective_op_names() {
  return {"allreduce", "reduce-scatter", "allgather", "alltoall", "broadcast", "reduce",
          "gather",    "scatter",        "scan",      "barrier",  "sendrecv"};
}

std::vector<std::string> collective_algorithm_names() {
  std::vector<std::string> names = {"auto"};
  for (const AlgorithmEntry& entry : algorithms()) names.push_back(entry.name);
  return names;
}

void CollectiveOptions::declare(Parameters& p) {
  p.choice("algorithm", algorithm, collective_algorithm_names(), "How collectives move their data.");
  p.add("channels", channels, "Rings or pairs of trees that share the data, each with its own queue pairs.")
      .between(1, most_channels)
      .by_default("one for each NIC port of a server");
  p.add("chunk", chunk, "The largest message of a pipelined algorithm.")
      .between(Bytes{1024}, limits::message_size)
      .by_default("512 KiB or less; 16 MiB inside one server");
}

void CollectiveOptions::check(CollectiveOp op, const Value& entry) const {
  const std::vector<std::string> names = collective_algorithm_names();
  const std::string op_name = collective_op_names()[static_cast<int>(op)];
  if (!can_carry_out(algorithm, op)) {
    std::vector<std::string> able;
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (can_carry_out(static_cast<CollectiveAlgorithm>(index), op)) able.push_back(names[index]);
    }
    throw InputError(entry["algorithm"].place,
                     fmt::format("{} has no {} algorithm", op_name, names[static_cast<int>(algorithm)]),
                     "use one of " + join(able, ", "));
  }
  using enum CollectiveAlgorithm;
  const bool has_channels = algorithm == ring || algorithm == tree || algorithm == hierarchical ||
                            (algorithm == automatic && can_carry_out(ring, op));
  if (channels && !has_channels) {
    throw InputError(entry["channels"].place, fmt::format("this {} has no channels", op_name),
                     "remove channels; qps spreads any message");
  }
  if (chunk && !has_channels && algorithm != in_network) {
    throw InputError(entry["chunk"].place, fmt::format("this {} sends whole blocks", op_name), "remove chunk");
  }
}

bool can_carry_out(CollectiveAlgorithm algorithm, CollectiveOp op) {
  return algorithm == CollectiveAlgorithm::automatic || std::ranges::count(entry_of(algorithm).ops, op) > 0;
}

double bus_factor(CollectiveOp op, std::int64_t ranks) {
  const double others = static_cast<double>(ranks - 1) / static_cast<double>(ranks);
  if (op == allreduce) return 2 * others;
  return op == broadcast || op == reduce || op == scan || op == sendrecv ? 1 : others;
}

CollectiveAlgorithm algorithm_for(const CollectiveGroup& group, const CollectiveCall& call) {
  const CollectiveAlgorithm asked = group.options.algorithm;
  return asked != CollectiveAlgorithm::automatic && can_carry_out(asked, call.op) ? asked : auto_algorithm(group, call);
}

std::unique_ptr<CollectivePlan> plan_collective(const CollectiveGroup& group, CollectiveGroup::Member self,
                                                const CollectiveCall& call) {
  std::unique_ptr<CollectivePlan> plan = entry_of(algorithm_for(group, call)).plan(group, self, call);
  if (group.size() == 1) plan->rounds = 0;
  return plan;
}

Extent exchanged(const CollectiveGroup& group, const CollectiveCall& call, CollectiveGroup::Member from,
                 CollectiveGroup::Member to) {
  const CollectiveGroup::Member owner = call.returning ? from : to;
  if (group.shares_before.empty()) return Extent{0_B, call.size}.part(owner, group.size());
  const Bytes offset = call.size.scaled(group.shares_before[owner]);
  return {offset, call.size.scaled(group.shares_before[owner + 1]) - offset};
}

std::vector<Stream> CollectivePlan::streams(std::uint32_t strand) const {
  std::map<std::pair<bool, Member>, Stream> found;
  Round round;
  for (std::int64_t index = 0; index < rounds; ++index) {
    round.clear();
    fill(strand, index, round);
    for (const Transfer& transfer : round) {
      if (transfer.kind == Transfer::reduce_in_network) continue;
      const bool sends = transfer.kind == Transfer::send;
      Stream& stream =
          found.try_emplace({sends, transfer.peer}, Stream{sends, transfer.peer, {}, 0, index}).first->second;
      stream.size += transfer.data.size;
      ++stream.messages;
    }
  }
  std::vector<Stream> all;
  all.reserve(found.size());
  for (const auto& [key, stream] : found) all.push_back(stream);
  return all;
}

std::uint32_t CollectivePlan::channels_for(Bytes size) const {
  constexpr Bytes least_for_a_channel{4096};
  return group_.options.channels.value_or(
      std::clamp<std::int64_t>(size.count / least_for_a_channel.count, 1,
                               std::min<std::uint32_t>(group_.rails * group_.ports, CollectiveOptions::most_channels)));
}

Bytes chunk_size(const CollectiveGroup& group, Bytes size, std::int64_t depth) {
  Bytes chunk{group.servers.size() > 1 ? 512 << 10 : 16 << 20};
  // Sixteen chunks for each hop keep the time that a pipeline takes to fill at a sixteenth of the whole.
  if (depth > 0) chunk = std::clamp(size / (16 * depth), Bytes{32 << 10}, chunk);
  return group.options.chunk.value_or(chunk);
}

std::int64_t CollectivePlan::chunks_for(Bytes size, std::int64_t depth) const {
  return std::max<std::int64_t>(1, divide_up(size.count, chunk_size(group_, size, depth).count));
}

}  // namespace nodrop
