// What `auto` takes among the bare algorithms.
#include <algorithm>
#include <bit>

#include "workload/collectives/plan.hpp"

namespace nodrop {
namespace {

// The times of an all-reduce on an idle fabric, in seconds. Each goes once toward the sum and once back.
class AllReduceTimes {
 public:
  AllReduceTimes(const CollectiveGroup& group, Bytes size) : group_(group), size_(size), share_(size / group.rails) {}

  // While a block waits out its hops, the NIC carries the other channels' and chunks'.
  double ring() const {
    const double crossings = group_.rails > 1 ? servers() : servers() - 1;
    const Bytes chunk = std::min(share_ / group_.size(), group_.ports * chunk_size(group_));
    const double hops = (members() - servers()) * inside(chunk) + crossings * (next() + on_nic(chunk));
    return 2 * std::max({hops, on_nic(share_) * (members() - 1) / members(), on_scale_up()});
  }

  double tree() const {
    const std::int64_t levels = std::bit_width(group_.servers.size() - 1);
    const std::int64_t chain = group_.size() / group_.servers.size() - 1;
    const Bytes chunk = std::min(share_ / 2, group_.ports * chunk_size(group_, share_ / 2, levels + chain));
    // The low levels join neighbours, and the high ones cross the fabric.
    const double hop = (next() + group_.network.latency / 1_s) / 2 + on_nic(chunk);
    // One chunk's time in each direction is part of the passes.
    const double filling =
        2 * (static_cast<double>(chain) * inside(chunk) + static_cast<double>(levels) * hop - on_nic(chunk));
    // The busiest NIC has up to four neighbours in the two trees, and half of the array goes to each.
    const double passes = std::min(servers(), 4.0) / 2;
    return filling + std::max(passes * on_nic(share_), 2 * on_scale_up()) + lost_to_cuts();
  }

 private:
  // A tree's neighbours send to one NIC at once, which a ring's never do. The two factors are fitted to runs.
  double lost_to_cuts() const {
    if (!group_.cut_threshold || servers() < 3) return 0;
    return 1.5 * on_nic(std::max(0_B, share_ - 7 * *group_.cut_threshold));
  }

  double members() const { return group_.size(); }
  double servers() const { return static_cast<double>(group_.servers.size()); }
  double next() const { return group_.next_latency / 1_s; }
  double on_nic(Bytes bytes) const { return wire_time(bytes, group_.network.speed) / 1_s; }
  double inside(Bytes bytes) const { return (group_.scale_up.latency + wire_time(bytes, group_.scale_up.speed)) / 1_s; }
  double on_scale_up() const { return wire_time(size_, group_.scale_up.speed) / 1_s * (1 - servers() / members()); }

  const CollectiveGroup& group_;
  Bytes size_, share_;  // the array, and a rail's part of it
};

}  // namespace

// The choices are NCCL's: a ring, a ring or a tree for an all-reduce, and point-to-point operations directly. It has no
// scan or barrier; those follow MPI libraries.
CollectiveAlgorithm auto_algorithm(const CollectiveGroup& group, const CollectiveCall& call) {
  using enum CollectiveAlgorithm;
  switch (call.op) {
    case CollectiveOp::allreduce: {
      const AllReduceTimes times(group, call.size);
      return group.servers.size() > 1 && times.tree() < 0.99 * times.ring() ? tree : ring;  // the ring wins ties
    }
    case CollectiveOp::alltoall: return group.rails > 1 ? pxn : direct;
    case CollectiveOp::sendrecv:
    case CollectiveOp::gather:
    case CollectiveOp::scatter: return direct;
    case CollectiveOp::scan:
      return wire_time(call.size, group.network.speed) > group.size() * group.network.latency ? ring : halving_doubling;
    case CollectiveOp::barrier: return halving_doubling;
    default: return ring;
  }
}

}  // namespace nodrop
