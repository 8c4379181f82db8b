#pragma once

#include <cstdint>

namespace nodrop {

using NodeId = std::uint32_t;     // hosts come first, then switches
using HostId = NodeId;            // a host's number is its node id
using PortId = std::uint32_t;     // across the fabric
using PortIndex = std::uint16_t;  // within one node

constexpr std::uint32_t no_id = UINT32_MAX;
constexpr int priority_count = 8;

// The ids from `first` up to `last`, without it. Unlike std::views::iota it is quick to compile, and Clang 14 takes it.
struct IdRange {
  struct Iterator {
    std::uint32_t id;
    constexpr std::uint32_t operator*() const { return id; }
    constexpr void operator++() { ++id; }
    constexpr bool operator==(const Iterator&) const = default;
  };
  std::uint32_t first = 0;
  std::uint32_t last = 0;

  constexpr Iterator begin() const { return {first}; }
  constexpr Iterator end() const { return {last}; }
};

struct PrioritySet {
  std::uint8_t bits = 0;

  static constexpr PrioritySet all() { return {0xff}; }
  static constexpr PrioritySet only(int priority) { return {static_cast<std::uint8_t>(1U << priority)}; }
  constexpr bool has(int priority) const { return (bits >> priority & 1) != 0; }
  constexpr bool empty() const { return bits == 0; }
  constexpr bool has_several() const { return (bits & (bits - 1)) != 0; }
  constexpr void add(int priority) { bits |= 1U << priority; }
  constexpr void remove(int priority) { bits &= ~(1U << priority); }
  friend constexpr bool operator==(PrioritySet, PrioritySet) = default;
};

}  // namespace nodrop
