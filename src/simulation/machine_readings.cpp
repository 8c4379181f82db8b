// Running a machine, and reading it. With several ranks, rank 0 ends up with what all of them have.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "simulation/machine.hpp"
#include "simulation/split_run.hpp"

namespace nodrop {

void Machine::tap(PortId id, std::vector<TappedFrame>& frames) {
  ranks_.order(RankOrder::tap, id);
  taps_.push_back(&frames);
  if (engine_.is_here(fabric_.ports[id].node)) port(id).tap(frames);
}

void Machine::run_until(Time end, const std::function<bool()>& go_on) {
  ranks_.order(RankOrder::run_until, end);
  has_read_counters_ = false;
  engine_.run_until(end, [&] {
    gather_tallies();
    bool goes_on = ranks_.leads() && go_on();
    ranks_.share(goes_on);
    return goes_on;
  });
  gather_tallies();
  for (HostSurroundings& partition : surroundings_) {
    ended_flows_.insert(ended_flows_.end(), partition.ended_flows.begin(), partition.ended_flows.end());
    partition.ended_flows.clear();
  }
  ranks_.gather(ended_flows_);
  for (std::vector<TappedFrame>* frames : taps_) ranks_.gather(*frames);
  if (watchers_) gather_queue_records();
}

void Machine::gather_tallies() {
  if (ranks_.count() == 1) return;
  far_tally_ = {};
  std::vector<Tally> others(ranks_.leads() ? 0 : 1, tally());
  ranks_.gather(others);
  for (const Tally& other : others) far_tally_.add(other);
}

void Machine::gather_queue_records() {
  std::vector<QueueWatch::Record> records = watchers_->take_records(engine_.now());
  ranks_.gather(records);
  std::ranges::stable_sort(records, {}, [&](const QueueWatch::Record& record) {
    return std::pair(record.at, fabric_.ports[record.port].node);
  });
  std::ranges::copy(records, std::back_inserter(watchers_->watch().records));
}

Tally Machine::tally() const {
  Tally total = far_tally_;
  for (const Workspace& workspace : workspaces_) total.add(workspace.tally);
  return total;
}

std::vector<FlowRecord> Machine::take_ended_flows() {
  std::sort(ended_flows_.begin(), ended_flows_.end(), [](const FlowRecord& a, const FlowRecord& b) {
    if (a.end != b.end) return a.end < b.end;
    return a.poster != b.poster ? a.poster < b.poster : a.serial < b.serial;
  });
  return std::exchange(ended_flows_, {});
}

std::vector<FlowRecord> Machine::unfinished_flows() {
  ranks_.order(RankOrder::list_unfinished);
  std::vector<FlowRecord> flows;
  for (const auto& host : hosts_) {
    if (host) host->append_unfinished(flows);
  }
  ranks_.gather(flows);
  std::ranges::stable_sort(flows, {}, &FlowRecord::poster);
  return flows;
}

PortCounters Machine::counters(PortId id, int priority) const {
  const NodeId node = fabric_.ports[id].node;
  if (!engine_.is_here(node)) {
    if (!has_read_counters_) read_counters();
    for (std::size_t i = first_far_lane_[id]; i < far_lanes_.size() && far_lanes_[i].port == id; ++i) {
      if (far_lanes_[i].priority == priority) return far_lanes_[i].counters;
    }
    return {};
  }
  if (fabric_.is_host(node)) return hosts_[node]->nic().counters(fabric_.index_of(id), priority, engine_.now());
  return switches_[node - fabric_.host_count]->counters(fabric_.index_of(id), priority, engine_.now());
}

PrioritySet Machine::counted_priorities(PortId id) const {
  const NodeId node = fabric_.ports[id].node;
  if (!engine_.is_here(node)) return PrioritySet::all();
  if (fabric_.is_host(node)) return hosts_[node]->nic().counted_priorities(fabric_.index_of(id));
  return switches_[node - fabric_.host_count]->counted_priorities(fabric_.index_of(id));
}

PortCounters Machine::counters(PortId id) const {
  PortCounters total;
  for (unsigned rest = counted_priorities(id).bits; rest != 0; rest &= rest - 1)
    total.add(counters(id, std::countr_zero(rest)));
  return total;
}

void Machine::read_counters() const {
  using Words = std::array<std::uint64_t, sizeof(PortCounters) / sizeof(std::uint64_t)>;
  if (ranks_.count() == 1) return;
  ranks_.order(RankOrder::read_counters);
  far_lanes_.clear();
  for (PortId id = 0; !ranks_.leads() && id < fabric_.ports.size(); ++id) {
    for (int priority = 0; priority < priority_count && engine_.is_here(fabric_.ports[id].node); ++priority) {
      const PortCounters lane = counters(id, priority);
      if (std::bit_cast<Words>(lane) != Words{}) far_lanes_.push_back({id, priority, lane});
    }
  }
  ranks_.gather(far_lanes_);
  first_far_lane_.assign(ranks_.leads() ? fabric_.ports.size() : 0, far_lanes_.size());
  for (std::size_t i = far_lanes_.size(); i-- > 0;) first_far_lane_[far_lanes_[i].port] = i;
  has_read_counters_ = true;
}

void Machine::balance_books() const {
  struct Holdings {
    std::int64_t held = 0;
    std::int64_t flying = 0;
  };
  std::vector<Holdings> by_rank = {{0, engine_.packets_in_flight()}};
  for (const Workspace& workspace : workspaces_) by_rank[0].held += static_cast<std::int64_t>(workspace.cells.in_use());
  ranks_.pool(by_rank);
  Holdings all;
  for (const Holdings& rank : by_rank) all = {all.held + rank.held, all.flying + rank.flying};
  const Tally total = tally();
  if (ranks_.leads() && total.made != total.absorbed + total.all_dropped() + all.held + all.flying) {
    throw std::logic_error(fmt::format(
        "internal error: {} packets were made, but {} arrived, {} were dropped, {} are held and {} are in flight",
        total.made, total.absorbed, total.all_dropped(), all.held, all.flying));
  }
  for (const auto& node : switches_) {
    if (all.held > 0 || !node || node->is_empty()) continue;
    throw std::logic_error("internal error: the buffer of " + fabric_.nodes[node->id()].name +
                           " is charged for packets that it does not hold");
  }
}

}  // namespace nodrop
