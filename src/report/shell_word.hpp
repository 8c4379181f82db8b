#pragma once

#include <string>
#include <string_view>

namespace nodrop {

// Users' text as one word that a shell leaves alone.
inline std::string shell_word(const std::string& text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/=:";
  if (!text.empty() && text.find_first_not_of(plain) == std::string::npos) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string_view(&c, 1);
  return word + '\'';
}

}  // namespace nodrop
