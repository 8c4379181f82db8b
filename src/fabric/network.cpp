#include "fabric/network.hpp"

#include <fmt/core.h>

namespace nodrop {

std::string Network::port_name(PortId port) const {
  return ports[port].name == no_id ? fmt::format("port{}", index_of(port)) : port_names[ports[port].name];
}

std::string Network::port_label(PortId port) const { return nodes[ports[port].node].name + ':' + port_name(port); }

std::string Network::link_label(PortId port) const {
  return ports[port].peer == no_id ? port_label(port) : port_label(port) + " to " + nodes[peer_node(port)].name;
}

std::string address_text(std::uint32_t address) {
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

}  // namespace nodrop
