#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"

namespace nodrop {

// A preset's name as it is compared: "Tomahawk 3" and "tomahawk-3" are both tomahawk3.
std::string preset_key(std::string_view name);

// Named groups of settings, as data: [switch.NAME], [profile.NAME], [nic.NAME] and [server.NAME] in the files of
// data/presets and in users' own. A preset may name another of its family as `base`. Its `facts` table describes the
// hardware (`about`, `source`, `ports`) and sets nothing.
class Presets {
 public:
  Presets();  // the built-in ones
  void add_file(const std::string& path, const Place& named_at);

  std::vector<std::string> names(const std::string& family) const;

  // The preset with its bases under it. A unique start of a name is enough. Throws InputError at `name`'s place.
  Value find(const std::string& family, const Value& name) const;

  // `table` laid over the settings of the preset that it names at `key`, if it names one.
  Value apply(const std::string& family, const std::string& key, const Value& table) const;

 private:
  void add(const Value& document);

  Value families_ = Value::table();
};

}  // namespace nodrop
