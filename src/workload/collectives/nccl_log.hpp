#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.hpp"
#include "workload/collectives/collective.hpp"

namespace nodrop {

// One line of the table that nccl-tests prints: its out-of-place figures.
struct BandwidthRow {
  Bytes size;
  double time_us = 0;
  double algbw = 0;  // GB/s
  double busbw = 0;
};

struct NcclLog {
  std::optional<CollectiveOp> op;  // newer versions name the test
  std::vector<BandwidthRow> rows;  // at least one
  std::vector<Finding> findings;
};

// The first table in the output of an nccl-tests or rccl-tests program, among whatever else was logged.
// Throws InputError.
NcclLog read_nccl_log(std::string_view text, const std::string& file);

}  // namespace nodrop
