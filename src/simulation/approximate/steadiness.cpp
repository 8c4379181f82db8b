#include "simulation/approximate/steadiness.hpp"

#include <cmath>

namespace nodrop {
namespace {

constexpr std::size_t middle_sample = 3;  // they come ever more slowly, so this one about halves the time

constexpr double longest_leap = 128;  // times the measured span

// The time of a mover's unit between two samples.
struct UnitTime {
  double mean = 0;     // over the members
  double slowest = 0;  // member
};

// None unless every member has moved by a stride.
std::optional<UnitTime> unit_time(const Movers::Mover& from, const Movers::Mover& to) {
  double count = 0, time = 0, slowest = 0;
  for (std::size_t i = 0; i < to.paces.size(); ++i) {
    const std::int64_t strands = to.members.empty() ? 1 : to.members[i].strands;
    const std::int64_t moved = to.paces[i].count - from.paces[i].count;
    const double took = to.paces[i].time_ps - from.paces[i].time_ps;
    if (moved < strands * to.stride || took <= 0) return std::nullopt;
    count += static_cast<double>(moved);
    time += took;
    slowest = std::max(slowest, took / static_cast<double>(moved));
  }
  return UnitTime{time / count, slowest};
}

struct MoverRate {
  double period_ps;
  double change;  // between the halves
};

// Members of a ring that run ahead will soon have to wait for the slowest. Under congestion they take turns at being
// the slowest, so there the mean counts. In a tree or a chain they can drift apart for good, and must already agree.
std::optional<MoverRate> settled_rate(const std::deque<SteadySample>& samples, std::size_t mover, bool is_calm) {
  const Movers::Mover &first = samples.front().movers.all[mover], &middle = samples[middle_sample].movers.all[mover],
                      &last = samples.back().movers.all[mover];
  const std::optional<UnitTime> before = unit_time(first, middle), after = unit_time(middle, last);
  if (!before || !after) return std::nullopt;
  const UnitTime whole = *unit_time(first, last);
  const double lag = whole.slowest / whole.mean - 1;
  const double most_lag = last.keeps_step ? (is_calm ? 0.1 : 0.06) : (is_calm ? 0.01 : 0.02);
  const double UnitTime::*counts = is_calm && last.keeps_step ? &UnitTime::slowest : &UnitTime::mean;
  const double change = std::abs((*after).*counts - (*before).*counts) / whole.*counts;
  // Congested messages trade bandwidth among themselves, which the links' loads are checked for.
  const double most_change = is_calm ? 0.01 : last.members.empty() ? 0.15 : 0.02;
  if (lag > most_lag || change > most_change) return std::nullopt;
  // A few rounds can agree roughly by chance.
  const bool is_brief =
      !last.members.empty() && last.paces[0].count - first.paces[0].count < 12 * last.members[0].strands * last.stride;
  if (is_brief && std::max(lag, change) > 0.001) return std::nullopt;
  return MoverRate{whole.*counts, change};
}

// How much the busiest change of any link's load was between the halves, and that of all links together.
struct LoadChange {
  double worst = 0;
  double overall = 0;
};

LoadChange load_change(const std::deque<SteadySample>& samples, const Fabric& fabric) {
  const auto load = [&](const SteadySample& from, const SteadySample& to, PortId port) {
    double bytes = 0;
    for (int priority = 0; priority < priority_count; ++priority)
      bytes += to.books.counts.of(port, priority, Counts::bytes) - from.books.counts.of(port, priority, Counts::bytes);
    return bytes / (bytes_in(to.at - from.at, fabric.ports[port].speed) / 1_B);
  };
  LoadChange change;
  double before = 0, after = 0;
  for (PortId port = 0; port < fabric.ports.size(); ++port) {
    if (fabric.ports[port].peer == no_id) continue;
    const double first = load(samples.front(), samples[middle_sample], port);
    const double second = load(samples[middle_sample], samples.back(), port);
    change.worst = std::max(change.worst, std::abs(second - first));
    before += first;
    after += second;
  }
  change.overall = after > 0 ? std::abs(after - before) / after : 0;
  return change;
}

// Buffers that happened to fill or drain make senders look faster or slower than the fabric is.
void match_arrivals(SteadyRates& rates, const Fabric& fabric) {
  double sent = 0, arrived = 0;
  for (const double period : rates.periods_ps) sent += static_cast<double>(rates.span.count) / period;
  for (PortId port = 0; port < fabric.ports.size(); ++port) {
    if (fabric.ports[port].peer == no_id || !fabric.is_host(fabric.peer_node(port))) continue;
    for (int priority = 0; priority < priority_count; ++priority)
      arrived += rates.change.counts.of(port, priority, Counts::data_frames);
  }
  for (double& period : rates.periods_ps) period *= sent / std::max(arrived, 1.0);
}

// Something that was read several times.
struct Trend {
  std::vector<double> levels, times;

  void add(double level, Time at) {
    levels.push_back(level);
    times.push_back(at / 1_us);
  }
  double rise() const { return levels.back() - levels.front(); }
  double slope(std::size_t from, std::size_t to) const {
    return (levels[to] - levels[from]) / (times[to] - times[from]);
  }
  bool always_rises() const { return std::ranges::adjacent_find(levels, std::greater_equal{}) == levels.end(); }
  bool rises_evenly() const {
    const double whole = slope(0, levels.size() - 1);
    for (std::size_t i = 1; i < levels.size(); ++i) {
      if (std::abs(slope(i - 1, i) - whole) >= 0.35 * whole) return false;
    }
    return true;
  }
};

// By how many frames a queue rose over the samples; infinite if that is growth and not noise.
double growth_of(const Trend& frames) {
  const double rise = frames.rise();
  const bool is_steep = rise > 16 && rise > 0.5 * frames.levels.front() && frames.always_rises();
  return is_steep || (rise > 0.1 && frames.rises_evenly()) ? HUGE_VAL : rise;
}

// In frames. It shows a queue's length more finely than one look at it does.
std::optional<double> mean_wait(const Counts& from, const Counts& to, PortId port, int priority, const Fabric& fabric) {
  const auto change = [&](Counts::OfQueue what) { return to.of(port, priority, what) - from.of(port, priority, what); };
  if (change(Counts::data_frames) == 0) return std::nullopt;
  return change(Counts::waited) * gbps(fabric.ports[port].speed) / (8000 * change(Counts::bytes));
}

double queue_growth(const std::deque<SteadySample>& samples, PortId port, int priority, const Fabric& fabric) {
  Trend waits;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const std::optional<double> wait =
        mean_wait(samples[i - 1].books.counts, samples[i].books.counts, port, priority, fabric);
    if (!wait) return 0;
    waits.add(*wait, (samples[i - 1].at + samples[i].at) / 2);
  }
  return growth_of(waits);
}

// A slow host's backlog is known only in whole frames, and nothing but its pauses would keep it from growing.
double backlog_growth(const std::deque<SteadySample>& samples, HostId host, const Fabric& fabric) {
  const Counts &first = samples.front().books.counts, &last = samples.back().books.counts;
  for (const PortId port : fabric.ports_of(host)) {
    for (int priority = 0; priority < priority_count; ++priority) {
      if (last.of(port, priority, Counts::pauses_sent) > first.of(port, priority, Counts::pauses_sent)) return 0;
    }
  }
  return samples.back().movers.hosts.held.at(host) >= 2 ? HUGE_VAL : 2;
}

double worst_queue_growth(const std::deque<SteadySample>& samples, const Fabric& fabric) {
  double worst = 0;
  for (int priority = 0; priority < priority_count; ++priority) {
    for (PortId port = 0; samples.back().books.counts.has(priority) && port < fabric.ports.size(); ++port)
      worst = std::max(worst, queue_growth(samples, port, priority, fabric));
  }
  for (const auto& [host, frames] : samples.back().movers.hosts.held)
    worst = std::max(worst, backlog_growth(samples, host, fabric));
  return worst;
}

// A rate that is climbing back after a cut would stand still through a skip. Among many, a few rise six times by
// chance.
bool rates_are_climbing(const std::deque<SteadySample>& samples) {
  const std::map<std::uint64_t, double>& slowed = samples.front().movers.hosts.slowed;
  std::size_t rising = 0;
  for (const auto& [pair, rate] : slowed) {
    Trend trend;
    for (const SteadySample& sample : samples) {
      if (sample.movers.hosts.slowed.contains(pair)) trend.add(sample.movers.hosts.slowed.at(pair), sample.at);
    }
    if (trend.levels.size() < samples.size() || !trend.always_rises()) continue;
    if (trend.rises_evenly() || ++rising > slowed.size() / 50) return true;
  }
  return false;
}

}  // namespace

std::optional<SteadyRates> measure_steady_rates(const std::deque<SteadySample>& samples, Time age, Stage& stage) {
  const SteadySample &first = samples.front(), &last = samples.back();
  SteadyRates rates{.change = last.books.since(first.books), .span = last.at - first.at};
  rates.is_calm = !rates.change.is_congested() &&
                  std::ranges::none_of(samples, [](const SteadySample& one) { return one.movers.is_slowed(); });
  if (!rates.is_calm && age < stage.settling_time) return std::nullopt;

  double worst_mover = 0;
  for (std::size_t mover = 0; mover < last.movers.all.size(); ++mover) {
    const std::optional<MoverRate> rate = settled_rate(samples, mover, rates.is_calm);
    if (!rate) return std::nullopt;
    worst_mover = std::max(worst_mover, rate->change);
    rates.periods_ps.push_back(rate->period_ps);
  }
  const Fabric& fabric = stage.machine.fabric();
  const double growth = worst_queue_growth(samples, fabric);
  const LoadChange load = load_change(samples, fabric);
  if (growth == HUGE_VAL || stage.is_unsafe(rates.change)) return std::nullopt;

  // What noise may hide is kept small: a calm queue's growth to some frames, a congested fabric's drift to some
  // percent.
  double leap = longest_leap;
  if (rates.is_calm) {
    if (growth > 0) leap = std::min(leap, 32 / growth);
  } else {
    if (rates_are_climbing(samples)) return std::nullopt;
    if (load.worst > 0.05 || load.overall > 0.01) return std::nullopt;
    if (rates.change.counts.of(Counts::peaks) > 0.1 * first.books.counts.of(Counts::peaks)) return std::nullopt;
    if (worst_mover > 0) leap = std::min(leap, 0.5 / worst_mover);
    if (load.overall > 0) leap = std::min(leap, 0.05 / load.overall);
    if (last.movers.all.size() == last.movers.hosts.messages.size()) match_arrivals(rates, fabric);
  }
  rates.reach = rates.span.scaled(leap);
  return rates;
}

// A balancer may have given the same connections other paths this time.
bool fits_known_rates(const SteadySample& from, const SteadySample& to, const SteadyRates& known, Stage& stage) {
  constexpr double longer_wait = 3;  // frames
  const Reading change = to.books.since(from.books);
  if (to.movers.is_slowed() || !to.movers.hosts.held.empty() || change.is_congested() || stage.is_unsafe(change))
    return false;
  for (std::size_t mover = 0; mover < to.movers.hosts.messages.size(); ++mover) {
    const std::optional<UnitTime> time = unit_time(from.movers.all[mover], to.movers.all[mover]);
    if (!time || std::abs(time->mean / known.periods_ps[mover] - 1) > 0.05) return false;
  }
  const Fabric& fabric = stage.machine.fabric();
  for (int priority = 0; priority < priority_count; ++priority) {
    for (PortId port = 0; change.counts.has(priority) && port < fabric.ports.size(); ++port) {
      const double wait = mean_wait(from.books.counts, to.books.counts, port, priority, fabric).value_or(0);
      if (wait > longer_wait &&
          wait > longer_wait + mean_wait({}, known.change.counts, port, priority, fabric).value_or(0))
        return false;
    }
  }
  return true;
}

}  // namespace nodrop
