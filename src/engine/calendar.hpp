#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/pool.hpp"
#include "core/units.hpp"
#include "engine/event.hpp"

namespace nodrop {

// One thread's future events. Each of the next windows has a log that events are appended to, unsorted; the few that
// lie further ahead wait in a heap.
class Calendar {
 public:
  static constexpr std::uint32_t ring_size = 1024;
  static constexpr Time longest_window{(std::int64_t{1} << 32) / ring_size - 1};

  struct Key {
    EventRank rank;
    std::uint32_t offset;  // into the window
    NodeId node;
  };
  struct Chunk {
    static constexpr std::uint32_t capacity = 64;
    std::array<Packet, capacity> packets;
    std::array<Key, capacity> keys;
    Chunk* next;
  };
  struct Log {
    Chunk* first = nullptr;
    Chunk* last = nullptr;
    std::uint32_t last_used = Chunk::capacity;

    template <class Visit>
    void for_each(Visit visit) const {
      for (Chunk* chunk = first; chunk != nullptr; chunk = chunk == last ? nullptr : chunk->next) {
        const std::uint32_t used = chunk == last ? last_used : Chunk::capacity;
        if (chunk != last) {
          for (std::uint32_t i = 0; i < Chunk::capacity; i += 5) __builtin_prefetch(&chunk->next->keys[i]);
          __builtin_prefetch(&chunk->next->next);
        }
        for (std::uint32_t i = 0; i < used; ++i) visit(chunk->keys[i], chunk->packets[i]);
      }
    }
  };
  struct Distant {
    Packet packet;
    Time at;
    std::uint64_t sequence;
    EventRank rank;
    NodeId node;
  };

  // With `heap_only` there are no logs: that is the plain scheduler which tests compare with.
  Calendar(Time window, bool heap_only);

  // `packet` is null for a timer.
  void add(NodeId node, Time at, EventRank rank, const Packet* packet) {
    const auto delta = static_cast<std::uint64_t>((at - start_).count);
    if (delta >= span_) [[unlikely]]
      return add_distant(node, at, rank, packet);
    const auto ahead = static_cast<std::uint32_t>(__uint128_t{delta} * reciprocal_ >> 64);
    const std::uint32_t slot = (slot_ + ahead) % ring_size;
    Log& log = ring_[slot];
    if (log.last_used == Chunk::capacity) [[unlikely]] {
      extend(log);
      filled_[slot / 64] |= std::uint64_t{1} << slot % 64;
    }
    const std::uint32_t index = log.last_used++;
    log.last->keys[index] = {rank, static_cast<std::uint32_t>(delta) - ahead * window_, node};
    if (packet != nullptr) log.last->packets[index] = *packet;
  }

  // The start of the first window that has events, or `never`.
  Time next_window() const;

  // Moves to the window that begins at `start`. No earlier one may have events.
  void advance(Time start);

  // Takes out this window's events before `end`, oldest first: from the heap, then from the log.
  std::array<Log, 2> take(Time end);
  void recycle(const Log& log);

  bool has_distant_before(Time time) const { return !distant_.empty() && distant_.front().at < time; }
  Distant take_distant();

  std::int64_t packet_count() const;

 private:
  void extend(Log& log);
  void append(Log& log, const Key& key, const Packet& packet);
  void add_distant(NodeId node, Time at, EventRank rank, const Packet* packet);

  Time start_;
  std::uint64_t span_;
  std::uint64_t reciprocal_;  // of the window, x 2^64: exact for 32-bit dividends (Lemire, Kaser and Kurz, 2019)
  std::uint32_t window_;
  std::uint32_t slot_ = 0;
  std::array<Log, ring_size> ring_;
  std::array<std::uint64_t, ring_size / 64> filled_{};
  Pool<Chunk, 16> chunks_;
  std::vector<Distant> distant_;
  std::uint64_t sequence_ = 0;
};

}  // namespace nodrop
