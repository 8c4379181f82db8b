#pragma once

#include <exception>
#include <string>
#include <vector>

namespace nodrop {

// Where the user wrote something. Line and column count from 1; 0 means that they do not apply.
struct Place {
  std::string file;
  int line = 0;
  int column = 0;
};

std::string to_text(const Place& place);

struct Diagnostic {
  Place place;
  std::string cause;
  std::string fix;
};

// Bad input or usage: exit status 2.
class InputError : public std::exception {
 public:
  explicit InputError(std::vector<Diagnostic> diagnostics);
  InputError(Place place, std::string cause, std::string fix = "");

  const char* what() const noexcept override { return text_.c_str(); }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
  std::string text_;
};

enum class Severity { error, warning, note };

// Something that the user should know about a fabric, an import or a run.
struct Finding {
  Severity severity = Severity::warning;
  std::string rule;  // a stable id
  std::string message;
  std::vector<std::string> where;  // nodes, ports or FILE:LINE
  std::string fix;
  std::uint8_t priorities = 0;  // a bit for each that it concerns, if it does not concern all
};

const char* to_text(Severity severity);

// For a terminal: wrapped, ending in a newline, and with only the first few places.
std::string to_text(const Finding& finding);

}  // namespace nodrop
