#pragma once

#include <vector>

namespace nodrop {

// With two seeds, the few outcomes that a hash can have agree by chance too often.
constexpr int least_seeds_to_compare = 3;

struct Estimate {
  double mean = 0;
  double margin = 0;  // half the width of its confidence interval; 0 for a single value

  bool excludes_zero() const { return mean > margin || mean < -margin; }
};

// The t that Student's distribution exceeds in size with this chance.
double critical_t(double chance, int degrees_of_freedom);

// Confidence intervals for means of `count` values each. The chance that any of `comparisons` such intervals misses is
// at most 5% (Bonferroni).
class Intervals {
 public:
  explicit Intervals(int count, double comparisons = 1);

  Estimate of(const std::vector<double>& values) const;

  // Of a - b as a share of the larger, where values in the same place share a seed. Plain differences would let one
  // disastrous seed widen the interval until it hides a gain on every seed.
  Estimate of_difference(const std::vector<double>& a, const std::vector<double>& b) const;

 private:
  double t_;
};

double mean_of(const std::vector<double>& values);

}  // namespace nodrop
