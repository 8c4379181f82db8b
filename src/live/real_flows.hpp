#pragma once

#include <map>
#include <optional>

#include "core/units.hpp"
#include "live/frames/frame_parser.hpp"
#include "wire/packet.hpp"

namespace nodrop {

// Tells real flows apart in the way that switches tell simulated ones apart, by (src, qp).
//
// A CNP must name the sender's queue pair, which no data packet does. It is learnt from the first ACK whose sequence
// number fits just one flow between the two hosts. Until then a switch marks that flow's packets instead.
class RealFlows {
 public:
  struct Sender {
    std::uint32_t queue_pair;
    std::optional<std::uint16_t> vlan;
  };

  // Completes a packet that has `src` and `dst`: kind, qp, psn, entropy and the transport's flags. `destination` is a
  // small number for `dst`, which keeps apart the equal queue pairs of different hosts.
  void identify(Packet& packet, const IpFrame& ip, std::optional<std::uint16_t> tag, std::uint32_t destination,
                Time now);

  // Where a switch's CNP must go, if it is about a real flow.
  std::optional<Sender> notified_by(const Packet& cnp) const;

  void forget_idle(Time before);

 private:
  struct Flow {
    HostId dst = 0;
    Time seen;
    std::uint32_t packets = 0;
    std::uint16_t source_port = 0;
    std::optional<std::uint16_t> vlan;
    std::uint32_t requests = 0;
    std::uint32_t last_psn = 0;
    std::optional<std::uint32_t> sender_queue_pair;
    std::optional<std::uint32_t> reverse;  // the `qp` of the flow that this one acknowledges

    bool has_sent(std::uint32_t psn) const;
  };

  void pair_up(Flow& acks, const Packet& packet, const Bth& bth);

  std::map<std::uint64_t, Flow> flows_;
};

}  // namespace nodrop
