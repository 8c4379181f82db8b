#pragma once

#include <algorithm>
#include <string>

#include "live/frames/frame_parser.hpp"

namespace nodrop {

// Cuts QEMU's byte stream into frames, each of which follows its length in four big-endian bytes. Of a frame that no
// MTU allows it keeps only enough to show that.
class FrameStream {
 public:
  static constexpr std::size_t prefix = 4, longest_kept = 70'000;

  void add(std::string_view bytes) {
    bytes_.erase(0, start_);
    start_ = 0;
    bytes_.append(bytes);
    skip_excess();
  }

  bool has_frame() const { return unread() >= prefix && unread() >= prefix + std::min(length(), longest_kept); }

  bool take(std::string& frame) {
    if (!has_frame()) return false;
    frame.assign(bytes_, start_ + prefix, std::min(length(), longest_kept));
    excess_ = length() - frame.size();
    start_ += prefix + frame.size();
    skip_excess();
    return true;
  }

  // The sender has gone. Says whether it left a frame unfinished.
  bool reset() {
    const bool unfinished = unread() > 0;
    *this = {};
    return unfinished;
  }

 private:
  std::size_t unread() const { return bytes_.size() - start_; }
  std::size_t length() const { return octets_at(bytes_, start_, prefix); }

  void skip_excess() {
    const std::size_t skipped = std::min(excess_, unread());
    start_ += skipped;
    excess_ -= skipped;
  }

  std::string bytes_;
  std::size_t start_ = 0;
  std::size_t excess_ = 0;
};

}  // namespace nodrop
