#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nodrop {

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// The views point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> split_words(std::string_view text);
std::vector<std::string_view> split_lines(std::string_view text);

// The whole text must be the number. Infinity and NaN are not numbers.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

// A word as it is compared: lower case, with hyphens for underscores and spaces.
std::string plain_word(std::string_view text);

// `*` matches any run of characters and `?` any one. Case is ignored.
bool matches_pattern(std::string_view pattern, std::string_view text);

// The candidate that `word` is most likely a slip for, or nothing.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

// A fix for an unknown word: the nearest candidate, or else the list of them.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

// At most so many bytes from the start, and never half a character.
std::string first_bytes(std::string_view text, std::size_t most);

// Users' text for a message: in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

// Users' text for a terminal or a comment. Control characters become escapes, as do bytes that are not UTF-8, which
// paths and arguments can have.
std::string printable(std::string_view text);

// "a, b, c and 12 more".
std::string abridged(const std::vector<std::string>& items, std::size_t shown);

// 1234567 gives "1,234,567".
std::string with_commas(std::int64_t number);

// "1 host", "2,048 hosts". The plural defaults to the noun with an s.
std::string counted(std::int64_t number, std::string_view noun, std::string_view plural = "");

std::string wrap(std::string_view text, std::size_t width, std::string_view indent);

}  // namespace nodrop
