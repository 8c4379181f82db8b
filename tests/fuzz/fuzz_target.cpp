#include "fuzz/fuzz_target.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/text.hpp"
#include "support/files.hpp"

namespace nodrop::testing {
namespace {

std::function<void(std::string_view)> chosen_target() {
  FuzzTargets targets;
  for (const auto more : {scenario_targets, traffic_targets, import_targets, frame_targets}) targets.merge(more());
  const char* name = std::getenv("NODROP_FUZZ_TARGET");
  if (name != nullptr && targets.contains(name)) return targets.at(name);
  std::vector<std::string> names;
  for (const auto& [known, target] : targets) names.push_back(known);
  fmt::print(stderr, "Set NODROP_FUZZ_TARGET to one of {}\n", join(names, ", "));
  std::_Exit(2);
}

}  // namespace

void require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "This does not hold: {}\n", what);
  std::abort();
}

void require_accepted(std::string_view what, const std::function<void()>& action) {
  const std::string answer = refusal(action);
  require(answer == "accepted", fmt::format("{} ({})", what, answer));
}

std::vector<NamedText> unpack_files(std::string_view input, const std::vector<std::string>& names) {
  constexpr std::string_view divider = "@@@\n";
  std::vector<NamedText> files;
  for (const std::string& name : names) {
    const std::size_t end = input.find(divider);
    if (end != 0) files.push_back({name, std::string(input.substr(0, end))});
    if (end == std::string_view::npos) break;
    input.remove_prefix(end + divider.size());
  }
  return files;
}

std::string scratch_path(const std::string& name) {
  static const ScratchFolder folder;
  return folder.path(name);
}

std::vector<std::string> save_files(const std::vector<NamedText>& files) {
  for (const auto& old : std::filesystem::directory_iterator(scratch_path(""))) std::filesystem::remove(old);
  std::vector<std::string> paths;
  for (const NamedText& file : files) {
    paths.push_back(scratch_path(file.name));
    std::ofstream(paths.back(), std::ios::binary) << file.text;
  }
  return paths;
}

bool could_leave_folder(std::string_view text) {
  for (std::size_t at = 0; (at = text.find_first_of("/\\", at)) != std::string_view::npos; ++at) {
    const bool continues_line = text.substr(at).starts_with("\\\n");
    const std::string_view unit = text.substr(at == 0 ? 0 : at - 1, 4);
    if (!continues_line && unit != "b/s" && unit != "b/s\n") return true;
  }
  return false;
}

}  // namespace nodrop::testing

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = nodrop::testing::chosen_target();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const nodrop::InputError& error) {
    const std::vector<nodrop::Diagnostic>& all = error.diagnostics();
    nodrop::testing::require(!all.empty() && !all.front().cause.empty(), "a refusal gives a cause");
  }
  return 0;
}
