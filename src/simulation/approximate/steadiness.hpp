#pragma once

#include <deque>
#include <optional>

#include "simulation/approximate/movers.hpp"

namespace nodrop {

struct SteadySample {
  Time at;  // on the engine's clock
  Movers movers;
  Reading books;  // without credit
};

// What was measured of movers that have settled.
struct SteadyRates {
  std::vector<double> periods_ps;  // of a unit, by mover
  Reading change;
  Time span;     // that the change took
  Time reach;    // how far it may be extrapolated
  bool is_calm;  // nothing was marked, paused or slowed
};

constexpr std::size_t steady_samples = 6;

// Judges that many samples of the same movers, which have been sending undisturbed for `age`.
std::optional<SteadyRates> measure_steady_rates(const std::deque<SteadySample>& samples, Time age, Stage& stage);

// Whether two samples bear out calm rates that were measured earlier, of the same movers.
bool fits_known_rates(const SteadySample& from, const SteadySample& to, const SteadyRates& known, Stage& stage);

}  // namespace nodrop
