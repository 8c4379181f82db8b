#pragma once

#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/routing/flow_hash.hpp"

namespace nodrop {

// The frames of one message.
struct FrameTrain {
  std::int64_t packets = 1;
  int first_bytes = 0;
  int full_bytes = 0;
  int last_bytes = 0;
  int ack_bytes = 0;
  double least_spacing_ps = 0;  // of full frames, where the host is slower than its link
};

// The way that static hashing sends a flow over the fabric's starting routes, and how long that takes when it is idle.
class Paths {
 public:
  explicit Paths(const Fabric& fabric);

  // The host's port for a flow, or no_id if the destination cannot be reached.
  PortId first_port(const Routes& routes, const FlowHeader& flow) const;

  // Appends the egress ports from flow.src to flow.dst, and says whether it got there.
  bool trace(const FlowHeader& flow, std::vector<PortId>& ports) const;

  // Replaces the ports of a flow's way there with those of its ACKs' way back, and says whether they get there.
  bool trace_back(const FlowHeader& flow, std::vector<PortId>& ports) const;

  // From the first bit out until the sender has the last ACK. `scratch` spares an allocation.
  Time idle_time(const FlowHeader& flow, const FrameTrain& train, std::vector<PortId>& scratch) const;

 private:
  bool trace_from(PortId port, const FlowHeader& flow, std::vector<PortId>& ports) const;
  double crossing_time(const std::vector<PortId>& ports, const FrameTrain& train) const;

  const Fabric& fabric_;
  std::vector<FlowHash> hashes_;  // by node
};

}  // namespace nodrop
