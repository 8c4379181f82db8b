#include "flow/memo.hpp"

#include <gtest/gtest.h>

#include <array>

namespace nodrop::testing {
namespace {

TEST(Memo, TwoCallsThatAgreeAreEnoughUnlessCongestionIsSettling) {
  PhaseMemo plain, settling, noisy;
  for (int call = 0; call < 2; ++call) {
    plain.add(0, {std::array{100_us}, call * 100_us, 0_us}, 100_us);
    settling.add(0, {std::array{100_us}, call * 100_us, 20_ms}, 100_us);
    noisy.add(0, {std::array{(10 + call) * 10_us}, call * 100_us, 0_us}, 100_us);
  }
  EXPECT_EQ(plain.known_from(0), 0);
  EXPECT_EQ(plain.known_from(1), -1);  // more crowded
  EXPECT_EQ(settling.known_from(0), -1);
  EXPECT_EQ(noisy.known_from(0), -1);
}

TEST(Memo, CallsThatRanSideBySideAreNotEnough) {
  PhaseMemo memo;
  for (int group = 0; group < 10; ++group) memo.add(0, {std::array{100_us}, 0_us, 0_us}, 100_us);
  EXPECT_EQ(memo.known_from(0), -1);
  memo.add(0, {std::array{100_us}, 100_us, 0_us}, 100_us);
  EXPECT_EQ(memo.known_from(0), 0);
}

TEST(Memo, CallsThatKeepGettingFasterAreNotKnown) {
  PhaseMemo falling, wavering;
  for (int call = 0; call < 20; ++call) {
    falling.add(0, {std::array{100_us - call * 200_ns}, call * 100_us, 0_us}, 100_us);
    wavering.add(0, {std::array{100_us - call % 2 * 400_ns}, call * 100_us, 0_us}, 100_us);
  }
  EXPECT_EQ(falling.known_from(0), -1);
  EXPECT_EQ(wavering.known_from(0), 0);
}

}  // namespace
}  // namespace nodrop::testing
