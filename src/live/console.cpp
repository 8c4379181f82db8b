#include "live/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/faults.hpp"

namespace nodrop {
namespace {

constexpr const char* command_help =
    "down NODE PEER   take a link down; an end may be NODE:PORT\n"
    "down SWITCH      take a switch down\n"
    "up ...           bring either back\n"
    "ports            print the table of ports\n"
    "quit             end, with the summary\n";

bool is_in_foreground(int terminal) { return tcgetpgrp(terminal) == getpgrp(); }

}  // namespace

Console::Console(LiveFabric& live) : live_(live), table_(live), input_is_terminal_(isatty(STDIN_FILENO) != 0) {}

Console::~Console() { release_screen(); }

void Console::say(const std::string& text) { std::fputs(text.c_str(), stderr); }

pollfd Console::interest() const {
  const bool listens = input_is_open_ && (!input_is_terminal_ || is_in_foreground(STDIN_FILENO));
  return {listens ? STDIN_FILENO : -1, POLLIN};
}

void Console::read_commands() {
  std::array<char, 4096> buffer{};
  const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return;
  input_is_open_ = count > 0;
  input_.append(input_is_open_ ? std::string_view(buffer.data(), count) : "\n");
  for (std::size_t end = input_.find('\n'); end != std::string::npos && !quit_; end = input_.find('\n')) {
    try {
      obey(std::string_view(input_).substr(0, end));
    } catch (const InputError& error) {
      say(error.what() + std::string("\n"));
    }
    input_.erase(0, end + 1);
  }
  if (input_.size() > buffer.size()) input_.resize(buffer.size());  // no command is that long
}

void Console::obey(std::string_view line) {
  std::vector<std::string_view> words = split_words(trim(line));
  if (words.empty() || words[0].starts_with('#')) return;
  const std::string command = lower(words[0]);
  words.erase(words.begin());
  if (command == "down" || command == "up") return change_links(command == "down", words);
  if (command == "ports") return print_ports();
  if (command == "help") return say(command_help);
  quit_ = command == "quit";
  if (quit_) return;
  throw InputError({"live"}, "unknown command " + in_quotes(command),
                   suggest(command, {"down", "up", "ports", "help", "quit"}));
}

// A command is read as the [[fault]] that it stands for.
void Console::change_links(bool down, const std::vector<std::string_view>& names) {
  const std::string state = down ? "down" : "up";
  const Place place{state};
  if (names.empty() || names.size() > 2)
    throw InputError(place, "name both ends of a link, or one switch", "for example: " + state + " leaf0 spine1");
  Value ends = Value::list_of(names);
  ends.place = place;
  for (Value& end : ends.items()) end.place = place;
  const Value fault = names.size() == 2 ? Value::table({{"kind", "link-" + state}, {"link", ends}})
                                        : Value::table({{"kind", "switch-" + state}, {"switch", ends.items()[0]}});
  for (const FaultEvent& event : read_faults(Value::list({fault}), live_.fabric())) live_.apply(event);
  say(fmt::format("{} is {} at {}\n", printable(join({names.begin(), names.end()}, " to ")), state,
                  rounded_text(live_.now())));
}

void Console::print_ports() {
  constexpr std::size_t most_rows = 200;
  say(table_.text(most_rows));
}

// The lower half of the screen goes on scrolling, with the commands and their answers.
void Console::redraw() {
  constexpr int fewest_rows = 12;
  winsize size{};
  const char* kind = std::getenv("TERM");
  if (kind == nullptr || std::string_view(kind) == "dumb" || !is_in_foreground(STDERR_FILENO) ||
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < fewest_rows) {
    return release_screen();
  }
  const int rows = size.ws_row, top = rows / 2;
  std::string out;
  if (screen_rows_ == 0) out.assign(rows, '\n');  // what was on the screen goes into the terminal's history
  if (std::exchange(screen_rows_, rows) != rows) out += fmt::format("\x1b[{};{}r\x1b[{};1H", top + 1, rows, rows);
  out += "\0337\x1b[?7l";  // keep the cursor, and cut long lines
  const std::string table = table_.text(top - 2);
  const std::vector<std::string_view> lines = split_lines(table);
  for (int row = 0; row < top; ++row)
    out += fmt::format("\x1b[{};1H\x1b[K{}", row + 1, row < std::ssize(lines) ? lines[row] : "");
  say(out + "\x1b[?7h\0338");
}

void Console::release_screen() {
  if (screen_rows_ != 0) say(fmt::format("\x1b[r\x1b[{};1H\n", std::exchange(screen_rows_, 0)));
}

}  // namespace nodrop
