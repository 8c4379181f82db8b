#include "core/csv_table.hpp"

#include <fmt/core.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/text.hpp"

namespace nodrop {
namespace {

constexpr int most_title_rows = 20;
constexpr std::size_t longest_heading = 80;

// Chinese and Japanese keyboards type wide brackets and letters: `length（km）`.
std::string in_narrow_forms(const std::string& text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string narrow;
  icu::StringByteSink sink(&narrow);
  if (const icu::Normalizer2* forms = icu::Normalizer2::getNFKCInstance(status))
    forms->normalizeUTF8(0, text, sink, nullptr, status);
  if (U_FAILURE(status)) throw std::runtime_error(std::string("cannot normalise text: ") + u_errorName(status));
  return narrow;
}

std::string letters_and_digits(std::string_view text) {
  std::string word = lower(text);
  std::erase_if(word, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && (c & 0x80) == 0; });
  return word;
}

std::string_view unbracketed(std::string_view text) {
  const bool has_brackets =
      text.size() > 1 && (text[0] == '(' || text[0] == '[') && text.find_last_of(")]") + 1 == text.size();
  text = trim(has_brackets ? text.substr(1, text.size() - 2) : text);
  return lower(text).starts_with("in ") ? text.substr(3) : text;
}

std::optional<std::size_t> name_rank(const CsvColumn& column, const std::string& word, bool has_unit) {
  const auto fits = [&](std::string_view name) {
    if (name.find('_') == std::string_view::npos) return matches_pattern(name, word);
    std::string pattern(name);
    std::erase(pattern, '_');
    return matches_pattern(pattern, word);
  };
  if (std::ranges::any_of(split_words(column.names), fits)) return 0;
  const std::vector<std::string_view> fallbacks = split_words(column.fallbacks);
  const auto fallback = std::ranges::find_if(fallbacks, fits);
  if (fallback != fallbacks.end()) return 1 + (fallback - fallbacks.begin());
  // As in "KB" or "flow_bytes", where the unit alone says that it is a size.
  const bool is_size = has_unit && column.dimension == Dimension::size &&
                       (word.empty() || word == "flow" || word == "message" || word == "msg" || word == "payload");
  return is_size ? std::optional(1 + fallbacks.size()) : std::nullopt;
}

struct HeadingMatch {
  std::size_t rank;
  std::string unit;
};

std::optional<HeadingMatch> match_heading(std::string_view heading, const CsvColumn& column) {
  const bool is_measured = column.dimension != Dimension::text && column.dimension != Dimension::count;
  const std::size_t bracket = heading.find_first_of("([");
  if (bracket != std::string_view::npos && bracket > 0) {
    const auto rank = name_rank(column, letters_and_digits(heading.substr(0, bracket)), false);
    if (rank) return HeadingMatch{*rank, is_measured ? std::string(unbracketed(heading.substr(bracket))) : ""};
  }
  constexpr std::size_t longest_unit = 16;
  for (std::size_t at = heading.size() - std::min(heading.size(), longest_unit); is_measured && at < heading.size();
       ++at) {
    const std::string_view unit = unbracketed(heading.substr(at));
    // Any three letters could be a currency, so those must stand apart.
    const bool is_apart = at > 0 && letters_and_digits(heading.substr(at - 1, 1)).empty();
    if (column.dimension == Dimension::money && !is_apart) continue;
    const auto rank = name_rank(column, letters_and_digits(heading.substr(0, at)), true);
    if (rank && unit_amount(column.dimension, unit) &&
        (at > 0 || name_rank(column, letters_and_digits(heading), false) != 0)) {
      return HeadingMatch{*rank, std::string(unit)};
    }
  }
  const auto rank = name_rank(column, letters_and_digits(heading), false);
  return rank ? std::optional(HeadingMatch{*rank, ""}) : std::nullopt;
}

std::string_view first_name(const CsvColumn& column) {
  const std::string_view names = column.names.empty() ? column.fallbacks : column.names;
  return names.substr(0, names.find(' '));
}

const char* usual_units(Dimension dimension) {
  switch (dimension) {
    case Dimension::size: return "use B, KB, MB, GB, KiB, MiB or GiB";
    case Dimension::time: return "use s, ms, us or ns";
    case Dimension::rate: return "use Gbps or Mbps";
    case Dimension::length: return "use m, km, cm, ft or in";
    case Dimension::money: return "name only the currency";
    default: return "remove it";
  }
}

}  // namespace

CsvTable::CsvTable(std::string_view text, std::string file, std::vector<CsvColumn> columns, Guess guess)
    : text_(text),
      file_(std::move(file)),
      columns_(std::move(columns)),
      guess_(std::move(guess)),
      reader_(text, file_),
      found_(columns_.size()),
      title_units_(columns_.size()),
      numbers_(reader_.separator()) {}

std::vector<CsvTable::Found> CsvTable::match(const CsvRow& row) const {
  constexpr std::size_t guessed = 1000, most_headings = 1000;
  std::vector<Found> found(columns_.size());
  for (std::size_t index = 0; index < std::min(row.cells.size(), most_headings); ++index) {
    const std::string heading = in_narrow_forms(row.cells[index]);
    if (heading.empty() || heading.size() > longest_heading || parse_number(heading)) continue;
    std::optional<std::size_t> column;
    HeadingMatch best{guessed, ""};
    for (std::size_t each = 0; each < columns_.size(); ++each) {
      std::optional<HeadingMatch> matched = match_heading(heading, columns_[each]);
      if (!matched || matched->rank >= best.rank) continue;
      best = std::move(*matched);
      column = each;
    }
    if (!column && guess_) column = guess_(letters_and_digits(heading));
    if (!column) continue;
    Found& place = found[*column];
    if (place.index && place.rank == best.rank && best.rank != guessed) place.twin = index;
    if (!place.index || best.rank < place.rank) place = {index, best.rank, best.unit};
  }
  return found;
}

bool CsvTable::find_header() {
  std::ptrdiff_t most = 1;
  for (int titles = 0; titles <= most_title_rows; ++titles) {
    std::optional<CsvRow> row;
    try {
      row = reader_.next();
    } catch (const InputError&) {
      break;  // an open quote, in what may be no table at all
    }
    if (!row) break;
    const std::vector<Found> found = match(*row);
    std::size_t lacking = 0;
    while (lacking < columns_.size() && (found[lacking].index || !columns_[lacking].is_required)) ++lacking;
    if (lacking == columns_.size()) {
      found_ = found;
      row_ = std::move(*row);
      header_ = row_.cells;
      header_line_ = row_.line;
      has_values_.resize(header_.size());
      std::size_t end = 0;
      for (int line = 1; line < header_line_; ++line) end = text_.find('\n', end) + 1;
      read_units(text_.substr(0, end));
      return true;
    }
    const auto count = std::ranges::count_if(found, [](const Found& each) { return each.index.has_value(); });
    if (count <= most) continue;
    most = count;
    missing_ = {{file_, row->line, 1},
                fmt::format("the header has no column `{}`", first_name(columns_[lacking])),
                "add it, or rename one of " + printable(abridged(row->cells, 12))};
  }
  return false;
}

void CsvTable::assume_header() {
  reader_ = CsvReader(text_, file_);
  for (std::size_t column = 0; column < columns_.size() && columns_[column].is_required; ++column) {
    found_[column].index = column;
    header_.emplace_back(first_name(columns_[column]));
  }
  has_values_.resize(header_.size());
  read_units("");
}

void CsvTable::read_units(std::string_view titles) {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    Found& found = found_[column];
    if (!found.index) continue;
    if (found.twin) {
      throw InputError(place(),
                       fmt::format("the columns {} and {} mean the same", in_quotes(header_[*found.index]),
                                   in_quotes(header_[*found.twin])),
                       "keep one, or rename the other");
    }
    const CsvColumn& wanted = columns_[column];
    const bool is_plain = wanted.dimension == Dimension::count || wanted.dimension == Dimension::share ||
                          wanted.dimension == Dimension::money;
    found.bare = is_plain ? 1 : unit_amount(wanted.dimension, wanted.unit);
    if (!found.unit.empty()) {
      set_unit(column, std::exchange(found.unit, ""), place());
    } else if (found.bare && letters_and_digits(header_[*found.index]) != "bytes") {
      for (const std::string& unit : units_in_title(wanted.dimension, titles)) {
        if (unit_amount(wanted.dimension, unit) != found.bare) title_units_[column] = unit;
      }
    }
  }
}

void CsvTable::set_unit(std::size_t column, const std::string& unit, const Place& place) {
  Found& found = found_[column];
  const Dimension dimension = columns_[column].dimension;
  const std::optional<double> amount = dimension == Dimension::share ? 1 : unit_amount(dimension, unit);
  if (!amount) {
    throw InputError(
        place, fmt::format("{} is not a unit for the column {}", in_quotes(unit), in_quotes(header_[*found.index])),
        usual_units(dimension));
  }
  if (!found.unit.empty() && amount != found.bare) {
    throw InputError(
        place, fmt::format("the column {} has the unit {} too", in_quotes(header_[*found.index]), in_quotes(unit)),
        "keep one");
  }
  found.unit = unit;
  found.bare = amount;
  title_units_[column].clear();
}

// It has no figure, and either a unit below a measured column or nothing below the required names.
bool CsvTable::is_row_of_units() const {
  bool has_a_unit = false, has_words = false, has_names = false;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const std::string& text = cell(column);
    const Dimension dimension = columns_[column].dimension;
    if (text.find_first_of("0123456789") != std::string::npos) return false;
    if (dimension == Dimension::text) {
      has_names = has_names || (columns_[column].is_required && text.find_first_not_of('-') != std::string::npos);
    } else {
      has_words = has_words || !text.empty();
      has_a_unit = has_a_unit || (dimension != Dimension::money && unit_amount(dimension, unbracketed(text)));
    }
  }
  return has_a_unit || (has_words && !has_names);
}

bool CsvTable::next_row() {
  while (std::optional<CsvRow> row = reader_.next()) {
    row_ = std::move(*row);
    if (row_.cells == header_) continue;
    if (std::exchange(is_first_row_, false) && is_row_of_units()) {
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        const std::string unit(unbracketed(cell(column)));
        const Dimension dimension = columns_[column].dimension;
        if (dimension == Dimension::text || dimension == Dimension::count || unit.empty() || unit == "-") continue;
        set_unit(column, unit, place());
      }
      continue;
    }
    while (row_.cells.size() > header_.size() && row_.cells.back().empty()) row_.cells.pop_back();
    // Without a header, a remark may follow. More digits are the rest of a number that its comma has cut in two.
    if (row_.cells.size() > header_.size() && (header_line_ > 0 || parse_number(row_.cells[header_.size()]))) {
      throw InputError(place(),
                       fmt::format("the row has {} cells, and the {} {}", row_.cells.size(),
                                   header_line_ > 0 ? "header" : "table needs", header_.size()),
                       "put a cell that holds a separator in quotes, and give each column a heading");
    }
    has_values_.resize(std::max(has_values_.size(), row_.cells.size()));
    for (std::size_t index = 0; index < row_.cells.size(); ++index) {
      if (!row_.cells[index].empty()) has_values_[index] = true;
    }
    return true;
  }
  return false;
}

const std::string& CsvTable::cell(std::size_t column) const {
  static const std::string none;
  return has(column) && reaches(column) ? row_.cells[*found_[column].index] : none;
}

void CsvTable::see_all_numbers() {
  CsvReader reader(text_, file_);
  while (const std::optional<CsvRow> row = reader.next()) {
    for (std::size_t column = 0; column < columns_.size() && row->line > header_line_; ++column) {
      const std::size_t index = found_[column].index.value_or(SIZE_MAX);
      if (index < row->cells.size() && columns_[column].dimension != Dimension::text) {
        numbers_.see(row->cells[index], columns_[column].dimension);
      }
    }
  }
}

std::optional<double> CsvTable::amount(std::size_t column, std::string_view unit) {
  const std::string& text = cell(column);
  if (text.empty()) return std::nullopt;
  if (!has_seen_all_ && CellNumbers::is_doubtful(text)) {
    has_seen_all_ = true;
    see_all_numbers();
  }
  const Dimension dimension = columns_[column].dimension;
  if (!title_units_[column].empty() && unit.empty() && !numbers_.read(text, dimension, std::nullopt, place())) {
    throw InputError({file_, header_line_, 1},
                     fmt::format("the text above the header speaks of {}, but the column {} has no unit",
                                 in_quotes(title_units_[column]), in_quotes(header_[*found_[column].index])),
                     "put its unit in the heading, in brackets");
  }
  return numbers_.read(text, dimension, unit.empty() ? found_[column].bare : unit_amount(dimension, unit), place());
}

void CsvTable::refuse(std::size_t column, std::string_view wanted, const std::string& fix) const {
  const std::string& text = cell(column);
  const bool is_ascii = std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; });
  throw InputError(
      place(),
      fmt::format("{} = {} is not {}", printable(header_[found_[column].index.value_or(0)]), in_quotes(text), wanted),
      text.find("%X") != std::string::npos ? "save the file as UTF-8"
      : is_ascii                           ? fix
                                           : "use ASCII digits, and " + fix);
}

std::optional<Finding> CsvTable::unused_columns(Severity severity) const {
  std::vector<std::string> unused, wanted;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (!has(column)) wanted.emplace_back(first_name(columns_[column]));
  }
  std::string fix;
  for (std::size_t index = 0; index < has_values_.size(); ++index) {
    if (!has_values_[index] || std::ranges::count(found_, std::optional(index), &Found::index) > 0) continue;
    const std::string heading = index < header_.size() ? header_[index] : "";
    unused.push_back(heading.empty() ? fmt::format("number {}", index + 1) : in_quotes(heading));
    const std::string word = lower(heading.substr(0, longest_heading));
    for (const std::string& name : wanted) {
      const bool is_like = nearest(word, {name}) || nearest(word.substr(0, word.find_first_of("_ (")), {name}) ||
                           (name.size() > 4 && word.find(name) != std::string::npos);
      if (is_like && fix.empty()) fix = fmt::format("if {} means `{}`, rename it", in_quotes(heading), name);
    }
  }
  if (unused.empty()) return std::nullopt;
  return Finding{fix.empty() ? severity : Severity::warning,
                 "unused-column",
                 fmt::format("the column{} {} {} not used", unused.size() > 1 ? "s" : "", abridged(unused, 50),
                             unused.size() > 1 ? "are" : "is"),
                 {to_text(Place{file_, std::max(header_line_, 1), 1})},
                 fix};
}

}  // namespace nodrop
