// The packet path of a switch. switch_setup.cpp has the rest.
#include "packet/switch/switch.hpp"

#include <bit>
#include <cstring>

namespace nodrop {
namespace {

[[gnu::always_inline]] inline void count_frame(EgressQueue& queue, const Packet& packet) {
  ++queue.frames;
  queue.bytes += packet.bytes;
  queue.data_frames += packet.carries_payload() ? 1 : 0;
}

// Lowers the TTL with one wide store. The packet is copied next, and a wide load stalls behind a narrow store.
[[gnu::always_inline]] inline void count_hop(Packet& packet) {
  using Half [[gnu::vector_size(16)]] = std::uint32_t;
  const Packet one_hop{.ttl = 1};
  char* const place = reinterpret_cast<char*>(&packet) + sizeof(Half);
  Half half, less;
  std::memcpy(&half, place, sizeof(Half));
  std::memcpy(&less, reinterpret_cast<const char*>(&one_hop) + sizeof(Half), sizeof(Half));
  half -= less;
  std::memcpy(place, &half, sizeof(Half));
}

}  // namespace

inline int Switch::classify(PortIndex in, const Packet& packet) const {
  if (ports_class_alike_) [[likely]]
    return priorities_[packet.dscp()];
  return classify_slowly(in, packet);
}

inline QueuedPacket& Switch::hold(PortIndex in, const Packet& packet, int priority) {
  QueuedPacket& cell = *workspace_.cells.take();
  cell.packet = packet;
  cell.since = context_.now();
  cell.charge = buffer_.charge_for(packet.bytes);
  cell.in = cell.out = in;
  cell.group = cell.queue = priority;
  return cell;
}

// `group` is null for a packet that was made here.
[[gnu::always_inline]] inline bool Switch::charge_now(QueuedPacket& cell, IngressGroup* group, EgressQueue& queue) {
  const std::int64_t charge = cell.charge;
  const bool lossless = cell.lossless = group != nullptr && group->lossless;
  if (!buffer_.is_within_cap(queue.limits, queue.queued + charge)) [[unlikely]] {
    if (!lossless || !queue.never_drops_lossless) return on_overflow(cell, queue, DropCause::egress_limit);
  }
  if (!lossless) [[unlikely]] {
    return buffer_.admit_lossy(queue.limits, charge) || on_overflow(cell, queue, DropCause::buffer);
  }
  const SharedBuffer::Room room = buffer_.admit(*group, charge);
  return room == SharedBuffer::Room::shared || charge_beyond_shared(cell, *group, room);
}

bool Switch::charge_beyond_shared(QueuedPacket& cell, IngressGroup& group, SharedBuffer::Room room) {
  if (!group.xoff) {
    group.xoff = true;
    ports_[cell.in].pause_peer(cell.group, true);
  }
  if (room == SharedBuffer::Room::headroom) return true;
  const PortIndex in = cell.in;
  const int priority = cell.group;
  drop(cell, DropCause::headroom);
  if (group.held + group.in_headroom == 0) resume(in, priority);  // no departure would ever do it
  return false;
}

[[gnu::always_inline]] inline void Switch::release_now(const QueuedPacket& cell, const Lane& of_group) {
  if (!cell.lossless) [[unlikely]]
    return buffer_.release_lossy(lanes_[cell.priority()].egress[cell.out].limits, cell.charge);
  IngressGroup& group = of_group.ingress[cell.in];
  buffer_.release(group, cell.charge);
  if (group.xoff && SharedBuffer::may_resume(group, buffer_.free_shared())) resume(cell.in, cell.group);
}

bool Switch::charge(QueuedPacket& cell) {
  IngressGroup* group = cell.in == QueuedPacket::made_here ? nullptr : &ingress(cell.in, cell.group);
  return charge_now(cell, group, egress(cell.out, cell.priority()));
}

void Switch::release(const QueuedPacket& cell) { release_now(cell, lanes_[cell.group]); }

void Switch::mark(QueuedPacket& cell) {
  if (cell.packet.ecn() != Ecn::capable) return;
  for (const auto& mechanism : mechanisms_) {
    if (!mechanism->on_mark(cell)) return;
  }
  cell.packet.set_ecn(Ecn::congested);
  ++egress(cell.out, cell.priority()).marked;
}

[[gnu::always_inline]] inline void Switch::push(Context& context, QueuedPacket& cell, PacketQueue& cells,
                                                EgressQueue& queue, Transceiver& port, int priority) {
  cells.push(&cell);
  queue.queued += cell.charge;
  port.backlog |= 1U << priority;
  if (!port.wake_pending && !port.is_stopped(priority)) port.wake_when_free(context);
}

void Switch::enqueue(QueuedPacket& cell) {
  EgressQueue& queue = egress(cell.out, cell.priority());
  if (queue.marks_on_enqueue && cell.packet.ecn() == Ecn::capable &&
      queue.marker.picks(queue.queued, cell.packet, dice_key_))
    mark(cell);
  push(context_, cell, cell.queue >= priority_count ? queue.express : queue.cells, queue, ports_[cell.out],
       cell.priority());
  queue.peak = std::max(queue.peak, queue.queued);
  for (const auto& mechanism : mechanisms_) mechanism->on_enqueued(cell);
}

// In a plain switch, when the queue will not be calm or the buffer needs a closer look.
[[gnu::noinline]] void Switch::queue_with_care(QueuedPacket& cell) {
  const int priority = cell.group;
  const Lane& used = lanes_[priority];
  EgressQueue& queue = used.egress[cell.out];
  if (!charge_now(cell, pooled_lanes_.has(priority) ? nullptr : &used.ingress[cell.in], queue)) return;
  if (queue.marks_on_enqueue && cell.packet.ecn() == Ecn::capable &&
      queue.marker.picks(queue.queued, cell.packet, dice_key_))
    mark(cell);
  push(context_, cell, queue.cells, queue, ports_[cell.out], priority);
  queue.peak = std::max(queue.peak, queue.queued);
}

QueuedPacket& Switch::pop(PortIndex index, int priority) {
  EgressQueue& queue = lanes_[priority].egress[index];
  QueuedPacket& cell = *(queue.express.empty() ? queue.cells : queue.express).pop();
  queue.queued -= cell.charge;
  if (queue.cells.empty() && queue.express.empty()) ports_[index].backlog &= ~(1U << priority);
  release(cell);
  for (const auto& mechanism : mechanisms_) mechanism->on_dequeued(cell);
  return cell;
}

// The port is taken before the hooks run, so that a packet which they make cannot get ahead of this one.
void Switch::depart(QueuedPacket& cell) {
  Transceiver& port = ports_[cell.out];
  port.wake_pending = true;
  EgressQueue& queue = egress(cell.out, cell.priority());
  if (!queue.marks_on_enqueue && cell.packet.ecn() == Ecn::capable &&
      queue.marker.picks(queue.queued, cell.packet, dice_key_))
    mark(cell);
  for (const auto& mechanism : mechanisms_) mechanism->on_departure(cell);
  count_frame(queue, cell.packet);
  if (cell.packet.carries_payload()) queue.waited_ps += static_cast<double>((context_.now() - cell.since).count);
  port.transmit(context_, cell.packet, cell.priority());
  port.wake_pending = false;
  for (const auto& mechanism : mechanisms_) mechanism->on_finished(cell);
  workspace_.cells.give(&cell);
  if ((port.backlog & ~port.stopped_queues()) != 0 || port.has_control_frame()) port.wake_when_free(context_);
}

// The port_free timer.
void Switch::serve(PortIndex index) {
  Transceiver& port = ports_[index];
  const PrioritySet ready{static_cast<std::uint8_t>(port.backlog & ~port.stopped_queues())};
  if (port.has_control_frame()) [[unlikely]] {
    port.send_control_frame();
  } else if (!ready.empty()) [[likely]] {
    const bool contested = ready.has_several();
    const int priority = contested ? port.choose(ready) : std::countr_zero(ready.bits);
    QueuedPacket& cell = pop(index, priority);
    if (contested) port.charge(priority, cell.packet.bytes);
    return depart(cell);
  }
  port.wake_pending = false;
  if ((port.backlog & ~port.stopped_queues()) != 0 || port.has_control_frame()) port.wake_when_free(context_);
}

// The same for a plain switch. A frame as short as an ACK mostly ends before anything else happens, and then the next
// one shares its wake-up.
[[gnu::always_inline]] inline void Switch::serve_plainly(Context& context, PortIndex index) {
  Transceiver& port = ports_[index];
  PrioritySet ready{static_cast<std::uint8_t>(port.backlog & ~port.stopped_queues())};
  if (port.has_control_frame() || ready.empty()) [[unlikely]]
    return serve(index);
  do {
    int priority = std::countr_zero(ready.bits);
    if (ready.has_several()) [[unlikely]] {
      priority = port.choose(ready);
      port.charge(priority, lanes_[priority].egress[index].cells.front()->packet.bytes);
    }
    const Lane& served = lanes_[priority];
    EgressQueue& queue = served.egress[index];
    QueuedPacket& cell = *queue.cells.pop();
    queue.queued -= cell.charge;
    port.backlog ^= queue.cells.empty() ? 1U << priority : 0;
    if (pooled_lanes_.has(priority)) {
      buffer_.give_shared(cell.charge);
    } else {
      release_now(cell, served);
    }
    if (queue.queued > queue.calm && !queue.marks_on_enqueue && cell.packet.ecn() == Ecn::capable &&
        queue.marker.picks(queue.queued, cell.packet, dice_key_)) {
      mark(cell);
    }
    const std::int64_t is_data = cell.packet.kind == Kind::data ? 1 : 0;
    ++queue.frames;
    queue.bytes += cell.packet.bytes;
    queue.data_frames += is_data;
    queue.waited_ps += static_cast<double>((context.now() - cell.since).count & -is_data);
    port.transmit(context, cell.packet, priority);
    workspace_.cells.give(&cell);
    ready.bits = port.backlog & ~port.stopped_queues();
    if (port.has_control_frame()) [[unlikely]]
      break;
    if (ready.empty()) {
      port.wake_pending = false;
      return;
    }
  } while (context.skip_to(port.busy_until, timer_id(port_free, index)));
  context.wake(port.busy_until, timer_id(port_free, index));
}

void Switch::accept(QueuedPacket& cell) {
  const Transceiver& port = ports_[cell.out];
  if (port.can_send_at_once(context_.now(), cell.queue)) return depart(cell);
  if (charge(cell)) enqueue(cell);
}

void Switch::forward(QueuedPacket& cell) {
  const std::span<const PortIndex> hops =
      cell.packet.follows_source_route() ? source_hop(cell.packet) : next_hops(cell.packet.dst);
  if (hops.empty()) return drop(cell, DropCause::no_route);
  if (--cell.packet.ttl == 0) return drop(cell, DropCause::ttl);
  if (hops.size() == 1) {
    cell.out = hops[0];
  } else {
    cell.out = balancer_ != nullptr ? balancer_->choose(cell, hops) : hops[hash_.member(cell.packet, hops.size())];
  }
  for (const auto& mechanism : mechanisms_) {
    if (!mechanism->on_routed(cell)) return;
  }
  accept(cell);
}

// Any frame, with the mechanisms' hooks.
void Switch::receive(PortIndex in, const Packet& packet) {
  Transceiver& port = ports_[in];
  const std::optional<DropCause> loss = port.is_faulty() ? port.loses(packet) : std::nullopt;
  if (packet.kind >= Kind::pfc) {
    if (loss) {
      port.count_drop(0);
      return workspace_.drop(packet, *loss);
    }
    port.on_control_frame(packet);
    return on_port_changed(in);
  }
  QueuedPacket& cell = hold(in, packet, classify(in, packet));
  if (loss) return drop(cell, *loss);
  for (const auto& mechanism : mechanisms_) {
    if (!mechanism->on_arrival(cell)) return;
  }
  if (!cell.packet.is_routed()) return absorb(cell);  // for a mechanism that this switch does not have
  forward(cell);
}

// The same for a plain switch, without a cell for a packet that finds its port idle.
[[gnu::always_inline]] inline void Switch::receive_plainly(Context& context, PortIndex in, Packet& packet) {
  if (!packet.is_routed() || packet.ttl == 1) [[unlikely]]
    return receive(in, packet);
  const Routes::Destination& destination = destinations_[packet.dst];
  const Routes::GroupIndex index = row_[destination.class_id];
  const PortRun run = runs_[index];
  PortIndex out = index == Routes::attached ? destination.last_port : run.first;
  if (run.size > 1) {
    out += hash_.member(packet, run.size);
  } else if (run.size + (index == Routes::attached ? 1 : 0) == 0 || out == Routes::several_ports) [[unlikely]] {
    if (index <= Routes::attached) return receive(in, packet);
    out = members_[groups_[index].first + hash_.member(packet, groups_[index].size)];
  }
  const int priority = priorities_[packet.dscp()];
  count_hop(packet);
  Transceiver& port = ports_[out];
  const Lane& used = lane(priority);
  EgressQueue& queue = used.egress[out];
  if (port.can_send_at_once(context.now(), priority)) {
    ++queue.frames;
    queue.bytes += packet.bytes;
    queue.data_frames += packet.kind == Kind::data ? 1 : 0;
    return port.transmit(context, packet, priority);
  }
  QueuedPacket& cell = hold(in, packet, priority);
  cell.out = out;
  if (queue.queued + cell.charge > queue.calm) return queue_with_care(cell);
  if (pooled_lanes_.has(priority)) {
    cell.lossless = false;
    if (!buffer_.take_shared(cell.charge)) return queue_with_care(cell);
  } else {
    IngressGroup& group = used.ingress[in];
    if (!group.lossless) return queue_with_care(cell);
    cell.lossless = true;
    const SharedBuffer::Room room = buffer_.admit(group, cell.charge);
    if (room != SharedBuffer::Room::shared && !charge_beyond_shared(cell, group, room)) return;
  }
  push(context, cell, queue.cells, queue, port, priority);
  queue.calm_peak = std::max(queue.calm_peak, static_cast<std::uint32_t>(queue.queued));
}

template <bool Extended>
struct Switch::Handler {
  Switch& self;
  Context& context;

  [[gnu::always_inline]] void on_frame(PortIndex in, Packet& packet) {
    context.prefetch_plan().step();
    if constexpr (Extended) {
      self.receive(in, packet);
    } else {
      self.receive_plainly(context, in, packet);
    }
  }
  [[gnu::always_inline]] void on_timer(std::uint32_t id) {
    if (timer_type(id) != port_free) [[unlikely]]
      return self.on_other_timer(id);
    if constexpr (Extended) {
      self.serve(id);
    } else {
      self.serve_plainly(context, id);
    }
  }
  void on_message(const Packet& packet) {
    for (const auto& mechanism : self.mechanisms_) mechanism->on_message(packet);
    self.workspace_.absorb(packet);
  }
};

void Switch::prefetch(std::size_t events) const {
  prefetch_lines(&lanes_, 5);
  prefetch_lines(runs_.data(), 2);
  if (2 * events < ports_.size() || first_egress_ == nullptr) return;
  prefetch_lines(row_, 4);
  const auto start = [](const void* array) { return static_cast<const char*>(array); };
  const bool has_groups = pooled_lanes_ != open_lanes_ || second_egress_ == nullptr;
  context_.prefetch_plan() = {{start(ports_.data()), start(first_egress_), start(first_egress_) + 64,
                               has_groups ? start(first_ingress_) : start(second_egress_)},
                              {sizeof(Transceiver), sizeof(EgressQueue), sizeof(EgressQueue),
                               has_groups ? sizeof(IngressGroup) : sizeof(EgressQueue)},
                              ports_.size()};
}

void Switch::run() {
  if (2 * context_.event_count() >= ports_.size() && first_egress_ != nullptr) {
    for (std::size_t index = 0; index < ports_.size(); ++index) __builtin_prefetch(first_egress_[index].cells.front());
  }
  if (is_plain_) {
    Handler<false> handler{*this, context_};
    context_.dispatch(handler);
  } else {
    Handler<true> handler{*this, context_};
    context_.dispatch(handler);
  }
}

QueuedPacket& Switch::make(const Packet& packet, int priority) {
  ++workspace_.tally.made;
  QueuedPacket& cell = hold(QueuedPacket::made_here, packet, priority);
  cell.packet.ttl = Packet::initial_ttl;
  return cell;
}

}  // namespace nodrop
