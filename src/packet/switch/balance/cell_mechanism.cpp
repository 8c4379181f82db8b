// A scheduled fabric, a model of the behaviour published for Broadcom's Jericho. Data waits at its first switch in a
// virtual output queue (VOQ) for each egress port and priority. The port grants credits to its VOQs in turn; packets
// cross as cells on all links, and are put together in order. The formats and the recovery from loss are ours. It
// leaves out the packing of small packets into one cell, and off-chip buffers. ACKs and CNPs cross whole, and are
// hashed.
#include <deque>
#include <map>
#include <vector>

#include "packet/switch/balance/balancer.hpp"
#include "packet/switch/balance/cell_state.hpp"
#include "wire/cell.hpp"

namespace nodrop {
namespace {

using namespace scheduled;

class ScheduledFabric final : public Balancer {
 public:
  explicit ScheduledFabric(Switch& owner) : Balancer(owner, BalanceMode::cell), fabric_(owner.fabric()) {}

  static bool is_on(const Switch& owner) { return owner.settings().balance.mode == BalanceMode::cell; }

  PortIndex choose(QueuedPacket& cell, Members members) override {
    return delivering_ && contains(members, cell.out) ? cell.out : hashed(cell.packet, members);
  }

  bool on_routed(QueuedPacket& cell) override {
    if (cell.packet.kind != Kind::data || cell.in == QueuedPacket::made_here || !switch_.faces_host(cell.in))
      return true;
    const PortId egress = egress_for(cell);
    if (egress == no_id) return true;
    hold(voq_of(egress, cell.priority()), cell);
    return false;
  }

  bool on_arrival(QueuedPacket& cell) override {
    if (cell.packet.kind != Kind::balancing) return true;
    route(cell);
    return false;
  }

  void on_dequeued(const QueuedPacket& cell) override {
    if (ready_count_ > 0 && !switch_.faces_host(cell.out) && switch_.queued(cell.out) < link_queue) wake_sender();
    if (const std::uint32_t* outlet = outlet_numbers_.find(key(cell.out, cell.priority()))) wake(outlets_[*outlet]);
  }
  void on_stopped(PortIndex /*port*/) override { wake_sender(); }
  void on_routes() override {
    Balancer::on_routes();
    wake_sender();
  }

  void on_timer(std::uint32_t number) override {
    if (number == send_timer) return send_what_may_go();
    if (number == review_timer) return review();
    grant(outlets_[number - first_outlet_timer]);
  }

 private:
  enum Timer : std::uint32_t { send_timer, review_timer, first_outlet_timer };
  static constexpr std::int64_t link_queue = 8192;  // a link with more than this waiting takes no more cells

  static std::uint64_t key(std::uint64_t place, int priority) { return place * priority_count + priority; }

  // Between the switches.

  NodeId addressee(const FabricMessage& message) const {
    return message.type() == FabricMessage::credit ? message.packet.src : fabric_.ports[message.packet.dst].node;
  }

  bool has_room(PortIndex port, int priority) const {
    return switch_.queued(port) < link_queue && !switch_.port(port).is_stopped(priority);
  }

  void route(QueuedPacket& cell) {
    const NodeId target = addressee({cell.packet});
    if (target == switch_.id()) return receive(cell);
    pass_on(cell, switch_.routes().toward_switch(switch_.id(), target), [&](Members members) {
      std::uint32_t& turn = turns_[key(target, cell.priority())];
      PortIndex port = 0;
      for (std::size_t tries = 0; tries <= members.size(); ++tries) {
        port = members[(switch_.id() + ++turn) % members.size()];
        if (has_room(port, cell.priority())) break;
      }
      if (FabricMessage{cell.packet}.type() == FabricMessage::last_piece) count_packet(cell, port);
      return port;
    });
  }

  // A packet counts as crossing the links that its last cell crosses, and as waiting for them in its VOQ.
  void count_packet(const QueuedPacket& last, PortIndex port) {
    EgressQueue& queue = switch_.egress(port, last.priority());
    ++queue.data_frames;
    queue.waited_ps += static_cast<double>((switch_.now() - last.since).count);
  }

  void send_control(FabricMessage::Type type, NodeId ingress, PortId egress, int priority, Offset demand,
                    Offset offset) {
    QueuedPacket& cell =
        make_control({.src = ingress, .dst = egress, .flags = FabricMessage::flags_of(type, priority)});
    const FabricMessage message{cell.packet};
    message.demand() = demand;
    message.offset() = offset;
    route(cell);
  }

  void receive(QueuedPacket& cell) {
    const FabricMessage message{cell.packet};
    if (message.type() == FabricMessage::credit) {
      Voq& voq = voq_of(cell.packet.dst, message.priority());
      advance(voq.allowed, message.offset());
      voq.heard = switch_.now();
      list_if_ready(voq);
    } else {
      Feeder& feeder = feeder_of(cell.packet.src, fabric_.index_of(cell.packet.dst), message.priority());
      advance(feeder.wanted, message.demand());
      feeder.heard = switch_.now();
      if (message.type() <= FabricMessage::last_piece) {
        if (gap(feeder.next_sequence, message.sequence()) < 0) return switch_.drop(cell, DropCause::reassembly);
        reassemble(feeder, cell);
      }
      if (message.type() == FabricMessage::reminder) {  // what it had sent a whole timeout ago has arrived or is lost
        const Offset sent_before = std::exchange(feeder.sent_when_reminded, message.offset());
        if (gap(sent_before, message.offset()) >= 0) settle(feeder, sent_before);
        send_credit(feeder);
      }
      if (gap(feeder.granted, feeder.wanted) > 0 && !std::exchange(feeder.is_waiting, true))
        feeder.outlet->waiting.push_back(&feeder);
      wake(*feeder.outlet);
    }
    switch_.absorb(cell);
    watch_for_loss();
  }

  // The ingress.

  // For a host with several links, the flow's hash picks one of those that can be reached.
  PortId egress_for(const QueuedPacket& cell) {
    if (switch_.faces_host(cell.out)) return switch_.port(cell.out).id();
    legs_.clear();
    for (const PortId port : fabric_.ports_of(cell.packet.dst)) {
      if (!switch_.routes().is_live(port) || fabric_.is_host(fabric_.peer_node(port))) continue;
      if (!switch_.routes().toward_switch(switch_.id(), fabric_.peer_node(port)).empty())
        legs_.push_back(fabric_.ports[port].peer);
    }
    return legs_.empty() ? no_id : legs_[switch_.hash().member(cell.packet, legs_.size())];
  }

  Voq& voq_of(PortId egress, int priority) {
    Voq*& voq = voq_index_[key(egress, priority)];
    if (voq == nullptr) voq = &voqs_.emplace_back(Voq{egress, priority});
    return *voq;
  }

  // The VOQ has the limits and the ECN thresholds of the port that the packet was routed to.
  void hold(Voq& voq, QueuedPacket& cell) {
    EgressQueue& routed = switch_.egress(cell.out, cell.priority());
    const bool is_guarded = routed.never_drops_lossless && switch_.ingress(cell.in, cell.group).lossless;
    if (voq.charged + cell.charge > switch_.buffer().cap_of(routed.limits) && !is_guarded)
      return switch_.drop(cell, DropCause::egress_limit);
    if (!switch_.charge(cell)) return;
    ++actions;
    if (routed.marks_on_enqueue) mark_by_depth(voq, cell);
    if (voq.packets.empty()) voq.heard = switch_.now();
    const bool no_cell_will_tell = gap(voq.sent, voq.told) <= 0;
    voq.packets.push(&cell);
    voq.charged += cell.charge;
    routed.peak = std::max(routed.peak, voq.charged);
    voq.arrived += cell.packet.bytes;
    if (no_cell_will_tell || gap(voq.told, voq.arrived) >= 4 * settings_.credit_size.count)
      ask(voq, FabricMessage::request);
    watch_for_loss();
  }

  void mark_by_depth(const Voq& voq, QueuedPacket& cell) {
    if (switch_.egress(cell.out, cell.priority()).marker.picks(voq.charged, cell.packet, switch_.dice_key()))
      switch_.mark(cell);
  }

  void ask(Voq& voq, FabricMessage::Type type) {
    send_control(type, switch_.id(), voq.egress, voq.priority, tell(voq), voq.sent);
  }

  static Offset tell(Voq& voq) {
    constexpr Offset most = 1 << 30;  // so that offsets stay comparable under the deepest queue
    return voq.told = voq.sent + std::min(voq.arrived - voq.sent, most);
  }

  Members links_of(const Voq& voq) const {
    return switch_.routes().toward_switch(switch_.id(), fabric_.ports[voq.egress].node);
  }

  // A VOQ with any credit may send a whole packet, and then owes the rest.
  void list_if_ready(Voq& voq) {
    if (voq.packets.empty() || gap(voq.sent, voq.allowed) <= 0 || std::exchange(voq.is_ready, true)) return;
    const Members links = links_of(voq);
    const std::uint64_t group = links.empty() ? 0 : links.data() - switch_.routes().members() + 1;
    ready_[key(group, voq.priority)].push_back(&voq);
    ++ready_count_;
    wake_sender();
  }

  void wake_sender() {
    if (ready_count_ > 0 && !std::exchange(sender_is_awake_, true)) wake_at(switch_.now(), send_timer);
  }

  // The lists take turns, across calls too, until each is empty or its links are full.
  void send_what_may_go() {
    auto list = ready_.upper_bound(last_served_);
    for (std::size_t passed = 0; passed < ready_.size() && ready_count_ > 0; ++list) {
      if (list == ready_.end()) list = ready_.begin();
      ++passed;
      if (list->second.empty()) continue;
      Voq& voq = *list->second.front();
      const Members links = links_of(voq);
      if (!links.empty() && std::ranges::none_of(links, [&](PortIndex port) { return has_room(port, voq.priority); }))
        continue;
      passed = 0;
      last_served_ = list->first;
      list->second.pop_front();
      --ready_count_;
      voq.is_ready = false;
      if (!voq.packets.empty()) send_packet(voq);
      list_if_ready(voq);
    }
    sender_is_awake_ = false;
  }

  void send_packet(Voq& voq) {
    QueuedPacket& held = take_front(voq);
    if (!switch_.egress(held.out, held.priority()).marks_on_enqueue) mark_by_depth(voq, held);
    const Packet packet = held.packet;
    const Time since = held.since;
    held.packet.tail = 0;
    switch_.absorb(held);

    const bool is_local = fabric_.ports[voq.egress].node == switch_.id();
    const std::int64_t size = is_local ? packet.bytes : settings_.cell_size.count;
    Packet head{.src = switch_.id(), .dst = voq.egress, .kind = Kind::balancing};
    head.set_dscp(packet.dscp());
    const FabricMessage message{head};
    message.demand() = tell(voq);
    message.offset() = voq.sent;
    message.sequence() = voq.sequence++;
    message.pieces() = divide_up(packet.bytes, size);
    for (std::int64_t left = packet.bytes; left > 0; left -= size) {
      // Fabric links have no preamble or gap, which a port adds to every frame.
      head.bytes =
          std::max(std::min(left, size) + cell_header.count - fabric_.wire.gap.count, WireSettings::least_frame.count);
      head.flags =
          (packet.flags & (Packet::priority_bits | Packet::tagged)) |
          FabricMessage::flags_of(left > size ? FabricMessage::piece : FabricMessage::last_piece, voq.priority);
      if (left <= size) {
        Context& context = switch_.workspace().context;
        head.tail = packet.tail != 0 ? packet.tail : context.new_tail();
        context.tail(head).carried = packet;
      }
      QueuedPacket& cell = switch_.make(head, voq.priority);
      cell.since = since;
      route(cell);
    }
  }

  QueuedPacket& take_front(Voq& voq) {
    QueuedPacket& cell = *voq.packets.pop();
    voq.charged -= cell.charge;
    voq.sent += cell.packet.bytes;
    switch_.release(cell);
    return cell;
  }

  // The egress.

  Feeder& feeder_of(NodeId ingress, PortIndex port, int priority) {
    Feeder*& feeder = feeder_index_[key(std::uint64_t{ingress} << 16 | port, priority)];
    if (feeder != nullptr) return *feeder;
    if (outlet_numbers_.find(key(port, priority)) == nullptr) {
      const std::uint32_t number = outlet_numbers_[key(port, priority)] = outlets_.size();
      outlets_.push_back({number, port, priority});
    }
    Outlet& outlet = outlets_[outlet_numbers_[key(port, priority)]];
    outlet.round_trip = std::max(outlet.round_trip, round_trip_to(ingress));
    return *(feeder = &feeders_.emplace_back(Feeder{ingress, &outlet}));
  }

  // As an operator would work it out from the cabling: over the longest link at each hop.
  Time round_trip_to(NodeId target) const {
    Time total;
    for (NodeId node = switch_.id(), next = node;; node = next) {
      Time longest;
      for (const PortIndex index : switch_.routes().toward_switch(node, target)) {
        const PortId id = fabric_.nodes[node].first_port + index;
        const Port& link = fabric_.ports[id];
        const Time hop = link.delay + fabric_.profile(link.peer).latency + wire_time(Bytes{link_queue}, link.speed);
        if (hop > longest) next = fabric_.peer_node(id);
        longest = std::max(longest, hop);
      }
      if (longest == Time{}) return total;
      total += 2 * longest;
    }
  }

  void wake(Outlet& outlet) {
    if (outlet.waiting.empty() || std::exchange(outlet.is_awake, true)) return;
    wake_at(std::max(outlet.next_grant, switch_.now()), first_outlet_timer + outlet.number);
  }

  // Credits stop while what is under way or queued would keep the port busy for a round trip and more.
  void grant(Outlet& outlet) {
    outlet.is_awake = false;
    const Transceiver& port = switch_.port(outlet.port);
    const EgressQueue& queue = switch_.egress(outlet.port, outlet.priority);
    const std::int64_t margin = 2 * (port.profile().largest_frame + settings_.credit_size).count;
    const std::int64_t window = std::min({bytes_in(outlet.round_trip, port.speed()).count * 3 / 2 + margin,
                                          switch_.buffer().cap_of(queue.limits) - margin, std::int64_t{1} << 29});
    if (outlet.under_way + queue.queued > std::max<std::int64_t>(window, 0)) return;
    Feeder& feeder = *outlet.waiting.front();
    outlet.waiting.pop_front();
    const std::int64_t bytes =
        std::clamp<std::int64_t>(gap(feeder.granted, feeder.wanted), 0, settings_.credit_size.count);
    feeder.granted += bytes;
    outlet.under_way += bytes;
    feeder.is_waiting = gap(feeder.granted, feeder.wanted) > 0;
    if (feeder.is_waiting) outlet.waiting.push_back(&feeder);
    outlet.next_grant = switch_.now() + wire_time(Bytes{bytes}, port.speed()).scaled(1 / settings_.speedup);
    if (bytes > 0) send_credit(feeder);
    wake(outlet);
  }

  void send_credit(const Feeder& feeder) {
    const Outlet& outlet = *feeder.outlet;
    send_control(FabricMessage::credit, feeder.ingress, switch_.port(outlet.port).id(), outlet.priority, 0,
                 feeder.granted);
  }

  // Bytes up to `end` are no longer under way. A VOQ that owes credit makes the count negative until it has paid.
  void settle(Feeder& feeder, Offset end) {
    feeder.outlet->under_way -= std::max(gap(feeder.settled, end), 0);
    advance(feeder.settled, end);
    wake(*feeder.outlet);
  }

  void reassemble(Feeder& feeder, QueuedPacket& cell) {
    const FabricMessage message{cell.packet};
    const std::int32_t ahead = gap(feeder.next_sequence, message.sequence());
    if (ahead >= std::ssize(feeder.packets)) feeder.packets.resize(ahead + 1, {switch_.now(), -1, feeder.settled});
    Reassembly& slot = feeder.packets[ahead];
    slot.missing = (slot.missing < 0 ? message.pieces() : slot.missing) - 1;
    slot.end = message.offset();
    if (message.type() == FabricMessage::last_piece) {
      Packet packet = switch_.workspace().context.tail(cell.packet).carried;
      if (packet.tail != 0) {  // its number was that of the ingress's thread
        packet.tail = cell.packet.tail;
        cell.packet.tail = 0;
      }
      slot.packet = &switch_.make(packet, message.priority());
      if (feeder.ingress == switch_.id()) slot.packet->since = cell.since;
    }
    if (ahead == 0 && slot.missing == 0) deliver_in_order(feeder);
  }

  void deliver_in_order(Feeder& feeder) {
    const Time long_ago = switch_.now() - settings_.cell_timeout - feeder.outlet->round_trip;
    auto slot = feeder.packets.begin();
    for (; slot != feeder.packets.end() && (slot->missing == 0 || slot->since <= long_ago); ++slot) {
      ++feeder.next_sequence;
      settle(feeder, slot->end);
      if (slot->packet == nullptr) continue;
      slot->packet->out = feeder.outlet->port;
      if (slot->missing > 0) {
        switch_.drop(*slot->packet, DropCause::reassembly);
        continue;
      }
      delivering_ = true;
      switch_.forward(*slot->packet);
      delivering_ = false;
    }
    feeder.packets.erase(feeder.packets.begin(), slot);
  }

  // Loss. The timer runs only while something is owed.

  void watch_for_loss() {
    if (!std::exchange(is_watching_, true)) wake_at(switch_.now() + settings_.cell_timeout / 2, review_timer);
  }

  void review() {
    const Time now = switch_.now();
    bool is_busy = false;
    for (Voq& voq : voqs_) {
      if (voq.packets.empty()) continue;
      is_busy = true;
      const NodeId target = fabric_.ports[voq.egress].node;
      if (target != switch_.id() && links_of(voq).empty()) {
        while (!voq.packets.empty()) switch_.drop(take_front(voq), DropCause::no_route);
      } else if (now - voq.heard >= settings_.cell_timeout + round_trip_to(target)) {
        voq.heard = now;
        ask(voq, FabricMessage::reminder);
      }
    }
    for (Feeder& feeder : feeders_) {
      deliver_in_order(feeder);
      const bool is_owed = gap(feeder.settled, feeder.granted) > 0;
      is_busy = is_busy || is_owed || !feeder.packets.empty();
      if (!is_owed || now - feeder.heard < 3 * (settings_.cell_timeout + feeder.outlet->round_trip)) continue;
      feeder.wanted = feeder.granted;
      settle(feeder, feeder.granted);
    }
    is_watching_ = false;
    if (is_busy) watch_for_loss();
  }

  const Fabric& fabric_;
  FlatTable<std::uint32_t> turns_;  // by target switch and priority
  std::vector<PortId> legs_;
  bool is_watching_ = false;

  std::deque<Voq> voqs_;
  FlatTable<Voq*> voq_index_;
  std::map<std::uint64_t, std::deque<Voq*>> ready_;  // those with packets and credit, by their links and priority
  std::int64_t ready_count_ = 0;
  std::uint64_t last_served_ = 0;
  bool sender_is_awake_ = false;

  std::deque<Feeder> feeders_;
  FlatTable<Feeder*> feeder_index_;
  std::deque<Outlet> outlets_;
  FlatTable<std::uint32_t> outlet_numbers_;
  bool delivering_ = false;
};

}  // namespace

MechanismKind cell_mechanism() {
  return mechanism_kind<ScheduledFabric>("cell_balancing", "switch.balance.mode = \"cell\"", 47);
}

}  // namespace nodrop
