#include "workload/collectives/group.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "fabric/network.hpp"

namespace nodrop {

CollectiveGroup::CollectiveGroup(std::vector<HostId> members, const Network& layout, CollectiveOptions how)
    : hosts(std::move(members)), options(std::move(how)), server_of(size()), local_of(size()) {
  std::map<std::uint32_t, std::uint32_t> places;
  for (Member member = 0; member < size(); ++member) {
    server_of[member] = places.emplace(layout.server_of(hosts[member]), places.size()).first->second;
    by_host_.emplace_back(hosts[member], member);
  }
  std::ranges::sort(by_host_);
  servers.resize(places.size());
  for (const auto& [host, member] : by_host_) {
    local_of[member] = servers[server_of[member]].size();
    servers[server_of[member]].push_back(member);
  }

  if (servers.size() > 1) {
    ports = rails = CollectiveOptions::most_channels;
    for (const HostId host : hosts) ports = std::clamp<std::uint32_t>(layout.nodes[host].port_count, 1, ports);
    for (const std::vector<Member>& server : servers) rails = std::min<std::uint32_t>(rails, server.size());
  }
  for (std::uint32_t rail = 0; rail < rails; ++rail) rings.push_back(ring_on(rail));

  if (!options.shares.empty()) {
    shares_before.assign(size() + 1, 0);
    std::partial_sum(options.shares.begin(), options.shares.end(), shares_before.begin() + 1);
    const double total = shares_before.back();
    for (double& sum : shares_before) sum /= total;
  }
}

CollectiveGroup::Member CollectiveGroup::member_on(HostId host) const {
  const auto found = std::ranges::lower_bound(by_host_, std::pair<HostId, Member>{host, 0});
  return found != by_host_.end() && found->first == host ? found->second : no_id;
}

// The ring leaves each server from the GPU on whose rail it enters the next, so no hop changes rails. Entry and exit
// must differ: they alternate between two rails, and an odd number of servers needs a third to close the ring.
CollectiveGroup::Ring CollectiveGroup::ring_on(std::uint32_t rail) const {
  const std::size_t count = servers.size();
  const auto entry_of = [&](std::size_t server) {
    const bool closes_odd_ring = count > 1 && count % 2 == 1 && server == count - 1;
    return (rail + (closes_odd_ring ? 2 : server % 2)) % rails;
  };
  Ring ring{{}, std::vector<std::uint32_t>(size())};
  for (std::size_t index = 0; index < count; ++index) {
    const std::vector<Member>& server = servers[index];
    const std::size_t entry = entry_of(index);
    const std::size_t exit = entry_of((index + 1) % count);
    for (std::size_t step = 0; step < server.size(); ++step) {
      const std::size_t local = (entry + step) % server.size();
      if (local != exit || exit == entry) ring.order.push_back(server[local]);
    }
    if (exit != entry) ring.order.push_back(server[exit]);
  }
  for (std::uint32_t position = 0; position < size(); ++position) ring.position[ring.order[position]] = position;
  return ring;
}

}  // namespace nodrop
