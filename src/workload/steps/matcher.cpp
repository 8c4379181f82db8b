#include "workload/steps/matcher.hpp"

namespace nodrop {
namespace {

// A multimap keeps equal keys in the order in which they were added.
template <class Map>
auto earliest(Map& map, const Envelope& key) {
  const auto found = map.lower_bound(key);
  return found != map.end() && !(key < found->first) ? found : map.end();
}

}  // namespace

bool Matcher::post(const Envelope& wanted, std::uint64_t waiter) {
  auto best = earliest(early_, wanted);
  if (wanted.host == Envelope::any_host || wanted.topic == Envelope::any_topic) {
    for (auto early = early_.begin(); early != early_.end(); ++early) {
      const Envelope& envelope = early->first;
      const bool fits = !envelope.is_collective() &&
                        (wanted.host == Envelope::any_host || wanted.host == envelope.host) &&
                        (wanted.topic == Envelope::any_topic || wanted.topic == envelope.topic);
      if (fits && (best == early_.end() || early->second < best->second)) best = early;
    }
  }
  if (best == early_.end()) {
    posted_.emplace(wanted, Posted{order_++, waiter});
    return false;
  }
  early_.erase(best);
  return true;
}

std::optional<std::uint64_t> Matcher::arrive(const Envelope& envelope) {
  auto best = earliest(posted_, envelope);
  if (!envelope.is_collective()) {
    for (const Envelope& wider :
         {Envelope{Envelope::any_host, envelope.topic}, Envelope{envelope.host, Envelope::any_topic},
          Envelope{Envelope::any_host, Envelope::any_topic}}) {
      const auto found = earliest(posted_, wider);
      if (found != posted_.end() && (best == posted_.end() || found->second.order < best->second.order)) best = found;
    }
  }
  if (best == posted_.end()) {
    early_.emplace(envelope, order_++);
    return std::nullopt;
  }
  const std::uint64_t waiter = best->second.waiter;
  posted_.erase(best);
  return waiter;
}

}  // namespace nodrop
