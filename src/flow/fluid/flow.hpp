#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/notice.hpp"
#include "core/random.hpp"
#include "flow/fluid/router.hpp"
#include "transport/cc/congestion_control.hpp"

namespace nodrop {

using WorkId = std::uint32_t;

// A message, one queue pair's share of one, or all the messages of an edge of a collective.
struct Work {
  FlowId flow = no_id;
  Bytes payload;
  std::int64_t messages = 1;
  bool has_first_header = true;
  bool is_reduction = false;

  // The poster's own.
  std::uint32_t handle = 0;
  std::uint32_t call = no_id;
  Notice notice;

  Time posted;
  double end = 0;  // among the flow's bytes
  double size = 0;
  WorkId next = no_id;
  bool has_arrived = false;
  bool was_paused = false;
  bool was_starved = false;

  // Its ACK waits at this link of the way back, until so many bytes have left there.
  std::uint8_t ack_hop = 0;
  double ack_leaves = -1;
};

struct RateChange {
  Time at = never;
  double rate = 0;
};

// The sending end of a connection.
struct Flow {
  // Its bytes so far. Unless it is stepped, `sent` was true at `since` and has grown at `rate`.
  double sent = 0;
  double posted = 0;
  double posted_frames = 0;
  double queued = 0;  // in the network
  double rate = 0;
  Time since;

  double line = 0;
  double limit = boundless;    // of the work in hand
  double allowed = boundless;  // by its congestion control
  double window = boundless;
  double paced = boundless;  // the same, as far as the news has reached its sender
  RateChange coming;         // the next news
  double carry = 0;          // bytes that it is owed for the control's changes within the last step
  double arrival_rate = 0;   // in the last step
  double offered = 0;        // in this step
  Time due = never;
  std::int64_t due_bytes = INT64_MAX;
  double round_trip_ps = 0;
  double window_trip_ps = 1;  // from sending a packet until the window has room for the next
  double frame = 0;           // a full one

  WorkId first = no_id;  // of those that are not wholly sent
  WorkId last = no_id;
  std::uint32_t group = no_id;
  std::uint32_t chain = no_id;
  std::uint32_t tie = 0;
  std::uint32_t stamp = 0;
  std::uint32_t tails = 0;
  bool is_on_links = false;
  bool is_long_lived = false;
  bool owes_cnp = false;
  bool shares_cnps = false;  // with the others that reach its receiver's port
  bool was_priced = false;

  Way way;
  std::uint32_t epoch = 0;  // of the way
  Time timer = never;
  Time step;  // the longest that suits it

  const Algorithm* algorithm = nullptr;
  std::unique_ptr<CongestionControl> control;
  Time frozen;  // the control's clock stands still while the flow is priced
  Random random;
  Time cnp_interval;
  double loop_ps = 0;  // that of a packet, which is without the NIC's own latency
  std::vector<RateChange> coming_later;
  Time next_cnp;
  Time round_ends;
  Time timed_round;
  double ack_wait_ps = 0;     // if it has a window, or follows ACKs
  double unacknowledged = 0;  // fractions of packets, for a control that follows ACKs
  double unechoed = 0;
  std::int64_t acknowledged = 0;
  double measured_from = 0;  // `sent` when its group began to measure

  Router::Request request;
  std::uint64_t key = 0;
  Time opened = never;  // when it first sent
  Time waited;          // before it began to send: a part of its latency
  Time last_active;
  Time last_queued{-1};  // when the end of a message last waited in a queue
  Time last_arrival, last_ack;
  std::uint32_t works = 0;  // that have not been acknowledged
  std::uint32_t calls = 0;  // known phases that use it now

  // While its way is broken, or it waits for a timeout.
  Time timeout_at = never;
  Time sends_until;
  int retries = 0;

  // What has not been added to its links' counters.
  double counted = 0;
  double uncounted_frames = 0;

  bool is_sending() const { return first != no_id; }
  bool wants_feedback() const { return (algorithm->packet_flags & Packet::wants_feedback) != 0; }
  bool is_blocked() const { return timeout_at != never; }
  std::span<Hop> hops() { return {way.hops.data(), way.hops.size() - 1}; }
  std::span<const Hop> hops() const { return {way.hops.data(), way.hops.size() - 1}; }
  double most_rate() const { return std::min({line, limit, window / window_trip_ps}); }
};

// Flows that pass data on to each other, and so move together.
struct Chain {
  struct Feed {
    std::uint32_t tie;
    double lead;
  };
  struct Tie {
    FlowId flow = no_id;  // none once it has sent everything
    std::vector<Feed> feeds;
    double size = 0;
    double window = boundless;  // bytes that may be unacknowledged
    double share = 0;           // that has arrived, as of the last step
  };

  std::vector<Tie> ties;
  double pace = boundless;   // the share that it can move in a picosecond, at most
  double window = 1;         // the share that an edge can send without an answer
  bool has_sources = false;  // edges that nothing holds back
  Time moved;                // last, while it is stepped
  std::uint32_t open = 0;
  std::uint32_t blocked = 0;
  std::uint32_t stamp = 0;
  std::uint32_t place = 0;  // these two are scratch for sharing
  double found = 0;
};

// Flows that share links, at least one of which is overloaded, or that are recovering from that. A group of short flows
// is open: other flows may cross those of its links that have room, as bystanders.
struct FlowGroup {
  enum class Gear : std::uint8_t {
    steps,
    prices,  // steady DCQCN
    held,    // any other steady control: at the rates that were measured
    fair,    // the same, in a large group that keeps changing: max-min
  };
  // The last byte of a work, on its way.
  struct Tail {
    WorkId work;
    std::uint32_t hop;
    Time at;
    double ahead;          // bytes; negative until it has joined the queue
    LinkId queue = no_id;  // the longest that it has joined
    double queued = 0;
  };

  std::vector<FlowId> flows;  // with some that have left, until it is tidied
  std::vector<LinkId> links;  // by tier
  std::vector<Tail> tails;
  Time clock;
  Time next_tick = never;
  Time step;
  Time least_step;
  double flight_spread = 0;  // between its flows' ways, in picoseconds
  Gear gear = Gear::steps;
  bool is_open = true;
  bool is_tidy = true;
  bool has_changed = false;
  bool holds_bytes = false;  // that a pause could hold back
  std::size_t departures = 0;

  Time began;  // to be stepped
  Time measures_from = never;
  Time next_look;
  double paused_ps = 0;   // of its most paused link, while it measures
  double throughput = 0;  // as last measured
  double usable = 0;      // of a full link
};

}  // namespace nodrop
