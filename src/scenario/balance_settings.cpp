#include "scenario/balance_settings.hpp"

#include "scenario/parameters.hpp"

namespace nodrop {

void BalanceSettings::declare(Parameters& p) {
  p.group("balance");
  p.choice("mode", mode, {"ecmp", "flow", "flowlet", "path-aware", "cluster", "spray", "adaptive", "cell"},
           "How a packet's next hop is chosen among equal paths.");
  p.choice("hash", hash, {"mix", "murmur3"}, "The hash: a 64-bit mixer, or MurmurHash3 over addresses and ports.");
  p.choice("fields", fields, {"5-tuple", "queue-pair", "addresses"},
           "What is hashed: the 5-tuple, that and the destination queue pair, or the IP addresses alone.");
  p.add("hash_seed", hash_seed, "The hash's salt. One value on every tier polarises the paths.")
      .between<std::int64_t>(0, UINT32_MAX)
      .by_default("drawn for each switch from `seed`; for `murmur3`, the node's number");
  p.add("flowlet_gap", flowlet_gap, "The silence after which a flow may take another path.").between(0_ns, 10_s);
  p.add("table_size", table_size, "Flows that a switch can remember. The rest are hashed.").between(1, 1 << 24);
  p.add("ageing", ageing, "The silence after which a flow is forgotten.").between(1_us, 100'000_s);
}

}  // namespace nodrop
