#pragma once

#include <optional>
#include <string>

#include "formats/htsim/htsim_fabric.hpp"

namespace nodrop {

// A connection matrix: htsim's flows, triggers and failed links.
struct HtsimMatrix {
  std::string flow_table;  // CSV
  bool has_starts = false;
  bool has_triggers = false;
  bool has_receiver_triggers = false;
};

// These throw InputError. A start of 1 stands for `start_unit`. A flow of size 0 never ends, so it gets the size
// `endless`, which a run with an end time has. Failures are added to the fabric.
const WordLine& htsim_nodes_line(const WordFile& matrix);
HtsimMatrix read_htsim_matrix(const WordFile& file, Time start_unit, std::optional<Bytes> endless, HtsimFabric& fabric);

}  // namespace nodrop
