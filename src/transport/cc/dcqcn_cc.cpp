// DCQCN: Zhu et al., "Congestion Control for Large-Scale RDMA Deployments", SIGCOMM 2015, and the variants in NVIDIA's
// NICs and in the ns-3 RDMA simulator. It leaves out NVIDIA's special rate after the first CNP.
#include "transport/cc/dcqcn_settings.hpp"
#include "transport/cc/rate_recovery.hpp"

namespace nodrop {
namespace {

class Dcqcn final : public RateRecovery {
 public:
  Dcqcn(const DcqcnSettings& s, const PathFacts& path)
      : RateRecovery({s.increase_timer().at(path.line), s.byte_counter.count, s.recovery_steps,
                      s.additive.of(path.line), s.hyper.of(path.line), s.min_rate.floor_of(path.line)},
                     path),
        s_(s),
        alpha_period_(s.alpha_timer().at(path.line)) {}

  void on_notification(Time now, std::int64_t sent, int /*strength*/) override {
    const bool is_first = began_ == never;
    if (is_first) began_ = alpha_at_ = now;
    on_due(now, sent);
    decay_alpha(now);
    notified_ = !is_first && s_.alpha_update == DcqcnSettings::AlphaUpdate::periodic;
    if (cut_at_ == never) cut_at_ = time_to_cut(now);
    on_due(now, sent);
    if (s_.alpha_update != DcqcnSettings::AlphaUpdate::cnp) return;
    alpha_ += s_.gain * (1 - alpha_);
    alpha_at_ = now;
  }

  void on_due(Time now, std::int64_t sent) override {
    if (cut_at_ <= now) {
      climb_until(cut_at_, 0);
      decay_alpha(cut_at_);
      cut(1 - alpha_ / 2, s_.clamp_target || has_climbed(), cut_at_, sent);
      next_cut_allowed_ = cut_at_ + s_.cut_interval;
      cut_at_ = never;
    }
    climb_until(now, sent);
    due = std::min(cut_at_, next_step());
  }

 private:
  Time time_to_cut(Time now) const {
    if (s_.cut == DcqcnSettings::Cut::immediate || s_.cut_interval == Time{}) return std::max(now, next_cut_allowed_);
    return began_ + ((now - began_).count / s_.cut_interval.count + 1) * s_.cut_interval;
  }

  void decay_alpha(Time now) {
    if (now < alpha_at_ + alpha_period_) return;
    std::int64_t periods = (now - alpha_at_).count / alpha_period_.count;
    alpha_at_ += periods * alpha_period_;
    alpha_ = (1 - s_.gain) * alpha_ + (notified_ ? s_.gain : 0);
    notified_ = false;
    double power = 1 - s_.gain;
    for (--periods; periods > 0; periods /= 2) {
      if (periods % 2 == 1) alpha_ *= power;
      power *= power;
    }
  }

  const DcqcnSettings& s_;
  Time alpha_period_;
  double alpha_ = 1;
  bool notified_ = false;  // in the running alpha period
  Time began_ = never;
  Time alpha_at_;
  Time cut_at_ = never;
  Time next_cut_allowed_;
};

Algorithm read_dcqcn(const Value& table) {
  const auto settings = DcqcnSettings::read(table);
  return {.packet_flags = Packet::wants_cnp,
          .cnp_interval = settings.cnp_timer(),
          .limits_cnps_by_port = settings.cnp_scope == DcqcnSettings::CnpScope::port,
          .increase_period = settings.increase_timer(),
          .make = maker_of<Dcqcn>(settings)};
}

}  // namespace

AlgorithmKind dcqcn_cc() {
  return {"dcqcn",
          section_of<DcqcnSettings>("nic.dcqcn", "", "DCQCN. The defaults shown are those of the preset `default`."),
          read_dcqcn};
}

}  // namespace nodrop
