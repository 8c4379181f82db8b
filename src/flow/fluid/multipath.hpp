#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "flow/fluid/flow.hpp"

namespace nodrop {

// What the flow engine makes of senders that have windows, and of those that also choose among paths. They spray by
// capacity, under a window that holds the queueing delay at NSCC's target. A message's last bytes are late if they can
// meet a slow path, or a dead one that their sender has not yet tried.
class MultipathModel {
 public:
  static constexpr Time longest_backoff = 3_ms;

  // Of one entry's messages, summed.
  struct Times {
    Time unlucky_search;  // what a UET sender loses if a packet that it resends takes a dead path too
    double all_ps = 0;
    double trimmed_ps = 0;    // the first windows of a burst, and queues that no window can empty
    double rivalled_ps = 0;   // in queues with another entry's
    double searching_ps = 0;  // for paths that are neither dead nor slow
    double slow_host_ps = 0;
  };

  const Algorithm& stand_in(const Fabric& fabric, Transport transport, HostId host, int priority);

  void on_start(const Flow& flow, const Work& work);
  // When the work's last byte has passed the links. Returns how much later it arrives.
  Time on_delivery(const Fabric& fabric, const Links& links, const Flow& flow, const Work& work, Time now);
  void forget_speeds() { slowest_.clear(); }

  std::vector<Times> times;  // by entry

 private:
  struct StandIn : Algorithm {
    Time round_trip;
    Time first_timeout;
    int entropies = 0;
    bool is_blind = false;  // it does not leave a slow path
  };
  struct Search {
    double dead_share = 0;
    double untried = 0;  // packets until it has tried every entropy value
  };

  Time wait_for_dead_paths(const Flow& flow, const Work& work, const StandIn& rules);
  Time wait_for_slow_paths(const Fabric& fabric, const Links& links, const Flow& flow, const Work& work, double age_ps);
  const Link::Member* slow_member(const Links& links, LinkId id);

  std::map<std::pair<Transport, int>, StandIn> stand_ins_;
  std::unordered_map<std::uint64_t, Search> searches_;  // by connection
  std::vector<int> slowest_;                            // by link: which member, none, or not yet known
  std::vector<std::uint32_t> users_;                    // by link: an entry, several, or none
};

}  // namespace nodrop
