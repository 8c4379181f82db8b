#pragma once

#include <algorithm>

#include "core/limits.hpp"
#include "nic/cc/congestion_control.hpp"
#include "scenario/section.hpp"

namespace nodrop {

// A value of nic.cc, with its table [nic.NAME]. A file NAME_cc.cpp defines `AlgorithmKind NAME_cc()`.
struct AlgorithmKind {
  std::string name;
  Section section;
  std::function<Algorithm(const Value& table)> read;
};

std::vector<AlgorithmKind> algorithm_kinds();

// For Algorithm::make. The settings outlive every `Control`, which is built from them and a PathFacts.
template <class Control, class Settings>
auto maker_of(const Settings& settings) {
  return [shared = std::make_shared<const Settings>(settings)](const PathFacts& path) {
    return std::make_unique<Control>(*shared, path);
  };
}

// A rate setting whose default is a share of the line rate.
struct LineShare {
  double divisor;
  std::optional<Rate> given;

  double of(Rate line) const {
    return given ? static_cast<double>(given->count) : static_cast<double>(line.count) / divisor;
  }
  double floor_of(Rate line) const {
    return std::clamp(of(line), static_cast<double>(limits::min_rate.count), static_cast<double>(line.count));
  }
  void declare(Parameters& p, const std::string& key, const std::string& help) {
    p.add(key, given, help)
        .between(Rate{0}, limits::max_rate)
        .by_default("line rate / " + std::to_string(static_cast<int>(divisor)));
  }
};

}  // namespace nodrop
