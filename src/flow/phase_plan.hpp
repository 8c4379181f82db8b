#pragma once

#include <vector>

#include "flow/fluid/fluid.hpp"
#include "host/phase.hpp"

namespace nodrop {

// A pattern laid on the network as it is now.
struct PhasePlan {
  // One queue pair's share of an edge.
  struct Part {
    Fluid::Opening opening;  // of the connection that its messages take
    FlowId flow = no_id;     // that connection, or for a pipeline the one that stands for it
    std::uint32_t edge = 0;
    Work work;
    double size = 0;  // on the wire
    double frames = 0;
    double limit = boundless;  // on its rate
    Time after;                // from its last byte's arrival to the end of the phase
    Time idle_time;
  };

  std::vector<Part> parts;
  std::vector<Chain> chains;  // their ties name parts, not flows
  std::vector<LinkId> links;
  LinkId first_link = no_id;  // of the first part
  Time least_time;
  Bytes payload;
  std::int64_t messages = 0;
  bool has_bursts = false;  // chunks from several hosts can meet and be slowed, which even flows never are
  bool is_open = true;      // every part has a way
};

PhasePlan plan_phase(const Model& model, std::uint32_t entry, const Pattern& pattern, bool is_pipeline, Fluid& fluid);

// The same number for plans whose parts are as large, go as far, and share links as fast with as much of each other.
// Parts count in order if `by_member`.
std::uint64_t likeness_of(const PhasePlan& plan, const Fluid& fluid, bool by_member);

// Keeps only what the other hosts send. The phase still lasts as long as the whole of it does alone.
void leave_out(const std::vector<bool>& is_absent, const Fluid& fluid, PhasePlan& plan);

// A connection with the same way that carries nothing now. Its control lasts from one phase to the next.
FlowId open_stand_in(Fluid& fluid, Fluid::Opening opening);

}  // namespace nodrop
