#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "fabric/fabric.hpp"
#include "run/diagnosis/diagnosis.hpp"

namespace nodrop {

using counters::Counter;
using counters::PortReadings;

// The readings, laid on the fabric. Its ports keep their ids. After them come the captured ports that it does not have,
// each with a far end of which nothing is known. Both ends of a link count the same things, so one can stand in for
// the other.
class Observed {
 public:
  Observed(const counters::Snapshot& captured, const Model* description);

  const counters::Snapshot& snapshot;
  const Model* model;  // these two may be null
  const Fabric* fabric;

  IdRange ports() const { return {0, static_cast<PortId>(ends_.size())}; }
  PortId peer(PortId port) const { return ends_[port].peer; }
  bool is_in_fabric(PortId port) const { return fabric != nullptr && port < fabric->ports.size(); }
  bool is_nic(PortId port) const { return ends_[port].is_nic; }
  bool is_captured(PortId port) const { return ends_[port].readings != nullptr; }
  bool is_far_end(PortId port) const { return !is_in_fabric(port) && !is_captured(port); }
  const PortReadings& at(PortId port) const { return is_captured(port) ? *ends_[port].readings : nothing_; }
  const counters::Device* device(PortId port) const { return ends_[port].device; }

  std::string label(PortId port) const;  // "gpu1.eth0", "leaf1:Ethernet1"
  std::string link(PortId port) const;   // "leaf1:Ethernet1 to gpu1.eth0"

  // These are of what the port sent, or wanted to. Where only frames were counted they are taken to be full.
  bool knows_traffic(PortId port) const { return ends_[port].bytes >= 0; }
  bool is_comparable(PortId port) const {
    return !at(port).was_reset && !at(peer(port)).was_reset;
  }  // with other links
  double bytes(PortId port) const { return std::max(ends_[port].bytes, 0.0); }
  double frames(PortId port) const;
  double pauses(PortId port) const { return ends_[port].pauses; }
  std::optional<double> paused_us(PortId port) const;
  double marks(PortId port) const { return at(port).total(Counter::marked); }
  double use(PortId port) const;  // its busy time over the busiest link's, since the captures' interval is unknown

  std::optional<Rate> shown_speed(PortId port) const;
  std::optional<Rate> speed(PortId port) const;  // or else the fabric's
  bool is_down(PortId port) const {
    return at(port).total(Counter::is_down) + at(peer(port)).total(Counter::is_down) > 0;
  }
  PrioritySet lossless(PortId port) const;
  bool is_lossless_queue(PortId port, int queue) const;
  bool is_lossless_group(PortId port, int group) const;  // of arriving packets

  double most_bytes() const { return most_bytes_; }
  double most_nic_bytes() const { return most_nic_bytes_; }    // that any NIC sent
  double usual_nic_bytes() const { return usual_nic_bytes_; }  // the median that the NICs at work received
  const Routes& routes() const { return rerouted_ ? *rerouted_ : fabric->routes; }  // without the links that are down
  bool has_links_down() const { return rerouted_.has_value(); }

  // The NICs of each server that has a name of its own, the fabric's first.
  const std::vector<std::vector<PortId>>& servers() const { return servers_; }
  std::vector<PortId> nics_of(const counters::Device& server) const;
  bool is_missing(NodeId node) const;

  // Adds a port's largest reading of a counter, if it has one.
  void cite(Cause& cause, PortId port, Counter counter) const;
  void cite(Cause& cause, PortId port, Counter counter, int priority) const;
  void cite_traffic(Cause& cause, PortId port) const;
  void cite_pauses(Cause& cause, PortId paused) const;

 private:
  struct End {
    const PortReadings* readings = nullptr;
    const counters::Device* device = nullptr;
    PortId peer = no_id;
    bool is_nic = false;
    double bytes = -1;
    double pauses = 0;
  };

  void attach(PortId port, const counters::Device& device, const PortReadings& readings);
  PortId add_outsider(const counters::Device& device, const PortReadings& readings);
  void match_switch(const counters::Device& device, NodeId node);
  void match_server(const counters::Device& device, std::vector<PortId>& nics);
  std::optional<std::pair<PortId, Counter>> traffic_counter(PortId port) const;
  void add_up();
  void cite(Cause& cause, PortId port, const counters::Reading* reading) const;

  const PortReadings nothing_;
  std::vector<End> ends_;
  std::vector<std::vector<PortId>> servers_;
  std::unordered_map<std::string, std::size_t> server_ids_;  // by name, in lower case
  std::optional<Routes> rerouted_;
  double most_bytes_ = 0, most_busy_ = 0, most_nic_bytes_ = 0, usual_nic_bytes_ = 0;
};

// DCQCN needs only a mark in some thousand packets to hold a queue at its threshold.
constexpr bool tells_of_a_queue(double marks, double frames) { return marks >= 3 && marks > 5e-4 * frames; }

std::string count_text(double count, std::string_view noun, std::string_view plural = "");
std::string size_text(double bytes);

// The rules, in the order in which they are applied. A later one adds victims to what an earlier one has found.
void find_link_faults(const Observed& seen, std::vector<Cause>& causes);
void find_wrong_classes(const Observed& seen, std::vector<Cause>& causes);
void find_uneven_uplinks(const Observed& seen, Diagnosis& diagnosis);
void find_pause_causes(const Observed& seen, std::vector<Cause>& causes);
void find_drops(const Observed& seen, std::vector<Cause>& causes);
void find_broken_feedback(const Observed& seen, std::vector<Cause>& causes);
void find_odd_nics(const Observed& seen, std::vector<Cause>& causes);
void find_job_faults(const Observed& seen, Diagnosis& diagnosis);

// Whether a watchdog has ended a pause of this port.
bool watchdog_acted(const Observed& seen, PortId port);

}  // namespace nodrop
