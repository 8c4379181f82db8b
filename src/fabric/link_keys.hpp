#pragma once

#include <optional>
#include <string>

#include "scenario/parameters.hpp"

namespace nodrop {

struct LinkSpec {
  Rate speed = 100_Gbps;
  Time delay = 500_ns;
};

// The keys that describe one kind of link: PREFIXspeed, and PREFIXdelay or PREFIXcable.
struct LinkKeys {
  std::optional<Rate> speed;
  std::optional<Time> delay;
  std::optional<Cable> cable;

  // `like` is the prefix of the keys whose values are the defaults; without it they are LinkSpec's.
  void declare(Parameters& p, const std::string& prefix, const std::string& links,
               const std::optional<std::string>& like = "");
  LinkSpec over(const LinkSpec& fallback, const Place& place) const;
};

}  // namespace nodrop
