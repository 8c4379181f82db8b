#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"
#include "fabric/network.hpp"

namespace nodrop {

struct Section;

// Sets of hosts that reach only each other, as the VNIs of an EVPN do. Hosts in no set form one more.
struct Tenants {
  std::vector<std::string> names;
  std::vector<std::uint32_t> of_host;  // no_id for none; empty without tenants

  bool connects(HostId a, HostId b) const { return of_host.empty() || of_host[a] == of_host[b]; }
};

Tenants read_tenants(const Value& tenants, const Network& network);
Section tenant_section();

}  // namespace nodrop
