#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "core/value.hpp"

// Pieces of scenario text. There are no pipeline latencies and no congestion control, so that times have closed forms.
namespace nodrop::testing {

constexpr std::string_view bare_settings =
    "switch.latency = \"0ns\"\nswitch.buffer = \"32MB\"\nnic.latency = \"0ns\"\nnic.cc = \"none\"\n";

inline std::string star(int hosts) {
  return fmt::format("{}[topology]\nkind = \"star\"\nhosts = {}\nspeed = \"100G\"\ndelay = \"1us\"\n", bare_settings,
                     hosts);
}

// `links` is TOML, such as ["host0", "a"], ["a", "b"].
inline std::string custom(int hosts, std::string_view links) {
  return fmt::format("{}[topology]\nkind = \"custom\"\nhosts = {}\nspeed = \"100G\"\ndelay = \"1us\"\nlinks = [{}]\n",
                     bare_settings, hosts, links);
}

// `more` is further lines of the entry.
inline std::string flow(std::string_view name, int from, int to, std::int64_t size, std::string_view more = "") {
  return fmt::format("[[traffic]]\nname = \"{}\"\nkind = \"flow\"\nfrom = {}\nto = {}\nsize = {}\n{}\n", name, from, to,
                     size, more);
}

inline std::string incast(int senders, std::int64_t size, std::string_view more = "") {
  return fmt::format("[[traffic]]\nname = \"burst\"\nkind = \"incast\"\nfrom = \"1-{}\"\nto = 0\nsize = {}\n{}\n",
                     senders, size, more);
}

inline std::string fault(std::string_view kind, std::string_view lines) {
  return fmt::format("[[fault]]\nkind = \"{}\"\n{}\n", kind, lines);
}

inline double figure(const Value& summary, std::string_view path) {
  if (!summary.at_path(path).is_number()) throw InputError({}, fmt::format("the summary has no figure {}", path));
  return summary.at_path(path).number();
}

inline bool has_finding(const Value& summary, std::string_view rule) {
  for (const Value& finding : summary["findings"].items()) {
    if (finding["rule"].string() == rule) return true;
  }
  return false;
}

// The time that a WRITE occupies a link: 82 bytes for each packet of 4,096, and 16 for the first.
inline double wire_us(std::int64_t payload, double gbps = 100) {
  const std::int64_t packets = (payload + 4095) / 4096;
  return static_cast<double>(payload + 82 * packets + 16) * 8 / gbps / 1000;
}

}  // namespace nodrop::testing
