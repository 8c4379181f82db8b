// Divides what a terminal showed into commands, and offers their output to the formats.
#include <algorithm>
#include <map>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/sheet.hpp"
#include "formats/counters/terminal.hpp"

namespace nodrop::counters {
namespace {

bool is_configuration(const Sheet& sheet) {
  const bool names_it = sheet.words.size() == 2 && (sheet.words[0] == "hostname" || sheet.words[0] == "sysname" ||
                                                    sheet.words[0] == "interface" || sheet.line == "interfaces {");
  return names_it || sheet.starts({"nv", "set"}) || sheet.starts({"set", "interfaces"}) || sheet.starts({"-", "set:"});
}

// Of the JSON document that `text` starts with.
std::size_t json_length(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      at += c == '\\' ? 1 : 0;
      in_string = c != '"' && c != '\n';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (((c == '}' || c == ']') && --depth == 0) || c == '#' || c == '$' || c == '>') {
      return depth == 0 ? at + 1 : text.rfind('\n', at) + 1;  // a prompt ends one that was cut short
    }
  }
  return text.size();
}

class Session {
 public:
  Session(Snapshot& snapshot, const KnownNames& known) : sheet_(snapshot, known) {
    add_host_formats(formats_);
    add_link_formats(formats_);
    add_table_formats(formats_);
    add_nvue_formats(formats_);
    add_interface_formats(formats_);
    add_log_formats(formats_);
  }

  void read(std::string_view captured, const std::string& path) {
    const std::optional<std::string> shown = as_on_screen(captured);
    const std::string_view text = shown ? *shown : captured;
    sheet_.open_file(path, text);
    start_command();
    read_lines(text);
    read_relayed();
    sheet_.set_line("end");
    sheet_.close_file();
  }

  void finish() { sheet_.finish(); }

 private:
  // What pdsh or clush has passed on from one device, line by line among those of others.
  struct Relayed {
    std::string text;
    std::vector<int> file_lines;
  };

  void read_lines(std::string_view text) {
    while (!text.empty()) {
      ++sheet_.number;
      std::size_t length = std::min(text.find('\n'), text.size());
      if (!sets_aside(text.substr(0, length))) length = read_line(text, length);
      text.remove_prefix(std::min(length + 1, text.size()));
    }
  }

  // Returns the length of what it has read: the line, or the JSON that starts there.
  std::size_t read_line(std::string_view text, std::size_t length) {
    sheet_.set_line(text.substr(0, length));
    const bool is_count = sheet_.is_named_count();  // most lines are, and need no closer look
    if (!is_count && starts_json()) {
      length = std::max(json_length(text), length + 1) - 1;
      const int last_line = sheet_.number + static_cast<int>(std::ranges::count(text.substr(0, length), '\n'));
      read_json_counters(sheet_, text.substr(0, length + 1));
      sheet_.number = last_line;
      return std::min(text.find('\n', length), text.size());
    }
    if (!is_count && (sheet_.words.empty() || takes_prompt())) return length;
    if (!is_count && sheet_.line.data() == text.data()) follow_heading();
    offer_line();
    return length;
  }

  // Labels start with a command's output. One in the midst of a table or a log is part of that.
  bool sets_aside(std::string_view line) {
    if (relayed_.empty() && (sheet_.is_understood() || !sheet_.file_lines.empty())) return false;
    const std::string_view label = relay_label(line, sheet_);
    if (label.empty()) return false;
    Relayed& own = relayed_[std::string(label)];
    own.text.append(line.substr(std::min(label.size() + 2, line.size()))) += '\n';
    own.file_lines.push_back(sheet_.number);
    return true;
  }

  void read_relayed() {
    if (relayed_.empty()) return;
    const int number = sheet_.number;
    const std::string command = sheet_.command;
    for (const auto& [label, own] : std::exchange(relayed_, {})) {
      sheet_.file_lines = own.file_lines;
      sheet_.number = 0;
      sheet_.open_output(is_nic_name(label) ? "" : label, command);
      if (is_nic_name(label)) sheet_.heading = label;
      start_command();
      read_lines(own.text);
    }
    sheet_.file_lines = {};
    sheet_.number = number;
  }

  void follow_heading() {
    const Heading heading = parse_heading(sheet_);
    if (!heading.device.empty()) {
      sheet_.open_output(heading.device, sheet_.command);
      start_command();
    }
    if (!heading.nic.empty()) sheet_.heading = heading.nic;
  }

  bool starts_json() const {
    const std::string_view line = sheet_.line;
    return !line.empty() && (line[0] == '{' || line[0] == '[') &&
           (line.size() == 1 || configs::starts_with_any(line, {"{\"", "{ \"", "[{", "[ {"}));
  }

  bool takes_prompt() {
    const std::optional<Prompt> prompt = parse_prompt(sheet_.line);
    if (!prompt) return false;
    read_relayed();
    sheet_.open_command(prompt->device, prompt->typed, prompt->text);
    start_command();
    return true;
  }

  void start_command() {
    current_ = nullptr;
    for (const auto& format : formats_) format->start_command();
  }

  void offer_line() {
    for (const auto& format : formats_) {
      if (!format->takes(sheet_)) continue;
      current_ = format.get();
      return;
    }
    if (current_ != nullptr) current_->go_on(sheet_);
    if (is_configuration(sheet_)) {
      sheet_.snapshot().has_configuration = true;
      sheet_.note_understood();
    }
  }

  Sheet sheet_;
  Formats formats_;
  Format* current_ = nullptr;
  std::map<std::string, Relayed> relayed_;  // by label
};

}  // namespace

Snapshot read_snapshot(const std::vector<std::string>& paths, const KnownNames& known) {
  Snapshot snapshot;
  Session session(snapshot, known);
  for (const std::string& path : paths) {
    if (!is_folder(path)) {
      session.read(read_capture(path), path);
      continue;
    }
    for (const std::string& file : files_below(path)) {
      try {
        session.read(read_capture(file), file);
      } catch (const InputError& error) {  // one bad file among thousands must not cost the answer
        snapshot.unread.push_back(error.diagnostics().front());
      }
    }
  }
  session.finish();
  return snapshot;
}

Snapshot read_snapshot_text(std::string_view text, const std::string& file, const KnownNames& known) {
  Snapshot snapshot;
  Session session(snapshot, known);
  session.read(text, file);
  session.finish();
  return snapshot;
}

}  // namespace nodrop::counters
