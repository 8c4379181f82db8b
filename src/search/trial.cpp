#include "search/trial.hpp"

#include <fmt/core.h>

#include "check/check.hpp"
#include "core/input_log.hpp"
#include "core/json.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "model/model.hpp"
#include "packet/mpi/split_run.hpp"
#include "run/study.hpp"
#include "run/summary.hpp"
#include "search/run_store.hpp"
#include "search/spread.hpp"

namespace nodrop {
namespace {

std::string reason_of(const InputError& error) {
  const Diagnostic& first = error.diagnostics().front();
  const std::string place = first.place.line > 0 ? to_text(first.place) + ": " : "";  // a row shows its own values
  return fmt::format("{}{}{}{}", place, first.cause, first.fix.empty() ? "" : "; ", first.fix);
}

Value perform(const Trial& trial, EngineChoice engine) {
  try {
    const InputLog inputs;
    const Model model(trial.scenario());
    if (const std::vector<Finding> errors = trial.is_brief ? check_before_run(model).errors : std::vector<Finding>{};
        !errors.empty()) {
      const std::string& rule = errors.front().rule;
      return Value::table({{"error", "check finds the error " + rule}, {"check_errors", Value::list({Value(rule)})}});
    }
    const RunOptions options{.threads = 1, .engine = engine};
    const Results results = trial.is_brief ? study_briefly(model, options) : study(model, options);
    return Value::table({{"went_wrong", went_wrong(results)},
                         {"check_errors", Value::list_of(results.rules_broken)},
                         {"inputs", inputs_value(inputs, trial)},
                         {"summary", summary_value(model, results)}});
  } catch (const InputError& error) {
    return Value::table({{"error", reason_of(error)}, {"bad_input", true}});
  } catch (const std::bad_alloc& shortage) {
    return Value::table({{"error", std::string(split_lines(shortage_text(shortage)).front())}});
  } catch (const std::exception& error) {
    return Value::table({{"error", error.what()}});
  }
}

TrialOutcome outcome_of(const Value& record) {
  return {record["summary"], record["error"].string(), record["bad_input"].flag(), record["went_wrong"].flag(),
          record["check_errors"]};
}

// Trials on their way to other ranks.
struct PackedTrials {
  struct One {
    std::size_t base = 0;
    std::vector<std::string> assignments;
    bool is_brief = false;

    void fields(Archive& archive) { archive(base, assignments, is_brief); }
  };

  PackedTrials() = default;
  PackedTrials(const std::vector<Trial>& trials, const std::vector<std::size_t>& chosen) {
    std::map<const Scenario*, std::size_t> numbers;
    for (const std::size_t i : chosen) {
      const auto [number, is_new] = numbers.try_emplace(trials[i].base, bases.size());
      if (is_new) bases.emplace_back(*trials[i].base);
      each.push_back({number->second, trials[i].assignments, trials[i].is_brief});
    }
  }

  void fields(Archive& archive) { archive(bases, each); }

  std::vector<PackedScenario> bases;
  std::vector<One> each;
};

}  // namespace

Scenario Trial::scenario() const { return make_scenario(base->document, base->file, assignments); }

std::string TrialOutcome::trouble() const {
  if (!went_wrong) return error;
  const std::string& status = summary["status"].string();
  if (status != "completed" && status != "stopped") return status;
  return summary["findings"].items().front()["message"].string();  // an unmet bound of [expect]
}

std::vector<TrialOutcome> run_trials(const std::vector<Trial>& trials, const WorkerOptions& options,
                                     const std::string& store) {
  RunStore kept(store, options.engine);
  std::vector<TrialOutcome> outcomes(trials.size());
  std::vector<std::string> keys(trials.size());
  std::vector<std::size_t> to_run;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (options.go_on && !options.go_on(i - to_run.size())) return outcomes;
    keys[i] = kept.key_of_trial(trials[i]);
    outcomes[i] = outcome_of(kept.find(keys[i], trials[i]));
    outcomes[i].reused = outcomes[i].has_ended();
    if (!outcomes[i].reused) to_run.push_back(i);
  }
  WorkerOptions rest = options;
  if (options.go_on) rest.go_on = [&](std::size_t done) { return options.go_on(trials.size() - to_run.size() + done); };
  const auto work = [&](std::size_t job) { return compact_json_text(perform(trials[to_run[job]], options.engine)); };
  const auto done = [&](std::size_t job, const WorkerReply& reply) {
    Value record = reply.text.empty() ? Value::table({{"error", reply.failure}}) : parse_json(reply.text, "");
    if (const std::string changed = kept.changed_input(record, trials[to_run[job]]); !changed.empty())
      record = Value::table({{"error", in_quotes(changed) + " was changed while the runs were being made"}});
    outcomes[to_run[job]] = outcome_of(record);
    if (!record["summary"].is_null()) kept.keep(keys[to_run[job]], record);
  };
  if (options.processes == nullptr) {
    run_in_workers(to_run.size(), rest, work, done);
    return outcomes;
  }
  options.processes->set_engaged(true);
  options.processes->order(ProcessOrder::run_trials, PackedTrials(trials, to_run), options.engine);
  run_on_ranks(*options.processes, to_run.size(), rest, work, done);
  options.processes->set_engaged(false);
  return outcomes;
}

void follow_trials(Processes& processes, Archive& order) {
  PackedTrials trials;
  EngineChoice engine{};
  order(trials, engine);
  std::vector<Scenario> bases;
  bases.reserve(trials.bases.size());
  for (const PackedScenario& base : trials.bases) bases.push_back(base.unpacked());
  work_for_rank_0(processes, [&](std::size_t job) {
    const PackedTrials::One& trial = trials.each[job];
    return compact_json_text(perform({&bases[trial.base], trial.assignments, trial.is_brief}, engine));
  });
}

std::string assignment_of(const std::string& key, const Value& value) {
  std::string text = key + '=';
  for (const char c : toml_value_text(value)) text += c == '#' ? "\\u0023" : std::string(1, c);  // not a comment
  return text;
}

std::int64_t seed_after(std::int64_t seed, std::int64_t steps) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(seed) + steps);
}

}  // namespace nodrop
