#include "report/tune_report.hpp"

#include <fmt/core.h>

#include "core/result_version.hpp"
#include "core/table.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

Value estimate_value(const Estimate& estimate) {
  return Value::table({{"mean", estimate.mean}, {"ci95", estimate.margin}});
}

Value figures_value(const Goal& goal, const std::vector<Estimate>& figures) {
  Value table = Value::table();
  const std::vector<std::string> names = goal.shown_figures();
  for (std::size_t i = 0; i < figures.size(); ++i) table.append(names[i], estimate_value(figures[i]));
  return table;
}

}  // namespace

std::string tuning_text(const Tuning& tuning) {
  if (tuning.interrupted) return fmt::format("Interrupted after {}.\n", counted(tuning.runs, "run"));
  std::string text;
  Table changes{{"setting", "before", "after"}};
  for (const KnobChange& change : tuning.changes) changes.rows.push_back({change.key, change.before, change.after});
  if (!changes.rows.empty()) text += changes.text() + '\n';
  const std::vector<std::string> names = tuning.goal.shown_figures();
  for (const Tuning::Workload& workload : tuning.workloads) {
    Table table{{workload.file, "before", "±", tuning.improved ? "after" : "best found", "±"}};
    for (std::size_t i = 0; i < names.size(); ++i) {
      table.rows.push_back({names[i], figure_text(workload.before[i].mean), figure_text(workload.before[i].margin),
                            figure_text(workload.after[i].mean), figure_text(workload.after[i].margin)});
    }
    text += table.text() + '\n';
  }
  text += fmt::format("{}. Means of {} fresh seeds; ± is the 95% confidence interval.\n",
                      counted(tuning.runs, tuning.approximate ? "approximate run" : "run"), tuning.fresh_seeds.size());
  text += wrap(printable(tuning.conclusion), 110, "") + '\n';
  for (const Finding& finding : tuning.findings) text += to_text(finding);
  return text;
}

Value tuning_value(const Tuning& tuning) {
  Value changes = Value::list(), workloads = Value::list();
  for (const KnobChange& change : tuning.changes)
    changes.push(Value::table({{"key", change.key}, {"before", change.before}, {"after", change.after}}));
  for (const Tuning::Workload& workload : tuning.workloads) {
    workloads.push(Value::table({{"file", workload.file},
                                 {"before", figures_value(tuning.goal, workload.before)},
                                 {"after", figures_value(tuning.goal, workload.after)}}));
  }
  return Value::table({{"version", result_version},
                       {"goal", tuning.goal.figure},
                       {"improved", tuning.improved},
                       {"conclusion", tuning.interrupted ? "Interrupted." : tuning.conclusion},
                       {"gain_percent", tuning.interrupted ? Value() : estimate_value(tuning.gain_percent)},
                       {"changes", changes},
                       {"workloads", workloads},
                       {"fresh_seeds", Value::list_of(tuning.fresh_seeds)},
                       {"run_count", tuning.runs},
                       {"approximate", tuning.approximate},
                       {"interrupted", tuning.interrupted},
                       {"findings", to_value(tuning.findings)}});
}

}  // namespace nodrop
