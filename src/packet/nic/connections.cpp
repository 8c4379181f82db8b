// Queue pairs: made on first use, given messages, and shed once they are idle and have recovered.
#include <stdexcept>

#include "fabric/headroom.hpp"
#include "packet/nic/multipath_unit.hpp"
#include "packet/nic/nic.hpp"
#include "scenario/nic_settings.hpp"
#include "transport/cc/algorithms.hpp"

namespace nodrop {

std::uint16_t Nic::frame_bytes(const Packet& head, std::int64_t payload, std::uint16_t first_header) const {
  const WireSettings& wire = fabric_.wire;
  Bytes frame = wire.header + Bytes{first_header};
  frame += head.has(Packet::tcp) ? Bytes{payload} + WireSettings::tcp_extra_header
                                 : whole_cells(Bytes{payload}, wire.payload_multiple);
  if (head.has(Packet::tagged)) frame += WireSettings::vlan_tag;
  if (head.has(Packet::telemetry)) frame += wire.telemetry;
  return std::max(frame, std::min(wire.ack, WireSettings::least_frame)).count;
}

QueuePair* Nic::open(const WorkRequest& request) {
  const Algorithm& algorithm = request.channel != nullptr ? algorithms_.of(*request.channel) : algorithms_.none();
  const bool reduces = request.reduction_slots > 0;
  const std::uint16_t source_port = request.source_port != 0 ? request.source_port : source_port_from(request.key);
  const int selective = settings_.recovery == Recovery::selective && !reduces ? Packet::selective : 0;
  Packet head{.src = id_,
              .dst = request.to,
              .qp = free_numbers_.empty() ? static_cast<std::uint32_t>(pairs_.size()) : free_numbers_.back(),
              .entropy = entropy_of(source_port, request.destination_port),
              .payload = static_cast<std::uint16_t>(settings_.rdma_mtu.count),
              .kind = reduces ? Kind::contribution : Kind::data,
              .flags = static_cast<std::uint16_t>(request.priority | tag_flag_ | selective | algorithm.packet_flags),
              .ttl = Packet::initial_ttl};
  head.bytes = frame_bytes(head, head.payload);
  head.set_dscp(dscp_[request.priority]);
  head.set_ecn(algorithm.ecn_capable && !reduces ? Ecn::capable : Ecn::not_capable);
  const PortIndex* moved = reduces ? moved_reductions_.find(request.to) : nullptr;
  const PortId port = reduces ? fabric_.nodes[id_].first_port + (moved != nullptr ? *moved : request.reduction_port)
                              : paths_.first_port(*routes_, head);
  if (port == no_id && (routes_are_final_ || ports_.empty())) return nullptr;

  if (free_numbers_.empty()) {
    if (pairs_.size() >= 1 << QueuePair::slot_bits) throw std::runtime_error("a NIC has over a million queue pairs");
    pairs_.emplace_back();
  } else {
    free_numbers_.pop_back();
  }
  QueuePair& pair = *(pairs_[head.qp % (1 << QueuePair::slot_bits)] = std::make_unique<QueuePair>());
  pair.head = head;
  pair.port = port == no_id ? 0 : fabric_.index_of(port);
  pair.pace.set_rate(static_cast<double>(ports_[pair.port].link.speed().count));
  pair.algorithm = &algorithm;
  pair.follows_acks = algorithm.follows_acks;
  pair.timeout = algorithm.timeout.value_or(settings_.timeout);
  pair.key = request.key;
  pair.long_lived = request.long_lived;
  const bool acks_each = algorithm.follows_acks && (head.has(Packet::tcp) || !settings_.given.has("ack_every"));
  pair.ack_every = acks_each || reduces ? 1 : settings_.ack_every;
  if (reduces) {
    pair.window = request.reduction_slots;
  } else if (settings_.window) {
    pair.window = std::min(divide_up(settings_.window->count, head.payload), QueuePair::most_outstanding);
    pair.ack_every = ack_every_within(pair.window, pair.ack_every);
  }
  pair.until_ack = pair.ack_every;
  if (algorithm.follows_acks) make_control(pair);
  return &pair;
}

Time Nic::idle_time(const QueuePair& pair, Bytes size, std::uint16_t first_header) {
  const std::int64_t mtu = pair.head.payload, packets = std::max<std::int64_t>(divide_up(size.count, mtu), 1);
  const int last = frame_bytes(pair.head, size.count - (packets - 1) * mtu, packets == 1 ? first_header : 0);
  const int telemetry = pair.head.has(Packet::telemetry) ? fabric_.wire.telemetry.count : 0;
  const FrameTrain train{.packets = packets,
                         .first_bytes = packets == 1 ? last : pair.head.bytes + first_header,
                         .full_bytes = pair.head.bytes,
                         .last_bytes = last,
                         .ack_bytes = ack_bytes_ + telemetry,
                         .least_spacing_ps = has_bus_limit_ ? static_cast<double>(bus_.time_of(mtu).count) : 0};
  return paths_.idle_time(pair.head, train, scratch_);
}

std::optional<Nic::Posted> Nic::post(const WorkRequest& request, Bytes whole_size) {
  if (request.channel != nullptr && is_multipath(request.channel->transport))
    return multipath_->post(request, whole_size);
  if (connections_.size() >= connections_to_shed_at_) shed_idle_connections();
  QueuePair** known = request.long_lived ? connections_.find(request.key) : nullptr;
  QueuePair* opened = known != nullptr ? *known : open(request);
  if (opened == nullptr) return std::nullopt;
  QueuePair& pair = *opened;
  if (known == nullptr && request.long_lived) connections_[request.key] = opened;

  const Time cost = pair.algorithm->message_cost;
  if (cost > Time{}) processor_free_ = std::max(processor_free_, context_.now()) + cost;
  const std::int64_t mtu = pair.head.payload, packets = std::max<std::int64_t>(divide_up(request.size.count, mtu), 1);
  const bool has_reth = request.verb != Verb::send && !pair.head.has(Packet::tcp);
  const QueuePair::Work work{.first = pair.posted_end,
                             .end = pair.posted_end + packets,
                             .last_payload = static_cast<std::uint16_t>(request.size.count - (packets - 1) * mtu),
                             .first_header = static_cast<std::uint16_t>(has_reth ? fabric_.wire.first_header.count : 0),
                             .flags = static_cast<std::uint16_t>(request.verb == Verb::send ? Packet::send_verb : 0),
                             .handle = request.handle,
                             .ready = (cost > Time{} ? processor_free_ : context_.now()) + settings_.latency,
                             .notice = request.notice};
  if (pair.is_idle()) pair.oldest_end = work.end;
  if (pair.next == pair.posted_end) pair.next_send = std::max(pair.next_send, work.ready);
  pair.posted_end = work.end;
  pair.works.push_back(work);
  if (pair.idle_size != whole_size.count && pair.head.kind == Kind::data) {
    pair.idle_size = whole_size.count;
    const Time crossing = idle_time(pair, whole_size, work.first_header);
    pair.idle_time = crossing > Time{} ? crossing + cost + settings_.latency : Time{};
  }
  give_turn(pair);
  kick(pair.port);
  return Posted{pair.idle_time, pair.head.entropy};
}

void Nic::for_each_unacknowledged(const std::function<void(std::uint32_t, Bytes)>& visit) const {
  if (multipath_) multipath_->for_each_unacknowledged(visit);
  for (const std::unique_ptr<QueuePair>& pair : pairs_) {
    for (std::size_t i = pair ? pair->oldest : 0; pair && i < pair->works.size(); ++i) {
      const QueuePair::Work& work = pair->works[i];
      visit(work.handle,
            {(work.end - 1 - std::max(work.first, pair->unacked)) * pair->head.payload + work.last_payload});
    }
  }
}

// The client may post again from its callback, so the queue pair is put in order before each.
void Nic::complete_works(QueuePair& pair) {
  const std::uint32_t number = pair.head.qp;
  do {
    const std::uint32_t handle = pair.works[pair.oldest++].handle;
    if (2 * pair.oldest >= pair.works.size()) {
      pair.works.erase(pair.works.begin(), pair.works.begin() + pair.oldest);
      pair.oldest = 0;
    }
    pair.oldest_end = pair.works.empty() ? INT64_MAX : pair.works[pair.oldest].end;
    if (pair.works.empty() && !pair.long_lived) close(pair);
    client_.on_completed(handle, true);
  } while (find_pair(number) != nullptr && pair.unacked >= pair.oldest_end);
}

void Nic::fail(QueuePair& pair) {
  const std::vector<QueuePair::Work> lost(pair.works.begin() + pair.oldest, pair.works.end());
  pair.ever_resent = true;
  close(pair);
  for (const QueuePair::Work& work : lost) client_.on_completed(work.handle, false);
}

// After a resend a duplicate may still be under way. Then the other end must remember, and the number is not reused.
void Nic::close(QueuePair& pair) {
  withdraw_turn(pair);
  if (pair.long_lived) connections_.erase(pair.key);
  const std::uint32_t number = pair.head.qp;
  if (!pair.ever_resent) {
    ++workspace_.tally.made;
    context_.send_message(pair.head.dst, context_.now() + Calendar::longest_window,
                          {.src = id_, .qp = number, .kind = Kind::release});
    free_numbers_.push_back(number + (1 << QueuePair::slot_bits));
  }
  pairs_[number % (1 << QueuePair::slot_bits)].reset();
}

void Nic::shed_idle_connections() {
  for (const std::unique_ptr<QueuePair>& pair : pairs_) {
    if (!pair || !pair->works.empty() || pair->head.kind != Kind::data) continue;
    if (pair->control) catch_up(*pair);
    if (pair->due == never) close(*pair);
  }
  connections_to_shed_at_ = 2 * connections_.size() + 64;
}

}  // namespace nodrop
