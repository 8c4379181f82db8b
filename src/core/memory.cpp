#include "core/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <vector>

#include "core/quantity_text.hpp"

namespace nodrop {
namespace {

constexpr std::int64_t megabyte = 1'000'000;

std::optional<std::int64_t> first_number_in(const std::string& path) {
  std::int64_t number = 0;
  return std::ifstream(path) >> number ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> number_after(const std::string& label, const std::string& path) {
  std::ifstream file(path);
  std::int64_t number = 0;
  for (std::string word; file >> word;) {
    if (word == label && file >> number) return number;
  }
  return std::nullopt;
}

struct ControlGroup {
  std::int64_t limit;
  std::int64_t used;  // without cached files, which the system gives back
};

// Those of this process that have a limit, in either version of Linux's interface. Slurm sets one above the process's
// own group, and a container shows its own as the root.
std::vector<ControlGroup> control_groups() {
  std::vector<ControlGroup> groups;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const bool is_old = line.find(":memory:") != std::string::npos;
    if (!is_old && !line.starts_with("0::")) continue;
    for (std::string path = line.substr(line.rfind(':') + 1) + '/'; !path.empty();) {
      path.erase(path.rfind('/'));
      const std::string files = (is_old ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup") + path + "/memory.";
      if (const auto limit = first_number_in(files + (is_old ? "limit_in_bytes" : "max")))
        groups.push_back({*limit, number_after(is_old ? "total_rss" : "anon", files + "stat").value_or(0)});
      if (path.find('/') == std::string::npos) break;
    }
  }
  return groups;
}

}  // namespace

std::int64_t peak_rss_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

std::int64_t installed_bytes() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const ControlGroup& group : control_groups()) bytes = std::min(bytes, group.limit);
  return bytes;
}

std::int64_t spare_bytes() {
  const auto kibibytes = number_after("MemAvailable:", "/proc/meminfo");
  std::int64_t bytes =
      kibibytes ? (*kibibytes + number_after("SwapFree:", "/proc/meminfo").value_or(0)) * 1024 : installed_bytes();
  for (const ControlGroup& group : control_groups()) bytes = std::min(bytes, group.limit - group.used);
  for (const auto& [resource, label] : {std::pair(RLIMIT_AS, "VmSize:"), std::pair(RLIMIT_DATA, "VmData:")}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) continue;
    const std::int64_t used = number_after(label, "/proc/self/status").value_or(0) * 1024;
    bytes = std::min(bytes, static_cast<std::int64_t>(limit.rlim_cur) - used);
  }
  return std::max<std::int64_t>(bytes, 0);
}

std::string shortage_text(const std::bad_alloc& shortage) {
  return dynamic_cast<const OutOfMemory*>(&shortage) != nullptr ? shortage.what() : "out of memory";
}

void require_memory(double least_bytes, const std::string& what, const std::string& fix) {
  if (least_bytes < 16 * megabyte) return;  // not worth the system's files
  const auto spare = spare_bytes();
  if (least_bytes <= static_cast<double>(spare)) return;
  throw OutOfMemory(fmt::format("not enough memory: {} needs at least {}, and {} is free\n  fix: {}", what,
                                rounded_text(Bytes{std::llround(least_bytes)}), rounded_text(Bytes{spare}), fix));
}

bool MemoryWatch::is_nearly_out() {
  constexpr std::int64_t step = 32 * megabyte;
  const std::int64_t peak = peak_rss_bytes();
  if (peak < next_look_) return false;
  const bool is_first = next_look_ == 0;
  next_look_ = peak + step;
  return !is_first && spare_bytes() < 2 * step;
}

}  // namespace nodrop
