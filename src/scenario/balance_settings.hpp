#pragma once

#include <cstdint>
#include <optional>

#include "core/units.hpp"

namespace nodrop {

class Parameters;

enum class BalanceMode { ecmp, flow, flowlet, path_aware, cluster, spray, adaptive, cell };
enum class HashFunction { mix, murmur3 };
enum class HashFields { five_tuple, queue_pair, addresses };

// [switch.balance]
struct BalanceSettings {
  BalanceMode mode = BalanceMode::ecmp;
  HashFunction hash = HashFunction::mix;
  HashFields fields = HashFields::five_tuple;
  std::optional<std::int64_t> hash_seed;
  Time flowlet_gap = 256_us;
  int table_size = 32768;
  Time ageing = 60_s;

  // Whether packets of one flow can overtake each other on a healthy fabric.
  bool reorders() const { return mode == BalanceMode::spray || mode == BalanceMode::adaptive; }

  void declare(Parameters& p);
};

}  // namespace nodrop
