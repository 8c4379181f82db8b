#include "flow/fluid/backlog.hpp"

#include <gtest/gtest.h>

namespace nodrop::testing {
namespace {

TEST(Backlog, TheOldestBytesLeaveFirstWithTheirMarks) {
  Backlog backlog;
  backlog.push({{100, 10}, {300, 0}});
  backlog.push({{0, 0}, {0, 0}, {600, 600}});
  std::vector<Load> out(3);
  backlog.pop(200, out);
  EXPECT_EQ(out[0].bytes, 50);
  EXPECT_EQ(out[0].marked, 5);
  EXPECT_EQ(out[1].bytes, 150);
  EXPECT_EQ(out[2].bytes, 0);

  // The first flow leaves, and the last one takes its place.
  backlog.drop(0);
  backlog.move(2, 0);
  EXPECT_EQ(backlog.bytes(), 750);
  out.assign(2, {});
  backlog.pop(450, out);
  EXPECT_EQ(out[1].bytes, 150);
  EXPECT_EQ(out[0].marked, 300);
  EXPECT_EQ(backlog.bytes_of(0), 300);
}

}  // namespace
}  // namespace nodrop::testing
