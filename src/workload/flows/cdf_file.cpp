#include "workload/flows/cdf_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/csv.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

constexpr const char* cdf_form =
    "each line is a size in bytes and the share of messages up to that size, as in `10000 0.15`";

struct CdfLine {
  int number;
  std::string text;
  std::optional<SizeDistribution::Point> point;
};

// With decimal commas, a point in a size can only mark thousands.
std::optional<SizeDistribution::Point> point_of(std::string size, std::string share, bool has_decimal_commas) {
  size = without_thousands(size, has_decimal_commas || size.find('.') == std::string::npos);
  std::erase(share, '%');
  for (std::string* text : {&size, &share}) std::ranges::replace(*text, ',', '.');
  const std::optional<double> bytes = parse_number(size), part = parse_number(trim(share));
  if (!bytes || !part) return std::nullopt;
  return SizeDistribution::Point{*bytes, *part};
}

// Empty unless a header names both columns.
std::vector<CdfLine> table_lines(std::string_view text, const std::string& path) {
  constexpr int most_titles = 20;
  CsvReader reader(text, path);
  std::optional<std::size_t> size, share;
  for (int titles = 0; !size || !share || size == share; ++titles) {
    const std::optional<CsvRow> row = titles < most_titles ? reader.next() : std::nullopt;
    if (!row) return {};
    const auto column = [&](std::initializer_list<std::string_view> patterns) -> std::optional<std::size_t> {
      for (const std::string_view pattern : patterns) {
        const auto found = std::ranges::find_if(row->cells, [&](auto& cell) { return matches_pattern(pattern, cell); });
        if (found != row->cells.end()) return found - row->cells.begin();
      }
      return std::nullopt;
    };
    size = column({"*size*", "*bytes*"});
    share = column({"*cdf*", "*cumul*", "*share*", "*percent*", "*fraction*", "*prob*"});
  }
  std::vector<CdfLine> lines;
  while (std::optional<CsvRow> row = reader.next()) {
    std::vector<std::string>& cells = row->cells;
    const std::string shown = join(cells, std::string(1, reader.separator()));
    cells.resize(std::max({cells.size(), *size + 1, *share + 1}));
    lines.push_back({row->line, shown, point_of(cells[*size], cells[*share], reader.separator() == ';')});
  }
  return lines;
}

// Two numbers, with spaces, a semicolon or a comma between. In the first two cases a comma is part of a number.
std::optional<SizeDistribution::Point> point_in(std::string line, bool has_decimal_commas) {
  std::ranges::replace_if(
      line, [](char c) { return c == ';' || c == '"' || c == '%'; }, ' ');
  std::vector<std::string_view> words = split_words(line);
  if (words.size() != 2 || words[0].ends_with(',') || words[1].starts_with(',')) {
    std::ranges::replace(line, ',', ' ');
    words = split_words(line);
  }
  if (words.size() != 2) return std::nullopt;
  return point_of(std::string(words[0]), std::string(words[1]), has_decimal_commas);
}

std::vector<CdfLine> plain_lines(std::string_view text) {
  std::vector<CdfLine> lines;
  int number = 0;
  for (const std::string_view whole : split_lines(text)) {
    ++number;
    const std::string line(trim(whole.substr(0, whole.find('#'))));
    const std::size_t first = line.find_first_not_of(",;\"");
    if (first == std::string::npos) continue;
    const auto point = point_in(line, line.find(';') != std::string::npos);
    const bool is_title = !point && lines.empty() && line.find_first_of("0123456789.-", first) != first;
    if (!is_title) lines.push_back({number, line, point});
  }
  return lines;
}

}  // namespace

std::vector<SizeDistribution::Point> read_cdf(const std::string& path, const Place& named_at) {
  const std::string text = read_text(path, named_at);
  std::vector<CdfLine> lines = table_lines(text, path);
  if (lines.empty() || !lines.front().point) lines = plain_lines(text);
  if (lines.empty()) throw InputError({path, 1, 1}, "there is no distribution in this file", cdf_form);
  std::vector<SizeDistribution::Point> points;
  for (const auto& [number, line, point] : lines) {
    const Place place{path, number, 1};
    if (!point) throw InputError(place, in_quotes(line) + " is not a size and a share", cdf_form);
    if (point->bytes < 0 || point->bytes > static_cast<double>(limits::message_size.count) || point->share < 0) {
      throw InputError(place, in_quotes(line) + " is out of range", cdf_form);
    }
    if (!points.empty() && (point->bytes < points.back().bytes || point->share < points.back().share)) {
      throw InputError(place, in_quotes(line) + " is below the line before it", "sizes and shares must not fall");
    }
    points.push_back(*point);
  }
  const double whole = points.back().share;
  if (std::abs(whole - 1) > 1e-4 && std::abs(whole - 100) > 1e-2) {
    throw InputError({path, lines.back().number, 1}, fmt::format("the distribution ends at {}", whole),
                     "the last share must be 1 or 100");
  }
  return points;
}

}  // namespace nodrop
