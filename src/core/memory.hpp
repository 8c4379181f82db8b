#pragma once

#include <cstdint>
#include <new>
#include <string>

namespace nodrop {

std::int64_t peak_rss_bytes();

// The machine's, or its container's if that is less.
std::int64_t installed_bytes();

// What this process can still get, from the machine, its container and `ulimit`.
std::int64_t spare_bytes();

// Thrown while there is still room to explain. The system would kill the process without a word.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

// For a user, of any std::bad_alloc.
std::string shortage_text(const std::bad_alloc& shortage);

// Throws OutOfMemory if `what` cannot have `least_bytes` more.
void require_memory(double least_bytes, const std::string& what, const std::string& fix);

// For work whose need cannot be known beforehand.
class MemoryWatch {
 public:
  // Cheap unless the process has grown.
  bool is_nearly_out();

 private:
  std::int64_t next_look_ = 0;
};

}  // namespace nodrop
