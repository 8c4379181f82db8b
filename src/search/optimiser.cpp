#include "search/optimiser.hpp"

#include <algorithm>

namespace nodrop {

Optimiser::Optimiser(const Knobs& knobs, SearchMethod method, int budget, std::uint64_t seed)
    : knobs_(knobs), method_(method), budget_(budget), random_(key_of(seed, purpose("tune"))) {}

std::vector<Candidate> Optimiser::ask() {
  constexpr int most_attempts = 400;
  const int generation = std::clamp(budget_ / 16, 4, 64);  // not the number of cores, which must not change the answer
  const bool explores = method_ == SearchMethod::random || proposed_ < budget_ / 5 || ranked_.empty();
  std::vector<Candidate> batch;
  for (int attempt = 0; attempt < most_attempts && std::ssize(batch) < generation && proposed_ < budget_; ++attempt) {
    Candidate candidate = explores || attempt > most_attempts / 2 ? draw() : breed();
    if (!knobs_.makes_sense(candidate) || !seen_.insert(candidate).second) continue;
    batch.push_back(std::move(candidate));
    ++proposed_;
    attempt = 0;
  }
  return batch;
}

void Optimiser::tell(const Candidate& candidate, Score score) {
  seen_.insert(candidate);
  ranked_.insert(std::ranges::upper_bound(ranked_, score, std::less{}, &ScoredCandidate::score), {candidate, score});
}

Candidate Optimiser::draw() {
  Candidate candidate;
  for (const Knob& knob : knobs_.all()) candidate.push_back(static_cast<int>(random_.below(knob.notches.size())));
  return candidate;
}

const Candidate& Optimiser::pick_parent() {
  const std::size_t elite = std::min<std::size_t>(ranked_.size(), 6);
  return ranked_[std::min(random_.below(elite), random_.below(elite))].candidate;
}

Candidate Optimiser::breed() {
  const std::vector<Knob>& knobs = knobs_.all();
  Candidate child = pick_parent();
  const Candidate& mate = random_.chance(0.5) ? pick_parent() : child;
  const double left = 1 - static_cast<double>(proposed_) / budget_;
  for (std::size_t i = 0; i < knobs.size(); ++i) {
    if (random_.chance(0.5)) child[i] = mate[i];
    if (!random_.chance((1.5 + 2 * left) / static_cast<double>(knobs.size()))) continue;
    const int notches = static_cast<int>(knobs[i].notches.size());
    const int step = 1 + static_cast<int>(random_.exponential(notches * (0.08 + 0.2 * left)));
    const int moved = std::clamp(child[i] + (random_.chance(0.5) ? step : -step), 0, notches - 1);
    child[i] = knobs[i].is_ordered ? moved : static_cast<int>(random_.below(notches));
  }
  return child;
}

}  // namespace nodrop
