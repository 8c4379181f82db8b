#include "formats/config/capture.hpp"

#include <algorithm>
#include <utility>

#include "core/json.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"

namespace nodrop::configs {
namespace {

constexpr auto npos = std::string_view::npos;

// What a terminal would show: a pager rubs its message out with backspaces or by moving the cursor left.
std::string as_displayed(std::string_view line) {
  std::string shown;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\b') {
      if (!shown.empty()) shown.pop_back();
    } else if (line[i] != '\x1b') {
      shown += line[i];
    } else if (++i < line.size() && line[i] == '[') {
      while (i + 1 < line.size() && !is_letter(line[i])) ++i;
      if (line[i] == 'D') shown.clear();
    }
  }
  return shown;
}

bool remove_pager(std::string& line) {
  const std::size_t start = line.find_first_not_of(' ');
  if (start == npos || (line[start] != '-' && line[start] != '<')) return false;
  for (const std::string_view mark : {"--More--", "---- More ----", "--- More ---", "-- More --", "---(more"}) {
    const std::size_t at = line.find(mark);
    if (at == npos || line.find_first_not_of(" <") != at) continue;
    const std::size_t close = mark.ends_with('e') ? line.find(")---", at) : npos;
    line.erase(0, close == npos ? at + mark.size() : close + 4);
    if (line.starts_with('>')) line.erase(0, 1);
    return true;
  }
  return false;
}

// Takes "leaf1(config-if)#", "[~HUAWEI-25GE1/0/1]", "<HUAWEI>", "admin@leaf1>" or "root@gpu1:~$" off the line.
std::string take_prompt(std::string_view& line) {
  const bool bracketed = line.starts_with('[') || line.starts_with('<');
  const std::size_t end = line.find_first_of(bracketed ? "]>" : "#>$ \t");
  if (end == npos || end == 0 || line[end] == ' ' || line[end] == '\t' || line.ends_with('{')) return "";
  std::string_view name = line.substr(bracketed ? 1 : 0, end - (bracketed ? 1 : 0));
  name.remove_prefix(std::min(name.find_first_not_of("~*"), name.size()));
  const bool is_shell = contains(name, "@");
  if (name.empty() || !is_letter(name[0]) || name.find_first_of(is_shell ? "\",=" : "\",= :") != npos) return "";
  line = trim(line.substr(end + 1));
  if (bracketed && is_shell && !line.empty()) line = trim(line.substr(1));
  if (is_shell) name.remove_prefix(name.find('@') + 1);
  return std::string(name.substr(0, name.find_first_of(is_shell ? ": " : "(")));
}

bool prints_something(std::string_view command) {
  return starts_with_any(
             command, {"sh ",          "sho ",        "show ",        "dis ",           "disp ",       "display ",
                       "run show ",    "cat ",        "more ",        "nv config show", "nv show ",    "sudo ",
                       "lldpc",        "mlnx_qos",    "dcb pfc show", "dcb app show",   "dcb pfc set", "sonic-cfggen",
                       "cma_roce_tos", "ibv_devinfo", "ibdev2netdev", "niccli",         "ethtool ",    "grep ",
                       "env |",        "printenv",    "echo ",        "ip link",        "ip -",        "ip addr show",
                       "ifconfig"}) ||
         is_one_of(command, {"ip a", "ip addr", "env"});
}

// What closes the banner that this line opens, if it opens one and leaves it open.
std::string banner_end(std::string_view line) {
  if (!line.starts_with("banner ") && !line.starts_with("header ")) return "";
  const std::vector<std::string_view> words = split_words(line);
  const std::size_t first = line.starts_with("banner") ? 2 : 3;
  if (words.size() < first || (first == 3 && words[2] != "information")) return "";
  if (words.size() == first) return "EOF";
  const std::string_view body = line.substr(words[first].data() - line.data());
  const std::string_view mark = body.substr(0, body.starts_with("^C") ? 2 : 1);
  return contains(body.substr(mark.size()), mark) ? "" : std::string(mark);
}

// JSON or YAML, which a typed command would spoil.
bool is_document(const Capture& capture) {
  return !capture.lines.empty() && (capture.is_json() || capture.lines.front().text.starts_with("- "));
}

}  // namespace

std::vector<Capture> split_capture(std::string_view text, const std::string& file) {
  std::vector<Capture> captures = {{file}};
  std::string closing, shown;
  const bool has_controls = contains(text, "\b") || contains(text, "\x1b");
  int number = 0, banner_line = 0;
  bool in_output = false;
  const std::vector<std::string_view> lines = split_lines(text);
  captures.back().lines.reserve(lines.size());
  for (const std::string_view raw : lines) {
    ++number;
    shown = raw;
    if (has_controls) shown = as_displayed(raw);
    const bool paged = remove_pager(shown);
    std::string_view line = trim(shown);
    if (!closing.empty()) {
      if (closing == "EOF" ? line == closing : contains(line, closing)) closing.clear();
      continue;
    }
    if (line.empty()) continue;
    const int indent = static_cast<int>(line.data() - shown.data());
    const std::string prompt = indent == 0 || paged ? take_prompt(line) : "";
    if (!prompt.empty() && prints_something(line)) {
      captures.push_back({file, prompt, {}, {number, 0, std::string(line), prompt}});
      in_output = true;
      continue;
    }
    if (!prompt.empty() && (std::exchange(in_output, false) || is_document(captures.back())))
      captures.push_back({file, prompt});
    closing = banner_end(line);
    if (!closing.empty()) banner_line = number;
    if (line.empty() || !closing.empty()) continue;
    if (captures.back().device.empty() && starts_with_any(shown, {"[~", "[*"})) captures.back().device = prompt;
    const bool lost = paged || !prompt.empty();
    captures.back().lines.push_back({number, lost ? CapturedLine::unknown_indent : indent, std::string(line), prompt});
  }
  if (!closing.empty()) throw InputError({file, banner_line}, "this banner never ends", "capture the whole file again");
  std::erase_if(captures, [](const Capture& capture) { return capture.lines.empty() && capture.command.text.empty(); });
  return captures;
}

std::string displayed_line(std::string_view line) {
  std::string shown = as_displayed(line);
  remove_pager(shown);
  return shown;
}

std::string device_in_prompt(std::string_view& line) { return take_prompt(line); }

std::string Capture::text() const {
  std::string result;
  int number = 1;
  for (const CapturedLine& line : lines) {
    result.append(line.number - number, '\n').append(std::max(line.indent, 0), ' ').append(line.text);
    number = line.number;
  }
  return result + '\n';
}

bool Capture::has_line(std::string_view start) const {
  return std::ranges::any_of(lines, [&](const CapturedLine& line) { return line.text.starts_with(start); });
}

bool Capture::is_json() const {
  const auto line = std::ranges::find_if(lines, [](const auto& each) { return !each.text.starts_with("//"); });
  if (line == lines.end()) return false;
  const std::string& first = line->text;
  return first.starts_with('{') && (first.size() == 1 || !is_letter(first[1]));  // Junos prints {master:0}
}

Value Capture::json() const {
  try {
    return parse_json(text(), file);
  } catch (const InputError& error) {
    if (contains(error.diagnostics().front().cause, "nested more than")) throw;
    throw InputError(error.diagnostics().front().place, "not valid JSON, or cut short", "capture the file again");
  }
}

}  // namespace nodrop::configs
