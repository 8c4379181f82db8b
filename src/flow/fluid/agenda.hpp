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

// A radix heap (Ahuja, Mehlhorn, Orlin and Tarjan, 1990), with digits of four bits, so that an event is seldom filed
// again. Events of one time leave in the order in which they came.
class Agenda {
 public:
  Time now() const { return now_; }

  // The past counts as now.
  void add(Time at, FlowEvent::Type type, std::uint32_t id) { file({std::clamp(at, now_, never - Time{1}), id, type}); }

  bool has_event_now() const { return taken_ < present_.size(); }
  FlowEvent take() { return present_[taken_++]; }

  Time next() const {
    if (has_event_now()) return now_;
    for (std::size_t word = 0; word < filled_.size(); ++word) {
      if (filled_[word] != 0) return buckets_[64 * word + std::countr_zero(filled_[word])].earliest;
    }
    return never;
  }

  // No event may lie before `time`.
  void move_to(Time time) {
    if (time == now_) return;
    present_.clear();
    taken_ = 0;
    const unsigned changed = bucket_of(time);
    now_ = time;
    filled_[changed / 64] &= ~(1ULL << changed % 64);
    Bucket& bucket = buckets_[changed];
    bucket.earliest = never;
    for (const FlowEvent& event : bucket.events) file(event);
    bucket.events.clear();
  }

 private:
  struct Bucket {
    std::vector<FlowEvent> events;
    Time earliest = never;
  };

  // By the highest digit in which it differs from now, and that digit's value.
  unsigned bucket_of(Time time) const {
    const auto ticks = static_cast<std::uint64_t>(time.count);
    const unsigned digit = (std::bit_width(ticks ^ now_.count) - 1) / 4;
    return 16 * digit + (ticks >> 4 * digit & 15);
  }

  void file(const FlowEvent& event) {
    if (event.at == now_) return present_.push_back(event);
    const unsigned index = bucket_of(event.at);
    Bucket& bucket = buckets_[index];
    bucket.events.push_back(event);
    bucket.earliest = std::min(bucket.earliest, event.at);
    filled_[index / 64] |= 1ULL << index % 64;
  }

  std::vector<FlowEvent> present_;
  std::array<Bucket, 256> buckets_;
  std::array<std::uint64_t, 4> filled_{};
  std::size_t taken_ = 0;
  Time now_;
};

}  // namespace nodrop
