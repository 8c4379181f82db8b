#include "workload/steps/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/random.hpp"
#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/routing/paths.hpp"
#include "host/dry_run.hpp"
#include "workload/steps/job_setup.hpp"
#include "workload/steps/rank_runner.hpp"

namespace nodrop {
namespace {

const RankRunner& runner_of(const Application* application) { return static_cast<const RankRunner&>(*application); }

class LoneCaller final : public CollectiveRunner {
 public:
  LoneCaller(const Job& job, HostId self, std::uint32_t group, const CollectiveCall& call)
      : CollectiveRunner(job, self), order_{group, call} {}

  void start(HostServices& host) override { start_collective(host, order_, 0); }

 private:
  void on_ended(HostServices& host, std::uint32_t /*waiter*/) override { host.finish(); }

  CollectiveOrder order_;
};

}  // namespace

Job::Job(const TrafficContext& context, std::vector<HostId> hosts)
    : fabric(context.fabric),
      server(read_server(context.scenario)),
      nccl(uses_nccl(context.scenario) ? std::optional(read_nccl_environment(context.scenario)) : std::nullopt),
      layout(read_gpu_layout(context, server, nccl)),
      message(nccl ? nccl_message(context, *nccl, findings) : context.message),
      key_(context.key),
      cc_(context.table["cc"].is_string() ? plain_word(context.table["cc"].string()) : ""),
      priorities_(context.priorities),
      hosts_(std::move(hosts)) {
  const Place& place = context.table["ranks"].is_null() ? context.table.place : context.table["ranks"].place;
  if (hosts_.empty()) throw InputError(place, "there are no ranks", "name at least one host");
  for (Rank rank = 0; rank < rank_count(); ++rank) {
    if (!ranks_.emplace(hosts_[rank], rank).second) {
      throw InputError(place, fmt::format("{} has two ranks", fabric.nodes[hosts_[rank]].name), "name each host once");
    }
  }
  if (std::ranges::any_of(hosts_, [&](HostId host) { return fabric.nodes[layout.nic_of(host)].port_count > 1; })) {
    paths_ = std::make_shared<Paths>(fabric);
  }
  if (message.verb == Verb::read) {
    throw InputError(context.table["verb"].place, "ranks push their data, so they cannot use READ",
                     R"(use "write" or "send")");
  }
  if (nccl || layout.domain_gpus > 1 || fabric.gpus_per_server > 1 || fabric.front_end_hosts > 0)
    least_signal_delay = server.scale_up_latency;
}

std::string Job::step_name(Rank /*rank*/, std::int64_t /*block*/, std::uint32_t step) const {
  return fmt::format("step {}", step);
}

std::uint32_t Job::add_group(const std::vector<Rank>& members, const CollectiveOptions& options) {
  std::vector<HostId> on;
  on.reserve(members.size());
  for (const Rank rank : members) on.push_back(hosts_[rank]);
  CollectiveGroup& added = groups_.emplace_back(on, layout, options, nccl && nccl->pxn && nccl->cross_nic != 1);
  const HostId first = on[added.servers.front().front()];
  measure_hops(added);
  if (nccl) communicators_.emplace_back(added, layout, server, *nccl, line_speed(first));

  if (options.algorithm == CollectiveAlgorithm::in_network && added.servers.size() > 1) {
    added.first_reduction_group = reduction_groups.size();
    for (std::uint32_t rail = 0; rail < added.rails; ++rail) {
      std::vector<HostId>& reducers = reduction_groups.emplace_back();
      for (const auto& members_there : added.servers) reducers.push_back(on[members_there[rail]]);
      if (std::ranges::all_of(reducers, [&](HostId host) { return fabric.has_nic(host); })) continue;
      throw InputError(fabric.place, "a GPU without a NIC of its own cannot reduce in the network",
                       "give ranks to the GPUs that have the NICs");
    }
  }
  return groups_.size() - 1;
}

const Communicator* Job::communicator(std::uint32_t id, CollectiveOp op) const {
  return nccl && communicators_[id].carries_out(op) ? &communicators_[id] : nullptr;
}

const LoneCall& Job::lone_call(std::uint32_t id, const CollectiveCall& call) const {
  const CollectiveGroup& members = groups_[id];
  const CollectiveOptions& options = members.options;
  const bool is_like_others = options.shares.empty() && members.servers.size() == 1;
  const std::uint64_t key = key_of(call.key(), members.size(), options.algorithm, options.channels.value_or(0),
                                   options.chunk.value_or(0_B).count, is_like_others ? no_id : id);
  const std::lock_guard lock(times_mutex_);
  const auto [found, is_new] = lone_calls_.try_emplace(key);
  if (!is_new || members.size() == 1) return found->second;
  if (const Communicator* library = communicator(id, call.op))
    return found->second = lone_call_of(*this, {*library, call});
  const auto caller = [&](HostId host) { return std::make_unique<LoneCaller>(*this, host, id, call); };
  return found->second = {dry_run(members.hosts, caller).end};
}

std::optional<Time> Job::time_alone(std::uint32_t id, const CollectiveCall& call) const {
  if (groups_[id].servers.size() > 1) return std::nullopt;
  return lone_call(id, call).time;
}

int Job::priority_in(std::int64_t iteration) const {
  return priorities_.empty() ? message.priority : priorities_[std::min(iteration, std::ssize(priorities_) - 1)];
}

Rank Job::rank_on(HostId host) const {
  const auto found = ranks_.find(host);
  return found == ranks_.end() ? no_id : found->second;
}

std::vector<HostId> Job::with_relays(std::vector<HostId> hosts) const {
  std::set<HostId> relays;
  for (const HostId host : hosts) {
    if (host >= fabric.gpu_count() || relays.contains(host)) continue;
    const HostId first = host - host % fabric.gpus_per_server;
    for (const HostId gpu : IdRange{first, first + fabric.gpus_per_server}) relays.insert(gpu);
    relays.insert(fabric.front_end_of(host));
  }
  std::ranges::copy_if(relays, std::back_inserter(hosts), [&](HostId host) { return !ranks_.contains(host); });
  return hosts;
}

void Job::for_each_demand(const DemandVisitor& visit) const {
  visit({}, {}, message.priority);
  for (const int priority : priorities_) visit({}, {}, priority);
}

std::unique_ptr<Application> Job::application(HostId host) const { return std::make_unique<RankRunner>(*this, host); }

Activity Job::activity(const std::vector<const Application*>& applications) const {
  Activity result{labels, {}};
  for (Rank rank = 0; rank < rank_count() - serving_ranks; ++rank)
    result.ranks.push_back(runner_of(applications[rank]).ledger().activity());
  return result;
}

void Job::report(const std::vector<const Application*>& applications, Time /*time*/, bool /*finished*/,
                 Value& figures) const {
  double compute = 0;
  double all_exposed = 0;
  std::vector<double> exposed(labels.size());
  std::vector<bool> communicates(labels.size());
  const std::uint32_t ranks = rank_count() - serving_ranks;
  for (Rank rank = 0; rank < ranks; ++rank) {
    const Ledger& ledger = runner_of(applications[rank]).ledger();
    compute += microseconds(ledger.activity().compute);
    for (std::size_t label = 0; label < labels.size(); ++label) {
      exposed[label] += microseconds(ledger.activity().exposed[label]);
      all_exposed += microseconds(ledger.activity().exposed[label]);
      if (ledger.has_communicated(label)) communicates[label] = true;
    }
  }
  if (!groups_.empty()) figures.set("library", library_name(nccl.has_value()));
  figures.set("compute_us", compute / ranks);
  figures.set("exposed_communication_us", all_exposed / ranks);
  for (std::size_t label = 0; label < labels.size() && labels.size() > 1; ++label) {
    if (communicates[label]) figures.set(fmt::format("exposed_{}_us", labels[label]), exposed[label] / ranks);
  }
}

// Of the ranks that count in the figures.
std::vector<const Ledger*> Job::ledgers_of(const std::vector<const Application*>& applications) const {
  std::vector<const Ledger*> ledgers;
  for (const Application* application : applications) {
    const RankRunner& runner = runner_of(application);
    if (runner.rank() < rank_count() - serving_ranks) ledgers.push_back(&runner.ledger());
  }
  return ledgers;
}

std::optional<Time> Job::iteration_time(const std::vector<const Application*>& applications) const {
  Time slowest;
  for (const Ledger* ledger : ledgers_of(applications)) {
    const std::optional<Time> mean = ledger->mean_iteration();
    if (!mean) return std::nullopt;
    slowest = std::max(slowest, *mean);
  }
  return slowest;
}

// A rank with another pace than the rest would end before them, and leave them more room.
std::optional<Traffic::Forecast> Job::forecast(const std::vector<const Application*>& applications) const {
  if (like_iterations == 0) return std::nullopt;
  const std::vector<const Ledger*> ledgers = ledgers_of(applications);
  const Time pace = ledgers.front()->last_length();
  Forecast found;
  for (const Ledger* ledger : ledgers) {
    if (!ledger->has_settled_at(pace)) return std::nullopt;
    const Time end = ledger->last_end() + (like_iterations - ledger->iterations()) * pace;
    found = {std::max(found.end, end), std::max(found.iteration, (end - ledger->opened()) / like_iterations)};
  }
  return found;
}

}  // namespace nodrop
