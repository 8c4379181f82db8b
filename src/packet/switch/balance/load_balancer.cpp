#include "packet/switch/balance/load_balancer.hpp"

namespace nodrop {
namespace {

constexpr double kept = 0.75;  // of the average, at each sample

double left_after(std::int64_t samples) {
  constexpr std::int64_t remembered = 48;  // after which a millionth is left
  double left = samples > remembered ? 0 : 1;
  for (std::int64_t sample = 0; sample < samples && left > 0; ++sample) left *= kept;
  return left;
}

}  // namespace

LoadBalancer::LoadBalancer(Switch& owner, BalanceMode mode, Time lifetime)
    : Balancer(owner, mode),
      lifetime_(std::min(lifetime, settings_.ageing)),
      links_(owner.port_count()),
      flows_(settings_.table_size, lifetime_) {}

PortIndex LoadBalancer::choose(QueuedPacket& cell, Members members) {
  auto* flow = cell.packet.kind == Kind::data ? entry_of(cell.packet.flow()) : nullptr;
  if (flow == nullptr) return hashed(cell.packet, members);
  const Time now = switch_.now();
  // A whole flow has no gap in which to come back to a link that has been repaired.
  const bool link_returned = settings_.mode == BalanceMode::flow && members.size() > flow->choices;
  if (flow->seen == never || now - flow->seen >= lifetime_ || link_returned || !contains(members, flow->port)) {
    ++actions;
    flow->port = best(cell, members);
    const Rate speed = switch_.port(flow->port).speed();
    flow->promised = cell.in == QueuedPacket::made_here ? 1 : switch_.port(cell.in).speed() / speed;
    Link& link = sampled(flow->port);
    link.promised += flow->promised;
    flow->promised_at = link.sampled;
  }
  if (cell.packet.has(Packet::last) && settings_.mode != BalanceMode::flow) withdraw_promise(*flow);
  flow->choices = members.size();
  flow->seen = now;
  return flow->port;
}

// At the end of a message, or short flowlets would weigh as much as long ones and drown the real load.
void LoadBalancer::withdraw_promise(Placement& flow) {
  Link& link = sampled(flow.port);
  const std::int64_t samples = (link.sampled - flow.promised_at).count / settings_.sample_period.count;
  link.promised = std::max(link.promised - std::exchange(flow.promised, 0) * left_after(samples), 0.0);
}

// A flow that found the table full stays hashed until it falls silent, or a freed entry would move it in mid-burst.
FlowTable<LoadBalancer::Placement>::Entry* LoadBalancer::entry_of(std::uint64_t flow) {
  constexpr std::size_t buckets = 4096;
  if (auto* known = flows_.find(flow)) return known;
  const Time now = switch_.now();
  const std::size_t bucket = mix(flow) % buckets;
  if (hashed_until_.empty() || hashed_until_[bucket] <= now) {
    if (auto* added = flows_.find_or_add(flow, now)) return added;
  }
  hashed_until_.resize(buckets);
  hashed_until_[bucket] = now + lifetime_;
  return nullptr;
}

PortIndex LoadBalancer::best(const QueuedPacket& cell, Members members) {
  const auto cost = [&](PortIndex port) { return load(port, cell.priority()); };
  return cheapest(members, cost, roll_for(cell.packet));
}

void LoadBalancer::on_departure(QueuedPacket& cell) { sampled(cell.out).sent += cell.packet.bytes; }

// Takes the samples that are due, so that an idle link needs no timer.
LoadBalancer::Link& LoadBalancer::sampled(PortIndex port) {
  Link& link = links_[port];
  const Time period = settings_.sample_period;
  if (switch_.now() - link.sampled < period) return link;
  const std::int64_t samples = (switch_.now() - link.sampled).count / period.count;
  link.sampled += samples * period;
  link.use += (1 - kept) / kept * (switch_.port(port).time_of(std::exchange(link.sent, 0)) / period);
  const double fading = left_after(samples);
  link.use *= fading;
  link.promised *= fading;
  return link;
}

Time LoadBalancer::queue_delay(PortIndex port) const { return switch_.port(port).time_of(switch_.queued(port)); }

std::int64_t LoadBalancer::load(PortIndex port, int priority) {
  constexpr double bands = 8;
  const Link& link = sampled(port);
  const double queue = queue_delay(port) / (4 * settings_.sample_period);  // against the span of the average
  const double pause = switch_.port(port).is_stopped(priority) ? 1 : 0;
  return static_cast<std::int64_t>(bands * (link.use + link.promised + queue + pause));
}

}  // namespace nodrop
