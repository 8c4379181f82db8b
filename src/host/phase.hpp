#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/message.hpp"

// A phase is one call of a collective, stated whole, so that an engine need not follow its messages.
namespace nodrop {

// All that a phase puts on the network.
struct Pattern {
  // An edge passes on what another brings. It can be `lead` of its own bytes ahead of the share that the other has
  // delivered. `delay` is what software and the scale-up interconnect take in between.
  struct Feed {
    std::uint32_t edge = 0;
    double lead = 0;
    Time delay;
  };
  struct Edge {
    HostId from = 0;
    Message message;  // its size is that of all the edge's messages together
    std::int64_t messages = 0;
    std::int64_t window = 0;  // messages that may be unacknowledged
    std::vector<Feed> feeds;
    Time before, after;  // in the scale-up interconnect, where the data starts and where it ends
  };

  std::vector<Edge> edges;
  Time least_time;  // what the scale-up interconnect and the library need
  Time idle_time;   // if it is known: the same with the real NICs and their windows, on the idle network
};

// One member's view of a phase. An engine asks for `shape` and `pattern` once for each kind.
class PhaseCall {
 public:
  enum class Shape : std::uint8_t {
    irregular,  // its messages must be followed, every time
    messages,   // they must be followed until it is known how long they take
    pipeline,   // its edges flow evenly from its start to its end
  };

  virtual Shape shape() const = 0;
  virtual Pattern pattern() const = 0;

  std::uint64_t operation = 0;  // the same for calls that differ only in their group
  std::uint64_t kind = 0;       // the same for calls that move the same data between the same hosts
  std::uint64_t number = 0;     // the same on every member, and for no other call of the entry
  std::uint32_t member = 0;
  std::span<const HostId> members;  // as long-lived as the entry
  bool uses_scale_up = false;

 protected:
  ~PhaseCall() = default;
};

}  // namespace nodrop
