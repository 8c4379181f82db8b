#include "core/result_version.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "core/text.hpp"

namespace nodrop {

Value versioned(Value table) {
  table.members().insert(table.members().begin(), {"version", result_version});
  return table;
}

void refuse_newer_results(const std::string& path) {
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return;
  std::string head(80, ' ');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  std::erase_if(head, [](unsigned char c) { return c <= ' ' || c > '~'; });  // whatever the layout and encoding
  constexpr std::string_view opening = R"({"version":)";
  if (!head.starts_with(opening)) return;
  const std::int64_t version =
      parse_integer(head.substr(opening.size(), head.find_first_of(",}") - opening.size())).value_or(0);
  if (version <= result_version) return;
  throw InputError(
      {path}, fmt::format("this file has format version {}, and this nodrop reads up to {}", version, result_version),
      "use a newer nodrop");
}

}  // namespace nodrop
