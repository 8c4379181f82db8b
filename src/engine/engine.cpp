#include "engine/engine.hpp"

#include <algorithm>

#include "engine/crew.hpp"

namespace nodrop {

Engine::Engine(std::vector<std::uint16_t> owners, Time lookahead, Scheduling scheduling)
    : owners_(std::move(owners)),
      actors_(owners_.size()),
      scheduling_(scheduling),
      window_(std::min(lookahead, Calendar::longest_window)) {
  const std::size_t count = owners_.empty() ? 1 : std::ranges::max(owners_) + 1;
  for (std::size_t index = 0; index < count; ++index) {
    contexts_.push_back(
        std::make_unique<Context>(index, owners_, count, window_, scheduling == Scheduling::global_heap));
  }
  if (count > 1) crew_ = std::make_unique<Crew>(count, [this](std::size_t index) { run_partition(index); });
}

Engine::~Engine() = default;

void Engine::run_partition(std::size_t index) {
  Context& context = *contexts_[index];
  context.calendar_.advance(window_start_);
  for (const auto& sender : contexts_) context.collect(sender->outboxes_[context.parity_][index]);
  context.parity_ ^= 1;
  context.earliest_sent_ = never;
  context.run_window(actors_, window_start_, window_end_);
}

Time Engine::next_event_bound() const {
  Time next = never;
  for (const auto& context : contexts_) {
    next = std::min(next, context->calendar_.next_window());
    if (context->earliest_sent_ < next) next = context->earliest_sent_.count / window_.count * window_;
  }
  return next;
}

void Engine::run_until(Time end, const std::function<bool()>& go_on) {
  constexpr std::size_t events_worth_sharing = 200, events_between_questions = 100'000;
  if (scheduling_ == Scheduling::global_heap) contexts_[0]->run_from_heap(actors_, end);
  std::size_t unasked = 0;
  while (scheduling_ == Scheduling::windows && now_ < end && (window_start_ = next_event_bound()) < end) {
    window_end_ = std::min(window_start_ + window_, end);
    std::size_t recent_events = 0;
    for (const auto& context : contexts_) recent_events += context->event_count_;
    if (crew_ && recent_events >= events_worth_sharing) {
      crew_->run_round();
    } else {
      for (std::size_t index = 0; index < contexts_.size(); ++index) run_partition(index);
    }
    now_ = window_end_;
    if ((unasked += recent_events + 1) < events_between_questions) continue;
    unasked = 0;
    if (!go_on()) return;
  }
  now_ = end;
}

void Engine::act(NodeId node, const std::function<void()>& action) {
  Context& context = *contexts_[owners_[node]];
  context.now_ = context.start_ = context.end_ = now_;
  context.node_ = node;
  action();
}

std::int64_t Engine::packets_in_flight() const {
  std::int64_t count = 0;
  for (const auto& context : contexts_) {
    count += context->calendar_.packet_count();
    for (const Context::Outbox& outbox : context->outboxes_[context->parity_]) count += std::ssize(outbox.parcels);
  }
  return count;
}

}  // namespace nodrop
