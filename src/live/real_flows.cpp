#include "live/real_flows.hpp"

#include <algorithm>

#include "core/random.hpp"

namespace nodrop {
namespace {

// `qp` has a RoCE packet's own queue pair below this bit, as switches hash it, and the destination from here up.
constexpr int queue_pair_bits = 24;
constexpr std::uint32_t low_24_bits = (1 << queue_pair_bits) - 1, first_roce_group = 0x80, other_flows_group = 0xff;

// SEND, WRITE and READ requests of a reliable connection.
bool is_request(std::uint8_t opcode) { return opcode <= 0x0c || opcode == 0x16 || opcode == 0x17; }

// The "last" and "only" packets of a SEND, a WRITE or a READ response, and everything that is one packet long.
bool ends_message(std::uint8_t opcode) {
  constexpr unsigned first_or_middle = 1 << 0x00 | 1 << 0x01 | 1 << 0x06 | 1 << 0x07 | 1 << 0x0d | 1 << 0x0e;
  return (first_or_middle >> (opcode & 0x1f) & 1) == 0;
}

}  // namespace

bool RealFlows::Flow::has_sent(std::uint32_t psn) const {
  constexpr std::uint32_t widest_window = 1 << 16;
  return ((last_psn - psn) & low_24_bits) < std::min(requests, widest_window);
}

void RealFlows::identify(Packet& packet, const IpFrame& ip, std::optional<std::uint16_t> tag, std::uint32_t destination,
                         Time now) {
  constexpr std::size_t most_flows = 100'000;
  constexpr std::uint16_t vlan_bits = 0x0fff;
  packet.entropy = entropy_of(ip.source_port, ip.destination_port);
  packet.qp = ip.roce
                  ? (first_roce_group + destination % (other_flows_group - first_roce_group)) << queue_pair_bits |
                        ip.roce->queue_pair
                  : other_flows_group << queue_pair_bits | (key_of(ip.to, ip.protocol, packet.entropy) & low_24_bits);
  Flow untracked;
  Flow& flow = flows_.size() < most_flows || flows_.contains(packet.flow()) ? flows_[packet.flow()] : untracked;
  if (flow.dst != packet.dst) flow = {.dst = packet.dst};
  flow.seen = now;
  packet.psn = flow.packets++;  // mechanisms tell young flows by it
  if (!ip.roce) {
    packet.flags |= Packet::tcp;  // what must stay in order, and gets no CNPs
    return;
  }

  const Bth& bth = *ip.roce;
  flow.source_port = ip.source_port;
  flow.vlan = tag ? std::optional<std::uint16_t>(*tag & vlan_bits) : std::nullopt;
  if (bth.opcode == Bth::acknowledge) {
    packet.kind = Kind::ack;
    return pair_up(flow, packet, bth);
  }
  if (bth.opcode == Bth::notification) {
    packet.kind = Kind::cnp;
    packet.qp = flow.reverse.value_or(packet.qp);
    return;
  }
  if (is_request(bth.opcode)) {
    ++flow.requests;
    flow.last_psn = bth.psn;
  }
  packet.flags |= (ends_message(bth.opcode) ? Packet::last : 0) | (flow.sender_queue_pair ? Packet::wants_cnp : 0);
}

// NICs use one source port in both directions, which settles a tie. Soft-RoCE does not.
void RealFlows::pair_up(Flow& acks, const Packet& packet, const Bth& bth) {
  const auto fits = [&](const Flow& flow) { return flow.dst == packet.src && flow.has_sent(bth.psn); };
  if (acks.reverse) {
    const auto known = flows_.find(flow_key(packet.dst, *acks.reverse));
    if (known != flows_.end() && fits(known->second) && known->second.sender_queue_pair == bth.queue_pair) return;
  }
  const auto end = flows_.lower_bound(flow_key(packet.dst, other_flows_group << queue_pair_bits));
  auto best = end;
  int best_score = 0, ties = 0;
  for (auto each = flows_.lower_bound(flow_key(packet.dst, 0)); each != end; ++each) {
    const int score = !fits(each->second) ? 0 : each->second.source_port == acks.source_port ? 2 : 1;
    ties = score > best_score ? 0 : ties + (score == best_score ? 1 : 0);
    if (score > best_score) best = each;
    best_score = std::max(best_score, score);
  }
  if (best == end || ties > 0) return;
  best->second.sender_queue_pair = bth.queue_pair;
  acks.reverse = static_cast<std::uint32_t>(best->first);
}

std::optional<RealFlows::Sender> RealFlows::notified_by(const Packet& cnp) const {
  const auto found = flows_.find(flow_key(cnp.dst, cnp.qp));
  if (found == flows_.end()) return std::nullopt;
  const Flow& flow = found->second;
  if (flow.dst != cnp.src || !flow.sender_queue_pair) return std::nullopt;
  return Sender{*flow.sender_queue_pair, flow.vlan};
}

void RealFlows::forget_idle(Time before) {
  std::erase_if(flows_, [&](const auto& entry) { return entry.second.seen < before; });
}

}  // namespace nodrop
