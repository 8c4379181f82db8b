#include "core/table.hpp"

#include <algorithm>

#include "core/csv.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

using Row = std::vector<std::string>;

std::size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

bool is_figure(const std::string& cell) { return cell.empty() || cell.find_first_of("0123456789+-") == 0; }

std::string joined(Row row, std::string (*cell_text)(std::string_view), std::string_view separator) {
  for (std::string& cell : row) cell = cell_text(cell);
  return join(row, separator);
}

std::string markdown_cell(std::string_view text) {
  std::string cell;
  for (const char c : printable(text)) cell += c == '|' ? "\\|" : std::string(1, c);
  return cell;
}

}  // namespace

std::string Table::text(const std::string& indent) const {
  std::vector<Row> lines = {header};
  lines.insert(lines.end(), rows.begin(), rows.end());
  std::vector<std::size_t> widths(header.size());
  std::vector<bool> figures(header.size(), true);
  for (Row& line : lines) {
    line.resize(header.size());
    for (std::size_t i = 0; i < line.size(); ++i) {
      line[i] = printable(line[i]);
      widths[i] = std::max(widths[i], width_of(line[i]));
      if (&line != &lines.front() && !is_figure(line[i])) figures[i] = false;
    }
  }
  std::string out;
  for (Row& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      line[i].insert(figures[i] ? 0 : line[i].size(), widths[i] - width_of(line[i]), ' ');
    }
    const std::string text = join(line, "  ");
    out += indent + text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
  }
  return out;
}

std::string Table::markdown() const {
  std::string out =
      "| " + joined(header, markdown_cell, " | ") + " |\n|" + join(Row(header.size(), "---"), "|") + "|\n";
  for (const Row& row : rows) out += "| " + joined(row, markdown_cell, " | ") + " |\n";
  return out;
}

std::string Table::csv() const {
  std::string out = joined(header, csv_cell, ",") + '\n';
  for (const Row& row : rows) out += joined(row, csv_cell, ",") + '\n';
  return out;
}

}  // namespace nodrop
