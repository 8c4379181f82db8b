#pragma once

#include <cstdint>
#include <optional>

#include "core/units.hpp"

namespace nodrop {

class Parameters;

enum class BalanceMode { ecmp, flow, flowlet, path_aware, cluster, spray, adaptive, cell };
enum class HashFunction { mix, murmur3 };
enum class HashFields { five_tuple, queue_pair, addresses };
enum class Weighting { equal, speed, path };
enum class PathMetric { load, delay };

// [switch.balance]
struct BalanceSettings {
  BalanceMode mode = BalanceMode::ecmp;
  HashFunction hash = HashFunction::mix;
  HashFields fields = HashFields::five_tuple;
  std::optional<std::int64_t> hash_seed;
  std::optional<int> udf_offset;
  int udf_bytes = 3;
  Weighting weighting = Weighting::equal;
  int weight = 1;    // of a port
  bool lag = false;  // of a port
  HashFields lag_fields = HashFields::five_tuple;
  std::optional<std::int64_t> lag_seed;

  Time flowlet_gap = 256_us;
  int table_size = 32768;
  Time ageing = 60_s;
  Time sample_period = 16_us;
  Time probe_period = 100_us;
  PathMetric path_metric = PathMetric::load;
  Time learn = 100_us;
  int port_group = 0;  // of a port
  int group_flows = 800;
  Bytes queue_step{16384};

  Bytes cell_size{256};
  Bytes credit_size{4096};
  double speedup = 1.05;
  Time cell_timeout = 500_us;

  // Whether packets of one flow can overtake each other on a healthy fabric.
  bool reorders() const { return mode == BalanceMode::spray || mode == BalanceMode::adaptive; }

  void declare(Parameters& p);
};

}  // namespace nodrop
