#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "core/value.hpp"

// Finds loss, deadlock and misconfiguration without simulating. docs/check.md describes every rule.
namespace nodrop {

struct Model;
struct Section;

struct CheckOptions {
  int failures = 0;  // also search every combination of up to this many failed links
};

// One buffer of a cycle, and a flow whose packets wait in it for the next one.
struct CycleStep {
  PortId port = no_id;  // where they arrive
  int priority = 0;
  HostId from = 0;
  HostId to = 0;
  int sent_priority = 0;  // before any rewrite
};

struct BufferCycle {
  std::vector<CycleStep> steps;
  std::vector<PortId> failed;  // one end of each link that must fail first
  bool scripted = false;       // the scenario's own faults take those links down
};

struct FailureSearch {
  int failures = 0;
  int complete_up_to = 0;     // every combination of this many links or fewer was covered
  std::int64_t links = 0;     // that can fail
  bool all_faults = true;     // every state that the scenario's own faults bring about was covered
  std::int64_t examined = 0;  // combinations; each stands for all that are symmetric to it
};

// A setting, node or link that differs from an earlier fabric's. Null stands for none.
struct Change {
  std::string key;
  Value from, to;
  std::vector<std::string> where;
};

struct CheckComparison {
  std::vector<Change> changes;
  std::int64_t known = 0;   // findings that were there before
  std::int64_t mended = 0;  // and that are gone
};

struct CheckResult {
  std::optional<bool> deadlock_free;  // on converged routes; nothing if the search was cut short
  std::optional<BufferCycle> cycle;
  std::optional<BufferCycle> transient_cycle;  // between local repair and convergence
  FailureSearch search;
  std::vector<Finding> findings;              // errors first; a waived one is a note
  std::vector<Finding> assumptions;           // of an import, on which the verdict rests
  std::optional<CheckComparison> comparison;  // with an earlier fabric, whose findings are then left out

  bool has_errors() const;
  bool has_warnings() const;
};

// These throw InputError for a mistake in [check].
CheckResult check(const Model& model, const CheckOptions& options = {});

constexpr const char* idle_key_rule = "no-effect";

// Such a finding is told even if it is a note, and once for each setting, by the commands that make many runs.
inline bool is_about_a_setting(std::string_view rule) { return rule == idle_key_rule || rule == "nccl-env"; }

struct FindingsBeforeRun {
  std::vector<Finding> errors;  // that are not waived
  std::vector<Finding> idle_keys;
};

// To stay quick, it leaves out the cycle search from some 30,000 hosts on.
FindingsBeforeRun check_before_run(const Model& model);

// Lists what has changed in meaning since `old`, and keeps only the findings that are new.
void compare(CheckResult& result, const Model& model, const CheckResult& old_result, const Model& old);

// [check], for the schema and the reference page.
std::vector<Section> check_sections();

Value to_value(const CheckResult& result, const Model& model);
std::string to_text(const CheckResult& result, const Model& model);

// For CI systems. `subject` is the file or folder that was checked. In JUnit, warnings fail only if `strict`.
std::string sarif_text(const CheckResult& result, const std::string& subject);
std::string junit_text(const CheckResult& result, const std::string& subject, bool strict);

// A scenario, as TOML to be saved at `path`, whose traffic tries to fill the result's cycle. It must have one.
std::string witness_text(const CheckResult& result, const Model& model, const std::string& path);

}  // namespace nodrop
