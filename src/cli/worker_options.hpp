#pragma once

#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "search/workers.hpp"

namespace nodrop {

inline Option approximate_option() {
  return {"--approximate", "Skip time in which traffic is steady or repeats", Option::flag};
}

// For commands that make many runs: `more`, and then --approximate, --threads and --memory.
inline std::vector<Option> with_worker_options(std::vector<Option> more) {
  more.push_back(approximate_option());
  more.push_back({"--threads", "Runs at a time; by default one for each core", Option::one, "N"});
  more.push_back({"--memory", "For all runs together; by default half of the machine's", Option::one, "SIZE"});
  return more;
}

// `bar` must outlive the result.
inline WorkerOptions read_worker_options(const Arguments& arguments, ProgressBar& bar, std::size_t runs) {
  return {.workers = arguments.get("--threads", 1, 1024).value_or(0),
          .memory = arguments.get("--memory", 1_MB, 1'000'000_GB),
          .go_on =
              [&bar, runs](std::size_t done) {
                if (bar.is_due()) bar.draw(static_cast<double>(done) / runs, fmt::format("{} of {} runs", done, runs));
                return !ProgressBar::interrupted();
              },
          .approximate = arguments.has("--approximate"),
          .ranks = arguments.ranks};
}

}  // namespace nodrop
