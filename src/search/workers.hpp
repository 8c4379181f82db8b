#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/units.hpp"

namespace nodrop {

struct WorkerOptions {
  int workers = 0;                              // 0: one for each core
  std::optional<Bytes> memory;                  // for all of them together; by default, half of the machine's
  std::function<bool(std::size_t done)> go_on;  // asked often; false ends the batch
  bool approximate = false;                     // for trials: as `run --approximate`
};

struct WorkerReply {
  std::string text;
  std::string failure;  // why there is no text
};

// Runs `work` for each number below `count`, each in a process of its own, so that its memory can be measured and its
// death harms no other. When the processes outgrow the budget, the youngest ends and starts again later. `done` is
// called in this process, in any order. Returns false if the batch was ended early.
bool run_in_workers(std::size_t count, const WorkerOptions& options,
                    const std::function<std::string(std::size_t)>& work,
                    const std::function<void(std::size_t, const WorkerReply&)>& done);

}  // namespace nodrop
