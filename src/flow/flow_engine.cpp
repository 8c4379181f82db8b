#include "flow/flow_engine.hpp"

#include <algorithm>
#include <stdexcept>

#include "flow/unmodelled.hpp"
#include "model/programs.hpp"
#include "transport/cc/algorithms.hpp"

namespace nodrop {
namespace {

// In events and steps: what all further draws of a run may cost, and the fewest that are worth making.
constexpr std::int64_t little_work = 2'400'000, fewest_draws = 4;

}  // namespace

class FlowEngine::Nic final : public Endpoint {
 public:
  Nic(FlowEngine& engine, HostId id) : host(id, *this, engine.surroundings_), engine_(engine), id_(id) {}

  Time now() const override { return engine_.now(); }

  std::optional<Posted> post(const WorkRequest& request, Bytes whole_size) override {
    if (request.reduction_slots > 0) {
      engine_.start(engine_.reductions_.post(id_, request));
      return Posted{};
    }
    Fluid& fluid = engine_.fluid_;
    if (request.channel != channel_) algorithm_ = &engine_.model_.algorithms->of(id_).of(*(channel_ = request.channel));
    const std::uint32_t entropy = entropy_of(request.source_port, request.destination_port);
    const FlowId flow =
        fluid.open({request.key, request.long_lived, id_, request.to, request.priority, entropy, algorithm_});
    if (flow == no_id) return std::nullopt;
    Work work{.flow = flow,
              .payload = request.size,
              .has_first_header = request.verb != Verb::send,
              .handle = request.handle,
              .notice = request.notice};
    const WorkId id = fluid.add(work);
    const Time cost = fluid.is_real() ? algorithm_->message_cost : Time{};
    if (cost > Time{}) {
      processor_free_ = std::max(processor_free_, now()) + cost;
      plan(processor_free_, FlowEvent::ready, id);
      fluid.find_way(flow, 0);
    } else {
      engine_.phases_.post(id);
    }
    work.payload = whole_size;
    const Time idle_time = fluid.idle_time(fluid.flows[flow], fluid.wire_size(fluid.flows[flow], work));
    return Posted{idle_time > Time{} ? idle_time + cost : Time{}, entropy};
  }

  std::optional<Posted> post_whole(const Message& message, const Notice& notice, std::uint32_t handle) override {
    return engine_.phases_.send(message, {id_, message.to, handle, notice});
  }

  void wake_at(Time time) override { plan(time, FlowEvent::wake, id_); }

  void signal(HostId to, Time delay, const Notice& notice) override {
    plan(now() + delay, FlowEvent::signal, engine_.signals_.add({id_, to, notice}));
  }

  bool join(std::uint32_t entry, const PhaseCall& call, std::uint64_t token) override {
    return engine_.phases_.join(id_, entry, call, token);
  }
  void leave(std::uint32_t entry, std::uint64_t number, std::uint32_t member) override {
    engine_.phases_.leave(entry, number, member);
  }

  void for_each_unacknowledged(const std::function<void(std::uint32_t, Bytes)>& visit) const override {
    for (const auto& [handle, size] : engine_.unacknowledged_[id_]) visit(handle, size);
  }

  Host host;

 private:
  void plan(Time at, FlowEvent::Type type, std::uint32_t id) {
    engine_.tally_.horizon = std::max(engine_.tally_.horizon, at);
    engine_.agenda_.add(at, type, id);
  }

  FlowEngine& engine_;
  HostId id_;
  Time processor_free_;
  const Channel* channel_ = nullptr;  // the last one used
  const Algorithm* algorithm_ = nullptr;
};

FlowEngine::FlowEngine(const Model& model, const FlowOptions& options)
    : model_(model),
      workload_(options.workload != nullptr ? *options.workload : model.workload),
      only_(options.only),
      paths_(model.fabric),
      entries_(model.entry_plans()),
      surroundings_{model.fabric, paths_, entries_, model.scenario.control_delay, tally_},
      fluid_(model, options.view, options.draw, agenda_),
      phases_(model, fluid_, agenda_, surroundings_, [this](HostId id) -> EndpointClient& { return client(id); }),
      reductions_(model, options.view, entries_, fluid_,
                  [this](HostId id, std::uint32_t handle, Bytes size) {
                    tally_.delivered += size;
                    client(id).on_completed(handle, true);
                  }),
      nics_(model.fabric.host_count) {
  for (std::uint32_t entry = 0; entry < model.workload.size(); ++entry) {
    if (only_.value_or(entry) != entry) continue;
    const Traffic& traffic = *workload_[entry];
    std::vector<HostId> hosts = traffic.hosts();
    if (constexpr std::size_t few_hosts = 64; only_ && !fluid_.is_real() && hosts.size() > few_hosts) {
      hosts = traffic.typical_hosts();
      phases_.keep_to(hosts);
    }
    for (const HostId id : hosts) host(id).install(entry, traffic.application(id), traffic.start);
    if (!only_ && traffic.is_job()) running_jobs_.emplace_back(entry, hosts);
    if (only_) lone_hosts_ = std::move(hosts);
  }
}

FlowEngine::~FlowEngine() = default;

Host& FlowEngine::host(HostId id) {
  if (!nics_[id]) nics_[id] = std::make_unique<Nic>(*this, id);
  return nics_[id]->host;
}

void FlowEngine::tap(PortId /*port*/, std::vector<TappedFrame>& /*frames*/) {
  throw std::logic_error("internal error: the flow engine has no frames");
}

void FlowEngine::start(const std::vector<WorkId>& works) {
  for (const WorkId id : works) phases_.post(id);
}

void FlowEngine::on_arrived(WorkId id) {
  fluid_.on_arrived(id);
  if (fluid_.works[id].call != no_id) phases_.on_arrived(id);
  const Work& work = fluid_.works[id];
  if (work.is_reduction) return;
  tally_.delivered += work.payload;
  if (work.notice.purpose == Notice::none) return;
  const FlowHeader& header = fluid_.flows[work.flow].request.header;
  const Notice notice = work.notice;  // the host may add works
  client(header.dst).on_notice(header.src, notice);
}

void FlowEngine::on_ended(WorkId id, bool delivered) {
  const HostId sender = fluid_.flows[fluid_.works[id].flow].request.header.src;
  const Work work = fluid_.finish(id);
  if (work.is_reduction) return start(reductions_.on_ended(work));
  const bool is_edge = work.call != no_id && phases_.is_edge(work);
  if (work.call != no_id) phases_.on_ended(work, delivered);
  if (!is_edge) client(sender).on_completed(work.handle, delivered);
}

void FlowEngine::handle(const FlowEvent& event) {
  switch (event.type) {
    case FlowEvent::ready: return phases_.post(event.id);
    case FlowEvent::arrived: return on_arrived(event.id);
    case FlowEvent::acknowledged: return on_ended(event.id, true);
    case FlowEvent::failed: return on_ended(event.id, false);
    case FlowEvent::wake: return client(event.id).on_wake();
    case FlowEvent::signal: {
      const Signal signal = signals_.take(event.id);
      return client(signal.to).on_signal(signal.from, signal.notice);
    }
    case FlowEvent::call_due:
    case FlowEvent::member_ends: return phases_.handle(event);
    default: return fluid_.handle(event);
  }
}

void FlowEngine::move_to(Time time) {
  if (fluid_.totals.priced_groups > 0) {
    approximation_.steady += time - now();
  } else if (phases_.totals.replaying > 0) {
    approximation_.repeated += time - now();
  }
  if (fluid_.totals.flows_on_links > 0 || phases_.totals.replaying > 0) busy_ += time - now();
  agenda_.move_to(time);
}

// Since the last call, and while another runs.
bool FlowEngine::has_a_job_left() {
  const std::size_t jobs = running_jobs_.size();
  for (auto& [entry, hosts] : running_jobs_) {
    while (!hosts.empty() && host(hosts.back()).program(entry).finished != never) hosts.pop_back();
  }
  std::erase_if(running_jobs_, [](const auto& job) { return job.second.empty(); });
  return running_jobs_.size() < jobs && !running_jobs_.empty();
}

void FlowEngine::run_until(Time end, const std::function<bool()>& go_on) {
  constexpr std::int64_t between_looks = 100'000;
  readings_.reset();
  if (fluid_.has_changed()) {
    phases_.forget();
    fluid_.review_ways();
  }
  while (now() < end) {
    for (; agenda_.has_event_now(); ++events_) handle(agenda_.take());
    if (std::exchange(unfinished_, tally_.unfinished) != tally_.unfinished && has_a_job_left()) phases_.forget();
    if (!fluid_.is_settled()) {
      fluid_.settle();
      continue;
    }
    if (events_ + fluid_.totals.steps < little_work / fewest_draws) cheap_until_ = now();
    move_to(std::min(agenda_.next(), end));
    if (const std::int64_t work = events_ + fluid_.totals.steps; work >= next_look_) {
      next_look_ =
          work + between_looks / (fluid_.is_real() ? 1 : 10) + 32 * static_cast<std::int64_t>(fluid_.works.capacity());
      moved_ = tally_.delivered + payload_under_way(fluid_);
      if (!go_on()) return;
    }
  }
}

Tally FlowEngine::tally() const {
  Tally tally = tally_;
  tally.cnps = fluid_.totals.cnps;
  tally.timeouts = fluid_.totals.timeouts;
  tally.horizon = std::max({tally.horizon, fluid_.totals.horizon, phases_.totals.horizon});
  return tally;
}

const Probe& FlowEngine::probe() {
  if (!readings_) readings_.emplace(model_.fabric, fluid_, phases_, tally());
  return *readings_;
}

std::vector<FlowRecord> FlowEngine::take_ended_flows() {
  sort_by_end(surroundings_.ended_flows);
  return std::exchange(surroundings_.ended_flows, {});
}

std::vector<FlowRecord> FlowEngine::unfinished_flows() {
  unacknowledged_.assign(nics_.size(), {});
  fluid_.works.for_each([&](const Work& work) {
    if (work.is_reduction || (work.call != no_id && phases_.is_edge(work))) return;
    unacknowledged_[fluid_.flows[work.flow].request.header.src].emplace_back(
        work.handle, work.payload.scaled(1 - fluid_.share_arrived(work)));
  });
  phases_.for_each_replayed_send(
      [&](const Phases::Send& send, Bytes left) { unacknowledged_[send.from].emplace_back(send.handle, left); });
  std::vector<FlowRecord> flows;
  for (const auto& nic : nics_) {
    if (nic) nic->host.append_unfinished(flows);
  }
  phases_.append_unfinished(flows);
  return flows;
}

Stall FlowEngine::stall() {
  Stall stall;
  for (HostId id = 0; id < nics_.size() && stall.waiting.size() < Stall::most_hosts; ++id)
    append_waiting(model_, id, host(id), stall.waiting);
  for (LinkId id = 0; id < fluid_.links.size(); ++id) {
    const Link& link = fluid_.links[id];
    if (link.port != no_id && !link.crossings.empty() && link.service == 0) stall.paused.push_back(link.port);
  }
  return stall;
}

// Where only the order of packets is left to chance, it seldom matters, and less is spent on it.
FlowEngine::Redraws FlowEngine::affordable_draws() const {
  const Fluid::Totals& totals = fluid_.totals;
  const std::int64_t count = little_work / (events_ + totals.steps + 1);
  if (totals.cnps + totals.feedbacks == 0 && !has_placed_flows())
    return {totals.steps > 0 && (model_.workload.size() > 1 || phases_.totals.may_drift) ? count / 4 : 0};
  return count >= fewest_draws ? Redraws{count} : Redraws{fewest_draws, cheap_until_};
}

std::vector<const Application*> FlowEngine::lone_applications() {
  std::vector<const Application*> applications;
  applications.reserve(lone_hosts_.size());
  for (const HostId id : lone_hosts_) applications.push_back(host(id).program(*only_).application.get());
  return applications;
}

std::optional<Traffic::Forecast> FlowEngine::forecast() {
  if (fluid_.is_real() || tally_.unfinished == 0) return std::nullopt;
  return workload_[*only_]->forecast(lone_applications());
}

TrafficResult FlowEngine::lone_result() {
  const Traffic& traffic = *workload_[*only_];
  Time end;
  for (const HostId id : lone_hosts_) end = std::max(end, host(id).program(*only_).finished);
  std::optional<Time> iteration;
  if (traffic.has_network_share) iteration = traffic.iteration_time(lone_applications());
  if (const std::optional<Traffic::Forecast> rest = forecast()) {
    end = rest->end;
    iteration = rest->iteration;
  }
  TrafficResult result{
      .finished = end != never, .time = (end == never ? now() : end) - traffic.start, .figures = Value::table()};
  if (traffic.has_network_share && iteration > 0_ns) result.figures.set("iteration_us", microseconds(*iteration));
  return result;
}

void FlowEngine::finish(Results& results) {
  results.tally = probe().tally();
  gather_traffic(
      model_, [&](HostId id, std::uint32_t entry) -> const Host::Program& { return host(id).program(entry); }, results);
  results.ports.reserve(model_.fabric.ports.size());
  for (PortId port = 0; port < model_.fabric.ports.size(); ++port) results.ports.push_back(readings_->counters(port));

  const Fluid::Totals& totals = fluid_.totals;
  const bool was_queued =
      std::ranges::any_of(results.ports, [](const PortCounters& port) { return port.peak_queued > 0_B; });
  const auto may_lose = [](const Unmodelled& gap) { return !gap.needs_congestion; };
  Approximation& facts = results.approximation.emplace(approximation_);
  facts.skips = totals.times_priced + phases_.totals.replays;
  facts.flows = phases_.totals.unfollowed_messages;
  facts.collectives = phases_.totals.replayed_collectives;
  facts.knows_queues = facts.skips == 0 || !was_queued;
  facts.knows_pause_frames = !totals.has_paused;
  facts.knows_order = !totals.has_placed && !totals.has_sprayed;
  facts.knows_drops = !totals.has_trimmed &&
                      std::ranges::none_of(fluid_.doubts, [](const auto& doubt) { return may_drop(doubt.first); }) &&
                      std::ranges::none_of(unmodelled_in(model_), may_lose);
  add_doubts(model_, fluid_, results);
  results.cost.threads = 1;
}

}  // namespace nodrop
