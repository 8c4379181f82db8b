#pragma once

#include <string>
#include <vector>

namespace nodrop {

// The text of a scenario file with these --set assignments written into it, and its comments and layout kept. Relative
// paths are changed to hold from `new_path`. Throws InputError.
std::string rewritten_scenario(const std::string& bytes, const std::string& path,
                               const std::vector<std::string>& assignments, const std::string& new_path);

}  // namespace nodrop
