#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "core/units.hpp"
#include "scenario/channel.hpp"
#include "wire/packet.hpp"

namespace nodrop {

struct PathFacts {
  Rate line;
  Time base_rtt;  // of one full packet on the idle fabric
  Bytes mtu;
  int switches = 0;  // on the way there
};

struct AckFacts {
  Time now;
  std::int64_t newly_acked = 0;  // packets
  std::int64_t in_flight = 0;
  bool echo = false;          // the packet was marked
  std::optional<Time> round;  // set by the ACK that ends a round trip, to its length
  std::int64_t acked = 0;     // PSNs: all before this have arrived,
  std::int64_t next = 0;      // and this one is sent next
  std::span<const HopRecord> hops;
};

// The state of one queue pair's congestion control. The NIC reads the four outputs after every call.
class CongestionControl {
 public:
  explicit CongestionControl(const PathFacts& path) : rate(static_cast<double>(path.line.count)) {}
  virtual ~CongestionControl() = default;

  // A CNP or an echoed mark, whose `strength` is 0; or QCN feedback. `sent` counts the queue pair's bytes.
  virtual void on_notification(Time /*now*/, std::int64_t /*sent*/, int /*strength*/) {}
  virtual void on_ack(const AckFacts& /*ack*/) {}  // only for an algorithm that follows_acks
  // A NAK, the report of a hole, or a timeout.
  virtual void on_loss(const AckFacts& /*ack*/, bool /*timeout*/) {}
  // Timers are lazy: this catches up with all that fell due, just before the queue pair is next used.
  virtual void on_due(Time /*now*/, std::int64_t /*sent*/) {}

  double rate;  // bit/s on the wire; less than 1 Mb/s counts as that
  std::optional<Bytes> window;
  Time due = never;
  std::int64_t due_bytes = INT64_MAX;
};

// A time that may shrink on links above 100G, to at most a quarter, so that it spans as many packets as it does there.
struct LinePeriod {
  Time time;
  bool shrinks = false;

  Time at(Rate line) const { return shrinks ? time.scaled(std::clamp(100_Gbps / line, 0.25, 1.0)) : time; }
};

// A port's CNP interval is longer by a random part of this share. An exact one would lock onto one flow of a round
// robin.
constexpr double cnp_jitter = 1.0 / 8;

// A congestion control with its settings.
struct Algorithm {
  std::uint16_t packet_flags = 0;  // what it asks of switches and of the receiver
  bool ecn_capable = true;
  bool follows_acks = false;          // otherwise its state is made at the first notification
  bool moves_next_packet = false;     // a cut also applies to the gap that is running, as a rise always does
  LinePeriod cnp_interval;            // a receiver cannot tell algorithms apart, so it keeps DCQCN's for all
  bool limits_cnps_by_port = false;   // and not by flow
  LinePeriod increase_period{never};  // for iQCN
  Time message_cost;                  // of the host's processor
  std::optional<Time> timeout;
  std::function<std::unique_ptr<CongestionControl>(const PathFacts&)> make;  // null for none
  Transport transport = Transport::roce;  // set only by the multipath ones, which have controls of their own
};

}  // namespace nodrop
