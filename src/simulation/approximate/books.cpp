#include "simulation/approximate/books.hpp"

#include <algorithm>

#include "simulation/model.hpp"

namespace nodrop {
namespace {

std::int64_t nearest_count(double value) { return static_cast<std::int64_t>(std::clamp(value + 0.5, 0.0, 4e18)); }

std::size_t kind_index(const Machine& machine, const std::string& name) {
  const std::vector<MechanismKind>& kinds = machine.mechanism_kinds();
  return std::ranges::find(kinds, name, &MechanismKind::name) - kinds.begin();
}

void add_flows_like(const FlowFigures& like, const Sent& sent, FlowFigures& figures) {
  figures.total += sent.flows;
  figures.acknowledged += sent.bytes;
  figures.time.merge_like(like.time, sent.flows);
  figures.slowdown.merge_like(like.slowdown, sent.flows);
}

}  // namespace

void Counts::add(const Counts& other, double factor) {
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const std::vector<double>& more = other.rows_[row];
    rows_[row].resize(std::max(rows_[row].size(), more.size()));
    for (std::size_t i = 0; i < more.size(); ++i) rows_[row][i] += factor * more[i];
  }
}

Reading Reading::since(const Reading& earlier) const {
  Reading change{counts, {}};
  change.counts.add(earlier.counts, -1);
  for (const auto& [entry, figures] : flows) {
    change.flows[entry].time = figures.time.since(earlier.flows.at(entry).time);
    change.flows[entry].slowdown = figures.slowdown.since(earlier.flows.at(entry).slowdown);
  }
  return change;
}

Books::Books(Machine& machine, Results& results, std::vector<std::uint32_t> job_entries)
    : machine_(machine), results_(results), job_entries_(std::move(job_entries)) {
  const Fabric& fabric = machine.fabric();
  links_hosts_ = std::ranges::any_of(fabric.ports, [&](const Port& port) {
    return port.peer != no_id && fabric.is_host(port.node) && fabric.is_host(fabric.ports[port.peer].node);
  });
}

Reading Books::read_simulated() const {
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const Fabric& fabric = machine_.fabric();
  const Tally tally = machine_.tally();
  Reading reading;
  std::vector<double>& all = reading.counts.rows_.back();
  all.resize(Counts::actions + machine_.mechanism_kinds().size());
  all[Counts::retransmitted] = real(tally.retransmitted);
  all[Counts::out_of_order] = real(tally.out_of_order);
  all[Counts::cnps] = all[Counts::signals] = real(tally.cnps);
  all[Counts::losses] = real(tally.all_dropped() + tally.timeouts);
  for (int priority = 0; priority < priority_count; ++priority) {
    const auto uses = [&](NodeId node) { return machine_.switch_at(node).uses(priority); };
    bool is_used = links_hosts_;
    for (const NodeId node : fabric.switches()) is_used = is_used || uses(node);
    for (PortId port = 0; is_used && port < fabric.ports.size(); ++port) {
      const PortCounters c = machine_.counters(port, priority);
      if (c.frames == 0 && c.pauses_sent == 0 && c.paused == Time{}) continue;
      std::vector<double>& row = reading.counts.rows_[priority];
      row.resize(fabric.ports.size() * Counts::width);
      std::ranges::copy(std::array{real(c.frames), real(c.bytes.count), real(c.data_frames), real(c.marked),
                                   real(c.pauses_sent), real(c.pauses_received), real(c.paused.count), c.waited_ps},
                        &row[std::size_t{port} * Counts::width]);
      all[Counts::pauses] += real(c.pauses_sent) + microseconds(c.paused);
      all[Counts::signals] += real(c.marked + c.pauses_sent) + microseconds(c.paused);
      all[Counts::losses] += real(c.watchdog_trips);
      all[Counts::waits] += c.waited_ps;
      all[Counts::peaks] += real(c.peak_queued.count);
    }
  }
  for (const NodeId node : fabric.switches()) {
    for (const auto& mechanism : machine_.switch_at(node).mechanisms())
      all[Counts::actions + kind_index(machine_, Switch::name_of(*mechanism))] += real(mechanism->actions);
  }
  for (const std::uint32_t entry : job_entries_) reading.flows[entry] = results_.traffic[entry].flows;
  return reading;
}

Reading Books::read() const {
  Reading reading = read_simulated();
  reading.counts.add(credit_, 1);
  reading.counts.rows_.back()[Counts::offered] = machine_.tally().offered / 1_B;
  return reading;
}

void Books::credit(const Reading& like, double factor, const std::map<std::uint32_t, Sent>& sent, Bytes shortened) {
  last_credit_ = {};
  last_credit_.add(like.counts, factor);
  last_credit_.rows_.back()[Counts::peaks] = 0;
  credit_.add(last_credit_, 1);
  last_delivered_ = shortened;
  const Model& model = machine_.model();
  for (const auto& [entry, part] : sent) {
    if (part.flows == 0) continue;
    FlowFigures& own = results_.traffic[entry].flows;
    const FlowFigures sample = like.flows.at(entry).time.count() > 0 ? like.flows.at(entry) : own;
    const HostId host = model.workload[entry]->hosts().front();
    add_flows_like(sample, part, own);
    add_flows_like(sample, part, results_.flows);
    if (!results_.tenants.empty() && model.tenants.of_host[host] != no_id)
      add_flows_like(sample, part, results_.tenants[model.tenants.of_host[host]]);
    machine_.host(host).count_skipped(part.bytes);
    results_.skipped->flows += part.flows;
    last_delivered_ += part.bytes;
  }
}

PortCounters Books::counters(PortId port, int priority) const {
  PortCounters counters = machine_.counters(port, priority);
  if (!credit_.has(priority)) return counters;
  const auto credited = [&](Counts::OfQueue what) {
    return credit_.of(port, priority, what) - rewound_ * last_credit_.of(port, priority, what);
  };
  counters.frames += nearest_count(credited(Counts::frames));
  counters.bytes.count += nearest_count(credited(Counts::bytes));
  counters.data_frames += nearest_count(credited(Counts::data_frames));
  counters.marked += nearest_count(credited(Counts::marked));
  counters.pauses_sent += nearest_count(credited(Counts::pauses_sent));
  counters.pauses_received += nearest_count(credited(Counts::pauses_received));
  counters.paused.count += nearest_count(credited(Counts::paused));
  counters.waited_ps += credited(Counts::waited);
  return counters;
}

PortCounters Books::counters(PortId port) const {
  PortCounters total;
  for (int priority = 0; priority < priority_count; ++priority) total.add(counters(port, priority));
  return total;
}

Tally Books::tally() const {
  const auto credited = [&](std::size_t what) {
    return nearest_count(credit_.of(what) - rewound_ * last_credit_.of(what));
  };
  Tally tally = machine_.tally();
  tally.retransmitted += credited(Counts::retransmitted);
  tally.out_of_order += credited(Counts::out_of_order);
  tally.cnps += credited(Counts::cnps);
  tally.delivered -= last_delivered_.scaled(rewound_);
  return tally;
}

void Books::settle() const {
  results_.tally = tally();
  for (PortId port = 0; port < results_.ports.size(); ++port) {
    const PortCounters simulated = std::exchange(results_.ports[port], counters(port));
    results_.skipped->data_hops += results_.ports[port].data_frames - simulated.data_frames;
  }
  for (MechanismResult& mechanism : results_.mechanisms)
    mechanism.actions += nearest_count(credit_.of(Counts::actions + kind_index(machine_, mechanism.name)));
}

}  // namespace nodrop
