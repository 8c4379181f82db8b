#include "fabric/routing/dice.hpp"

#include <gtest/gtest.h>

namespace nodrop::testing {
namespace {

TEST(Dice, MarksAreEvenAndThoseOfTwoSwitchesIndependent) {
  const FlowHeader header{1, 2, 0, 3};
  const Dice first(Dice::key_for(1, 7), header), second(Dice::key_for(1, 8), header);
  constexpr int packets = 100'000;
  double once = 0, twice = 0, in_a_row = 0;
  for (std::uint32_t psn = 0; psn < packets; ++psn) {
    if (first.for_mark(psn) >= 0.2) continue;
    ++once;
    twice += second.for_mark(psn) < 0.2 ? 1 : 0;
    in_a_row += first.for_mark(psn + 1) < 0.2 ? 1 : 0;
  }
  EXPECT_NEAR(once / packets, 0.2, 0.004);
  EXPECT_NEAR(twice / packets, 0.04, 0.002);
  EXPECT_NEAR(in_a_row / packets, 0.04, 0.002);
}

TEST(Dice, EachFlowletRollsAnew) {
  const Dice dice(Dice::key_for(1, 7), {1, 2, 0, 3});
  int firsts = 0;
  for (int flowlet = 0; flowlet < 1000; ++flowlet)
    firsts += dice.for_link(0, flowlet * 1_ms, 256_us) < dice.for_link(1, flowlet * 1_ms, 256_us) ? 1 : 0;
  EXPECT_NEAR(firsts, 500, 50);
}

}  // namespace
}  // namespace nodrop::testing
