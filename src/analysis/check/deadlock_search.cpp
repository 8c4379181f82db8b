#include "analysis/check/deadlock_search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/check/dependencies.hpp"
#include "analysis/check/symmetry.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"

namespace nodrop {
namespace {

using Links = std::vector<PortId>;

constexpr std::int64_t usual_work = 2'000'000'000;

Routes routes_without(const Fabric& fabric, const Links& failed) {
  std::vector<bool> live = live_ports(fabric);
  for (const PortId port : failed) live[port] = live[fabric.ports[port].peer] = false;
  return {fabric, fabric.routing.model, live};
}

void examine(const Survey& survey, const Links& failed, CheckResult& result) {
  const Routes routes = routes_without(survey.fabric, failed);
  ++result.search.examined;
  if (auto steps = trace_dependencies(survey, routes, routes).cycle; !steps.empty()) {
    result.cycle = {std::move(steps), failed};
  }
  const RoutingSettings& routing = survey.fabric.routing;
  if (result.transient_cycle || result.cycle || routing.converge <= routing.detect) return;
  if (auto steps = trace_dependencies(survey, survey.fabric.routes, routes).cycle; !steps.empty()) {
    result.transient_cycle = {std::move(steps), failed};
  }
}

// Every combination of k + 1 links is a combination of k and one more, so it is the mirror image of one that extends
// an examined combination by one of its distinct links.
void search_failures(const Survey& survey, std::int64_t max_cases, CheckResult& result) {
  const LinkSymmetry symmetry(survey);
  FailureSearch& search = result.search;
  search.links = std::ssize(symmetry.links());
  std::set<Links> smaller = {{}};
  for (; search.complete_up_to < search.failures; ++search.complete_up_to) {
    std::set<Links> larger;
    for (const Links& base : smaller) {
      for (const PortId link : symmetry.distinct_links(base)) {
        Links failed = base;
        failed.insert(std::ranges::upper_bound(failed, link), link);
        if (!larger.insert(failed).second) continue;
        if (search.examined == max_cases) return result.deadlock_free.reset();
        examine(survey, failed, result);
        if (result.cycle) return;
      }
    }
    smaller = std::move(larger);
  }
}

std::string cycle_text(const Fabric& fabric, const BufferCycle& cycle) {
  std::vector<std::string> switches, flows;
  PrioritySet priorities;
  std::set<std::pair<HostId, HostId>> seen;
  for (const CycleStep& step : cycle.steps) {
    switches.push_back(fabric.nodes[fabric.ports[step.port].node].name);
    priorities.add(step.priority);
    if (seen.emplace(step.from, step.to).second)
      flows.push_back(fabric.nodes[step.from].name + " to " + fabric.nodes[step.to].name);
  }
  const bool one = priorities == PrioritySet::only(lowest_of(priorities));
  return fmt::format("the buffers of {} can wait for each other in a cycle through {}; the flows that close it are {}",
                     one ? fmt::format("priority {}", lowest_of(priorities)) : "priorities " + list_text(priorities),
                     abridged(switches, 16), abridged(flows, 16));
}

std::string failures_text(const Fabric& fabric, const Links& failed) {
  std::vector<std::string> names;
  for (const PortId port : failed) {
    const Value ends = link_value(fabric, port);
    names.push_back(ends.items()[0].text() + " to " + ends.items()[1].text());
  }
  return fmt::format("if the {} {} {}", failed.size() == 1 ? "link" : "links", join(names, " and "),
                     failed.size() == 1 ? "fails" : "fail");
}

std::string cure_for(const Fabric& fabric, const BufferCycle& cycle, bool transient) {
  const auto any_port = [&](const auto& holds) {
    return std::ranges::any_of(cycle.steps,
                               [&](const CycleStep& step) { return holds(fabric.profile(step.port), step); });
  };
  if (any_port([](const PortProfile& port, const CycleStep&) { return port.flow_control == FlowControl::pause; })) {
    return "[[override]]\nswitch.pfc.mode = \"pfc\"\nswitch.deadlock.prevention = \"tagger\"\n"
           "# PAUSE stops every priority, so prevention needs PFC.";
  }
  if (any_port(
          [](const PortProfile& port, const CycleStep& step) { return port.isolation_priority == step.priority; })) {
    return "[[override]]\nswitch.scheduler.isolation = false\nswitch.deadlock.prevention = \"tagger\"\n"
           "# Isolated flows share one priority, however often they bounce.";
  }
  const bool rewritten =
      any_port([](const PortProfile& port, const CycleStep&) { return !port.settings->deadlock.rewrite.empty(); });
  return fmt::format("[[override]]\nswitch.deadlock.prevention = \"tagger\"\n{}{}",
                     rewritten ? "# Also take out switch.deadlock.rewrite.\n" : "",
                     transient ? "# Or let a watchdog clear it: switch.deadlock.detect."
                               : R"(# If no route bounces twice, "hook" is enough. Or set routing.model = "up-down".)");
}

Finding cycle_finding(const Fabric& fabric, const BufferCycle& cycle, bool transient) {
  Finding finding{transient ? Severity::warning : Severity::error, transient ? "transient-cycle" : "deadlock-cycle"};
  if (!cycle.failed.empty()) finding.message = failures_text(fabric, cycle.failed) + ", ";
  if (transient) {
    finding.message += fmt::format("then for the {} between local repair and convergence ",
                                   rounded_text(fabric.routing.converge - fabric.routing.detect));
  }
  finding.message += cycle_text(fabric, cycle);
  for (const CycleStep& step : cycle.steps) finding.where.push_back(fabric.port_label(step.port));
  finding.fix = cure_for(fabric, cycle, transient);
  return finding;
}

Finding incomplete_finding(const FailureSearch& search) {
  return {Severity::warning,
          "search-incomplete",
          fmt::format("the search stopped after {}: it covered every combination of up to {}, but not all of {}",
                      counted(search.examined, "case"), counted(search.complete_up_to, "failed link"),
                      search.complete_up_to + 1),
          {"--failures"},
          fmt::format("[check]\nmax_cases = {}", std::min<std::int64_t>(10 * search.examined, 100'000'000))};
}

void report_lossy_bounces(const Fabric& fabric, const std::vector<PortId>& ports, Flaws& flaws) {
  if (ports.empty()) return;
  const SwitchSettings& settings = *fabric.profile(ports.front()).settings;
  flaws.at_ports(
      {.rule = "bounce-limit",
       .message =
           "a route bounces here once more than there are lossless priorities for, so its packets go on in a lossy one",
       .place = place_if_given(settings.given,
                               settings.given.has("deadlock.bounces") ? "deadlock.bounces" : "deadlock.prevention"),
       .advice = "Raise switch.deadlock.bounces on every switch, or mend the links that force the detour."},
      ports);
}

}  // namespace

std::int64_t dependency_work(const Fabric& fabric) {
  const std::int64_t between_switches =
      std::max<std::int64_t>(std::ssize(fabric.ports) - 2 * std::int64_t{fabric.host_count}, 0);
  return (fabric.routes.class_count() + 20) * between_switches + 20 * std::int64_t{fabric.host_count} + 2000;
}

void search_deadlocks(const Survey& survey, int failures, const CheckSettings& settings, CheckResult& result,
                      Flaws& flaws) {
  const Fabric& fabric = survey.fabric;
  Dependencies now = trace_dependencies(survey, fabric.routes, fabric.routes);
  report_lossy_bounces(fabric, now.turn_lossy, flaws);
  result.deadlock_free = true;
  result.search.failures = failures;
  if (!now.cycle.empty()) {
    result.cycle = {std::move(now.cycle), {}};
  } else if (failures > 0) {
    search_failures(
        survey, settings.max_cases.value_or(std::max<std::int64_t>(usual_work / dependency_work(fabric), 4)), result);
  }
  if (result.cycle) {
    result.deadlock_free = false;
    flaws.of_fabric(cycle_finding(fabric, *result.cycle, false));
  }
  if (result.transient_cycle) flaws.of_fabric(cycle_finding(fabric, *result.transient_cycle, true));
  if (!result.deadlock_free.has_value()) flaws.of_fabric(incomplete_finding(result.search));
}

Value link_value(const Network& network, PortId port) {
  const NodeId node = network.ports[port].node, peer = network.peer_node(port);
  int parallel = 0;
  for (const PortId other : network.ports_of(node)) parallel += network.peer_node(other) == peer ? 1 : 0;
  return Value::list({parallel > 1 ? network.port_label(port) : network.nodes[node].name, network.nodes[peer].name});
}

}  // namespace nodrop
