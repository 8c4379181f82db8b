#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/format.hpp"

namespace nodrop::testing {

// A target gives any bytes to a reader. It may throw InputError; every other way out is a fault.
using FuzzTargets = std::map<std::string, std::function<void(std::string_view)>>;

FuzzTargets scenario_targets();
FuzzTargets traffic_targets();
FuzzTargets import_targets();
FuzzTargets frame_targets();

// Ends the program, and so makes the fuzzer save its input, unless this holds.
void require(bool holds, std::string_view what);

// Likewise if `action` refuses its input.
void require_accepted(std::string_view what, const std::function<void()>& action);

// One input can hold a few files: a line "@@@" starts the next. They take these names in turn.
std::vector<NamedText> unpack_files(std::string_view input, const std::vector<std::string>& names);

// Empties the one folder that targets write to, and saves the files there. Returns their paths.
std::vector<std::string> save_files(const std::vector<NamedText>& files);
std::string scratch_path(const std::string& name);

// Whether the text could name a file in another folder.
bool could_leave_folder(std::string_view text);

}  // namespace nodrop::testing
