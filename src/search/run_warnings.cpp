#include "search/run_warnings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/check.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

Finding finding_of(const Value& item) {
  const std::string& severity = item["severity"].string();
  Finding finding{severity == "error"     ? Severity::error
                  : severity == "warning" ? Severity::warning
                                          : Severity::note,
                  item["rule"].string(),
                  item["message"].string(),
                  {},
                  item["fix"].string()};
  for (const Value& place : item["where"].items()) finding.where.push_back(place.string());
  return finding;
}

}  // namespace

std::vector<std::string> RunWarnings::add(const std::string& name, const std::vector<TrialOutcome>& runs) {
  constexpr std::size_t most_examples = 5;
  std::vector<std::string> rules;
  for (const TrialOutcome& run : runs) {
    if (run.summary.is_null()) continue;
    ++runs_;
    approximate_runs_ += static_cast<int>(run.is_approximate());
    for (const Value& item : run.summary["findings"].items()) {
      const std::string& rule = item["rule"].string();
      const bool is_note = item["severity"].string() == "note";
      if (rule == "expect") continue;  // a missed bound is the row's note
      if (is_note && !is_about_a_setting(rule)) continue;
      if (!is_note && std::ranges::count(rules, rule) == 0) rules.push_back(rule);
      const std::string& subject = is_about_a_setting(rule) ? item["message"].string() : rule;
      if (std::ranges::count(met_, subject, &Met::subject) == 0) met_.push_back({subject, name, runs_});
      Met& met = *std::ranges::find(met_, subject, &Met::subject);
      met.runs += static_cast<int>(met.last_run != runs_);
      met.last_run = runs_;
      if (met.first_run == runs_ && met.examples.size() < most_examples) met.examples.push_back(finding_of(item));
    }
  }
  return rules;
}

std::vector<Finding> RunWarnings::findings() const {
  std::vector<Finding> all;
  if (approximate_runs_ > 0 && approximate_runs_ < runs_) {
    all.push_back({Severity::warning,
                   "mixed-engines",
                   fmt::format("{} of {} runs were approximate and the rest exact, so a small difference may be the "
                               "engines' own.",
                               approximate_runs_, runs_),
                   {},
                   "add --approximate or --exact"});
  }
  for (const Met& met : met_) {
    const std::string share = met.runs == runs_ ? "every run" : fmt::format("{} of {} runs", met.runs, runs_);
    for (Finding finding : met.examples) {
      finding.message = fmt::format("In {}, as with {}: {}", share, met.first_name, finding.message);
      all.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(all, {}, &Finding::severity);
  return all;
}

}  // namespace nodrop
