#include "formats/counters/terminal.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/config/capture.hpp"
#include "formats/config/names.hpp"

namespace nodrop::counters {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_in_name(char c) { return configs::is_letter(c) || configs::is_digit(c) || c == '-' || c == '.' || c == '_'; }

std::string_view leading_name(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_in_name)};
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_numbered_name(std::string_view word) {
  return leading_name(word) == word && std::ranges::any_of(word, configs::is_digit) &&
         (configs::is_letter(word[0]) || std::ranges::count(word, '.') == 3);
}

bool has_clock(std::string_view text) {
  const std::size_t colon = text.find(':');
  return colon != nowhere && colon > 0 && colon + 4 < text.size() && text[colon + 3] == ':' &&
         configs::is_digit(text[colon - 1]) && configs::is_digit(text[colon + 4]);
}

// Of "[Mon Jan 06 12:00:00.123 2025] ", "2025-01-06 12:00:00 " or "12:00:00 " at the start of the line.
std::size_t time_length(std::string_view line) {
  if (line.empty() || (line[0] != '[' && !configs::is_digit(line[0]))) return 0;
  std::size_t end = line.find(line[0] == '[' ? ']' : ' ');
  if (line[0] != '[' && end == std::string_view("2025-01-06").size() && !has_clock(line.substr(0, end)))
    end = line.find(' ', end + 1);
  const std::string_view stamp = line.substr(0, end);
  if (end == nowhere || !has_clock(stamp) || configs::contains(stamp, "@")) return 0;
  return end + (line.substr(end).starts_with("] ") ? 2 : 1);
}

// A shell sets its window's title before each prompt. After a return, what follows is written over the line, unless
// the shell has only wrapped a long command.
std::string screen_line(std::string_view captured) {
  std::string line(captured);
  for (std::size_t at = line.find("\x1b]"); at != nowhere; at = line.find("\x1b]", at))
    line.erase(at, std::min(line.find_first_of("\a\\", at), line.size()) + 1 - at);
  std::string shown;
  for (const std::string_view part : split(line, '\f')) {
    const std::string written = configs::displayed_line(part);
    if (trim(written).empty()) continue;
    if (!configs::contains(shown, "@") || configs::contains(written, "@")) shown.clear();
    if (shown.ends_with(' ')) shown.pop_back();
    shown += written;
  }
  return shown.substr(time_length(shown));
}

bool is_command(std::string_view text) {
  const std::string_view first = text.substr(0, text.find(' '));
  if (first.starts_with('/')) text.remove_prefix(first.size() - base_name(first).size());
  return !text.starts_with("nv set") &&
         configs::starts_with_any(text, {"show ",     "sh ",      "sho ",   "display ", "dis ",          "disp ",
                                         "run show ", "do show ", "nv ",    "ethtool ", "rdma ",         "grep ",
                                         "cat ",      "tail ",    "sudo ",  "ib_",      "ibdev2netdev",  "ssh ",
                                         "for ",      "watch ",   "clear ", "portstat", "pfcstat",       "queuestat",
                                         "pfcwd ",    "pdsh ",    "clush ", "pssh ",    "parallel-ssh ", "ansible "});
}

// The device that `ssh [OPTIONS] [USER@]DEVICE COMMAND` runs on.
std::string_view ssh_target(std::string_view command) {
  if (!command.starts_with("ssh ")) return {};
  const std::vector<std::string_view> words = split_words(command);
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!words[i].starts_with('-')) return leading_name(words[i].substr(words[i].find('@') + 1));
    if (configs::is_one_of(words[i], {"-i", "-l", "-p", "-o", "-J", "-F"})) ++i;
  }
  return {};
}

// Any shell's: "root@gpu1 ~ # ", "gpu1:~ # ", "gpu1% ", "[root@gpu1 ~]$ ", "(venv) me@gpu1:~$ " or "bash-5.1# ".
std::optional<Prompt> parse_shell_prompt(std::string_view line) {
  const std::size_t sign = line.find_first_of("#$%");
  if (sign == nowhere || sign == 0 || (sign + 1 < line.size() && line[sign + 1] != ' ')) return std::nullopt;
  const std::string_view text = line.substr(0, sign), typed = trim(line.substr(sign + 1));
  if (std::ranges::count(text, ' ') > 4 || text.find_first_of("\"=,|") != nowhere) return std::nullopt;
  const std::size_t at = text.find('@'), start = text.starts_with('(') ? text.find(") ") + 2 : 0;
  if (at != nowhere && text.find(' ', start) > at)
    return Prompt{std::string(leading_name(text.substr(at + 1))), text, typed};
  if (!is_command(typed)) return std::nullopt;
  const std::string_view name = leading_name(text);
  const bool is_device = name == text || text[name.size()] == ':' || text[name.size()] == '(';
  return Prompt{std::string(is_device ? name : ""), text, typed};
}

std::optional<Prompt> parse_local_prompt(std::string_view line) {
  if (line[0] == '[' || line.find_first_of("#$%>") != nowhere) {  // most lines have none
    if (std::optional<Prompt> prompt = parse_shell_prompt(line)) return prompt;
    std::string_view typed = line;
    std::string device = configs::device_in_prompt(typed);
    const std::string_view text = line.substr(0, line.size() - typed.size());
    // After a name such as leaf1, any command will do, since operators have aliases.
    const bool is_sure = configs::contains(text, "@") ||
                         (configs::is_letter(line[0]) && is_numbered_name(device) && !device.ends_with('-'));
    if (!device.empty() && (is_sure || typed.empty() || is_command(typed)))
      return Prompt{std::move(device), text, typed};
  }
  const std::string_view typed = line.substr(std::min(line.find_first_not_of("$#%=-+>` "), line.size()));
  return is_command(typed) ? std::optional(Prompt{"", "", typed}) : std::nullopt;
}

}  // namespace

std::string read_capture(const std::string& path) {
  std::string bytes = read_bytes(path);
  if (bytes.find('\n') != nowhere && bytes.find('\0') == nowhere) {  // else returns end its lines, or it is UTF-16
    for (std::size_t at = bytes.find('\r'); at != nowhere; at = bytes.find('\r', at + 1)) {
      if (bytes[at + 1] != '\n') bytes[at] = '\f';
    }
  }
  return decode_text(bytes, path);
}

std::optional<std::string> as_on_screen(std::string_view text) {
  const std::vector<std::string_view> start = split(text.substr(0, 1000), '\n');
  if (std::ranges::none_of(std::array{"\x1b", "\b", "\f", "More", "(more"},
                           [&](const char* mark) { return configs::contains(text, mark); }) &&
      std::ranges::none_of(start, time_length))
    return std::nullopt;
  std::string shown;
  for (const std::string_view line : split_lines(text)) shown.append(screen_line(line)) += '\n';
  return shown;
}

std::optional<Prompt> parse_prompt(std::string_view line) {
  std::optional<Prompt> prompt = parse_local_prompt(line);
  if (const std::string_view target = prompt ? ssh_target(prompt->typed) : ""; !target.empty()) prompt->device = target;
  return prompt;
}

std::vector<std::string> ports_in_command(std::string_view command) {
  constexpr std::string_view folder = "/infiniband/";
  const std::vector<std::string_view> words = split_words(command);
  std::vector<std::string> names;
  bool is_filter = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string name;
    if (const std::size_t at = words[i].find(folder); at != nowhere) {
      name = split(words[i].substr(at + folder.size()), '/').front();
    } else if (i + 1 < words.size() && (configs::is_one_of(words[i], {"-S", "--statistics"}) ||
                                        (!is_filter && configs::is_one_of(words[i], {"interface", "int"})))) {
      name = words[i + 1];
      if (configs::is_letter(name.back()) && i + 2 < words.size() && configs::is_digit(words[i + 2][0]) &&
          !configs::contains(words[i + 2], ">"))
        name += words[i + 2];
    }
    is_filter |= configs::contains(words[i], "|");
    if (name.find_first_of("$*{?[") != nowhere) continue;
    std::erase_if(name, [](char c) { return c == '"' || c == '\'' || c == '`'; });
    name = name.substr(0, name.find_first_of(";|>&)"));
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

bool runs_elsewhere(std::string_view command) {
  return std::ranges::any_of(std::array{"ssh ", "pdsh ", "clush ", "ansible "},
                             [&](const char* tool) { return configs::contains(command, tool); });
}

bool is_nic_name(std::string_view name) {
  return std::ranges::any_of(std::array<std::string_view, 12>{"eth", "ens", "enp", "enP", "eno", "bond", "mlx5_",
                                                              "mlx5_bond_", "rocep", "roceP", "rdma", "bnxt_re"},
                             [&](std::string_view start) {
                               return name.size() > start.size() && name.starts_with(start) &&
                                      configs::is_digit(name[start.size()]);
                             });
}

std::string_view relay_label(std::string_view line, const Sheet& sheet) {
  const std::string_view label = leading_name(line), rest = line.substr(label.size());
  if (label.empty() || (rest != ":" && !rest.starts_with(": "))) return {};
  if (sheet.is_known(label)) return label;
  if (is_nic_name(label)) return rest == ":" ? "" : label;  // alone it is a heading
  if (configs::contains(label, "_")) return {};             // as a counter's name has
  if (configs::contains(sheet.command, "pdsh ") || configs::contains(sheet.command, "clush ")) return label;
  return is_numbered_name(label) && rest != ":" && !parse_count(trim(rest.substr(1))) ? label : "";
}

Heading parse_heading(const Sheet& sheet) {
  const auto& words = sheet.words;
  if (words.size() > 6) return {};
  if (words.size() >= 4 && words[1] == "|" && words.back() == ">>") return {words[0], ""};
  if (words.size() == 4 && words[2] == "[SUCCESS]") return {leading_name(words[3].substr(words[3].find('@') + 1)), ""};
  if (!sheet.is_remote && configs::starts_with_any(sheet.command, {"sh", "dis", "nv ", "run ", "do "})) return {};
  constexpr std::string_view frame = "=-#*[]<>:";
  Heading heading;
  for (std::string_view word : words) {
    if (word.find_first_not_of(frame) == nowhere) continue;
    word = word.substr(0, word.find_last_not_of(frame) + 1).substr(word.find_first_not_of(frame));
    if (word.starts_with("/sys/")) word = base_name(word);
    if (configs::is_one_of(lower(word), {"host", "node", "server", "switch", "device", "interface", "nic"})) continue;
    if (word.empty() || !(sheet.is_known(word) || is_numbered_name(word))) return {};
    if (configs::contains(word, "_") && !is_nic_name(word) && !sheet.is_known(word)) return {};
    const bool is_device = sheet.is_known(word) || (sheet.is_remote && !is_nic_name(word) && !is_front_port(word) &&
                                                    heading.device.empty() && !sheet.command.starts_with("ssh "));
    (is_device ? heading.device : heading.nic) = word;
  }
  return heading;
}

}  // namespace nodrop::counters
