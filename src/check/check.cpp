#include "check/check.hpp"

#include <algorithm>
#include <iterator>

#include "check/deadlock_search.hpp"
#include "check/rules.hpp"
#include "formats/config/origins.hpp"
#include "formats/config/peer_fixes.hpp"
#include "model/model.hpp"
#include "scenario/reference.hpp"

namespace nodrop {
namespace {

std::vector<Rule> all_rules() {
  std::vector<Rule> all;
  for (const std::vector<Rule>& rules : rule_files()) all.insert(all.end(), rules.begin(), rules.end());
  std::ranges::stable_sort(all, {}, &Rule::subject);
  return all;
}

CheckResult apply_rules(const Model& model, const CheckOptions& options, bool before_run) {
  constexpr std::int64_t work_before_run = 200'000'000, usual_work = 2'000'000'000;
  const Value& table = model.scenario.check;
  const auto settings = read_settings<CheckSettings>(table, "check");
  std::vector<std::string> ids = {"deadlock-cycle", "transient-cycle", "bounce-limit", "search-incomplete"};
  for (const Rule& rule : all_rules()) ids.insert(ids.end(), rule.ids.begin(), rule.ids.end());
  for (const Finding& finding : model.fabric.findings) ids.push_back(finding.rule);
  for (const std::string& id : configs::import_rules()) ids.push_back(id);
  Survey survey(model);
  const configs::ImportRecord& record = survey.import;
  Value waivers = record.waivers();
  for (const Value& waiver : settings.waive.items()) waivers.push(waiver);
  if (!settings.waive.is_list() && !settings.waive.is_null()) waivers.push(settings.waive);
  Flaws flaws(model.fabric, waivers, ids);

  CheckResult result;
  const std::int64_t work = dependency_work(model.fabric);
  const std::int64_t max_cases = settings.max_cases.value_or(std::max<std::int64_t>(usual_work / work, 4));
  if (!before_run) {
    search_deadlocks(survey, options.failures, max_cases, result, flaws);
  } else if (work <= work_before_run) {
    search_deadlocks(survey, 0, work_before_run / 4 / work, result, flaws);
  }
  survey.max_fault_states = before_run ? 0 : max_cases;
  for (const Rule& rule : all_rules()) {
    if (rule.worst == Severity::error || rule.ids.front() == idle_key_rule || !before_run) rule.apply(survey, flaws);
  }
  for (const Finding& finding : model.fabric.findings) flaws.of_fabric(finding);
  std::vector<configs::Observation> observations = record.observations();
  configs::PeerFixes(record, model.fabric).improve(observations);
  for (Finding& finding : flaws.observed(observations)) {
    if (finding.rule != "unrelated")
      (finding.rule == "assumed" ? result.assumptions : result.findings).push_back(std::move(finding));
  }
  std::vector<Finding> found = flaws.findings();
  point_at_configurations(model.scenario, model.fabric, record, found);
  std::ranges::move(found, std::back_inserter(result.findings));
  std::ranges::stable_sort(result.findings, {}, &Finding::severity);
  return result;
}

}  // namespace

bool CheckResult::has_errors() const {
  return std::ranges::any_of(findings, [](const Finding& finding) { return finding.severity == Severity::error; });
}

bool CheckResult::has_warnings() const {
  return std::ranges::any_of(findings, [](const Finding& finding) { return finding.severity == Severity::warning; });
}

CheckResult check(const Model& model, const CheckOptions& options) { return apply_rules(model, options, false); }

FindingsBeforeRun check_before_run(const Model& model) {
  FindingsBeforeRun found;
  for (Finding& finding : apply_rules(model, {}, true).findings) {
    if (finding.severity == Severity::error) {
      found.errors.push_back(std::move(finding));
    } else if (finding.rule == idle_key_rule) {
      found.idle_keys.push_back(std::move(finding));
    }
  }
  return found;
}

std::vector<Section> check_sections() {
  return {section_of<CheckSettings>("check", "", "Settings of `nodrop check`."),
          section_of<Waiver>("check.waive[]", "", "A finding that you accept. It becomes a note.")};
}

}  // namespace nodrop
