#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workload/traces/replay.hpp"

namespace nodrop {

// Every rank is in one group of this shape: `size` ranks, `stride` apart. A size of 0 takes in all the ranks of the
// pipeline stage that are that far apart.
struct AicbGroup {
  std::string label;  // tp, dp, ep, ...
  std::int64_t size = 0;
  std::int64_t stride = 1;
  Place place;
};

// Some computation, and then perhaps a collective.
struct AicbStage {
  Time compute;
  std::optional<CollectiveOp> op;
  Bytes size;
  std::uint32_t group = 0;  // into AicbWorkload::groups
  bool background = false;
  int line = 0;
};

// One iteration of an AICB workload, which is the same on every rank.
struct AicbWorkload {
  Place header;
  std::optional<std::int64_t> ranks;
  std::int64_t pipeline_stages = 1;
  std::vector<AicbGroup> groups;
  std::vector<AicbStage> stages;
  Time update;  // once every collective has ended
  Omissions omissions;
};

// The text form that SimAI reads, and the CSV form that AICB runs on real GPUs. Both throw InputError.
AicbWorkload read_aicb_layers(std::string_view text, const std::string& path);
AicbWorkload read_aicb_log(std::string_view text, const std::string& path);

// "ALLREDUCE", "all_reduce" and "all_gather_into_tensor" alike.
std::optional<CollectiveOp> aicb_op(std::string_view name);

// A number in that range, rounded down: generators write sizes and times like 1.5e6 or 375000.5. Throws InputError.
std::int64_t aicb_number(std::string_view text, const char* what, std::int64_t least, std::int64_t most,
                         const Place& place);

}  // namespace nodrop
