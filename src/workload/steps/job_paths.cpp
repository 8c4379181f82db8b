// The ways that a job's messages take.
#include <algorithm>

#include "core/limits.hpp"
#include "core/random.hpp"
#include "fabric/fabric.hpp"
#include "fabric/profile.hpp"
#include "fabric/routing/paths.hpp"
#include "fabric/routing/udp_ports.hpp"
#include "scenario/nic_settings.hpp"
#include "workload/steps/job.hpp"

namespace nodrop {

std::uint16_t Job::source_port_through(HostId from, HostId to, std::uint32_t port, std::uint32_t lane) const {
  constexpr int most_tries = 256;
  Random random(key_of(key_, purpose("source port"), from, to, lane));
  const auto is_wanted = [&](PortId end) {
    return fabric.index_of(end) == port % fabric.nodes[fabric.ports[end].node].port_count;
  };
  std::uint16_t best = 0;
  std::vector<PortId> path;
  for (int tries = 0; tries < most_tries; ++tries) {
    const std::uint16_t candidate = source_port_from(random.next());
    path.clear();
    if (!paths_->trace({.src = from, .dst = to, .entropy = entropy_of(candidate, message.destination_port)}, path))
      break;
    if (!is_wanted(path.front())) continue;
    best = candidate;
    if (is_wanted(fabric.ports[path.back()].peer)) break;
  }
  return best;
}

// NCCL relays a rank's own sends only through another rank.
HostId Job::nic_for(HostId from, const Parcel& parcel) const {
  if (parcel.nic != no_id) return parcel.nic;
  const HostId own = layout.nic_of(from), target = layout.nic_of(parcel.to);
  if (from >= fabric.gpu_count()) return own;
  const bool is_gpu = parcel.to < fabric.gpu_count();
  const HostId relay = is_gpu ? layout.on_rail_of(parcel.to, from) : fabric.front_end_of(from);
  if (relay == own || (is_gpu && layout.domain_of(relay) != layout.domain_of(from))) return own;
  const auto reaches = [&](HostId nic) { return !fabric.routes.next_hops(fabric, nic, target).empty(); };
  if ((!parcel.stays_on_rail && reaches(own)) || !reaches(relay)) return own;
  const bool is_barred =
      nccl && is_gpu && parcel.topic < Envelope::collective_topics && (!nccl->pxn || rank_on(relay) == no_id);
  return is_barred ? own : relay;
}

// NCCL spreads a send over the peer's channels.
int Job::queue_pairs_for_send(HostId from, HostId to) const {
  if (!nccl || std::max(from, to) >= fabric.gpu_count() || is_paced(from, to)) return message.queue_pairs;
  const int channels = static_cast<int>(usual_channels_per_peer(*nccl, line_speed(from)));
  return std::min(channels * message.queue_pairs * (nccl->splits_data ? 1 : nccl->queue_pairs), 1024);
}

// Along the first of the shortest paths. Where there is none, the message will be relayed or will fail.
Time Job::latency_between(HostId from, HostId to) const {
  const HostId target = layout.nic_of(to);
  const Routes& routes = fabric.routes;
  const std::uint32_t class_id = routes.destinations()[target].class_id;
  for (const PortId first : fabric.ports_of(layout.nic_of(from))) {
    NodeId node = fabric.peer_node(first);
    if (!fabric.ports[first].is_live() || fabric.is_host(node) || routes.row(node)[class_id] == Routes::unreachable)
      continue;
    Time time = fabric.nic(from).latency + fabric.ports[first].delay + fabric.settings(node).latency;
    while (routes.row(node)[class_id] != Routes::attached) {
      const PortId port = fabric.nodes[node].first_port + routes.hops(node, class_id).front();
      node = fabric.peer_node(port);
      time += fabric.ports[port].delay + fabric.settings(node).latency;
    }
    return time + fabric.ports[fabric.nodes[target].first_port].delay + fabric.nic(target).latency;
  }
  return 1_us;
}

void Job::measure_hops(CollectiveGroup& group) const {
  const std::size_t count = group.servers.size();
  const auto head = [&](std::size_t server) { return group.hosts[group.servers[server % count].front()]; };
  const HostId first = layout.nic_of(head(0));
  group.network = {latency_between(head(0), head(count - 1)) + server.step_latency, live_host_speed(fabric, first)};
  group.scale_up = {server.scale_up_latency, server.scale_up_speed};
  Time round;
  for (std::size_t index = 0; index < count; ++index) round += latency_between(head(index), head(index + 1));
  group.next_latency = round / static_cast<std::int64_t>(count) + server.step_latency;

  const NicSettings& nic = fabric.nic(first);
  if (nic.transport != Transport::roce || (cc_.empty() ? nic.cc : cc_) != "dcqcn") return;
  for (const PortId port : fabric.ports_of(first)) {
    if (!fabric.ports[port].is_live() || fabric.is_host(fabric.peer_node(port))) continue;
    const QueueProfile& queue = fabric.profile(fabric.ports[port].peer).queues[message.priority];
    if (queue.ecn != EcnMode::off) group.cut_threshold = group.cut_threshold.value_or(0_B) + queue.ecn_min;
  }
}

Rate Job::line_speed(HostId host) const {
  Rate speed;
  for (const PortId port : fabric.ports_of(layout.nic_of(host))) speed += fabric.ports[port].speed;
  return std::max(speed, limits::min_rate);
}

Rate Job::payload_speed(HostId nic) const {
  const Bytes mtu = fabric.nic(nic).rdma_mtu;
  return std::min(live_host_speed(fabric, nic),
                  line_speed(nic).scaled(mtu / (mtu + fabric.wire.header + fabric.wire.gap)));
}

bool Job::is_paced(HostId from, HostId to) const { return site_rate && fabric.site_of(from) != fabric.site_of(to); }

// Several queue pairs are left to spread themselves.
bool Job::binds_port(HostId from, std::uint32_t port) const {
  return port != no_id && fabric.nodes[from].port_count > 1 && message.queue_pairs == 1;
}

}  // namespace nodrop
