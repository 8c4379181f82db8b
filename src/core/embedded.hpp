#pragma once

#include <string_view>
#include <vector>

namespace nodrop {

// A data file that the build copies into the program: see nodrop_embed in cmake/Rooms.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

}  // namespace nodrop
