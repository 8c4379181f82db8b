#include "fabric/link_keys.hpp"

#include <fmt/core.h>

#include "core/limits.hpp"

namespace nodrop {

void LinkKeys::declare(Parameters& p, const std::string& prefix, const std::string& links,
                       const std::optional<std::string>& like) {
  const auto rule = [&](const char* key, const char* value) {
    return like ? fmt::format("`{}{}`", *like, key) : fmt::format("`\"{}\"`", value);
  };
  p.add(prefix + "speed", speed, fmt::format("Speed of {}.", links))
      .between(limits::min_rate, limits::max_rate)
      .by_default(rule("speed", "100G"));
  p.add(prefix + "delay", delay, fmt::format("One-way delay of {}.", links))
      .between(0_ns, limits::link_delay)
      .by_default(rule("delay", "500ns"));
  p.add(prefix + "cable", cable, fmt::format("Length of {}, at 5 ns a metre, in place of a delay.", links))
      .between(Cable{0_ns}, Cable{limits::link_delay});
}

LinkSpec LinkKeys::over(const LinkSpec& fallback, const Place& place) const {
  if (delay && cable) throw InputError(place, "a link has both a delay and a cable length", "keep one of them");
  return {speed.value_or(fallback.speed), cable ? cable->delay : delay.value_or(fallback.delay)};
}

}  // namespace nodrop
