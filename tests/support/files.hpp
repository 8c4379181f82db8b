#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace nodrop::testing {

// A folder that lasts as long as the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(const std::string& name = "") const { return path_ + '/' + name; }
  std::string write(const std::string& name, std::string_view bytes) const;  // returns the path

 private:
  std::string path_;
};

// A path in the source tree.
std::string source_path(const std::string& relative);

// The message of the InputError that `action` throws, or "accepted".
std::string refusal(const std::function<void()>& action);

}  // namespace nodrop::testing
