#include "core/diagnostic.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace nodrop {

std::string to_text(const Place& place) {
  if (place.line == 0) return place.file;
  return fmt::format("{}:{}:{}", place.file, place.line, place.column > 0 ? place.column : 1);
}

InputError::InputError(std::vector<Diagnostic> diagnostics) : diagnostics_(std::move(diagnostics)) {
  for (const Diagnostic& diagnostic : diagnostics_) {
    if (!text_.empty()) text_ += '\n';
    if (!diagnostic.place.file.empty()) text_ += printable(to_text(diagnostic.place)) + ": ";
    text_ += printable(diagnostic.cause);
    if (!diagnostic.fix.empty()) text_ += "\n  fix: " + printable(diagnostic.fix);
  }
}

InputError::InputError(Place place, std::string cause, std::string fix)
    : InputError(std::vector<Diagnostic>{{std::move(place), std::move(cause), std::move(fix)}}) {}

const char* to_text(Severity severity) {
  switch (severity) {
    case Severity::error: return "error";
    case Severity::warning: return "warning";
    case Severity::note: break;
  }
  return "note";
}

std::string to_text(const Finding& finding) {
  constexpr int width = 100;
  const std::string head = fmt::format("{}[{}]: {}", to_text(finding.severity), finding.rule, finding.message);
  std::string text = wrap(printable(head), width, "  ") + '\n';
  std::size_t shown = 0;  // long paths would bury the next finding
  for (std::size_t length = 0; shown < std::min<std::size_t>(finding.where.size(), 8) && length < 150; ++shown) {
    length += finding.where[shown].size();
  }
  if (shown > 0) text += wrap("  at: " + printable(abridged(finding.where, shown)), width, "      ") + '\n';
  const char* lead = "  fix: ";
  for (const std::string_view line : split_lines(finding.fix)) {  // not wrapped, so that it can be pasted
    text += lead + printable(line) + '\n';
    lead = "       ";
  }
  return text;
}

}  // namespace nodrop
