#include <cstdio>
#include <stdexcept>

#include "core/files.hpp"
#include "core/json.hpp"
#include "shell_help/shell_help.hpp"

namespace nodrop {
namespace {

// Without the keys of lists, whose entries only the scenario names.
void list_keys(const Value& schema, const std::string& prefix, std::vector<std::string>& keys) {
  for (const auto& [key, inner] : schema["properties"].members()) {
    if (inner["properties"].is_null() && inner["items"].is_null()) keys.push_back(prefix + key);
    list_keys(inner, prefix + key + '.', keys);
  }
}

void write_shell_help(const std::string& schema, const std::string& folder) {
  std::vector<std::string> keys;
  list_keys(parse_json(read_text(schema), schema), "", keys);
  const std::vector<Command> all = commands();
  write_file(folder + "/nodrop.1", man_page(all));
  write_file(folder + "/nodrop.bash", bash_completion(all, keys));
  write_file(folder + "/nodrop.zsh", zsh_completion(all, keys));
  write_file(folder + "/nodrop.fish", fish_completion(all, keys));
}

}  // namespace
}  // namespace nodrop

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("usage: write_shell_help SCHEMA.json FOLDER");
    nodrop::write_shell_help(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
