#include "fabric/headroom.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "scenario/wire_settings.hpp"

namespace nodrop {

Time standard_reaction(Rate speed) {
  constexpr auto quanta_up_to = std::to_array<std::pair<Rate, int>>(
      {{1_Gbps, 2}, {10_Gbps, 67}, {25_Gbps, 80}, {40_Gbps, 118}, {50_Gbps, 147}, {100_Gbps, 394}, {200_Gbps, 453}});
  for (const auto& [most, quanta] : quanta_up_to) {
    if (speed <= most) return wire_time(quanta * 64_B, speed);
  }
  return wire_time(905 * 64_B, speed);
}

Bytes bytes_after_pause(const HeadroomInputs& in) {
  return 3 * (in.largest_frame + in.gap) + WireSettings::least_frame + in.gap +
         bytes_in(2 * in.delay + in.latency + in.peer_reaction, in.speed);
}

Bytes worst_case_headroom(const HeadroomInputs& in) {
  const Bytes wire = bytes_after_pause(in);
  Bytes worst;
  // The worst frame is the smallest, or the first that spills into one more cell; the last, if a cell is less than a
  // gap.
  for (const Bytes frame : {in.smallest_frame, whole_cells(in.smallest_frame, in.cell) + 1_B,
                            whole_cells(in.largest_frame, in.cell) - in.cell + 1_B}) {
    if (frame < in.smallest_frame || frame > in.largest_frame) continue;
    worst = std::max(worst, divide_up(wire.count, (frame + in.gap).count) * whole_cells(frame, in.cell));
  }
  // With cells smaller than the gap, it is the largest that does.
  const Bytes cells = whole_cells(in.largest_frame, in.cell), least_wire = cells - in.cell + 1_B + in.gap;
  return std::max(worst, whole_cells({divide_up(wire.count * cells.count, least_wire.count)}, in.cell));
}

}  // namespace nodrop
