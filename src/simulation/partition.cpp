#include "simulation/partition.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <thread>

namespace nodrop {

int available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

// Each level is cut into runs with equal numbers of ports, which keeps pods together, and hosts go with their leaf.
std::vector<std::uint16_t> partition(const Network& network, int threads) {
  constexpr int ports_for_a_thread = 1500;
  if (threads == 0)
    threads = std::clamp(static_cast<int>(network.ports.size() / ports_for_a_thread), 1, available_cores());
  std::array<std::int64_t, 256> ports{}, ports_before{}, nodes{};
  for (const Node& node : network.nodes) {
    ports[node.level] += node.port_count + 1;
    ++nodes[node.level];
  }
  std::vector<std::uint16_t> owners;
  owners.reserve(network.nodes.size());
  for (const Node& node : network.nodes) {
    owners.push_back((ports_before[node.level] + node.port_count / 2) * threads / ports[node.level]);
    ports_before[node.level] += node.port_count + 1;
  }
  for (HostId host = 0; host < network.host_count && nodes[1] >= threads; ++host) {
    if (network.nodes[host].port_count > 0) owners[host] = owners[network.peer_node(network.nodes[host].first_port)];
  }
  return owners;
}

}  // namespace nodrop
