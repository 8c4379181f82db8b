#include "fabric/tenants.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "fabric/selection.hpp"
#include "scenario/section.hpp"

namespace nodrop {
namespace {

struct TenantKeys {
  std::string name;
  Value hosts;

  void declare(Parameters& p) {
    p.add("name", name, "For results.").required();
    p.add("hosts", hosts, "Its hosts.").required();
  }
};

}  // namespace

Tenants read_tenants(const Value& tenants, const Network& network) {
  Tenants result;
  for (const Value& table : tenants.items()) {
    const auto keys = read_settings<TenantKeys>(table, "tenant");
    if (std::ranges::find(result.names, keys.name) != result.names.end()) {
      throw InputError(table["name"].place, "two tenants are named " + in_quotes(keys.name), "rename one");
    }
    result.of_host.resize(network.host_count, no_id);
    for (const HostId host : select_hosts(network, keys.hosts)) {
      if (const std::uint32_t owner = result.of_host[host]; owner < result.names.size()) {
        throw InputError(keys.hosts.place, fmt::format("{} is already in tenant {}", network.nodes[host].name,
                                                       in_quotes(result.names[owner])));
      }
      result.of_host[host] = result.names.size();
    }
    result.names.push_back(keys.name);
  }
  return result;
}

Section tenant_section() {
  return section_of<TenantKeys>(
      "tenant[]", "", "Sets of hosts that reach only each other. `switch.tunnel` adds the overlay's overhead.");
}

}  // namespace nodrop
