#include "search/tune_settings.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "core/toml.hpp"
#include "scenario/reference.hpp"
#include "scenario/scenario.hpp"
#include "search/trial.hpp"

namespace nodrop {
namespace {

void add_axes(const std::string& key, const Value& value, std::vector<Axis>& axes) {
  for (const auto& [inner, member] : value.members())
    add_axes(key.empty() ? inner : fmt::format("{}.{}", key, inner), member, axes);
  if (value.is_table() || value.is_null()) return;
  if (key.empty())
    throw InputError(value.place, "tune.vary must be a table", R"(write vary.nic.ack_every = "1..64:x2")");
  std::vector<std::string> items;
  for (const Value& item : value.items()) items.push_back(item.is_string() ? item.string() : toml_value_text(item));
  axes.push_back(read_axis(key + '=' + (value.is_list() ? join(items, ",") : value.text()), value.place));
}

Value as_list(const Value& value) { return value.is_list() || value.is_null() ? value : Value::list({value}); }

}  // namespace

void TuneSettings::declare(Parameters& p) {
  p.add("goal", goal, "`time`, `tail`, `pauses`, or a figure of the summary.").by_default("`\"time\"`");
  p.add("budget", budget, "The most runs, with those that confirm the winner.").between(1, most_trials);
  p.add("keys", keys, "Search only these of the usual keys. Each is a key, a part of one, or a pattern.")
      .by_default("all, unless `vary` is given");
  p.add("vary", vary, "Any other keys to search, each with its values as for `sweep --vary`.");
  p.add("workloads", workloads,
        "Files whose `traffic`, `fault`, `stop` and `expect` must also do well on this fabric.");
  p.add("allow_drops", allow_drops, "Accept settings under which switches drop packets for lack of room.");
  p.add("must_pass_check", must_pass_check, "Refuse settings in which `nodrop check` finds an error.");
  p.add("time_allowance", time_allowance, "How much longer the job may take, for the sake of another goal.");
  p.choice("method", method, {"evolution", "random"}, "`random` is there to compare with.");
}

TuneSettings read_tune_settings(const Scenario& scenario) {
  auto settings = read_settings<TuneSettings>(scenario.tune, "tune");
  settings.budget_place = scenario.tune["budget"].is_null() ? Place{scenario.file} : scenario.tune["budget"].place;
  settings.keys = as_list(settings.keys);
  settings.workloads = as_list(settings.workloads);
  for (Value& name : settings.workloads.items()) {
    const Place place = name.place;
    name = scenario.path_of(name);
    name.place = place;
  }
  add_axes("", settings.vary, settings.axes);
  return settings;
}

Section tune_section() {
  return section_of<TuneSettings>("tune", "", "What `nodrop tune` may change, and to what end.");
}

}  // namespace nodrop
