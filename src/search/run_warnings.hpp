#pragma once

#include <string>
#include <vector>

#include "search/trial.hpp"

namespace nodrop {

// Gathers the errors, warnings and keys without effect of many runs, so that a table of figures hides none of them.
class RunWarnings {
 public:
  // Returns the rules that these runs met. `name` says whose they are.
  std::vector<std::string> add(const std::string& name, const std::vector<TrialOutcome>& runs);

  // Each rule in the words of the first run that met it, with how many did. Errors come first.
  std::vector<Finding> findings() const;

 private:
  struct Met {
    std::string subject;  // a rule, or what is said of a key without effect
    std::string first_name;
    int first_run = 0;  // these two count from 1
    int last_run = 0;
    int runs = 0;
    std::vector<Finding> examples;
  };

  std::vector<Met> met_;
  int runs_ = 0;
  int approximate_runs_ = 0;
};

}  // namespace nodrop
