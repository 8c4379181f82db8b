#include "report/recording.hpp"

#include <algorithm>
#include <tuple>

#include "fabric/fabric.hpp"
#include "fabric/profile.hpp"

namespace nodrop {
namespace {

// A frame counts whole when it starts to leave, so a bucket of only a few frames would show a ragged rate.
Time first_step(const Fabric& fabric) {
  if (fabric.ports.empty() || fabric.ports[0].peer == no_id) return 1_us;
  const Time frames = 10 * wire_time(fabric.profile(0).largest_frame, fabric.ports[0].speed);
  return divide_up(frames.count, (1_us).count) * 1_us;
}

}  // namespace

Recording::Recording(const Fabric& fabric, std::optional<int> most_buckets)
    : fabric_(fabric), most_buckets_(most_buckets), step_(first_step(fabric)) {
  samples_.push_back({.ports = std::vector<Reading>(fabric.ports.size())});
}

void Recording::take(Time now, const Probe& probe) {
  Sample& sample = samples_.emplace_back(Sample{now, probe.tally(), {}, std::vector<Reading>(fabric_.ports.size())});
  for (PortId port = 0; port < fabric_.ports.size(); ++port) {
    if (fabric_.ports[port].peer == no_id) continue;
    const PortCounters counters = probe.counters(port);
    sample.ports[port] = {static_cast<float>((counters.bytes + counters.frames * fabric_.wire.gap).count),
                          static_cast<float>(counters.paused.count), static_cast<float>(counters.queued.count)};
    sample.queued += counters.queued;
  }
}

bool Recording::is_full() const {
  constexpr std::size_t fewest = 16, most = 256;
  constexpr std::size_t free_readings = 40'000, packets_per_reading = 20, readings_kept = 2'000'000;
  if (buckets() % 2 != 0) return false;
  if (most_buckets_) return std::ssize(samples_) >= *most_buckets_;
  const std::size_t afforded =
      std::min(free_readings + samples_.back().tally.made / packets_per_reading, readings_kept);
  return buckets() >= std::clamp(afforded / std::max<std::size_t>(fabric_.ports.size(), 1), fewest, most);
}

void Recording::on_sample(Time now, const Probe& probe) {
  take(now, probe);
  const Tally& tally = samples_.back().tally;
  is_over_ = tally.unfinished == 0 && tally.flows_started == flows_ended_;
  if (is_over_ || !is_full()) return;
  for (std::size_t i = 2; i < samples_.size(); i += 2) samples_[i / 2] = std::move(samples_[i]);
  samples_.resize(samples_.size() / 2 + 1);
  step_ = 2 * step_;
}

void Recording::on_end(const Results& results, const Probe& probe) {
  // A deadlock or a stall is found some time after the run's `end`, and that time is worth seeing.
  if (samples_.back().at < results.end) take(results.end, probe);
  if (results.status == Status::completed) {
    while (buckets() > 0 && start(buckets() - 1) >= results.end) samples_.pop_back();
    samples_.back().at = results.end;
  }
  if (buckets() > 1 && end(buckets() - 1) - start(buckets() - 1) < step_ / 2) samples_.erase(samples_.end() - 2);

  main_priorities_.resize(fabric_.ports.size());
  for (PortId port = 0; port < fabric_.ports.size(); ++port) {
    std::pair<Bytes, Bytes> most;
    for (int priority = 0; priority < priority_count; ++priority) {
      const PortCounters counters = probe.counters(port, priority);
      if (std::pair(counters.peak_queued, counters.bytes) <= most) continue;
      most = {counters.peak_queued, counters.bytes};
      main_priorities_[port] = priority;
    }
  }
}

Recording::Totals Recording::totals(std::size_t bucket) const {
  const Tally &before = samples_[bucket].tally, &after = samples_[bucket + 1].tally;
  return {gbps(after.delivered - before.delivered, end(bucket) - start(bucket)),
          samples_[bucket + 1].queued,
          after.standing_pauses,
          after.all_dropped() - before.all_dropped(),
          after.retransmitted - before.retransmitted,
          after.cnps - before.cnps};
}

Recording::PortState Recording::port(PortId port, std::size_t first_bucket, std::size_t end_bucket) const {
  const Reading &before = samples_[first_bucket].ports[port], &after = samples_[end_bucket].ports[port];
  const auto length_ps = static_cast<double>((samples_[end_bucket].at - samples_[first_bucket].at).count);
  return {8000.0 * (after.wire_bytes - before.wire_bytes) / length_ps,
          std::min((after.paused_ps - before.paused_ps) / length_ps, 1.0),
          {static_cast<std::int64_t>(after.queued)}};
}

double Recording::paused_until(PortId port, Time time) const {
  const auto after = std::ranges::upper_bound(samples_, time, {}, &Sample::at);
  if (after == samples_.end()) return samples_.back().ports[port].paused_ps;
  const Sample& before = *(after - 1);
  const double share = (time - before.at) / (after->at - before.at);
  return (1 - share) * before.ports[port].paused_ps + share * after->ports[port].paused_ps;
}

Time Recording::paused_between(PortId port, Time from, Time until) const {
  return {static_cast<std::int64_t>(paused_until(port, until) - paused_until(port, from))};
}

std::vector<PortId> notable_ports(const Fabric& fabric, const Results& results, std::size_t most) {
  std::vector<PortId> ports;
  for (PortId port = 0; port < results.ports.size(); ++port) {
    if (fabric.ports[port].peer != no_id) ports.push_back(port);
  }
  const auto interest = [&](PortId port) {
    const PortCounters& counters = results.ports[port];
    const double waiting = 1 + counters.queued / fabric.profile(port).largest_frame;
    return std::tuple(counters.dropped, counters.waited_ps + waiting * static_cast<double>(counters.paused.count),
                      counters.bytes, no_id - port);
  };
  most = std::min(most, ports.size());
  std::ranges::partial_sort(ports, ports.begin() + most, std::greater{}, interest);
  ports.resize(most);
  return ports;
}

}  // namespace nodrop
