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
  p.add("udf_offset", udf_offset,
        "Also hash a field that starts this far into the UDP payload. The queue pair is at 5.")
      .between(1, 7)
      .by_default("none");
  p.add("udf_bytes", udf_bytes, "The length of that field.").between(1, 7);
  p.choice("weighting", weighting, {"equal", "speed", "path"},
           "A hashed next hop's share: the same for all, by its link's speed, or by the capacity of the paths beyond.");
  p.add("weight", weight, "Multiplies a port's share of the hashed flows.").between(1, 10'000).per(Scope::port);
  p.add("lag", lag, "Parallel links with this set are one next hop, and a second hash picks the link.")
      .per(Scope::port);
  p.choice("lag_fields", lag_fields, {"5-tuple", "queue-pair", "addresses"}, "What the LAG hash reads.");
  p.add("lag_seed", lag_seed, "The LAG hash's salt.")
      .between<std::int64_t>(0, UINT32_MAX)
      .by_default("drawn for each switch from `seed`");
  p.add("flowlet_gap", flowlet_gap, "The silence after which a flow may take another path.").between(0_ns, 10_s);
  p.add("table_size", table_size, "Flows that a switch can remember. The rest are hashed.").between(1, 1 << 24);
  p.add("ageing", ageing, "The silence after which a flow is forgotten.").between(1_us, 100'000_s);
  p.add("sample_period", sample_period, "How often a link's use is measured.").between(100_ns, 1_s);
  p.add("probe_period", probe_period, "`path-aware`: time between the probes of a path.").between(1_us, 10_s);
  p.choice("path_metric", path_metric, {"load", "delay"},
           "`path-aware`: prefer the path whose busiest link has the least load, or the one with the least delay.");
  p.add("learn", learn, "`cluster`: how long a new flow is hashed before it is placed.").between(0_ns, 1000_s);
  p.add("port_group", port_group, "`cluster`: the flows from host ports with one number are spread together.")
      .between(0, 65'000)
      .per(Scope::port);
  p.add("group_flows", group_flows, "`cluster`: flows that a port group can learn. The rest are hashed.")
      .between(1, 1 << 24);
  p.add("queue_step", queue_step, "`adaptive`: queues are compared in steps of this size.").between(1_B, 1_GB);
  p.add("cell_size", cell_size, "`cell`: the most of a packet that one cell carries.").between(64_B, 16384_B);
  p.add("credit_size", credit_size, "`cell`: what one credit lets an ingress queue send.").between(256_B, 1_MB);
  p.add("speedup", speedup, "`cell`: the rate of credits over the speed of their port.").between(0.01, 4.0);
  p.add("cell_timeout", cell_timeout, "`cell`: how long a cell or credit may be overdue before it counts as lost.")
      .between(1_us, 100_ms);
}

}  // namespace nodrop
