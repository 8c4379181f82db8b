#include "support/files.hpp"

#include <cstdlib>
#include <filesystem>

#include "core/files.hpp"

namespace nodrop::testing {

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "nodrop-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(const std::string& name, std::string_view bytes) const {
  write_file(path(name), bytes);
  return path(name);
}

std::string source_path(const std::string& relative) { return NODROP_SOURCE_DIR "/" + relative; }

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace nodrop::testing
