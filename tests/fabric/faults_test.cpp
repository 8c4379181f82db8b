#include "fabric/faults.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "scenario/codec.hpp"
#include "support/fabrics.hpp"

namespace nodrop::testing {
namespace {

// What happens to host0 or its link: "MICROSECONDS STATE" for each change.
std::vector<std::string> changes_by(const std::string& faults, const std::string& topology = "") {
  const Scenario scenario =
      scenario_of(fmt::format("topology = {{ kind = 'star', hosts = 2{} }}\nfault = [{}]", topology, faults));
  const Fabric fabric = build_fabric(scenario);
  const auto is_host0s = [&](PortId port) { return port == 0 || fabric.ports[port].peer == 0; };
  std::vector<std::string> changes;
  for (const FaultEvent& event : read_faults(scenario.faults, fabric)) {
    if (std::ranges::none_of(event.links, is_host0s) && std::ranges::count(event.nodes, 0) == 0) continue;
    std::string state = "down";
    if (event.type == FaultEvent::Type::loss) state = fmt::format("{}", event.probability);
    if (event.speed > Rate{}) state = fmt::format("{:g}G", gbps(event.speed));
    if (event.type == FaultEvent::Type::storm) state = list_text(event.priorities);
    changes.push_back(fmt::format("{:g} {}", microseconds(event.at), event.begins ? state : "well"));
  }
  return changes;
}

std::string spell(const std::string& keys, int from_us, int to_us = 0) {
  const std::string duration = to_us > 0 ? fmt::format(", duration = '{}us'", to_us - from_us) : "";
  return fmt::format("{{ {}, at = '{}us'{} }},", keys, from_us, duration);
}

using ::testing::ElementsAre;

TEST(OverlappingFaults, TheEarlierHoldsAgainWhenTheLaterRunsOut) {
  EXPECT_THAT(changes_by(spell("kind = 'loss', probability = 0.001", 0) +
                         spell("kind = 'loss', probability = 0.5, link = ['switch0', 'host0']", 10, 20)),
              ElementsAre("0 0.001", "10 0.5", "20 0.001"));
  EXPECT_THAT(changes_by(spell("kind = 'slow-host', speed = '10G', host = 0", 0, 30) +
                         spell("kind = 'slow-host', speed = '1G', host = '0-1'", 10, 20)),
              ElementsAre("0 10G", "10 1G", "20 10G", "30 well"));
}

TEST(OverlappingFaults, OneThatIsListedLastDoesNotEndItsSuccessor) {
  const std::string slow = "kind = 'slow-link', link = ['host0', 'switch0'], speed = ";
  EXPECT_THAT(changes_by(spell(slow + "'1G'", 10, 20) + spell(slow + "'10G'", 0, 10)),
              ElementsAre("0 10G", "10 1G", "10 1G", "20 well"));
}

TEST(OverlappingFaults, ALinkIsDownUntilTheLastRunsOutOrItIsBroughtUp) {
  const std::string link = ", link = ['host0', 'switch0']", down = "kind = 'link-down'" + link;
  EXPECT_THAT(changes_by(spell(down, 0, 50) + spell(down, 10, 20)), ElementsAre("0 down", "10 down", "50 well"));
  EXPECT_THAT(changes_by(spell(down, 0) + spell("kind = 'link-up'" + link, 5) + spell(down, 10, 20)),
              ElementsAre("0 down", "5 well", "10 down", "20 well"));
  EXPECT_THAT(changes_by(spell(down, 10, 20), ", down = [['switch0', 'host0']]"), ElementsAre("10 down"));
}

TEST(OverlappingFaults, PauseStormsAddUp) {
  EXPECT_THAT(changes_by(spell("kind = 'pause-storm', host = 0, priority = 3", 0, 20) +
                         spell("kind = 'pause-storm', host = 0, priority = 4", 10, 30)),
              ElementsAre("0 [3]", "10 [3, 4]", "20 [4]", "30 well"));
}

}  // namespace
}  // namespace nodrop::testing
