#include "flow/fluid/agenda.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/random.hpp"

namespace nodrop::testing {
namespace {

TEST(Agenda, GivesEventsByTimeAndThenInTheOrderOfAdding) {
  Random random(1);
  Agenda agenda;
  std::vector<std::pair<Time, std::uint32_t>> added, taken;
  const auto add = [&] {
    const Time at = agenda.now() + Time{static_cast<std::int64_t>(random.below(4) << random.below(40))};
    agenda.add(at, FlowEvent::wake, added.size());
    added.emplace_back(at, added.size());
  };
  for (int i = 0; i < 100; ++i) add();
  while (agenda.next() != never) {
    agenda.move_to(random.chance(0.5) ? agenda.next() : agenda.now() + (agenda.next() - agenda.now()) / 2);
    if (!agenda.has_event_now()) continue;
    taken.emplace_back(agenda.now(), agenda.take().id);
    if (added.size() < 2000) add();
  }
  std::ranges::sort(added);
  EXPECT_EQ(taken, added);
}

}  // namespace
}  // namespace nodrop::testing
