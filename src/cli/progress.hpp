#pragma once

#include <chrono>
#include <string>

namespace nodrop {

// A bar with the time left, on standard error if that is a terminal. From its making on, the first Ctrl-C or SIGTERM
// only sets interrupted(), so that the caller can end in good order; a second one ends the process.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  static bool interrupted();

  // Whether it is time to draw again.
  bool is_due() const;
  void draw(double share_done, const std::string& label);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point started_ = Clock::now();
  Clock::time_point last_drawn_ = started_;
  bool on_terminal_;
};

}  // namespace nodrop
