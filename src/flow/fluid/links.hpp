#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "fabric/fabric.hpp"
#include "flow/fluid/backlog.hpp"

// In the flow engine, amounts are bytes on the wire, and rates are those in a picosecond.
namespace nodrop {

using LinkId = std::uint32_t;
using FlowId = std::uint32_t;

constexpr double boundless = 1e30;
constexpr double no_bytes = 1e-3;

constexpr double per_ps(Rate rate) { return static_cast<double>(rate.count) / 8e12; }
constexpr double in_ps(Time time) { return static_cast<double>(time.count); }
constexpr Time time_of_ps(double ps) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and llround is a call
  return ps < in_ps(never) / 2 ? Time{static_cast<std::int64_t>(ps + 0.5)} : never / 2;
}

// What the engine takes the network to be.
enum class NetworkView : std::uint8_t {
  real,
  ideal,    // only the hosts' links, without delay or headers
  instant,  // not even those
};

// What one flow has brought to one link in this step. One more, at the end of its path, gathers what has arrived.
struct Hop {
  double bytes = 0;
  double marked = 0;
  float kept = 0;  // in the link's backlog
  LinkId link = no_id;
  std::uint32_t place = 0;  // among the link's crossings
  bool is_counted = true;   // otherwise the link only bounds the flow, and another hop names its ports
};

// One priority of one direction of a cable. Or of a trunk: cables over which packets are sprayed, taken as one.
struct Link {
  enum class Kind : std::uint8_t {
    nic,     // what it does not send stays with the sender
    voq,     // of a scheduled fabric: at the first switch, for one egress port
    queue,   // of a switch
    intake,  // of a host that may be slower than its link
  };
  struct Crossing {
    Hop* hop;
    FlowId flow;
  };
  struct Member {
    PortId port;
    double share;
  };

  std::vector<Crossing> crossings;
  double capacity = 0;
  double queued = 0;
  double queued_before = 0;              // the last step
  double inflow = 0, inflow_before = 0;  // rates, in the last step and the one before
  double service = 0;                    // the rate that it could send at in the last step
  double pace = 0;                       // that rate, averaged while it has a queue
  double marks_from = boundless;
  double credit_ps = 0;  // a VOQ's round trip to its egress port, for which even bytes that meet no others wait
  double marking = 0;    // the share that it marked in the last step
  Backlog backlog;

  // What the next node holds of its bytes, and what left there. While it holds any, pauses limit this link.
  double held = 0;
  double passed = 0;
  double passed_marked = 0;
  double pause_room = 0;
  double pause_span = 1;  // the time over which half of that room may be used
  double drain = 0;

  std::uint32_t group = no_id;
  std::uint32_t grouped = 0;  // of its crossings; the others are bystanders
  std::uint32_t stamp = 0;
  LinkId sibling = no_id;  // the next priority in use on the same cable, in a ring
  Kind kind = Kind::queue;
  std::uint8_t tier = 0;  // a path that goes up and then down meets rising tiers
  std::uint8_t priority = 0;
  bool marks_on_enqueue = false;
  bool needs_credits = false;  // for the next switch's buffer, as in InfiniBand

  double load = 0;        // the rates of the flows that are in no group
  double group_load = 0;  // and of the others, as last stepped
  double peak = 0;        // the line rates of all
  double price = 0;
  double spare = 0;  // these three are scratch for sharing it out
  double lowest = 0;
  std::uint32_t unsettled = 0;
  Time since;  // in an ideal network: when `queued` was true

  Time tails_at = never;  // the last step in which messages that had waited here came through
  double tails_left = 0;  // how many
  double marks_all_from = boundless;
  double mark_probability = 0;
  double drops_from = boundless;
  double trims_from = boundless;  // what is beyond waits here, and in truth at its senders
  NodeId node = no_id;            // whose buffer holds its queue
  double node_share = 1;          // of a trunk's queue
  double width = 1;               // cables that fill together
  bool is_adaptive = false;       // packets go to whichever cable has room
  PortId port = no_id;            // a trunk's first
  std::vector<Member> members;    // of a trunk

  // From the steps.
  double departed = 0;
  double marked = 0;
  double waited = 0;  // bytes x picoseconds
  double paused_ps = 0;
  double peak_queued = 0;

  bool has_bystanders() const { return crossings.size() > grouped; }
  bool is_paused_for(double size) const { return held > size / 8 && service < capacity; }  // a message of that size
  double wait_ps(double line) const { return queued / std::max(pace, line / 100); }        // for a flow of that speed
  double waiting() const {
    double sum = backlog.bytes();
    for (const Crossing& crossing : crossings) sum += crossing.hop->bytes;
    return sum;
  }
  bool is_overloaded() const {
    const double all = load + (kind == Kind::nic ? 0 : group_load);
    return all > capacity * (1 + 1e-6) || all * credit_ps > marks_from ||
           (group != no_id && (queued > 0 || held > std::max(pause_room, 0.0)));
  }
  void leave_group() {
    group = no_id;
    grouped = 0;
    group_load = held = 0;
  }
};

// The links that flows have used so far.
class Links {
 public:
  Links(const Fabric& fabric, NetworkView view);

  Link& operator[](LinkId id) { return links_[id]; }
  const Link& operator[](LinkId id) const { return links_[id]; }
  LinkId size() const { return links_.size(); }

  // Each of these may move the links.
  LinkId of_port(PortId port, int priority);
  LinkId of_trunk(const std::vector<Link::Member>& members, int priority, bool is_adaptive);
  LinkId of_voq(PortId routed, LinkId egress, Time round_trip);  // it has the limits of the port that is routed to
  LinkId of_intake(HostId host, int priority);
  LinkId of_host(HostId host, bool sends);  // in an ideal network

  LinkId find(PortId port, int priority) const { return by_port_[priority].empty() ? no_id : by_port_[priority][port]; }

  // The link, or else the trunk, in which a frame would wait at this port now. Null if nothing does.
  const Link* queue_at(PortId port, int priority) const;

  bool shares_cable(LinkId id) const {  // with flows of another priority
    for (LinkId other = links_[id].sibling; other != id; other = links_[other].sibling) {
      if (!links_[other].crossings.empty()) return true;
    }
    return false;
  }

  // What its next node lets it hold before a pause.
  double pause_level(const Link& link) const;

  // Faults. Call `update_capacities` afterwards.
  void set_speed(PortId port, Rate speed) { speeds_[port] = speed; }
  void set_host_rate(HostId host, std::optional<Rate> rate) { host_rates_[host] = rate; }
  void set_storm(HostId host, PrioritySet priorities) { storms_[host] = priorities; }
  std::vector<LinkId> update_capacities();  // returns the links that have become slower

  Rate speed(PortId port) const { return speeds_[port]; }
  Bytes full_frame() const;
  double charge(NodeId node) const { return charges_[node]; }  // buffer for a byte on the wire: frames fill whole cells

  std::vector<double> buffered;  // by node

 private:
  LinkId add(Link link, LinkId sibling);
  void set_limits(Link& link) const;
  double capacity_of(const Link& link) const;
  double capacity_of(PortId port, int priority) const;
  double share_in_cells(PortId port) const;
  double usable_share(const Link& trunk) const;
  double on_wire(HostId host, Rate payload) const;

  const Fabric& fabric_;
  NetworkView view_;
  std::vector<Link> links_;
  std::vector<Rate> speeds_;
  std::vector<double> charges_;
  std::array<std::vector<LinkId>, priority_count> by_port_;
  std::array<std::vector<LinkId>, priority_count> trunks_;  // by port: the first that has it
  std::map<std::pair<std::uint64_t, int>, LinkId> others_;  // trunks, VOQs and intakes, by a key and priority
  std::map<HostId, std::optional<Rate>> host_rates_;
  std::map<HostId, PrioritySet> storms_;
};

}  // namespace nodrop
