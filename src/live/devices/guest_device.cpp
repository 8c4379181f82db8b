#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <deque>
#include <optional>

#include "core/text.hpp"
#include "live/devices/device.hpp"
#include "live/devices/made_path.hpp"
#include "live/frames/frame_stream.hpp"
#include "wire/octets.hpp"

namespace nodrop {
namespace {

class GuestDevice final : public Device {
 public:
  explicit GuestDevice(const std::string& path)
      : listener_(must(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket")) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::string what = "make the socket " + in_quotes(path);
    if (path.size() >= sizeof address.sun_path)
      throw std::system_error(std::make_error_code(std::errc::filename_too_long), "cannot " + what);
    path.copy(address.sun_path, path.size());
    must(fchmod(listener_.get(), S_IRUSR | S_IWUSR), what);
    must(bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), what);
    path_.emplace(path);
    must(listen(listener_.get(), 1), what);
  }

  ~GuestDevice() override {
    if (path_ && path_->is_still_ours()) unlink(path_->name());
  }

  pollfd interest(bool reading) const override {
    if (!guest_.is_open()) return {listener_.get(), POLLIN};
    const auto events = static_cast<short>((reading ? POLLIN : 0) | (outgoing_.empty() ? 0 : POLLOUT));
    return {events == 0 ? -1 : guest_.get(), events};
  }

  void on_ready(short events) override {
    if (guest_.is_open()) {
      readable_ = readable_ || (events & ~POLLOUT) != 0;
      return;
    }
    guest_ = Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    connections_ += guest_.is_open() ? 1 : 0;
  }

  bool may_have_frames() const override { return readable_ || incoming_.has_frame(); }

  bool read(std::string& frame) override {
    if (incoming_.take(frame)) return true;
    if (!readable_) return false;
    const ssize_t count = recv(guest_.get(), buffer_.data(), buffer_.size(), 0);
    readable_ = count == std::ssize(buffer_);
    if (count > 0) incoming_.add({buffer_.data(), static_cast<std::size_t>(count)});
    if (count > 0 || (count < 0 && errno == EAGAIN)) return incoming_.take(frame);
    guest_ = Descriptor();
    discard_outgoing();
    frame.clear();  // stands for the unfinished one, which then counts as truncated
    return incoming_.reset();
  }

  bool write(std::string_view frame) override {
    if (!guest_.is_open()) return false;
    put_octets(outgoing_, frame.size(), FrameStream::prefix);
    outgoing_ += frame;
    frame_ends_.push_back(written_ + outgoing_.size());
    return true;
  }

  void flush() override {
    if (outgoing_.empty()) return;
    const ssize_t count = send(guest_.get(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) discard_outgoing();
    if (count < 0) return;
    outgoing_.erase(0, count);
    written_ += count;
    while (!frame_ends_.empty() && frame_ends_.front() <= written_) frame_ends_.pop_front();
  }

  Bytes unwritten() const override { return {std::ssize(outgoing_)}; }
  int connections() const override { return connections_; }
  std::int64_t lost_unwritten() const override { return discarded_ + std::ssize(frame_ends_); }

 private:
  void discard_outgoing() {
    discarded_ += std::ssize(frame_ends_);
    frame_ends_.clear();
    outgoing_.clear();
  }

  Descriptor listener_;
  std::optional<MadePath> path_;
  Descriptor guest_;
  int connections_ = 0;
  bool readable_ = false;
  std::array<char, 1 << 16> buffer_{};
  FrameStream incoming_;
  std::string outgoing_;
  std::size_t written_ = 0;
  std::deque<std::size_t> frame_ends_;  // of the outgoing ones, counted like written_
  std::int64_t discarded_ = 0;
};

}  // namespace

std::unique_ptr<Device> guest_device(const std::string& path) { return std::make_unique<GuestDevice>(path); }

}  // namespace nodrop
