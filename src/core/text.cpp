#include "core/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace nodrop {
namespace {

constexpr std::string_view blanks = " \t\r\n\v\f";

char lower_char(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Edits needed to turn one word into the other; swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  for (std::size_t j = 0; j <= b.size(); ++j) row[j] = j;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row[b.size()];
}

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

// Of the character that the text starts with; 0 if that is not UTF-8 (RFC 3629, section 4).
std::size_t character_size(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const std::size_t size = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  if (first < 0xC2 || first > 0xF4 || text.size() < size) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const int least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
  const int most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
  return second >= least && second <= most && std::ranges::all_of(text.substr(1, size - 1), continues_character) ? size
                                                                                                                 : 0;
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = lower_char(c);
  return result;
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0; (start = text.find_first_not_of(blanks, start)) != std::string_view::npos;) {
    words.push_back(text.substr(start, text.find_first_of(blanks, start) - start));
    start += words.back().size();
  }
  return words;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::optional<std::int64_t> parse_integer(std::string_view text) { return parse_whole_text<std::int64_t>(text); }

std::optional<double> parse_number(std::string_view text) {
  const std::optional<double> number = parse_whole_text<double>(text);
  return number && *number > -1e308 && *number < 1e308 ? number : std::nullopt;
}

std::string plain_word(std::string_view text) {
  std::string word = lower(trim(text));
  for (char& c : word) c = c == '_' || c == ' ' ? '-' : c;
  return word;
}

bool matches_pattern(std::string_view pattern, std::string_view text) {
  std::size_t p = 0, t = 0, star = std::string_view::npos, resume = 0;
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = p++;
      resume = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || lower_char(pattern[p]) == lower_char(text[t]))) {
      ++p;
      ++t;
    } else if (star != std::string_view::npos) {
      p = star + 1;
      t = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest = 100;
  const std::string wanted = plain_word(word.substr(0, longest));
  std::optional<std::string> best;
  std::size_t least = std::max<std::size_t>(1, (wanted.size() + 1) / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(wanted, plain_word(candidate.substr(0, longest)));
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates) {
  if (const auto best = nearest(word, candidates)) return fmt::format("did you mean {}?", in_quotes(*best));
  return candidates.empty() ? "" : "choose from " + abridged(candidates, 24);
}

std::string first_bytes(std::string_view text, std::size_t most) {
  while (most > 0 && most < text.size() && continues_character(text[most])) --most;
  return std::string(text.substr(0, most));
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t shown = 80;
  return fmt::format("\"{}{}\"", first_bytes(text, shown), text.size() > shown ? "..." : "");
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t size = character_size(text), taken = std::max<std::size_t>(size, 1);
    const auto first = static_cast<unsigned char>(text[0]), last = static_cast<unsigned char>(text[taken - 1]);
    const bool is_control = first < 0x20 || first == 0x7F || (first == 0xC2 && last < 0xA0);
    if (size == 0 || is_control) {
      result += fmt::format("\\x{:02x}", last);
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(taken);
  }
  return result;
}

std::string abridged(const std::vector<std::string>& items, std::size_t shown) {
  if (items.size() <= shown) return join(items, ", ");
  return fmt::format("{} and {} more", join({items.begin(), items.begin() + shown}, ", "), items.size() - shown);
}

std::string with_commas(std::int64_t number) {
  std::string text = std::to_string(number);
  const std::size_t sign = number < 0 ? 1 : 0;
  for (std::size_t at = text.size(); at > 3 + sign; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string counted(std::int64_t number, std::string_view noun, std::string_view plural) {
  if (number != 1 && !plural.empty()) return fmt::format("{} {}", with_commas(number), plural);
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

std::string wrap(std::string_view text, std::size_t width, std::string_view indent) {
  std::string result;
  for (std::size_t room = width; text.size() > room; room = width - indent.size()) {
    std::size_t cut = text.rfind(' ', room);
    if (cut == std::string_view::npos || cut < room / 4) cut = text.find(' ', room);
    if (cut == std::string_view::npos) break;
    result += fmt::format("{}\n{}", text.substr(0, cut), indent);
    text.remove_prefix(cut + 1);
  }
  return result.append(text);
}

}  // namespace nodrop
