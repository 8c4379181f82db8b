#include "formats/config/nic_script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/profile.hpp"
#include "formats/config/names.hpp"
#include "formats/config/profiles.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop::configs {
namespace {

std::string nic_commands(const NicSettings& nic, const PortProfile& port, Bytes mtu) {
  std::vector<int> enabled;
  std::string states, maps;
  for (int p = 0; p < priority_count; ++p) {
    enabled.push_back(port.lossless.has(p) ? 1 : 0);
    states += fmt::format(" {}:{}", p, port.lossless.has(p) ? "on" : "off");
    // The driver starts to trust DSCP as soon as one is mapped.
    if (!nic.vlan && nic.dscp_of(p) / 8 != p)
      maps += fmt::format("  mlnx_qos -i \"$2\" --dscp2prio set,{},{}\n", nic.dscp_of(p), p);
  }
  const int roce = port.lossless.has(3) || port.lossless.empty() ? 3 : __builtin_ctz(port.lossless.bits);
  // NCCL sets up its queue pairs without the connection manager, so only the device's own class reaches them.
  return fmt::format(
      "  mlnx_qos -i \"$2\" --trust {0} --pfc {1}\n{2}  # Without mlnx_qos: dcb pfc set dev \"$2\" prio-pfc{3}\n"
      "  cma_roce_tos -d \"$3\" -t {4}\n"
      "  echo {4} > \"/sys/class/infiniband/$3/tc/1/traffic_class\"  # without this file: export NCCL_IB_TC={4}\n"
      "  echo {5} > \"/sys/class/net/$2/ecn/roce_np/cnp_dscp\"\n"
      "  echo {6} > \"/sys/class/net/$2/ecn/roce_np/enable/{7}\"\n  echo {6} > "
      "\"/sys/class/net/$2/ecn/roce_rp/enable/{7}\"\n"
      "  ip link set dev \"$2\" mtu {8}\n",
      nic.vlan ? "pcp" : "dscp", number_list(enabled, ","), maps, states, 4 * nic.dscp_of(roce) + 2,
      nic.dscp_of(nic.cnp_priority), nic.cc == "none" ? 0 : 1, roce, mtu.count);
}

}  // namespace

std::string nic_script(const Fabric& fabric) {
  std::map<std::string, std::vector<std::string>> hosts_by_commands;
  for (HostId host = 0; host < fabric.host_count; ++host) {
    if (fabric.nodes[host].port_count == 0) continue;
    const PortId port = fabric.nodes[host].first_port, peer = fabric.ports[port].peer;
    const Bytes mtu = std::max({fabric.profile(peer == no_id ? port : peer).largest_frame - 22_B, 1500_B,
                                fabric.nic(host).rdma_mtu + 104_B});  // the driver keeps room for IPv6's headers
    hosts_by_commands[nic_commands(fabric.nic(host), fabric.profile(port), mtu)].push_back(
        '\'' + clean_name(fabric.nodes[host].name) + '\'');
  }
  std::string out = fmt::format(
      "#!/bin/sh\n{}, not tried on hardware. DCQCN's parameters are left as they are.\n"
      "# Usage: nics.sh HOST INTERFACE RDMA_DEVICE\nset -eu\ncase \"$1\" in\n",
      nic_script_title);
  for (const auto& [commands, hosts] : hosts_by_commands) {
    out += fmt::format("{})\n{}  ;;\n", hosts_by_commands.size() == 1 ? "*" : join(hosts, "|"), commands);
  }
  return out + "esac\n";
}

bool is_nic_script(const Capture& capture) { return capture.has_line(nic_script_title); }

}  // namespace nodrop::configs
