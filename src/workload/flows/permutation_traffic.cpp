#include <fmt/core.h>

#include <algorithm>

#include "core/limits.hpp"
#include "core/random.hpp"
#include "workload/flows/flow_list.hpp"

namespace nodrop {
namespace {

struct PermutationKeys {
  Bytes size;
  std::optional<std::int64_t> shift;
  Value hosts;

  void declare(Parameters& p) {
    p.add("size", size, "The payload of each host.").between(1_B, limits::message_size).required();
    p.add("shift", shift, "Host i of `hosts` sends to host i + shift, going round.")
        .between(-limits::hosts, limits::hosts)
        .by_default("a random pairing");
    p.add("hosts", hosts, "The hosts that take part.").by_default("all");
  }

  std::unique_ptr<Traffic> build(const TrafficContext& context) const {
    const std::vector<HostId> senders = select_peers(hosts, context);
    std::vector<HostId> receivers = senders;
    if (shift) {
      const std::int64_t count = std::ssize(senders), steps = (*shift % count + count) % count;
      if (steps == 0) {
        throw InputError(context.table["shift"].place,
                         fmt::format("with shift = {} each of the {} hosts would send to itself", *shift, count),
                         fmt::format("use a shift from 1 to {}", count - 1));
      }
      std::rotate(receivers.begin(), receivers.begin() + steps, receivers.end());
    }
    // About e shuffles find a derangement, and each one is equally likely.
    Random random(context.key);
    while (!std::ranges::equal(senders, receivers, std::not_equal_to())) random.shuffle(receivers);
    FlowList list;
    for (std::size_t i = 0; i < senders.size(); ++i) {
      list.flows.push_back(listed_flow(context, senders[i], receivers[i], size));
    }
    return flow_list_traffic(std::move(list), context);
  }
};

}  // namespace

TrafficKind permutation_traffic() {
  return traffic_kind<PermutationKeys>("permutation", "Each host sends one message and receives one.");
}

}  // namespace nodrop
