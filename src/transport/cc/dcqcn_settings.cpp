#include "transport/cc/dcqcn_settings.hpp"

namespace nodrop {
namespace {

DcqcnSettings dcqcn_preset(DcqcnSettings::Preset preset) {
  using Preset = DcqcnSettings::Preset;
  DcqcnSettings s{preset};
  if (preset == Preset::paper) {
    s.additive.given = 40_Mbps;
    s.hyper.given = 200_Mbps;
    s.min_rate.given = 10_Mbps;
  } else if (preset == Preset::connectx) {
    s.gain = 5.0 / 1024;
    s.alpha_period = 1_us;
    s.alpha_update = DcqcnSettings::AlphaUpdate::periodic;
    s.cnp_interval = s.cut_interval = 4_us;
    s.cnp_scope = DcqcnSettings::CnpScope::port;
    s.clamp_target = false;
    s.increase_period = 300_us;
    s.byte_counter = 32767 * 64_B;
    s.recovery_steps = 1;
    s.additive.given = 5_Mbps;
    s.hyper.given = 50_Mbps;
    s.min_rate.given = 1_Mbps;
  }
  return s;
}

}  // namespace

DcqcnSettings DcqcnSettings::read(const Value& table) {
  return read_settings(table, "nic.dcqcn", dcqcn_preset(read_settings<DcqcnSettings>(table, "nic.dcqcn").preset));
}

void DcqcnSettings::declare(Parameters& p) {
  const auto scaled = [](const std::string& time) { return time + " up to 100G, falling to a quarter at 400G"; };
  p.choice("preset", preset, {"default", "paper", "connectx"},
           "Where the other keys start from: steps and timers scaled to the link, the paper's values, or NVIDIA's "
           "defaults.");
  p.add("gain", gain, "g: the weight of each period in alpha.").between(1e-6, 1.0);
  p.add("alpha_period", alpha_period, "Alpha decays once in this time.")
      .between(100_ns, 1_s)
      .by_default(scaled("55us"));
  p.choice("alpha_update", alpha_update, {"cnp", "periodic"},
           "Alpha rises at each CNP, or once in each period that had one.");
  p.choice("cut", cut, {"immediate", "periodic"},
           "A CNP cuts the rate at once, or at the next tick of `cut_interval`.");
  p.add("cut_interval", cut_interval, "Least time between cuts.").between(0_ns, 1_s);
  p.add("clamp_target", clamp_target, "Every cut lowers the target, even with no increase since the last.");
  p.add("increase_period", increase_period, "T: the time between increases.")
      .between(1_us, 10_s)
      .by_default(scaled("55us"));
  p.add("byte_counter", byte_counter, "B: the bytes between increases. With 0 only the timer counts.")
      .between(0_B, 100_GB);
  p.add("recovery_steps", recovery_steps, "F: increases before the target rises.").between(0, 1000);
  additive.declare(p, "additive", "The target's step.");
  hyper.declare(p, "hyper", "Its step in the hyper stage.");
  min_rate.declare(p, "min_rate", "The lowest rate.");
  p.add("cnp_interval", cnp_interval, "Least time between a receiver's CNPs.")
      .between(0_ns, 1_s)
      .by_default(scaled("50us"))
      .none_is("0ns");
  p.choice("cnp_scope", cnp_scope, {"flow", "port"},
           "That time holds for each flow, or for all that arrive at a port together.");
}

}  // namespace nodrop
