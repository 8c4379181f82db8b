#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace nodrop {

std::string man_page(const std::vector<Command>& commands);

// `keys` are the scenario's, for options that take KEY=.
std::string bash_completion(const std::vector<Command>& commands, const std::vector<std::string>& keys);
std::string zsh_completion(const std::vector<Command>& commands, const std::vector<std::string>& keys);
std::string fish_completion(const std::vector<Command>& commands, const std::vector<std::string>& keys);

}  // namespace nodrop
