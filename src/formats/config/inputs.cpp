#include "formats/config/inputs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "core/files.hpp"
#include "core/input_log.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/names.hpp"
#include "formats/config/nic_script.hpp"
#include "formats/config/sessions.hpp"
#include "formats/config/switch_names.hpp"
#include "formats/sonic/sonic_folder.hpp"

namespace nodrop::configs {
namespace {

std::string folder_of(const std::string& path) {
  return std::filesystem::absolute(path).lexically_normal().parent_path().string();
}

bool is_assumption_list(const Capture& capture) {
  return contains(lower(file_name(capture.file)), "assum") &&
         std::ranges::all_of(capture.lines, [](const CapturedLine& line) {
           return line.text.starts_with('#') || contains(line.text, "=");
         });
}

// What a script leaves where it could not fetch a configuration.
bool tells_of_failure(const std::string& text) {
  return trim(text).empty() ||
         (text.size() < 2000 &&
          mentions_any(text,
                       {"ssh:", "timed out", "timeout", "permission denied", "connection refused", "connection closed",
                        "no route to", "unreachable", "authentication fail", "authorization", "verification failed",
                        "% invalid", "not found", "error:", "traceback", "service unavailable", "bad gateway"}));
}

bool may_change_qos(const CapturedLine& typed) {
  return !typed.prompt.empty() && mentions_any(typed.text, {"qos", "pfc", "dcb", "buffer", "ecn", "mtu", "speed",
                                                            "cable-length", "roce", "mlxconfig", "pause"});
}

// For the ports whose configuration gives none.
void take_shown_speeds(SwitchConfig& config) {
  std::map<std::string, Rate> shown;
  for (const PortState& state : config.states) {
    if (state.speed && *state.speed >= limits::min_rate && *state.speed <= limits::max_rate)
      shown[port_key(state.port)] = *state.speed;
  }
  if (shown.empty()) return;
  for (PortConfig& port : config.ports) {
    const auto found = shown.find(port_key(port.name));
    if (found != shown.end() && !port.speed && !port.is_lag) port.speed = found->second;
  }
}

class InputReader {
 public:
  InputReader(Assumptions& assumptions, FindingList& findings) : assumptions_(assumptions), findings_(findings) {}

  Inputs read(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      if (!is_folder(path)) {
        attempt([&] { read_file(path, true); });
        continue;
      }
      for (const std::string& file : files_below(path)) attempt([&] { read_file(file, false); });
    }
    for (const auto& entry : sonic_) {
      for (std::size_t i = 0; i < entry.second.switch_count(); ++i)
        attempt([&] { inputs_.switches.push_back(entry.second.read(i, entry.first, inputs_.used_files.size())); });
    }
    if (!mistakes_.empty()) throw InputError(mistakes_);
    name_switches(inputs_.switches, findings_);
    hand_out_states();
    for (SwitchConfig& config : inputs_.switches) take_shown_speeds(config);
    report_unread();
    return std::move(inputs_);
  }

 private:
  struct Shown {
    std::string device;
    std::vector<PortState> states;
  };

  template <class Action>
  void attempt(const Action& action) {
    constexpr std::size_t most_shown = 20;
    try {
      action();
    } catch (const InputError& error) {
      if (mistakes_.size() < most_shown) mistakes_.push_back(error.diagnostics().front());
    }
  }

  void read_file(const std::string& path, bool was_named) {
    if (!seen_.insert(std::filesystem::absolute(path).lexically_normal().string()).second) return;
    if (!was_named && path.ends_with(".origins.json")) return;  // of an earlier import
    const std::string bytes = read_bytes(path);
    std::string text = "?";
    try {
      text = decode_text(bytes, path);
    } catch (const InputError&) {
      if (was_named) throw;
    }
    if (path.ends_with(".toml") ? inputs_.intent.read(text, path)
                                : read_captures(text, path) || read_cabling_table(text, path, inputs_.cabling)) {
      return inputs_.used_files.push_back(path);
    }
    const std::optional<Diagnostic> lack = lack_of_cabling_table(text, path);
    if (was_named) throw InputError({lack.value_or(Diagnostic{{path}, unknown_kind, list_of_kinds})});
    inputs_.other_files.push_back(path);
    if (lack) {
      findings_.add(Severity::warning, "not-read", lack->cause, to_text(lack->place), lack->fix);
    } else if (path.ends_with(".toml")) {
      InputLog::forget(path);  // such as an earlier import's scenario, which the next may replace
    } else {
      unread_.emplace_back(path, tells_of_failure(text));
    }
  }

  bool read_captures(const std::string& text, const std::string& path) {
    std::vector<Capture> captures = split_capture(text, path);
    bool understood = std::erase_if(captures, [&](const Capture& capture) { return is_only_states(capture); }) > 0;
    std::vector<CapturedLine> passed_over;
    for (const Capture& capture : join_sessions(std::move(captures))) {
      const bool is_read = read_capture(capture);
      understood |= is_read;
      const bool matters =
          mentions_any(capture.command.text,
                       {"qos", "pfc", "priority-flow", "dcb", "buffer", "queu", "roce", "mmu", "ecn",
                        "class-of-service", "policy-map", "flowcontrol", "flow-control", " link", "config", " run"});
      if (is_read) continue;
      if (capture.lines.empty() ? may_change_qos(capture.command) : matters) passed_over.push_back(capture.command);
      std::ranges::copy_if(capture.lines, std::back_inserter(passed_over), may_change_qos);
    }
    for (std::size_t i = 0; understood && i < passed_over.size(); ++i) {
      findings_.add(Severity::warning, "not-read",
                    "this command or its output is not read, and may contradict the configuration",
                    to_text(Place{path, passed_over[i].number}), list_of_kinds);
    }
    return understood;
  }

  // Takes what the capture shows of ports.
  bool is_only_states(const Capture& capture) {
    if (capture.is_json()) return false;
    const std::size_t before = shown_.size();
    for (const Dialect& dialect : all_dialects()) {
      if (std::vector<PortState> states = dialect.read_states(capture); !states.empty())
        shown_.push_back({capture.device, std::move(states)});
    }
    return shown_.size() > before && !names_a_switch(capture);
  }

  bool read_capture(const Capture& capture) {
    if (capture.is_json()) {
      if (sonic_[folder_of(capture.file)].add(capture) || read_lldp(capture, inputs_.cabling) ||
          read_cabling_plan(capture, inputs_.cabling))
        return true;
      capture.json();  // names the file if it is broken
      return false;
    }
    if (is_nic_script(capture)) return true;
    if (!capture.lines.empty() && is_assumption_list(capture)) {
      for (const CapturedLine& line : capture.lines) {
        if (!line.text.starts_with('#')) assumptions_.add(line.text, {capture.file, line.number});
      }
      return true;
    }
    if (const Dialect* dialect = recognise_dialect(capture); dialect != nullptr && !capture.has_line("topology:")) {
      inputs_.switches.push_back(dialect->read(capture));
      return true;
    }
    if (read_nics(capture)) return true;
    return !capture.lines.empty() &&
           (sonic_[folder_of(capture.file)].add(capture) || read_lldp(capture, inputs_.cabling) ||
            read_cabling_plan(capture, inputs_.cabling));
  }

  bool read_nics(const Capture& capture) {
    if (is_one_of(std::filesystem::path(capture.file).extension().string(), {".md", ".rst", ".html"}))
      return false;  // examples
    std::vector<NicFile>& nics = inputs_.nics;
    const bool is_new = nics.empty() || nics.back().file != capture.file ||
                        (!capture.device.empty() && nics.back().device != capture.device);
    if (is_new) nics.push_back({capture.file, capture.device});
    const bool has_facts = read_nic_facts(capture, nics.back());
    if (is_new && !has_facts) nics.pop_back();
    return has_facts;
  }

  // To the switch that the prompt names, or else the one whose file it is, or else the one that the file is named
  // after.
  void hand_out_states() {
    std::map<std::string, SwitchConfig*> owners;
    for (SwitchConfig& config : inputs_.switches) {
      owners[lower(config.name)] = &config;
      owners.try_emplace(config.place({}).file, &config);
    }
    for (const Shown& shown : shown_) {
      const std::string &file = shown.states.front().place.file,
                        name = lower(file_name(folder_of(file)) + ' ' + file_name(file));
      std::vector<std::string> names = {lower(shown.device), file};
      for (const std::string_view part : names_within(name)) names.emplace_back(part);
      const auto found = std::ranges::find_if(names, [&](const std::string& each) { return owners.contains(each); });
      if (found == names.end() && inputs_.switches.size() != 1) {
        findings_.add(Severity::warning, "not-read", "this output is of no imported switch", file,
                      "name the file after its switch");
        continue;
      }
      SwitchConfig& owner = found == names.end() ? inputs_.switches.front() : *owners[*found];
      owner.states.insert(owner.states.end(), shown.states.begin(), shown.states.end());
    }
  }

  void report_unread() {
    std::set<std::string> names, kinds;
    for (const SwitchConfig& config : inputs_.switches) {
      for (const std::string& name : {config.name, file_stem(config.place({}).file)}) {
        names.insert(lower(name));
        kinds.insert(letters_of(name));
      }
    }
    for (const auto& [path, has_failed] : unread_) {
      const std::string stem = file_stem(path);
      if (has_failed || (kinds.contains(letters_of(stem)) && !names.contains(lower(stem)))) {
        findings_.add(
            {.severity = Severity::error,
             .rule = "not-read",
             .message = has_failed
                            ? "this file is empty or holds an error message, so its device is not checked"
                            : "this file is named like a switch but is no configuration, so that switch is not checked",
             .place = to_text(Place{path, 1}),
             .node = stem,
             .advice = "fetch it again, or take it out of the folder"});
        inputs_.used_files.push_back(path);
      } else {
        findings_.add(Severity::warning, "not-read", unknown_kind, path, list_of_kinds);
      }
    }
  }

  static constexpr const char* unknown_kind =
      "this is not a switch configuration, NIC output or cabling of a kind that nodrop reads";
  static constexpr const char* list_of_kinds = "docs/switch-configurations.md lists the kinds";

  Assumptions& assumptions_;
  FindingList& findings_;
  Inputs inputs_;
  std::map<std::string, SonicFolder> sonic_;
  std::vector<Shown> shown_;
  std::vector<std::pair<std::string, bool>> unread_;  // and whether each tells of a failure
  std::set<std::string> seen_;
  std::vector<Diagnostic> mistakes_;
};

}  // namespace

Inputs read_inputs(const std::vector<std::string>& paths, Assumptions& assumptions, FindingList& findings) {
  return InputReader(assumptions, findings).read(paths);
}

}  // namespace nodrop::configs
