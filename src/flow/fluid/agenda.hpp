#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "core/units.hpp"

namespace nodrop {

struct FlowEvent {
  enum Type : std::uint8_t {
    // The fluid's own.
    send_ends,  // of a flow
    tick,       // of a group
    timeout,    // of a flow
    learnt,     // of a flow, by a `cluster` switch
    ack_moves,  // of a work
    // Of a work, for its owner.
    ready,
    arrived,
    acknowledged,
    failed,
    // Of the software.
    wake,
    signal,
    call_due,
    member_ends,
  };

  Time at;
  std::uint32_t id;
  Type type;
};

// A radix heap (Ahuja, Mehlhorn, Orlin and Tarjan, 1990). Events of one time leave in the order in which they came.
class Agenda {
 public:
  Agenda() { earliest_.fill(never); }

  Time now() const { return now_; }

  // The past counts as now.
  void add(Time at, FlowEvent::Type type, std::uint32_t id) { file({std::clamp(at, now_, never - Time{1}), id, type}); }

  bool has_event_now() const { return taken_ < buckets_[0].size(); }
  FlowEvent take() { return buckets_[0][taken_++]; }

  Time next() const {
    return has_event_now() ? now_ : filled_ > 1 ? earliest_[std::countr_zero(filled_ & ~1ULL)] : never;
  }

  // No event may lie before `time`.
  void move_to(Time time) {
    if (time == now_) return;
    buckets_[0].clear();
    taken_ = 0;
    const int changed = bucket_of(time);
    now_ = time;
    filled_ &= ~(1ULL << changed);
    earliest_[changed] = never;
    for (const FlowEvent& event : buckets_[changed]) file(event);
    buckets_[changed].clear();
  }

 private:
  int bucket_of(Time time) const { return std::bit_width(static_cast<std::uint64_t>(time.count ^ now_.count)); }

  void file(const FlowEvent& event) {
    const int bucket = bucket_of(event.at);
    buckets_[bucket].push_back(event);
    earliest_[bucket] = std::min(earliest_[bucket], event.at);
    filled_ |= 1ULL << bucket;
  }

  std::array<std::vector<FlowEvent>, 64> buckets_;
  std::array<Time, 64> earliest_;
  std::uint64_t filled_ = 0;
  std::size_t taken_ = 0;
  Time now_;
};

}  // namespace nodrop
