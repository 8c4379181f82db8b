#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/context.hpp"

namespace nodrop {

class Crew;

enum class Scheduling { windows, global_heap };

// Advances time in windows no longer than the least delay between two nodes, so that within a window every node can
// run alone, on any thread.
class Engine {
 public:
  // `owners` gives each node's partition; a global heap has only partition 0.
  Engine(std::vector<std::uint16_t> owners, Time lookahead, Scheduling scheduling);
  ~Engine();

  std::size_t partitions() const { return contexts_.size(); }
  std::size_t partition_of(NodeId node) const { return owners_[node]; }
  Context& context(std::size_t partition) { return *contexts_[partition]; }
  void place(NodeId node, Actor& actor) { actors_[node] = &actor; }

  Time now() const { return now_; }

  // Runs every event before `end`. It stops early if `go_on`, which it asks now and then between windows, says no.
  void run_until(Time end, const std::function<bool()>& go_on);

  // Lets a node act from outside, at the present time: to start, to suffer a fault, or to take in a packet.
  void act(NodeId node, const std::function<void()>& action);

  // No event lies before this; `never` if there is none at all.
  Time next_event_bound() const;

  std::int64_t packets_in_flight() const;

 private:
  void run_partition(std::size_t index);

  std::vector<std::uint16_t> owners_;
  std::vector<Actor*> actors_;
  std::vector<std::unique_ptr<Context>> contexts_;
  Scheduling scheduling_;
  Time window_;
  Time now_;
  Time window_start_;
  Time window_end_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace nodrop
