#pragma once

#include <compare>
#include <set>

#include "core/random.hpp"
#include "search/knobs.hpp"

namespace nodrop {

// Less is better, and keeping the constraints comes before any cost.
struct Score {
  double violation = 0;
  double cost = 0;

  auto operator<=>(const Score&) const = default;
};

struct ScoredCandidate {
  Candidate candidate;
  Score score;
};

enum class SearchMethod { evolution, random };

// An elitist evolution strategy over the knobs' notches: a random start, then crosses and mutations of the best so far,
// with steps that shrink. It proposes a generation at a time, so that every core has a run.
class Optimiser {
 public:
  // It proposes at most `budget` candidates, none of them twice. `knobs` must outlive it.
  Optimiser(const Knobs& knobs, SearchMethod method, int budget, std::uint64_t seed);

  // Empty when the budget or the candidates are used up.
  std::vector<Candidate> ask();
  void tell(const Candidate& candidate, Score score);

  // The best first; among equals, the earliest.
  const std::vector<ScoredCandidate>& ranked() const { return ranked_; }

 private:
  Candidate draw();
  Candidate breed();
  const Candidate& pick_parent();

  const Knobs& knobs_;
  SearchMethod method_;
  int budget_;
  int proposed_ = 0;
  Random random_;
  std::set<Candidate> seen_;
  std::vector<ScoredCandidate> ranked_;
};

}  // namespace nodrop
