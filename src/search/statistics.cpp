#include "search/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace nodrop {
namespace {

// With t = sqrt(df) tan(a) and u = tan(a / 2), the density is smooth from u = 0 to 1 and needs no libm.
double density(double u, int degrees_of_freedom) {
  double cosine = (1 - u * u) / (1 + u * u), power = 1;
  for (int exponent = degrees_of_freedom - 1; exponent > 0; exponent /= 2, cosine *= cosine) {
    if (exponent % 2 == 1) power *= cosine;
  }
  return power / (1 + u * u);
}

// By Simpson's rule.
double weight_above(double u, int degrees_of_freedom) {
  constexpr int steps = 4000;
  const double step = (1 - u) / steps;
  double sum = density(u, degrees_of_freedom) + density(1, degrees_of_freedom);
  for (int i = 1; i < steps; ++i) sum += (i % 2 == 1 ? 4 : 2) * density(u + i * step, degrees_of_freedom);
  return sum * step / 3;
}

}  // namespace

double critical_t(double chance, int degrees_of_freedom) {
  const double wanted = chance * weight_above(0, degrees_of_freedom);
  double low = 0, high = 1;
  for (int halving = 0; halving < 48; ++halving) {
    const double middle = (low + high) / 2;
    (weight_above(middle, degrees_of_freedom) > wanted ? low : high) = middle;
  }
  return std::sqrt(static_cast<double>(degrees_of_freedom)) * 2 * low / (1 - low * low);
}

Intervals::Intervals(int count, double comparisons)
    : t_(count < 2 ? 0 : critical_t(0.05 / std::max(comparisons, 1.0), count - 1)) {}

Estimate Intervals::of(const std::vector<double>& values) const {
  const double mean = mean_of(values), count = static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, count < 2 ? 0 : t_ * std::sqrt(squares / (count - 1) / count)};
}

Estimate Intervals::of_difference(const std::vector<double>& a, const std::vector<double>& b) const {
  std::vector<double> differences = a;
  for (std::size_t i = 0; i < a.size(); ++i)
    differences[i] = a[i] == b[i] ? 0 : (a[i] - b[i]) / std::max(std::abs(a[i]), std::abs(b[i]));
  return of(differences);
}

double mean_of(const std::vector<double>& values) {
  if (values.empty()) return 0;
  double above_first = 0;  // so that equal values have exactly their own mean
  for (const double value : values) above_first += value - values.front();
  return values.front() + above_first / static_cast<double>(values.size());
}

}  // namespace nodrop
