#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/units.hpp"

namespace nodrop {

// One GPU's port on the scale-up interconnect of its domain, which all traffic shares. The interconnect loses nothing.
// Messages take their turns at the sender's port and again at the receiver's, cutting through. In a mesh they also take
// turns on the link between the two.
class ScaleUpPort {
 public:
  struct Turn {
    Time begins, ends;
  };

  Turn send(Time now, Time duration) { return take(egress_free_, now, duration); }
  Turn receive(Time now, Time duration) { return take(ingress_free_, now, duration); }

  // `peer` is a place in the domain.
  Turn send_on_link(std::uint32_t peer, Time now, Time duration) {
    if (peer >= links_free_.size()) links_free_.resize(peer + 1);
    return take(links_free_[peer], now, duration);
  }

  // The turns that follow are this traffic entry's.
  ScaleUpPort& for_entry(std::uint32_t entry) {
    others_until_ = used_by_others_until(entry);
    entry_ = entry;
    return *this;
  }

  Time used_by_others_until(std::uint32_t entry) const {
    return entry == entry_ ? others_until_ : std::max(egress_free_, ingress_free_);
  }

 private:
  static Turn take(Time& free, Time now, Time duration) {
    const Time begins = now > free ? now : free;
    free = begins + duration < never ? begins + duration : never;
    return {begins, free};
  }

  Time egress_free_, ingress_free_;
  std::vector<Time> links_free_;
  std::uint32_t entry_ = 0;
  Time others_until_;
};

}  // namespace nodrop
