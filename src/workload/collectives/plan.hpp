#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "workload/collectives/group.hpp"

namespace nodrop {

// A stretch of the collective's array.
struct Extent {
  Bytes offset;
  Bytes size;

  // The parts from `first` up to `last` of `count` that are as equal as whole bytes allow.
  Extent parts(std::int64_t first, std::int64_t last, std::int64_t count) const {
    const auto edge = [&](std::int64_t index) {
      return Bytes{static_cast<std::int64_t>(__int128_t{size.count} * index / count)};
    };
    return {offset + edge(first), edge(last) - edge(first)};
  }
  Extent part(std::int64_t index, std::int64_t count) const { return parts(index, index + 1, count); }
};

struct Transfer {
  enum Kind : std::uint8_t {
    send,
    receive,            // in place of what the member has there
    combine,            // receive, and reduce with what it has
    reduce_in_network,  // `peer` is a rail
  };

  Kind kind;
  CollectiveGroup::Member peer;
  Extent data;
};

// All that one strand sends to one peer, or receives from it.
struct Stream {
  bool sends = false;
  CollectiveGroup::Member peer = 0;
  Bytes size;
  std::int64_t messages = 0;
  std::int64_t first_round = 0;
};

// One member's part in one collective. It is a rule, not a list, so it takes the same memory for any size of group.
// Strands run side by side. In each, the transfers of a round are posted together, and the next round follows when
// everything that this one receives has arrived.
class CollectivePlan {
 public:
  using Member = CollectiveGroup::Member;
  using Round = std::vector<Transfer>;

  // Messages that one strand may have unacknowledged, and chunks in flight on a ring. NCCL's buffers have as many.
  static constexpr std::uint32_t slots = 8;

  CollectivePlan(const CollectiveGroup& group, Member self, const CollectiveCall& call)
      : group_(group), self_(self), call_(call), whole_{0_B, call.op == CollectiveOp::barrier ? 0_B : call.size} {}
  virtual ~CollectivePlan() = default;

  // Appends the transfers of a round, which may be none, for `index` below `rounds`.
  virtual void fill(std::uint32_t strand, std::int64_t index, Round& round) const = 0;

  // Channels take the rails in turn, and then do so again on each further port of the NICs. no_id leaves the port to
  // the NIC's hash.
  virtual std::uint32_t port(std::uint32_t strand) const {
    return channels > group_.rails ? strand % channels / group_.rails : no_id;
  }

  // A message is for the peer's strand that has the same conversation.
  virtual std::uint32_t conversation(std::uint32_t strand) const { return strand; }

  // What the rounds of a strand add up to, without reductions in the network. A plan with very many rounds should have
  // a closed form for it.
  virtual std::vector<Stream> streams(std::uint32_t strand) const;

  // Strands with the same role carry pieces of the same data between the same members.
  virtual std::uint32_t role(std::uint32_t strand) const { return strand % channels; }

  std::uint32_t strands = 1;
  std::int64_t rounds = 0;        // in each strand
  std::uint32_t channels = 1;     // strand s uses the queue pairs of channel s modulo this
  bool keeps_queue_pairs = true;  // otherwise each message has its own
  bool waits_for_sends = false;   // a round also waits until its own messages are acknowledged
  bool is_pipeline = false;       // its streams flow evenly from its start to its end
  bool stays_on_rails = false;    // PXN even where the network could cross rails

 protected:
  // How many channels `size` is spread over, and into how many chunks `size` is cut for a pipeline of `depth` hops.
  std::uint32_t channels_for(Bytes size) const;
  std::int64_t chunks_for(Bytes size, std::int64_t depth = 0) const;

  const CollectiveGroup& group_;
  Member self_;
  CollectiveCall call_;
  Extent whole_;
};

// What one member sends another in an all-to-all.
Extent exchanged(const CollectiveGroup& group, const CollectiveCall& call, CollectiveGroup::Member from,
                 CollectiveGroup::Member to);

// The largest message of a pipeline, which is smaller where `size` has to fill `depth` hops.
Bytes chunk_size(const CollectiveGroup& group, Bytes size = {}, std::int64_t depth = 0);

CollectiveAlgorithm auto_algorithm(const CollectiveGroup& group, const CollectiveCall& call);

// The group's own algorithm if it can carry out the call, else the one that `auto` picks.
CollectiveAlgorithm algorithm_for(const CollectiveGroup& group, const CollectiveCall& call);

// The group must outlive the plan.
std::unique_ptr<CollectivePlan> plan_collective(const CollectiveGroup& group, CollectiveGroup::Member self,
                                                const CollectiveCall& call);

// A file for each.
using PlanMaker = std::unique_ptr<CollectivePlan>(const CollectiveGroup&, CollectiveGroup::Member,
                                                  const CollectiveCall&);
PlanMaker plan_ring, plan_tree, plan_halving_doubling, plan_direct, plan_pxn, plan_hierarchical, plan_in_network;

}  // namespace nodrop
