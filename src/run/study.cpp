#include "run/study.hpp"

#include <algorithm>

#include "check/check.hpp"
#include "formats/config/origins.hpp"
#include "model/model.hpp"
#include "run/expect.hpp"
#include "run/explain/balance.hpp"
#include "run/explain/explain.hpp"
#include "run/explain/multipath.hpp"
#include "run/explain/slow_flows.hpp"
#include "run/reliability/useful_share.hpp"
#include "run/summary.hpp"

namespace nodrop {
namespace {

// After the run's own errors, which tell what really happened. A rule that the run reports too is not repeated.
void add_errors(std::vector<Finding> errors, Results& results) {
  std::vector<Finding>& findings = results.findings;
  for (const Finding& error : errors) results.rules_broken.push_back(error.rule);
  std::erase_if(errors,
                [&](const Finding& error) { return std::ranges::count(findings, error.rule, &Finding::rule) > 0; });
  const auto is_milder = [](const Finding& finding) { return finding.severity != Severity::error; };
  findings.insert(std::ranges::find_if(findings, is_milder), errors.begin(), errors.end());
}

void add_verdicts(const Model& model, const std::optional<Reliability>& reliability, const RunOptions& options,
                  Results& results) {
  if (reliability && results.status != Status::interrupted) {
    const auto go_on = [&] { return !options.go_on || options.go_on({results.end, 1, results.flows.total}); };
    add_useful_shares(model, *reliability, go_on, results);
  }
  const std::vector<Finding> unmet = unmet_expectations(model.scenario.expect, summary_value(model, results));
  results.findings.insert(results.findings.begin(), unmet.begin(), unmet.end());
}

bool bounds_an_explanation(const Value& expect) {
  return std::ranges::any_of(expect.members(), [](const Value::Member& bound) {
    const auto names = [&](const char* figure) { return bound.key.find(figure) != std::string::npos; };
    return names("ideal_us") || names("network_share") || names("balance") || bounds_an_explanation(bound.value);
  });
}

}  // namespace

Results study(const Model& model, RunOptions options) {
  return study_run(model, options, [&](std::vector<Observer*> observers) {
    options.observers = std::move(observers);
    return simulate(model, options);
  });
}

Results study_run(const Model& model, const RunOptions& options,
                  const std::function<Results(std::vector<Observer*>)>& run) {
  check_expectations(model);
  const std::optional<Reliability> reliability = read_reliability(model.scenario);
  const auto [errors, idle_keys] = check_before_run(model);
  if (options.on_findings) options.on_findings(errors);

  std::vector<Observer*> observers = options.observers;
  SlowFlows slow(model);
  CollisionWatch collisions(model);
  observers.insert(observers.end(), {&slow, &collisions});
  Results results = run(std::move(observers));
  add_balance_results(model, collisions, results);
  explain(model, results, slow.flows());
  explain_multipath(model, results);
  point_at_configurations(model.scenario, model.fabric, results.findings);
  add_errors(errors, results);
  results.findings.insert(results.findings.end(), idle_keys.begin(), idle_keys.end());
  add_verdicts(model, reliability, options, results);
  return results;
}

Results study_briefly(const Model& model, RunOptions options) {
  if (bounds_an_explanation(model.scenario.expect)) return study(model, options);
  check_expectations(model);
  const std::optional<Reliability> reliability = read_reliability(model.scenario);
  options.finds_ideal = false;
  Results results = simulate(model, options);
  add_verdicts(model, reliability, options, results);
  return results;
}

bool went_wrong(const Results& results) {
  return results.fabric_failed() ||
         std::ranges::any_of(results.findings, [](const Finding& finding) { return finding.rule == "expect"; });
}

}  // namespace nodrop
