#pragma once

#include "analysis/check/check.hpp"
#include "analysis/check/flaws.hpp"
#include "analysis/check/survey.hpp"

namespace nodrop {

// Roughly the steps that one dependency graph of the fabric takes.
std::int64_t dependency_work(const Fabric& fabric);

// Looks for a cycle as the fabric stands and then with up to `failures` failed links, fewest first. Fills all of
// `result` but its findings, which go to `flaws`.
void search_deadlocks(const Survey& survey, int failures, const CheckSettings& settings, CheckResult& result,
                      Flaws& flaws);

// A link as scenarios name it: ["leaf0", "spine1"], with ports if it has parallel ones.
Value link_value(const Network& network, PortId port);

}  // namespace nodrop
