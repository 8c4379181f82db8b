#pragma once

#include "run/diagnosis/observed.hpp"

// The parts of a scenario that bring a cause about.
namespace nodrop {

Value link_ends(const Fabric& fabric, PortId port);
Value port_override(const Fabric& fabric, PortId port, std::string_view key, Value value);
Value flow_entry(const Fabric& fabric, HostId from, HostId to, Bytes size = 8_MB);

// Lists of traffic. An incast leaves a switch by the port, or enters by it.
Value incast_out_of(const Observed& seen, PortId port);
Value incast_into(const Observed& seen, PortId port);
// To the host on a switch's port, from another on that switch, so that nothing slows it on the way.
Value flow_from_beside(const Fabric& fabric, PortId port);
// A flow from each sender to a host of its own, which is none of `apart`.
Value flows_from(const Fabric& fabric, const std::vector<HostId>& senders, std::vector<HostId> apart, Bytes size);

}  // namespace nodrop
