#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/value.hpp"
#include "fabric/network.hpp"

// How scenarios name nodes, ports and links. Each function throws an InputError at the value's place.
namespace nodrop {

// By name; letter case matters only between names that differ in nothing else.
std::optional<NodeId> find_node(const Network& network, std::string_view name);

// A number, a name, a range ("1-8", "host1-host8", "0-63:8" with a step), a pattern ("spine*"), "all", or several of
// these in a list or with commas between. The order is kept, and so are repeats. Among hosts, "all" leaves out
// those of the front-end network.
std::vector<NodeId> select_nodes(const Network& network, const Value& selection);
std::vector<HostId> select_hosts(const Network& network, const Value& selection);
NodeId select_node(const Network& network, const Value& selection);
HostId select_host(const Network& network, const Value& selection);

// Whether a port has one of these names, patterns, numbers or ranges of numbers.
bool port_matches(const Network& network, PortId port, const Value& selection);

// The ports at the first end of the links between two ends, each "node" or "node:port".
std::vector<PortId> select_links(const Network& network, const Value& ends);

}  // namespace nodrop
