#pragma once

#include "core/units.hpp"

namespace nodrop {

// The longest that a port may take to obey a pause: 802.3 Annex 31B, as SONiC tabulates it.
Time standard_reaction(Rate speed);

constexpr Bytes whole_cells(Bytes size, Bytes cell) { return divide_up(size.count, cell.count) * cell; }

struct HeadroomInputs {
  Rate speed;
  Time delay;
  Time peer_reaction;
  Time latency;  // of the port's own pipeline
  Bytes largest_frame;
  Bytes smallest_frame;
  Bytes gap;
  Bytes cell;
};

// Wire bytes that can arrive from the frame that triggers a pause on: that frame, the frame that the pause waits
// behind, the pause, the cable both ways, the pipeline, the peer's reaction and the frame that it has just begun.
Bytes bytes_after_pause(const HeadroomInputs& in);

// The buffer that those take, if every frame has the size that wastes the most of its cells.
Bytes worst_case_headroom(const HeadroomInputs& in);

}  // namespace nodrop
