#pragma once

#include <sys/stat.h>

#include <string>

#include "live/devices/descriptor.hpp"

namespace nodrop {

// Remembers a file that this process made, so that it never removes another that has since taken the name.
class MadePath {
 public:
  explicit MadePath(std::string path) : path_(std::move(path)) { must(lstat(name(), &made_), "find " + path_); }

  const char* name() const { return path_.c_str(); }

  bool is_still_ours() const {
    struct stat now {};
    return lstat(name(), &now) == 0 && now.st_dev == made_.st_dev && now.st_ino == made_.st_ino;
  }

 private:
  std::string path_;
  struct stat made_ {};
};

}  // namespace nodrop
