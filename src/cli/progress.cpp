#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

namespace nodrop {
namespace {

std::atomic<bool> signalled{false};

void note_signal(int number) {
  signalled = true;
  std::signal(number, SIG_DFL);
}

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, note_signal);
}

ProgressBar::~ProgressBar() {
  if (last_drawn_ != started_) std::fputs("\r\x1b[K", stderr);
}

bool ProgressBar::interrupted() { return signalled; }

bool ProgressBar::is_due() const { return on_terminal_ && Clock::now() - last_drawn_ > std::chrono::milliseconds(200); }

void ProgressBar::draw(double share_done, const std::string& label) {
  constexpr int width = 24;
  last_drawn_ = Clock::now();
  const double share = std::clamp(share_done, 0.0, 1.0),
               spent = std::chrono::duration<double>(last_drawn_ - started_).count();
  const std::string left = share > 0.001 ? ", about " + duration_text(spent * (1 - share) / share) + " left" : "";
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}% {}{}\x1b[K", std::string(static_cast<std::size_t>(share * width), '='), width,
             100 * share, label, left);
}

}  // namespace nodrop
