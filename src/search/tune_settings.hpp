#pragma once

#include "scenario/codec.hpp"
#include "search/optimiser.hpp"

namespace nodrop {

class Parameters;
struct Scenario;
struct Section;

// [tune]
struct TuneSettings {
  Value goal;
  int budget = 300;
  Value keys;
  Value vary;
  Value workloads;
  bool allow_drops = false;
  bool must_pass_check = true;
  Share time_allowance{0.1};
  SearchMethod method = SearchMethod::evolution;

  Place budget_place;
  std::vector<Axis> axes;  // `vary`, once read

  void declare(Parameters& p);
};

// `keys` and `workloads` become lists, and the workloads' paths are resolved. Throws InputError.
TuneSettings read_tune_settings(const Scenario& scenario);

Section tune_section();

}  // namespace nodrop
