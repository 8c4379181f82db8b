#include "formats/config/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"

namespace nodrop::configs {

const std::vector<Dialect>& all_dialects() {
  static const std::vector<Dialect> all = dialects();
  return all;
}

const Dialect* find_dialect(std::string_view name) {
  const auto found = std::ranges::find(all_dialects(), name, &Dialect::name);
  return found == all_dialects().end() ? nullptr : &*found;
}

const Dialect* recognise_dialect(const Capture& capture) {
  constexpr int enough = 400;
  const Dialect* best = nullptr;
  std::vector<int> scores(all_dialects().size());
  for (const CapturedLine& line : capture.lines) {
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const auto starts = [&](std::string_view sign) { return line.text[0] == sign[0] && line.text.starts_with(sign); };
      if (std::ranges::any_of(all_dialects()[i].signs, starts)) scores[i] += 4;
    }
    if (std::ranges::max(scores) > enough) break;
  }
  int most = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const Dialect& dialect = all_dialects()[i];
    const int score = scores[i] + (dialect.likeness != nullptr ? dialect.likeness(capture) : 0);
    if (score > most) best = &dialect;
    most = std::max(most, score);
  }
  return best;
}

std::string edit_in_blocks(const Edit& edit, std::string_view indent, std::string (*undone)(std::string_view line)) {
  std::string out;
  std::vector<std::string_view> open;
  const auto put = [&](std::size_t depth, std::string_view line) {
    for (std::size_t i = 0; i < depth; ++i) out += indent;
    out.append(line) += '\n';
  };
  for (const std::vector<std::string>* commands : {&edit.removed, &edit.added}) {
    for (const std::string& command : *commands) {
      std::vector<std::string_view> headings = split(command, '\n');
      if (headings.empty()) continue;
      const std::string_view line = headings.back();
      headings.pop_back();
      std::size_t depth = std::ranges::mismatch(open, headings).in2 - headings.begin();
      for (; depth < headings.size(); ++depth) put(depth, headings[depth]);
      put(depth, commands == &edit.removed ? undone(line) : std::string(line));
      open = headings;
    }
  }
  return out;
}

std::string edit_in_paths(const Edit& edit, std::string_view set, std::string_view unset,
                          bool (*ends_in_value)(const std::vector<std::string_view>& words)) {
  std::string out;
  for (const std::string& command : edit.removed) {
    const std::string_view path = std::string_view(command).substr(0, command.find(" ["));
    const bool has_value = path.size() == command.size() && contains(path, " ") && ends_in_value(split_words(path));
    out += fmt::format("{} {}\n", unset, has_value ? path.substr(0, path.rfind(' ')) : path);
  }
  for (const std::string& command : edit.added) out += fmt::format("{} {}\n", set, command);
  return out;
}

std::vector<PortState> read_shown_interfaces(const Capture& capture) {
  std::vector<PortState> states;
  std::string port;
  bool is_up = false, in_table = false;
  for (const CapturedLine& line : capture.lines) {
    if (line.indent <= 0 && !line.text.starts_with("admin state") &&
        (contains(line.text, " is up") || contains(line.text, " is down"))) {
      port = line.text.substr(0, line.text.find(' '));
      is_up = !contains(line.text, " is down");
    }
    if (line.text.starts_with("Port ")) in_table = contains(line.text, "Duplex") && contains(line.text, "Speed");
    if (port.empty() && !in_table) continue;
    const Place place{capture.file, line.number};
    const std::vector<std::string_view> words = split_words(line.text);
    const bool is_connected = in_table && contains(line.text, " connected ");
    for (std::size_t i = 1; i + 1 < words.size() && is_connected; ++i) {  // "Et9 connected routed a-full a-100G"
      if (!is_one_of(words[i], {"full", "a-full"})) continue;
      const std::string_view speed = words[i + 1].substr(words[i + 1].starts_with("a-") ? 2 : 0);
      states.push_back({.port = std::string(words[0]), .place = place, .speed = parse_port_speed(speed)});
    }
    for (std::size_t i = 0; i + 2 < words.size() && !port.empty(); ++i) {
      if (words[i] == "MTU" && words[i + 2].starts_with("bytes"))
        states.push_back({port, place, {}, parse_integer(words[i + 1])});
      const auto kbits = is_up && words[i] == "BW" ? parse_integer(words[i + 1]) : std::nullopt;
      if (kbits && *kbits > 0 && *kbits < 100'000'000'000)
        states.push_back({.port = port, .place = place, .speed = Rate{*kbits * 1000}});
      if (words[i] == "flow-control" && words[i + 1] == "is" && words[i + 2].starts_with("on"))
        states.push_back({.port = port, .place = place, .link_pause = true});
    }
  }
  return states;
}

}  // namespace nodrop::configs
