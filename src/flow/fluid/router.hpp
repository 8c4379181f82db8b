#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "core/flat_table.hpp"
#include "fabric/routing/dice.hpp"
#include "fabric/routing/group_hash.hpp"
#include "flow/fluid/links.hpp"
#include "model/model.hpp"

namespace nodrop {

// The way of a connection's data, and of its ACKs.
struct Way {
  std::vector<Hop> hops;  // and one for the end
  std::vector<PortId> back;
  Time flight;                     // of a bit, there
  double forward_ps_per_byte = 0;  // what storing and forwarding adds for the last frame
  double slowest = boundless;      // the rate of its slowest link, without faults
  Time ack_time;
  Time credit_time;           // the part of `flight` in which a VOQ asks for credit
  Time keeps_for = never;     // the silence after which a balancer chooses again
  double dead_share = 0;      // of the paths that a multipath sender has to try
  Time placed_after = never;  // the age at which a `cluster` switch moves it
  Time fast_cnp_interval;     // if its first switch sends CNPs itself
  bool is_open = false;       // both ways, over live links
  bool is_sprayed = false;
  bool is_scheduled = false;  // it waits in a VOQ
  bool is_tiered = true;      // it goes up and then down
};

// Finds ways as the switches would: by the routes that each one has now, its hash, and its way of balancing.
class Router {
 public:
  struct Request {
    FlowHeader header;
    int priority = 0;
    bool is_rdma = true;
    bool is_learnt = true;      // it has been sending long enough for a `cluster` switch to place it
    bool is_multipath = false;  // the sender sprays it over all planes and paths
    Transport transport = Transport::roce;
    Time at;
  };

  Router(const Model& model, NetworkView view, std::uint64_t draw, Links& links);  // draw 0 has the seed's own dice

  void find(const Request& request, Way& way);
  bool has_route(const FlowHeader& header);  // as its host sees it

  bool is_usable(const Request& request, const Way& way);  // every switch still has it among its next hops

  Dice dice_at(NodeId node, const FlowHeader& header) const { return {Dice::key_for(dice_seed_, node), header}; }

  void forget_ways();
  void set_live(PortId port, bool live);
  void set_routes(NodeId node, const Routes& routes);
  std::uint32_t epoch() const { return epoch_; }  // ways that were found in another are out of date

 private:
  // A sprayed way from a first switch to the switches of a class of hosts.
  struct Spread {
    std::vector<Hop> hops;
    std::vector<PortId> sample;  // one path among them
    std::map<NodeId, double> ends;
    double dead_share = 0;
    bool is_open = true;
  };

  std::span<const PortIndex> next_hops(NodeId node, HostId to);
  PortId hashed(NodeId node, const FlowHeader& header, std::span<const PortIndex> members);
  bool trace_back(const FlowHeader& data, PortId in, std::vector<PortId>& ports);
  PortId placed(NodeId node, const Request& request, std::span<const PortIndex> members, Way& way);
  PortId clustered(NodeId node, const FlowHeader& header, std::span<const PortIndex> members);
  bool has_probed(NodeId node, const Request& request);
  double load_toward(PortId port, const Request& request, bool looks_ahead);
  bool leads_to(NodeId node, HostId to, bool by_all, std::size_t depth = 0);
  bool sprays(NodeId node, const Request& request) const;
  bool spray(NodeId first, const Request& request, Way& way);
  void add_layer(const Request& request, Spread& spread);
  void measure(Way& way) const;

  const Model& model_;
  const Fabric& fabric_;
  NetworkView view_;
  Links& links_;
  std::vector<const Routes*> routes_;  // by node
  std::vector<bool> live_;
  std::vector<bool> has_intake_;  // by host
  std::vector<FlowHash> hashes_;
  std::vector<bool> is_plain_;
  std::unordered_map<NodeId, GroupHash> group_hashes_;
  std::unordered_map<std::uint64_t, Spread> spreads_;
  FlatTable<int> clustered_;      // flows that `cluster` has placed, by port and by port and class
  FlatTable<PortId> placements_;  // of `cluster`, by switch and connection
  FlatTable<Time> probed_since_;  // by switch and class
  std::uint64_t dice_seed_;
  std::uint32_t epoch_ = 1;
  std::vector<PortIndex> members_;
  std::vector<PortId> ports_;
};

}  // namespace nodrop
