#include <deque>

#include "live/devices/device.hpp"
#include "live/frames/frame_edits.hpp"

namespace nodrop {
namespace {

class EchoDevice final : public Device {
 public:
  bool may_have_frames() const override { return !replies_.empty(); }

  bool read(std::string& frame) override {
    if (replies_.empty()) return false;
    frame = std::move(replies_.front());
    replies_.pop_front();
    return true;
  }

  bool write(std::string_view frame) override {
    constexpr std::size_t most_waiting = 1000;
    std::optional<std::string> reply = echo_reply(frame);
    if (reply && replies_.size() < most_waiting) replies_.push_back(std::move(*reply));
    return true;
  }

 private:
  std::deque<std::string> replies_;
};

}  // namespace

std::unique_ptr<Device> echo_device() { return std::make_unique<EchoDevice>(); }

}  // namespace nodrop
