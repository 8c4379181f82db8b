#include "simulation/fault_timeline.hpp"

#include "simulation/model.hpp"

namespace nodrop {

FaultTimeline::FaultTimeline(Machine& machine, bool open_ended)
    : machine_(machine),
      fabric_(machine.fabric()),
      events_(machine.model().faults),
      node_down_(fabric_.node_count()),
      latest_(std::make_shared<Epoch>(Epoch{live_ports(fabric_)})),
      installed_(fabric_.node_count(), latest_) {
  link_down_ = latest_->live;
  link_down_.flip();
  for (std::size_t i = 0; i < events_.size(); ++i) {
    if (events_[i].changes_routes() && !events_[i].begins) last_repair_ = i + 1;
  }
  if (open_ended) last_repair_ = SIZE_MAX;
  for (HostId id = 0; id < fabric_.host_count; ++id) {
    machine.engine().act(id, [&] { machine.host(id).nic().set_routes(fabric_.routes, !repairs_remain()); });
  }
}

Time FaultTimeline::next_change() const {
  const Time next = std::min({next_event_ < events_.size() ? events_[next_event_].at : never,
                              repairs_.empty() ? never : repairs_.front().at,
                              convergences_.empty() ? never : convergences_.front().at});
  return next == never ? never : next - skipped_;
}

void FaultTimeline::apply_due_changes() {
  const Time now = machine_.engine().now() + skipped_;
  while (next_event_ < events_.size() && events_[next_event_].at <= now) apply(events_[next_event_++]);
  for (std::deque<Update>* updates : {&repairs_, &convergences_}) {
    for (; !updates->empty() && updates->front().at <= now; updates->pop_front()) install(updates->front());
  }
}

void FaultTimeline::apply(const FaultEvent& event) {
  using Type = FaultEvent::Type;
  std::vector<PortId> links = event.links;
  for (const PortId link : event.links) {
    for (const PortId port : {link, fabric_.ports[link].peer}) {
      if (event.type == Type::link) link_down_[port] = event.begins;
      machine_.change_port(port, [&](Transceiver& end) {
        if (event.type == Type::loss) end.set_loss(event.begins ? event.probability : 0);
        if (event.type == Type::link_speed) end.set_speed(event.begins ? event.speed : fabric_.ports[port].speed);
      });
    }
  }
  for (const NodeId node : event.nodes) {
    if (event.type == Type::node) {
      node_down_[node] = event.begins;
      for (const PortId port : fabric_.ports_of(node)) links.push_back(port);
      continue;
    }
    machine_.engine().act(node, [&] {
      Nic& nic = machine_.host(node).nic();
      if (event.type == Type::storm) return nic.set_storm(event.begins ? event.priorities : PrioritySet{});
      nic.set_host_rate(event.begins ? std::optional(event.speed) : std::nullopt);
    });
  }
  if (event.changes_routes()) update_links(links);
}

void FaultTimeline::update_links(const std::vector<PortId>& links) {
  latest_ = std::make_shared<Epoch>(Epoch{latest_->live, latest_->number + 1, !repairs_remain()});
  std::vector<NodeId> ends;
  for (const PortId link : links) {
    const PortId peer = fabric_.ports[link].peer;
    if (peer == no_id) continue;
    const bool live =
        !link_down_[link] && !node_down_[fabric_.ports[link].node] && !node_down_[fabric_.ports[peer].node];
    for (const PortId port : {link, peer}) {
      latest_->live[port] = live;
      machine_.change_port(port, [&](Transceiver& end) { end.set_down(!live); });
      ends.push_back(fabric_.ports[port].node);
    }
  }
  const Time now = machine_.engine().now() + skipped_;
  if (!ends.empty()) repairs_.push_back({now + fabric_.routing.detect, latest_, ends});
  convergences_.push_back({now + std::max(fabric_.routing.converge, fabric_.routing.detect), latest_, {}});
}

const Routes& FaultTimeline::routes_of(Epoch& epoch) const {
  if (epoch.live == live_ports(fabric_)) return fabric_.routes;
  if (!epoch.routes) epoch.routes = std::make_unique<Routes>(fabric_, fabric_.routing.mode, epoch.live);
  return *epoch.routes;
}

const Routes& FaultTimeline::latest_routes() { return routes_of(*latest_); }

void FaultTimeline::install(const Update& update) {
  const Routes& routes = routes_of(*update.epoch);
  const auto give = [&](NodeId node) {
    if (installed_[node]->number >= update.epoch->number) return;
    machine_.engine().act(node, [&] {
      if (fabric_.is_host(node)) return machine_.host(node).nic().set_routes(routes, update.epoch->is_final);
      machine_.switch_at(node).set_routes(routes);
    });
    installed_[node] = update.epoch;
  };
  for (const NodeId node : update.nodes) give(node);
  for (NodeId node = 0; update.nodes.empty() && node < fabric_.node_count(); ++node) give(node);
}

}  // namespace nodrop
