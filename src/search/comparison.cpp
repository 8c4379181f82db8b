// What the runs of a sweep show. Rows are compared seed by seed, and the intervals widen with the number of rows, so
// that among many equal rows none is called better.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "search/sweep.hpp"

namespace nodrop {
namespace {

bool has_status(const TrialOutcome& run, std::string_view status) { return run.summary["status"].string() == status; }

// Empty unless every run has the figure. The time at which a fabric failed is no figure of merit.
std::vector<double> values_of(const SweepRow& row, const std::string& figure) {
  std::vector<double> values;
  for (const TrialOutcome& run : row.runs) {
    const std::optional<double> value = summary_figure(run.summary, figure);
    if (!value || !(has_status(run, "completed") || has_status(run, "stopped"))) return {};
    values.push_back(*value);
  }
  return values;
}

void describe(SweepRow& row, const Sweep& sweep, const Intervals& intervals) {
  const auto note_if = [&](const auto& applies, const auto& text) {
    const auto count = std::ranges::count_if(row.runs, applies);
    if (count == 0 || !row.note.empty()) return;
    row.note = text(*std::ranges::find_if(row.runs, applies));
    if (count < sweep.seeds) row.note += fmt::format(" ({} of {} seeds)", count, sweep.seeds);
  };
  note_if([](const TrialOutcome& run) { return !run.trouble().empty(); }, std::mem_fn(&TrialOutcome::trouble));
  row.went_wrong = !row.note.empty();
  note_if([](const TrialOutcome& run) { return !run.has_ended(); }, [](const auto&) { return "not run"; });
  note_if([](const TrialOutcome& run) { return has_status(run, "stopped"); },
          [](const auto&) { return "stopped with work left"; });
  if (values_of(row, sweep.goal.figure).empty()) {
    if (row.note.empty()) row.note = "the summary has no figure " + in_quotes(sweep.goal.figure);
    return;
  }
  for (const std::string& figure : sweep.goal.shown_figures())
    row.figures.push_back(intervals.of(values_of(row, figure)));
}

SweepVerdict judge(const Sweep& sweep, const Intervals& intervals, const SweepRow& row, const SweepRow& other) {
  const std::vector<double> own = values_of(row, sweep.goal.figure), others = values_of(other, sweep.goal.figure);
  if (own == others) return SweepVerdict::same;
  if (sweep.seeds < least_seeds_to_compare) return SweepVerdict::untested;
  const Estimate difference = intervals.of_difference(own, others);
  const bool means_agree = (difference.mean < 0) == (mean_of(own) < mean_of(others));
  if (!difference.excludes_zero() || !means_agree) return SweepVerdict::noise;
  return sweep.goal.as_cost(difference.mean) < 0 ? SweepVerdict::better : SweepVerdict::worse;
}

void compare_with_reference(Sweep& sweep) {
  const auto has_figures = [](const SweepRow& row) { return !row.figures.empty(); };
  const auto reference = std::ranges::find_if(sweep.rows, has_figures);
  if (reference == sweep.rows.end() || (sweep.ranks_failures && reference != sweep.rows.begin())) return;
  const Intervals intervals(sweep.seeds, static_cast<double>(std::ranges::count_if(sweep.rows, has_figures) - 1));
  const double base = reference->figures.front().mean;
  for (SweepRow& row : sweep.rows) {
    if (!has_figures(row) || &row == &*reference) continue;
    row.verdict = judge(sweep, intervals, row, *reference);
    if (base != 0) row.change_percent = 100 * (row.figures.front().mean - base) / std::abs(base);
  }
  reference->verdict = SweepVerdict::reference;
}

std::string too_few_seeds(const Sweep& sweep) {
  return fmt::format("With {} that may be the luck of the hash: use --seeds 5 or more.", counted(sweep.seeds, "seed"));
}

std::string winner_text(const Sweep& sweep) {
  std::vector<const SweepRow*> sound;
  for (const SweepRow& row : sweep.rows) {
    if (!row.went_wrong && !row.figures.empty()) sound.push_back(&row);
  }
  if (sound.size() < 2)
    return sweep.rows.size() == 1 ? "" : "Fewer than two rows ran without trouble: there is no winner.";
  const SweepRow& best = **std::ranges::min_element(
      sound, {}, [&](const SweepRow* row) { return sweep.goal.as_cost(row->figures.front().mean); });
  const auto count = static_cast<double>(sound.size());
  const Intervals intervals(sweep.seeds, count * (count - 1) / 2);  // any row might have come out best
  std::int64_t equal = 0, close = 0;
  for (const SweepRow* row : sound) {
    const SweepVerdict verdict = judge(sweep, intervals, best, *row);
    equal += static_cast<int>(verdict == SweepVerdict::same && row != &best);
    close += static_cast<int>(verdict == SweepVerdict::noise);
  }
  if (equal + 1 == std::ssize(sound)) return fmt::format("No winner: every row has the same {}.", sweep.goal.figure);
  const std::string lead =
      fmt::format("{}{} has the best {}", in_quotes(best.name()),
                  equal > 0 ? ", like " + counted(equal, "other row") + ',' : "", sweep.goal.figure);
  if (sweep.seeds < least_seeds_to_compare) return lead + ". " + too_few_seeds(sweep);
  if (close == 0) return lead + ", by more than noise.";
  return fmt::format("No clear winner: {}, but is within noise of {}.", lead, counted(close, "other row"));
}

std::string rank_failures(Sweep& sweep) {
  std::stable_sort(sweep.rows.begin() + 1, sweep.rows.end(), [&](const SweepRow& a, const SweepRow& b) {
    const auto harm = [&](const SweepRow& row) {
      if (row.figures.empty()) return row.went_wrong ? HUGE_VAL : -HUGE_VAL;
      return sweep.goal.as_cost(row.figures.front().mean);
    };
    return harm(a) > harm(b);
  });
  if (sweep.rows.size() == 1)
    return "There is nothing to rank: the loss of any link or switch leaves a host with no link.";
  if (sweep.rows.front().figures.empty()) return "The intact fabric gives no figure to compare with.";
  const auto fatal = std::ranges::count_if(sweep.rows, [](const SweepRow& row) { return row.figures.empty(); });
  if (fatal > 0)
    return fmt::format("The job does not survive {}.", counted(fatal, "of these losses", "of these losses"));
  if (sweep.seeds < least_seeds_to_compare) {
    return fmt::format("Losing {} costs most. {}", in_quotes(sweep.rows[1].name()), too_few_seeds(sweep));
  }
  const auto harmful = std::ranges::count(sweep.rows, SweepVerdict::worse, &SweepRow::verdict);
  if (harmful == 0) return "No single loss costs more than noise.";
  return fmt::format("{} of {} losses cost more than noise. Of those, {} has the worst mean.", harmful,
                     sweep.rows.size() - 1,
                     in_quotes(std::ranges::find(sweep.rows, SweepVerdict::worse, &SweepRow::verdict)->name()));
}

}  // namespace

const char* to_text(SweepVerdict verdict) {
  constexpr std::array names = {"", "reference", "better", "worse", "noise", "same", "untested"};
  return names[static_cast<int>(verdict)];
}

void compare_rows(Sweep& sweep) {
  const Intervals intervals(sweep.seeds);
  for (SweepRow& row : sweep.rows) {
    describe(row, sweep, intervals);
    sweep.reused += std::ranges::count_if(row.runs, &TrialOutcome::reused);
    sweep.interrupted = sweep.interrupted || !std::ranges::all_of(row.runs, &TrialOutcome::has_ended);
  }
  compare_with_reference(sweep);
  sweep.conclusion = sweep.ranks_failures ? rank_failures(sweep) : winner_text(sweep);
  if (sweep.interrupted) sweep.conclusion = "Interrupted before all runs had ended.";
}

}  // namespace nodrop
