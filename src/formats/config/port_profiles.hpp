#pragma once

#include <functional>
#include <string_view>

#include "formats/config/capture.hpp"

namespace nodrop::configs {

// How a dialect names a list of commands, and gives it to ports. Each is the start of a line.
struct PortProfileSyntax {
  std::string_view definition, use;
  std::string_view command;   // before each of its commands
  std::string_view enabling;  // without which it gives nothing; may be empty
};

// Reads the capture's lines, with a profile's at the head of each block that uses it, so that the port's own win. A use
// that cannot be followed is read as the line that it is.
void read_with_port_profiles(const Capture& capture, const PortProfileSyntax& syntax,
                             const std::function<void(const CapturedLine&)>& read);

}  // namespace nodrop::configs
