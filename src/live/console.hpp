#pragma once

#include <poll.h>

#include <string>

#include "live/port_table.hpp"

namespace nodrop {

// Takes commands from standard input and answers on standard error. In the foreground of a terminal it keeps the table
// of ports at the top of the screen. The end of the input only ends the commands.
class Console {
 public:
  explicit Console(LiveFabric& live);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  static void say(const std::string& text);

  pollfd interest() const;
  void read_commands();
  bool was_told_to_quit() const { return quit_; }

  void redraw();
  void print_ports();

 private:
  void obey(std::string_view line);
  void change_links(bool down, const std::vector<std::string_view>& names);
  void release_screen();

  LiveFabric& live_;
  PortTable table_;
  std::string input_;
  bool input_is_open_ = true;
  bool input_is_terminal_;
  bool quit_ = false;
  int screen_rows_ = 0;  // while the table has the top of it
};

}  // namespace nodrop
