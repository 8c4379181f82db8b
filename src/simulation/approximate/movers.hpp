#pragma once

#include <vector>

#include "simulation/approximate/stage.hpp"

namespace nodrop {

// Everything that is sending at one moment, as things that can be moved on by a number of equal units.
struct Movers {
  struct Member {
    RankRunner* runner;
    std::uint32_t task;
    std::int64_t strands;
  };
  // A long message, in packets, or one channel of a pipelined collective, in rounds.
  struct Mover {
    std::int64_t spare = INT64_MAX;  // units that can be skipped
    std::int64_t stride = 1;
    bool keeps_step = false;
    std::vector<Pace> paces;  // one for a message, else by member
    std::vector<Member> members;
    std::uint32_t entry = 0;
    std::uint32_t channel = 0;
  };

  explicit Movers(Stage& stage);

  bool is_slowed() const { return hosts.has_window || !hosts.slowed.empty(); }

  HostSurvey hosts;
  std::vector<Mover> all;      // first those of hosts.messages
  std::uint64_t cast = 0;      // the same for the same connections and kinds of collective
  bool is_complete = true;     // every member of every pipeline is in it
  bool is_in_transit = false;  // something that belongs to no mover is under way outside the network
};

}  // namespace nodrop
