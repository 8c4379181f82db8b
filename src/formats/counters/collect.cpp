#include <algorithm>

#include "formats/counters/readings.hpp"

namespace nodrop::counters {
namespace {

struct Recipe {
  const char* kind;
  const char* commands;
};

// A shell's commands print a prompt of their own, so that their output can be sent to a file.
constexpr auto recipes = std::to_array<Recipe>({
    {"host", R"(# Each server, in a shell. Add the job's log with NCCL_DEBUG=INFO, and any of perftest or nccl-tests.
say() { echo "nodrop@$(hostname -s):~\$ $*"; "$@"; }
say rdma link
say rdma statistic show
for nic in /sys/class/infiniband/*/device/net/*; do
  say ethtool "${nic##*/}"
  say ethtool -S "${nic##*/}" | grep -Ev '^ *(rx|tx|ch)[0-9]'
done
)"},
    {"eos", R"(! Arista EOS, with the session logged
terminal length 0
show interfaces
show priority-flow-control counters | json
show interfaces counters queue detail | json
show qos interfaces ecn counters queue | json
show interfaces phy detail
show interfaces transceiver detail
)"},
    {"junos", R"(# Junos, with the session logged
show interfaces extensive | no-more
show interfaces queue | no-more
show interfaces diagnostics optics | no-more
)"},
    {"nvue", R"(# NVIDIA NVUE, in a shell
say() { echo "nodrop@$(hostname -s):~\$ $*"; "$@"; }
for port in /sys/class/net/swp*; do
  say nv show interface "${port##*/}" counters qos
  say nv show interface "${port##*/}" counters errors
  say nv show interface "${port##*/}" link phy-detail
  say nv show interface "${port##*/}" qos pfc-watchdog
  say ethtool "${port##*/}"
done
)"},
    {"nxos", R"(! Cisco NX-OS, with the session logged
terminal length 0
show interface
show interface priority-flow-control
show queuing
show queuing pfc-queue detail
show interface transceiver details
)"},
    {"sonic", R"(# SONiC, in a shell
say() { echo "nodrop@$(hostname -s):~\$ $*"; "$@"; }
say show interfaces status
say show interfaces counters
say show interfaces counters fec-stats
say show interfaces flap
say show pfc counters
say show pfcwd stats
say show queue counters
say show queue wredcounters
say show priority-group drop counters
)"},
    {"vrp", R"(# Huawei VRP, with the session logged. Repeat the last two for each PORT in use.
screen-length 0 temporary
display interface
display dcb pfc
display qos queue statistics slot 1
display qos ecn statistics interface PORT
display qos buffer ingress-statistics interface PORT
)"},
});

}  // namespace

std::vector<std::string> device_kinds() {
  std::vector<std::string> kinds;
  kinds.reserve(recipes.size());
  for (const Recipe& recipe : recipes) kinds.emplace_back(recipe.kind);
  return kinds;
}

std::string collect_commands(std::string_view kind) {
  const auto found = std::ranges::find_if(recipes, [&](const Recipe& recipe) { return recipe.kind == kind; });
  return found == recipes.end() ? "" : found->commands;
}

}  // namespace nodrop::counters
