// The receiver's rarer paths: CNPs, the ends of messages, and packets that are out of order.
#include "packet/nic/nic.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop {

// A mark inside a flow's interval is answered with the first packet after it, and one inside a port's not at all.
void Nic::notify_sender(PortIndex in, const Packet& packet, Responder& responder) {
  PortEvents& events = ports_[in].link.events();
  if (packet.ecn() == Ecn::congested) ++events.marks_received;
  if (!packet.has(Packet::wants_cnp)) return;
  if (limits_cnps_by_port_) {
    if (context_.now() < ports_[in].next_cnp) return;
    ports_[in].next_cnp = context_.now() + cnp_interval_.scaled(1 + cnp_jitter * random_.uniform());
  } else {
    responder.cnp_owed = context_.now() < responder.next_cnp;
    if (responder.cnp_owed) return;
    responder.next_cnp = context_.now() + cnp_interval_;
  }
  Packet cnp = reply_to(packet, Kind::cnp, 0);
  cnp.bytes = (WireSettings::cnp + (settings_.vlan ? WireSettings::vlan_tag : 0_B)).count;
  cnp.flags = settings_.cnp_priority | tag_flag_;
  cnp.set_dscp(dscp_[settings_.cnp_priority]);
  ++workspace_.tally.cnps;
  ++events.cnps_sent;
  send_reply(in, cnp);
}

void Nic::on_unusual_data(PortIndex in, Packet& packet, Responder& responder) {
  const std::int32_t ahead = psn_distance(responder.expected, packet.psn);
  const std::uint32_t expected_before = responder.expected;
  if (ahead > 0) {
    ++workspace_.tally.out_of_order;
    ++ports_[in].link.events().out_of_order;
  }
  bool is_new = ahead == 0;
  if (packet.has(Packet::selective) && (ahead > 0 || responder.reassembly)) {
    is_new = place(in, packet, responder);
  } else if (is_new) {
    ++responder.expected;
    responder.next_nak = {};
  }
  if (is_new) workspace_.tally.delivered.count += packet.payload;

  std::vector<Reassembly::Waiting> ended;
  const Notice notice = is_new ? context_.tail(packet).notice : Notice{};
  Reassembly* gaps = responder.reassembly.get();
  bool answers =
      packet.has(Packet::ack_request) || (packet.has(Packet::echo) && packet.ecn() == Ecn::congested) || ahead < 0;
  if (gaps != nullptr) {
    if (notice.purpose != Notice::none) {
      const auto is_later = [&](const Reassembly::Waiting& other) { return psn_distance(packet.psn, other.psn) > 0; };
      gaps->notices.insert(std::ranges::find_if(gaps->notices, is_later), {packet.psn, notice});
    }
    const auto waits = [&](const Reassembly::Waiting& other) {
      return psn_distance(responder.expected, other.psn) >= 0;
    };
    const auto first_waiting = std::ranges::find_if(gaps->notices, waits);
    ended.assign(gaps->notices.begin(), first_waiting);
    gaps->notices.erase(gaps->notices.begin(), first_waiting);
    answers = answers || (gaps->ack_owed && responder.expected != expected_before);
    gaps->ack_owed = !gaps->holes.empty() && (gaps->ack_owed || packet.has(Packet::ack_request));
  }

  Packet reply = reply_to(packet, Kind::ack, responder.expected);
  if (ahead > 0 && gaps == nullptr) {
    answers = context_.now() >= responder.next_nak;
    if (answers) responder.next_nak = settings_.nak_repeat ? context_.now() + *settings_.nak_repeat : never;
    reply.kind = Kind::nak;
  }
  if (answers && packet.has(Packet::telemetry)) {
    reply.bytes += fabric_.wire.telemetry.count;
    reply.tail = packet.tail;
    packet.tail = 0;
    context_.tail(reply).notice = {};
  }
  workspace_.absorb(packet);
  if (answers) send_reply(in, reply);
  if (gaps == nullptr && notice.purpose != Notice::none) client_.on_notice(packet.src, notice);
  for (const Reassembly::Waiting& message : ended) client_.on_notice(packet.src, message.notice);
}

// Selective repeat. Returns whether the packet is new.
bool Nic::place(PortIndex in, const Packet& packet, Responder& responder) {
  if (!responder.reassembly)
    responder.reassembly = std::make_unique<Reassembly>(Reassembly{.received_end = responder.expected});
  Reassembly& gaps = *responder.reassembly;
  std::vector<Reassembly::Hole>& open = gaps.holes;
  gaps.port = in;
  gaps.sample = packet;
  if (const std::int32_t beyond = psn_distance(gaps.received_end, packet.psn); beyond >= 0) {
    const Time wait = settings_.reorder_wait;
    if (beyond > 0) open.push_back({gaps.received_end, packet.psn, context_.now() + wait, wait});
    gaps.received_end = packet.psn + 1;
  } else {
    const auto hole = std::partition_point(open.begin(), open.end(), [&](const Reassembly::Hole& candidate) {
      return psn_distance(packet.psn, candidate.to) <= 0;
    });
    if (hole == open.end() || psn_distance(hole->from, packet.psn) < 0) return false;
    const Reassembly::Hole before{hole->from, packet.psn, hole->report_at, hole->patience};
    hole->from = packet.psn + 1;
    const auto after = hole->from == hole->to ? open.erase(hole) : hole;
    if (before.from != before.to) open.insert(after, before);
  }
  responder.expected = open.empty() ? gaps.received_end : open.front().from;
  if (open.empty()) return true;

  if (packet.has(Packet::tcp)) {  // three later packets are proof enough
    for (auto hole = open.rbegin(); hole != open.rend() && hole->patience == settings_.reorder_wait; ++hole) {
      if (psn_distance(hole->to, gaps.received_end) >= 3) hole->report_at = context_.now();
    }
    report_holes(gaps);
  }
  if (!std::exchange(gaps.listed, true)) flows_with_holes_.push_back(packet.flow());
  if (open.back().report_at < holes_wake_)
    context_.wake(holes_wake_ = std::max(open.back().report_at, context_.now()), timer_id(holes));
  return true;
}

// A hole is reported again after twice the time. In the end the sender has either given up or is resending by itself.
void Nic::report_holes(Reassembly& reassembly) {
  for (Reassembly::Hole& hole : reassembly.holes) {
    if (hole.report_at > context_.now()) continue;
    hole.patience = 2 * hole.patience;
    hole.report_at =
        hole.patience > 16 * settings_.timeout ? never : context_.now() + std::min(hole.patience, settings_.timeout);
    for (std::uint32_t from = hole.from; from != hole.to;) {
      Packet report = reply_to(reassembly.sample, Kind::hole, from);
      report.payload = std::min<std::uint32_t>(hole.to - from, UINT16_MAX);
      from += report.payload;
      send_reply(reassembly.port, report);
    }
  }
}

void Nic::on_holes_timer() {
  if (holes_wake_ != context_.now()) return;
  holes_wake_ = never;
  std::erase_if(flows_with_holes_, [&](std::uint64_t flow) {
    const Responder* responder = responders_.find(flow);
    if (responder == nullptr || !responder->reassembly) return true;
    Reassembly& gaps = *responder->reassembly;
    report_holes(gaps);
    for (const Reassembly::Hole& hole : gaps.holes) holes_wake_ = std::min(holes_wake_, hole.report_at);
    gaps.listed = !gaps.holes.empty();
    return !gaps.listed;
  });
  if (holes_wake_ != never) context_.wake(holes_wake_, timer_id(holes));
}

}  // namespace nodrop
