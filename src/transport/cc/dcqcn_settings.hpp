#pragma once

#include "transport/cc/algorithm_kind.hpp"

namespace nodrop {

// [nic.dcqcn].
struct DcqcnSettings {
  enum class Preset { scaled, paper, connectx };
  enum class AlphaUpdate { cnp, periodic };
  enum class Cut { immediate, periodic };
  enum class CnpScope { flow, port };

  Preset preset = Preset::scaled;
  double gain = 1.0 / 256;
  std::optional<Time> alpha_period;
  AlphaUpdate alpha_update = AlphaUpdate::cnp;
  Cut cut = Cut::immediate;
  Time cut_interval;
  bool clamp_target = true;
  std::optional<Time> increase_period;
  Bytes byte_counter = 10_MB;
  int recovery_steps = 5;
  LineShare additive{400};
  LineShare hyper{100};
  LineShare min_rate{1000};
  std::optional<Time> cnp_interval;
  CnpScope cnp_scope = CnpScope::flow;

  // Over the values of the preset that the table names. Throws InputError.
  static DcqcnSettings read(const Value& table);

  void declare(Parameters& p);

  // Those that are not given are the paper's, which the default preset shortens on fast links.
  LinePeriod alpha_timer() const { return period(alpha_period, 55_us); }
  LinePeriod increase_timer() const { return period(increase_period, 55_us); }
  LinePeriod cnp_timer() const { return period(cnp_interval, 50_us); }

 private:
  LinePeriod period(const std::optional<Time>& given, Time published) const {
    return {given.value_or(published), !given && preset == Preset::scaled};
  }
};

}  // namespace nodrop
