#pragma once

#include <sys/resource.h>

#include <cstdint>

namespace nodrop {

inline std::int64_t peak_rss_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

}  // namespace nodrop
