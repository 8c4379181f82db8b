#include "run/diagnosis/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "check/check.hpp"
#include "core/text.hpp"
#include "formats/config/origins.hpp"
#include "model/model.hpp"
#include "run/diagnosis/coverage.hpp"

namespace nodrop {
namespace {

template <class Items>
void move_to_end(Items& to, Items& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

void remove_repeats(std::vector<std::string>& names) {
  std::set<std::string> known;
  std::erase_if(names, [&](const std::string& name) { return !known.insert(name).second; });
}

// Many of one rule are one fault of the fabric, which the worst stands for.
std::vector<Cause> gather_alike(std::vector<Cause> causes) {
  constexpr int most_apart = 3;
  std::map<std::pair<Severity, std::string>, int> counts;
  for (const Cause& cause : causes) ++counts[{cause.finding.severity, cause.finding.rule}];
  std::map<std::pair<Severity, std::string>, std::size_t> worst;
  std::vector<Cause> gathered;
  for (Cause& cause : causes) {
    const std::pair key(cause.finding.severity, cause.finding.rule);
    const auto [first, is_first] = worst.try_emplace(key, gathered.size());
    if (is_first && counts[key] > most_apart) {
      cause.finding.message +=
          fmt::format("{} The like was found at {}.", cause.finding.message.ends_with('.') ? "" : ".",
                      counted(counts[key] - 1, "more place"));
    }
    if (is_first || counts[key] <= most_apart) {
      gathered.push_back(std::move(cause));
      continue;
    }
    Cause& all = gathered[first->second];
    if (!cause.finding.where.empty()) all.finding.where.push_back(cause.finding.where.front());
    if (!cause.evidence.empty()) all.evidence.push_back(cause.evidence.front());
    move_to_end(all.ports, cause.ports);
    move_to_end(all.victims, cause.victims);
    for (Value& fault : cause.faults.items()) all.faults.push(std::move(fault));
    for (Value& ends : cause.links_down.items()) all.links_down.push(std::move(ends));
    for (Value& entry : cause.overrides.items()) all.overrides.push(std::move(entry));
  }
  return gathered;
}

// Sets each symptom against what `check` finds at its ports, and cites the line of the setting behind it.
class ConfigurationTies {
 public:
  explicit ConfigurationTies(const Model& model) : model_(model), fabric_(model.fabric) {}

  void tie(std::vector<Cause>& causes) {
    std::vector<Finding> probes;
    std::vector<Cause*> probed;
    for (Cause& cause : causes) {
      std::vector<std::string> labels;
      for (const PortId port : cause.ports) {
        if (port < fabric_.ports.size() && labels.size() < 64) labels.push_back(fabric_.port_label(port));
      }
      if (labels.empty() || cause.finding.severity == Severity::note) continue;
      add_flaw(cause);
      if (cause.setting.empty()) continue;
      probes.push_back({.where = labels, .fix = cause.setting});
      probed.push_back(&cause);
    }
    const std::vector<Finding> asked = probes;
    point_at_configurations(model_.scenario, fabric_, probes);
    for (std::size_t i = 0; i < probes.size(); ++i) {
      std::erase_if(probes[i].where,
                    [&](const std::string& place) { return std::ranges::count(asked[i].where, place) > 0; });
      std::vector<std::string>& where = probed[i]->finding.where;
      where.insert(where.begin(), probes[i].where.begin(), probes[i].where.end());
    }
  }

 private:
  bool is_about(const Finding& flaw, const Cause& cause) const {
    if (flaw.severity == Severity::note || std::ranges::count(cause.check_rules, flaw.rule) == 0) return false;
    const std::set<std::string> places(flaw.where.begin(), flaw.where.end());
    return std::ranges::any_of(cause.ports, [&](PortId port) {
      if (port >= fabric_.ports.size()) return false;
      const PortId far = fabric_.ports[port].peer;
      const bool is_of_link = far != no_id && flaw.rule != "headroom" && places.contains(fabric_.port_label(far));
      return is_of_link || places.contains(fabric_.port_label(port)) || places.contains(fabric_.link_label(port)) ||
             places.contains(fabric_.nodes[fabric_.ports[port].node].name);
    });
  }

  void add_flaw(Cause& cause) {
    if (cause.check_rules.empty()) return;
    if (!flaws_) flaws_ = check(model_).findings;
    const auto flaw = std::ranges::find_if(*flaws_, [&](const Finding& each) { return is_about(each, cause); });
    if (flaw == flaws_->end()) return;
    cause.is_in_configuration = true;
    cause.finding.message += fmt::format(" The configuration explains it ({}): {}", flaw->rule, flaw->message);
    if (!flaw->fix.empty()) cause.finding.fix = flaw->fix;
    if (flaw->where.front().ends_with(":1") || flaw->where.front().starts_with(model_.scenario.file + ':'))
      cause.finding.where.insert(cause.finding.where.begin(), flaw->where.front());
  }

  const Model& model_;
  const Fabric& fabric_;
  std::optional<std::vector<Finding>> flaws_;
};

std::vector<LinkSigns> link_signs(const Observed& seen) {
  std::vector<LinkSigns> links(seen.fabric->ports.size());
  double most_pauses = 1, most_losses = 1;
  for (PortId port = 0; port < links.size(); ++port) {
    links[port] = {seen.use(port), seen.pauses(port), 0, seen.is_down(port) || seen.fabric->ports[port].down};
    for (const Counter counter :
         {Counter::ingress_drops, Counter::egress_drops, Counter::crc_errors, Counter::input_errors})
      links[port].losses += seen.at(port).total(counter);
    most_pauses = std::max(most_pauses, links[port].pauses);
    most_losses = std::max(most_losses, links[port].losses);
  }
  for (LinkSigns& link : links) {
    link.pauses /= most_pauses;
    link.losses /= most_losses;
  }
  return links;
}

}  // namespace

Diagnosis diagnose(const counters::Snapshot& snapshot, const Model* model, const std::vector<Finding>& notes) {
  const Observed seen(snapshot, model);
  Diagnosis diagnosis;
  std::vector<Cause>& causes = diagnosis.causes;
  find_link_faults(seen, causes);
  find_wrong_classes(seen, causes);
  find_uneven_uplinks(seen, diagnosis);
  find_pause_causes(seen, causes);
  find_drops(seen, causes);
  find_broken_feedback(seen, causes);
  find_job_faults(seen, diagnosis);
  find_odd_nics(seen, causes);
  for (const Finding& note : notes) causes.push_back({note});
  add_coverage(seen, diagnosis);

  std::ranges::stable_sort(causes, {},
                           [](const Cause& cause) { return std::pair(cause.finding.severity, -cause.weight); });
  causes = gather_alike(std::move(causes));
  if (model != nullptr) {
    ConfigurationTies(*model).tie(causes);
    diagnosis.links = link_signs(seen);
  }
  for (Cause& cause : causes) {
    remove_repeats(cause.victims);
    remove_repeats(cause.finding.where);
  }
  return diagnosis;
}

}  // namespace nodrop
