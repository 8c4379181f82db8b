#include "flow/memo.hpp"

#include <algorithm>
#include <bit>

namespace nodrop {

int PhaseMemo::crowding(std::size_t meetings, std::size_t links) {
  return meetings == 0 ? 0 : std::bit_width((8 * meetings + links - 1) / links);
}

PhaseMemo::Level& PhaseMemo::level_at(int crowding) {
  const auto level = std::ranges::lower_bound(levels_, crowding, {}, &Level::crowding);
  return level != levels_.end() && level->crowding == crowding ? *level : *levels_.insert(level, {crowding});
}

int PhaseMemo::known_from(int crowding) const {
  const auto level = std::ranges::lower_bound(levels_, crowding, {}, &Level::crowding);
  return level != levels_.end() && level->is_known ? level->crowding : -1;
}

PhaseMemo::Ends PhaseMemo::recall(int crowding) {
  Level& level = level_at(crowding);
  if (level.next == level.ends.size()) level.next = 0;
  return Ends(level.ends).subspan((level.next += width_) - width_, width_);
}

void PhaseMemo::trust(Level& level, Time time) {
  level.is_known = true;
  least_time_ = std::min(least_time_, time);
}

void PhaseMemo::trust_brief(Time period) {
  constexpr std::int64_t brief = 100;
  for (Level& level : levels_) {
    if (level.is_known || level.ends.empty()) continue;
    if (const Time time = std::ranges::max(level.ends); time <= period / brief) trust(level, time);
  }
}

// An error counts against the time from one call to the next. Two calls that agree are enough, if one came after the
// other, and no congestion control is still finding its level.
void PhaseMemo::add(int crowding, const Sample& sample, Time period) {
  constexpr double same = 0.001, wanted_error = 0.005;
  constexpr std::size_t fewest_that_differ = 5, most = 64;
  Level& level = level_at(crowding);
  if (level.is_known) return;
  width_ = sample.ends.size();
  const Time time = std::ranges::max(sample.ends);
  if (level.taken++ == 0) level.first_end = (level.first = sample.began) + time;
  level.ends.insert(level.ends.end(), sample.ends.begin(), sample.ends.end());
  if (level.ends.size() / width_ > std::clamp<std::size_t>(level.taken / 2, 2, most))
    level.ends.erase(level.ends.begin(), level.ends.begin() + std::ssize(sample.ends));
  if (sample.is_exact) return trust(level, time);

  const std::size_t samples = level.ends.size() / width_;
  if (samples < 2 || level.taken < sample.fewest || sample.began < level.first_end ||
      sample.began + time - level.first < sample.settling)
    return;
  const auto count = static_cast<double>(samples);
  const auto time_of = [&](std::size_t index) {
    return std::ranges::max(Ends(level.ends).subspan(index * width_, width_)) / 1_us;
  };
  double mean = 0, squares = 0;
  for (std::size_t index = 0; index < samples; ++index) mean += time_of(index) / count;
  for (std::size_t index = 0; index < samples; ++index) squares += (time_of(index) - mean) * (time_of(index) - mean);
  const double scale = std::max(mean, period / 1_us), variance = squares / (count - 1) / (scale * scale);
  std::size_t falls = 0;  // senders that are falling out of step get faster from call to call
  for (std::size_t index = 1; index < samples; ++index) falls += time_of(index) < time_of(index - 1) ? 1 : 0;
  if (variance <= same * same || samples == most ||
      (samples >= fewest_that_differ && falls + 1 < samples && variance <= wanted_error * wanted_error * count))
    trust(level, (1_us).scaled(mean));
}

}  // namespace nodrop
