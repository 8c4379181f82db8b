// When a group changes from steps to steady rates, and back.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "flow/fluid/fluid.hpp"

namespace nodrop {
namespace {

// In CNP intervals. DCQCN's alpha takes about the first to settle, and prices are early for flows shorter than the
// second.
constexpr double settling = 1600, long_flow = 800;

// Of a full link under steady DCQCN; fitted to the packet engine. A group that is stepped long enough measures its own.
constexpr double usual_usable_share = 0.95;

constexpr int first_rounds = 40, later_rounds = 4;

// A large group has steady rates if this share of its flows is long. Its short ones take the prices that they find.
constexpr double long_share_of_large = 0.25;

bool has_price(const Flow& flow) {
  return flow.algorithm->make && !flow.algorithm->follows_acks && !flow.wants_feedback() && !flow.way.is_scheduled;
}

}  // namespace

bool Fluid::is_long(const Flow& flow) const {
  if (!flow.is_sending() || is_in_broken_chain(flow)) return false;
  const double rate = flow.group != no_id && flow.rate > 0 ? std::max(flow.rate, flow.line / 16) : flow.line / 2;
  return in_ps(now() - works[flow.first].posted) + (flow.posted - flow.sent) / rate >=
         long_flow * in_ps(flow.cnp_interval);
}

// Its flows. In a busy fabric they count for more, since many groups share what may be spent on steps.
double Fluid::weight_of(const FlowGroup& group) const {
  constexpr double busy_fabric = 2048;
  return static_cast<double>(group.flows.size()) *
         std::max(static_cast<double>(totals.flows_on_links) / busy_fabric, 1.0);
}

void Fluid::set_gear(FlowGroup& group, Gear gear) {
  totals.priced_groups += (gear != Gear::steps ? 1 : 0) - (group.gear != Gear::steps ? 1 : 0);
  group.gear = gear;
}

// Steady rates know no bystanders. And long flows settle sooner in one large group than in many small ones.
bool Fluid::must_close(FlowGroup& group) const {
  const auto long_ones = std::ranges::count_if(group.flows, [&](FlowId flow) { return is_long(flows[flow]); });
  if (static_cast<double>(long_ones) >= long_share_of_large * static_cast<double>(group.flows.size()))
    return group.is_open;
  group.is_open = true;
  return false;
}

// A group settles, and measures its rates in the last quarter of that time. A large one cannot afford to wait so long,
// and need not wait at all for DCQCN flows that have settled before.
void Fluid::look_at_gear(std::uint32_t id) {
  constexpr double flows_that_settle_fully = 256, least_settling = 25, least_measuring = 100, most_drift = 0.005;
  FlowGroup& group = groups_[id];
  const auto count = static_cast<double>(group.flows.size());
  const bool has_prices = std::ranges::all_of(group.flows, [&](FlowId flow) { return has_price(flows[flow]); });
  const auto has_settled = [&](FlowId flow) { return flows[flow].was_priced && is_long(flows[flow]); };
  const bool is_warm =
      has_prices && is_large(group) &&
      static_cast<double>(std::ranges::count_if(group.flows, has_settled)) >= long_share_of_large * count;
  const double intervals = std::clamp(settling * flows_that_settle_fully / weight_of(group),
                                      has_prices ? least_settling : least_measuring, (has_prices ? 4 : 1) * settling);
  const Time interval = std::max(flows[group.flows.front()].cnp_interval, 10_us);
  const Time wait = is_warm ? Time{} : interval.scaled(intervals);
  group.next_look = now() + std::max(wait / 4, interval);
  if (now() - group.began < wait / 2) return;

  const auto long_ones = std::ranges::count_if(group.flows, [&](FlowId flow) { return is_long(flows[flow]); });
  const auto is_measured = [&](FlowId flow) { return flows[flow].measured_from != boundless; };
  const auto needs_steps = [&](LinkId link) { return links.shares_cable(link) || links[link].capacity == 0; };
  const bool is_steady = is_large(group)
                             ? static_cast<double>(long_ones) >= (has_prices ? long_share_of_large : 0.75) * count
                             : long_ones == std::ssize(group.flows) && std::ranges::all_of(group.flows, is_measured);
  // A small group goes on for a while if its throughput is still changing.
  bool is_drifting = false;
  if (is_steady && !is_large(group) && group.measures_from != never) {
    double sent = 0;
    for (const FlowId flow : group.flows) sent += flows[flow].sent - flows[flow].queued - flows[flow].measured_from;
    const double throughput = sent / in_ps(now() - group.measures_from);
    is_drifting = std::abs(std::exchange(group.throughput, throughput) - throughput) > most_drift * throughput &&
                  now() - group.began < 4 * wait;
  }
  if (is_steady && !is_drifting && (is_warm || group.measures_from != never) && now() - group.began >= wait &&
      std::ranges::none_of(group.links, needs_steps))
    return start_pricing(id);
  group.measures_from = now();
  group.paused_ps = 0;
  for (const FlowId flow : group.flows) flows[flow].measured_from = flows[flow].sent - flows[flow].queued;
}

// The edges of a ring gain and lose their leads by turns, so the slowest of a short time is slower than the ring.
void Fluid::even_out_rings(std::span<const FlowId> ids, std::vector<double>& rates) const {
  struct Sum {
    double rate = 0, size = 0;
  };
  std::map<std::uint32_t, Sum> rings;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Flow& flow = flows[ids[i]];
    if (flow.chain == no_id || chains_[flow.chain].has_sources) continue;
    rings[flow.chain].rate += rates[i];
    rings[flow.chain].size += chains_[flow.chain].ties[flow.tie].size;
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Flow& flow = flows[ids[i]];
    if (const auto ring = rings.find(flow.chain); ring != rings.end())
      rates[i] = ring->second.rate / ring->second.size * chains_[flow.chain].ties[flow.tie].size;
  }
}

void Fluid::start_pricing(std::uint32_t id) {
  constexpr double paused_share_that_matters = 0.05;
  FlowGroup& group = groups_[id];
  const double span = std::max(in_ps(now() - group.measures_from), 1.0);
  const bool is_paused = group.paused_ps > paused_share_that_matters * span;
  const auto runs_dcqcn = [&](FlowId flow) { return has_price(flows[flow]); };
  const bool has_prices = std::ranges::all_of(group.flows, runs_dcqcn) && (!is_paused || is_large(group));
  const bool is_measured =
      std::ranges::none_of(group.flows, [&](FlowId flow) { return flows[flow].measured_from == boundless; });

  std::vector<double> measured;
  measured.reserve(group.flows.size());
  for (const FlowId each : group.flows)
    measured.push_back((flows[each].sent - flows[each].queued - flows[each].measured_from) / span);
  if (is_measured) even_out_rings(group.flows, measured);
  if (is_measured) keep_in_step(group.flows, measured);
  if (!has_prices && is_measured && std::ranges::min(measured) <= 0) return;
  if (is_paused && !has_prices && is_large(group))
    doubts.try_emplace(Doubt::priced_pauses, links[group.links.front()].port);

  ++totals.times_priced;
  group.usable = usual_usable_share;
  if (has_prices) {
    share_by_prices(group, first_rounds, rates_);
    for (int fit = 0; fit < 3 && !is_large(group); ++fit) {
      const auto sum = [](const std::vector<double>& rates) {
        return std::accumulate(rates.begin(), rates.end(), 0.0);
      };
      group.usable = std::clamp(group.usable * sum(measured) / sum(rates_), 0.1, 1.0);
      share_by_prices(group, first_rounds / 4, rates_);
    }
  }
  for (std::size_t i = 0; i < measured.size(); ++i)
    flows[group.flows[i]].rate = has_prices ? rates_[i] : std::max(measured[i], 0.0);
  empty_queues(group);
  set_gear(group, has_prices ? Gear::prices : is_measured ? Gear::held : Gear::fair);
  group.has_changed = group.gear == Gear::fair;
  group.clock = now();
  reprice(id);
}

// Its control goes on from where it was when the steps ended.
void Fluid::thaw(Flow& flow) {
  if (flow.due >= now()) return;
  flow.frozen += now() - flow.due;
  flow.due = now();
}

void Fluid::start_stepping(std::uint32_t id) {
  tidy(id);
  FlowGroup& group = groups_[id];
  for (const FlowId each : group.flows) {
    Flow& flow = flows[each];
    advance(flow);
    flow.timer = never;
    flow.measured_from = boundless;
    if (flow.chain != no_id) note_share(flow);
    thaw(flow);
  }
  set_gear(group, Gear::steps);
  group.clock = group.began = now();
  group.measures_from = never;
  group.next_tick = never;
}

// A large group is shared out again 25 to 50 times in the life of a flow, and a small one at every change as well.
void Fluid::reprice(std::uint32_t id) {
  tidy(id);
  FlowGroup& group = groups_[id];
  if (group.flows.empty()) return free_group(id);
  double lives = 0, long_ones = 0;
  for (const FlowId each : group.flows) {
    Flow& flow = flows[each];
    advance(flow);
    if (!is_long(flow)) continue;
    flow.was_priced = true;
    lives += in_ps(now() - works[flow.first].posted) + (flow.posted - flow.sent) / std::max(flow.rate, flow.line / 16);
    ++long_ones;
  }
  const bool has_changed = std::exchange(group.has_changed, false);
  const bool was_held = group.gear == Gear::held && has_changed;
  const double long_share = is_large(group) && group.gear == Gear::prices ? long_share_of_large / 2 : 0.5;
  if (long_ones < long_share * static_cast<double>(group.flows.size()) || (was_held && !is_large(group))) {
    start_stepping(id);
    return split(id);
  }
  if (was_held) set_gear(group, Gear::fair);
  if (has_changed) group.clock = now();
  const double share_of_a_life = group.flows.size() > 4096 ? 0.04 : 0.02;
  const Time interval = time_of_ps(share_of_a_life * lives / long_ones);
  const bool is_moving = now() - group.clock <= 8 * interval;  // prices take some rounds
  if (group.gear == Gear::prices && is_moving) {
    share_by_prices(group, is_large(group) ? later_rounds : 4 * later_rounds, rates_);
  } else if (group.gear == Gear::fair && has_changed) {
    share_fairly(group.flows, true, rates_);
  } else {
    rates_.clear();
    for (const FlowId flow : group.flows) rates_.push_back(flows[flow].rate);
  }
  for (std::size_t i = 0; i < rates_.size(); ++i) set_rate(group.flows[i], rates_[i], now() + interval);
  totals.horizon = std::max(totals.horizon, now() + interval);
  plan_tick(id, now() + interval);
}

// Steady rates know no queues, so what waits in them arrives now.
void Fluid::empty_queues(FlowGroup& group) {
  for (const FlowGroup::Tail& tail : std::exchange(group.tails, {})) {
    --flows[works[tail.work].flow].tails;
    deliver(tail.work, now());
  }
  group.holds_bytes = false;
  for (const FlowId each : group.flows) {
    Flow& flow = flows[each];
    if (flow.group == no_id || &groups_[flow.group] != &group) continue;
    empty_queues(flow);
    flow.since = now();
    if (!flow.is_sending()) leave(each);
  }
}

void Fluid::empty_queues(Flow& flow) {
  if (flow.queued == 0) return;
  flow.queued = 0;
  for (Hop& hop : flow.hops()) {
    Link& link = links[hop.link];
    const double gone = link.grouped == 1 ? link.queued : std::min<double>(hop.kept, link.queued);
    link.queued -= gone;
    link.backlog.drop(hop.place);
    link.held = 0;
    links.buffered[link.node] -= gone * link.node_share;
    hop.bytes = hop.marked = 0;
    hop.kept = 0;
  }
}

}  // namespace nodrop
