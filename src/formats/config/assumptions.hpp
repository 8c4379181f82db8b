#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/value.hpp"
#include "formats/config/model.hpp"
#include "formats/config/observations.hpp"
#include "scenario/presets.hpp"

namespace nodrop::configs {

// What the user says where the files are silent: [SWITCHES:]KEY=VALUE, from --assume or from a file of such lines.
class Assumptions {
 public:
  explicit Assumptions(FindingList& findings) : findings_(findings) {}

  void add(std::string_view text, const Place& place);
  void refuse_unmatched(const std::vector<SwitchConfig>& switches) const;

  // The keys that reach a switch, with those of [switch] under "switch". With no name, those for the whole fabric.
  Value given(const std::string& switch_name = "") const;

  // The given value, or else `fallback`, which is then listed.
  Value take(const Value& given, const std::string& key, const Value& fallback, const std::string& meaning,
             const std::string& where = "");

  const Presets& presets() const { return presets_; }

 private:
  struct Entry {
    std::string switches, path;
    Value value;
  };

  FindingList& findings_;
  Presets presets_;
  std::vector<Entry> entries_;
};

// What one switch's file leaves to its hardware. Each value is listed as assumed when it is first needed.
class Hardware {
 public:
  Hardware(const SwitchConfig& config, Assumptions& assumptions);

  // In bytes, or as an alpha.
  double plain_value(const Setting& setting, Rate speed);
  Rate speed(const PortConfig& port);
  double metres();
  bool is_given(std::string_view key) const { return !given_[key].is_null(); }

  // Keys of [switch] that have no field, and fields that the user has given.
  const Value& other_keys() const { return other_keys_; }
  const Settings& given_settings() const { return given_settings_; }

 private:
  const Value& take(const std::string& key, const Value& fallback, const std::string& meaning);
  double buffer();
  double cell();
  double queue_buffer();

  const SwitchConfig& config_;
  Assumptions& assumptions_;
  Value given_, chip_, taken_;
  Value other_keys_ = Value::table();
  Settings given_settings_;
  std::optional<double> queue_buffer_;
};

}  // namespace nodrop::configs
