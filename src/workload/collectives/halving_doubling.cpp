// Recursive halving and doubling (Thakur, Rabenseifner and Gropp, 2005). Scan and barrier double the distance in each
// round (Hillis and Steele, 1986; Hensgen, Finkel and Manber, 1988). Nothing is cut into chunks.
#include <algorithm>
#include <bit>

#include "workload/collectives/plan.hpp"

namespace nodrop {
namespace {

// A group that is no power of two is folded first: its first members pair up, and the even one of each pair stands for
// both. The rounds are the fold, the halvings, the doublings and the unfolding.
class HalvingDoublingPlan final : public CollectivePlan {
 public:
  HalvingDoublingPlan(const CollectiveGroup& group, Member self, const CollectiveCall& call)
      : CollectivePlan(group, self, call),
        levels_(std::bit_width(group.size()) - 1),
        pairs_(group.size() - (1U << levels_)) {
    rounds = 2 * levels_ + 2;
  }

  void fill(std::uint32_t /*strand*/, std::int64_t index, Round& round) const override {
    const bool reduces = call_.op != CollectiveOp::allgather;
    const bool gathers = call_.op != CollectiveOp::reduce_scatter;
    const Transfer::Kind arrival = reduces && index <= levels_ ? Transfer::combine : Transfer::receive;
    const bool is_paired = self_ < 2 * pairs_;
    const bool sits_out = is_paired && self_ % 2 == 1;
    if (index == 0 || index == rounds - 1) {
      if (!is_paired) return;
      const bool folds = index == 0;
      const Extent data = (folds ? reduces : gathers) ? whole_ : whole_.part(self_ | 1, group_.size());
      round.push_back({folds == sits_out ? Transfer::send : arrival, self_ ^ 1, data});
      return;
    }
    const bool halves = index <= levels_;
    if (sits_out || !(halves ? reduces : gathers)) return;
    const std::uint32_t width = 1U << (halves ? levels_ - index : index - levels_ - 1);
    const std::uint32_t own = seat_of(is_paired ? self_ / 2 : self_ - pairs_);
    const Member partner = first_member(seat_of(own ^ width));
    round.push_back({Transfer::send, partner, around(halves ? own ^ width : own, width)});
    round.push_back({arrival, partner, around(halves ? own : own ^ width, width)});
  }

 private:
  Member first_member(std::uint32_t folded) const { return folded + std::min(folded, pairs_); }

  // Which part of the array a folded member ends up with, and the reverse. An all-reduce is free to choose, and
  // reverses the bits so that the largest exchanges are between neighbours.
  std::uint32_t seat_of(std::uint32_t folded) const {
    if (call_.op != CollectiveOp::allreduce) return folded;
    std::uint32_t seat = 0;
    for (int bit = 0; bit < levels_; ++bit) seat = seat << 1 | (folded >> bit & 1);
    return seat;
  }

  // The data of the aligned run of `width` seats that holds `seat`.
  Extent around(std::uint32_t seat, std::uint32_t width) const {
    const std::uint32_t first = seat / width * width;
    if (call_.op == CollectiveOp::allreduce) return whole_.parts(first, first + width, 1U << levels_);
    return whole_.parts(first_member(first), first_member(first + width), group_.size());
  }

  int levels_;
  std::uint32_t pairs_;
};

class DoublingDistancePlan final : public CollectivePlan {
 public:
  DoublingDistancePlan(const CollectiveGroup& group, Member self, const CollectiveCall& call)
      : CollectivePlan(group, self, call) {
    rounds = std::bit_width(group.size() - 1);
    // The first ranks of a scan receive nothing, and would send all their rounds at once. MPI libraries let only small
    // messages go ahead like that.
    waits_for_sends = whole_.size > Bytes{64 << 10};
  }

  void fill(std::uint32_t /*strand*/, std::int64_t index, Round& round) const override {
    const std::uint32_t count = group_.size();
    const std::uint32_t distance = 1U << index;
    const bool wraps = call_.op == CollectiveOp::barrier;
    if (wraps || self_ + distance < count) round.push_back({Transfer::send, (self_ + distance) % count, whole_});
    if (wraps || self_ >= distance) round.push_back({Transfer::combine, (self_ + count - distance) % count, whole_});
  }
};

}  // namespace

std::unique_ptr<CollectivePlan> plan_halving_doubling(const CollectiveGroup& group, CollectiveGroup::Member self,
                                                      const CollectiveCall& call) {
  if (call.op == CollectiveOp::scan || call.op == CollectiveOp::barrier) {
    return std::make_unique<DoublingDistancePlan>(group, self, call);
  }
  return std::make_unique<HalvingDoublingPlan>(group, self, call);
}

}  // namespace nodrop
