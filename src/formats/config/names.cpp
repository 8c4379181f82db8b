#include "formats/config/names.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace nodrop::configs {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::size_t longest_name = 120;
constexpr std::int64_t most_ports_in_list = 4096;

std::string cleaned(std::string_view name, std::string_view allowed) {
  std::string result = first_bytes(trim(name), longest_name);
  for (char& c : result) {
    const bool beyond_ascii = static_cast<unsigned char>(c) >= 128;
    if (!is_letter(c) && !is_digit(c) && !beyond_ascii && allowed.find(c) == std::string_view::npos) c = '_';
  }
  if (result.starts_with('-') || result.starts_with('.')) result.front() = '_';
  return result;
}

// The length of "swp3s" in "swp3s12".
std::size_t stem_length(std::string_view name) { return name.find_last_not_of(digits) + 1; }

}  // namespace

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [lowered = lower(text)](std::string_view part) { return contains(lowered, part); });
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

bool naturally_before(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    std::size_t in_a = 1, in_b = 1;
    if (is_digit(a[0]) && is_digit(b[0])) {
      while (in_a < a.size() && is_digit(a[in_a])) ++in_a;
      while (in_b < b.size() && is_digit(b[in_b])) ++in_b;
      if (in_a != in_b) return in_a < in_b;
    }
    if (const int order = a.substr(0, in_a).compare(b.substr(0, in_b))) return order < 0;
    a.remove_prefix(in_a);
    b.remove_prefix(in_b);
  }
  return a.size() < b.size();
}

std::string clean_name(std::string_view name) { return cleaned(name, "._-"); }
std::string clean_port_name(std::string_view name) { return cleaned(name, "._-/:"); }

std::string letters_of(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](char c) { return !is_letter(c); });
  return letters;
}

std::string file_stem(const std::string& path) {
  const std::string name = file_name(path);
  return name.substr(0, name.find('.', 1));
}

std::string port_key(std::string_view name) {
  std::string text = lower(name);
  std::erase(text, ' ');
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  const std::size_t number = std::min(text.find_first_of(digits), text.size());
  std::string prefix = text.substr(0, number);
  if (prefix.ends_with('-')) prefix.pop_back();
  if (!prefix.empty() && std::string_view("ethernet").starts_with(prefix)) prefix = "e";
  for (const char c : text.substr(number)) prefix += c == '_' || c == '-' ? '/' : c;
  return prefix;
}

bool is_numbered(std::string_view name, std::string_view prefix) {
  return name.size() > prefix.size() && name.starts_with(prefix) && is_digit(name[prefix.size()]) &&
         name.find_first_not_of("0123456789/:s", prefix.size()) == std::string_view::npos;
}

bool is_management_port(std::string_view name) {
  const std::string text = lower(name);
  return text == "eth0" || contains(text, "mgmt") || is_numbered(text, "ma") || is_numbered(text, "em") ||
         starts_with_any(text, {"management", "meth", "me0", "fxp", "vme", "con"});
}

std::vector<std::string> expand_ports(std::string_view list, const Place& place) {
  std::string text(list);
  std::erase(text, ' ');
  std::vector<std::string> names;
  std::string prefix;
  for (const std::string_view item : split(text, ',')) {
    if (item.empty()) continue;
    const std::size_t number = std::min(item.find_first_of(digits), item.size());
    const std::string whole = (number == 0 ? prefix : "") + std::string(item);
    if (number > 0) prefix = item.substr(0, number);
    const std::size_t dash = whole.find('-', prefix.size());
    const std::string first = whole.substr(0, dash);
    const std::string stem = first.substr(0, stem_length(first));
    const auto from = parse_integer(first.substr(stem.size()));
    if (dash == std::string::npos || !from || dash + 1 == whole.size() || !is_digit(whole.back())) {
      names.push_back(whole);
      continue;
    }
    // The number that counts may be followed by a lane, as in Ethernet1-4/1.
    std::string last = whole.substr(dash + 1), tail;
    if (const std::size_t slash = last.find('/'); slash != std::string::npos && !contains(stem, "/")) {
      tail = last.substr(slash);
      last.resize(slash);
    }
    const auto to = parse_integer(last.substr(stem_length(last)));
    if (!to || *to < *from || !stem.ends_with(last.substr(0, stem_length(last))) ||
        *to - *from >= most_ports_in_list - std::ssize(names)) {
      throw InputError(place, "cannot count through the ports " + in_quotes(item),
                       "write a rising range in the last number, of at most " + with_commas(most_ports_in_list));
    }
    for (std::int64_t i = 0; i <= *to - *from; ++i) names.push_back((stem + std::to_string(*from + i)).append(tail));
  }
  return names;
}

std::string lag_number(const std::string& name) { return name.substr(stem_length(name)); }

bool names_port(std::string_view list, std::string_view port, const Place& place) {
  const std::string key = port_key(port);
  return matches_pattern(list, port) || std::ranges::any_of(expand_ports(list, place), [&](const std::string& name) {
           return port_key(name) == key || matches_pattern(name, port);
         });
}

std::vector<std::string_view> names_within(std::string_view text) {
  constexpr std::size_t most_words = 24, longest_run = 10;
  const auto is_inside = [&](std::size_t i) {
    return i < text.size() && (is_letter(text[i]) || is_digit(text[i]) || (text[i] & 0x80) != 0);
  };
  std::vector<std::size_t> starts, ends;
  for (std::size_t i = 0; i < text.size() && ends.size() < most_words; ++i) {
    if (is_inside(i) && (i == 0 || !is_inside(i - 1))) starts.push_back(i);
    if (is_inside(i) && !is_inside(i + 1)) ends.push_back(i + 1);
  }
  std::vector<std::string_view> names;
  for (std::size_t first = 0; first < ends.size(); ++first) {
    for (std::size_t last = std::min(ends.size(), first + longest_run); last-- > first;) {
      names.push_back(text.substr(starts[first], ends[last] - starts[first]));
    }
  }
  return names;
}

std::optional<Subnet> parse_subnet(std::string_view address, std::string_view mask) {
  const auto dotted = [](std::string_view text) -> std::optional<std::uint32_t> {
    const std::vector<std::string_view> parts = split(text, '.');
    std::uint32_t bits = 0;
    for (const std::string_view part : parts) {
      const auto byte = parse_integer(part);
      if (!byte || *byte < 0 || *byte > 255 || parts.size() != 4) return std::nullopt;
      bits = bits << 8 | *byte;
    }
    return bits;
  };
  if (const std::size_t slash = address.find('/'); slash != std::string_view::npos) {
    mask = address.substr(slash + 1);
    address = address.substr(0, slash);
  }
  if (address.empty() || mask.empty()) return std::nullopt;
  const auto bits = dotted(address), mask_bits = dotted(mask);
  const std::int64_t length = mask_bits ? __builtin_popcount(*mask_bits) : parse_integer(mask).value_or(-1);
  if (!bits || length < 0 || length > 32) return std::nullopt;
  return Subnet{*bits, static_cast<int>(length)};
}

StaticRoute parse_static_route(const std::vector<std::string_view>& words, Origin origin) {
  constexpr int distance_of_bgp = 20;
  StaticRoute route{origin};
  if (words.size() < 2) return route;
  route.prefix = parse_subnet(words[0], words[1]);
  for (std::size_t i = contains(words[0], "/") ? 1 : 2; i < words.size() && !is_one_of(words[i], {"tag", "name"});
       ++i) {
    if (route.next_hop) route.is_floating |= parse_integer(words[i]).value_or(0) > distance_of_bgp;
    if (!route.next_hop) route.next_hop = parse_subnet(words[i], "32");
  }
  return route;
}

std::optional<Rate> parse_port_speed(std::string_view text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = lower(trim(text.substr(end)));
  const double number = parse_number(text.substr(0, end)).value_or(0);
  if (!unit.empty() && !starts_with_any(unit, {"g", "m", "t", "full"})) return std::nullopt;
  const double mbps = number * (unit.starts_with('t') ? 1e6 : unit.starts_with('g') ? 1e3 : 1);
  if (mbps < 1 || mbps > limits::max_rate / 1_Mbps) return std::nullopt;
  return (1_Mbps).scaled(mbps + 1e-7);
}

std::optional<int> parse_dscp(std::string_view text) {
  const std::string name = lower(text);
  std::int64_t dscp = parse_integer(name).value_or(-1);
  if (is_one_of(name, {"be", "default"})) dscp = 0;
  if (name == "ef") dscp = 46;
  if (name == "nc1" || name == "nc2") dscp = name == "nc1" ? 48 : 56;
  if (name.size() == 3 && is_numbered(name, "cs")) dscp = 8 * (name[2] - '0');
  if (name.size() == 4 && is_numbered(name, "af")) dscp = 8 * (name[2] - '0') + 2 * (name[3] - '0');
  if (dscp < 0 || dscp > 63) return std::nullopt;
  return dscp;
}

}  // namespace nodrop::configs
