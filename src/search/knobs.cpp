#include "search/knobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "model/model.hpp"
#include "scenario/nic_settings.hpp"
#include "search/trial.hpp"
#include "transport/cc/algorithms.hpp"
#include "transport/cc/dcqcn_settings.hpp"

namespace nodrop {
namespace {

constexpr const char* ecn_min = "switch.ecn.min";
constexpr const char* ecn_max = "switch.ecn.max";

enum class Unit { size, time, rate, share, number };

Value value_in(Unit unit, double magnitude) {
  const std::int64_t count = std::llround(magnitude);
  switch (unit) {
    case Unit::size: return to_text(Bytes{count});
    case Unit::time: return to_text(Time{count});
    case Unit::rate: return to_text(Rate{count});
    case Unit::share: return std::min(magnitude, 1.0);
    case Unit::number: break;
  }
  return static_cast<double>(count) == magnitude ? Value(count) : Value(magnitude);
}

template <class T>
std::optional<double> magnitude_as(const Value& value) {
  T field{};
  return !value.is_null() && decode(value, field) ? encode(field).magnitude : std::nullopt;
}

std::optional<double> magnitude_in(Unit unit, const Value& value) {
  switch (unit) {
    case Unit::size: return magnitude_as<Bytes>(value);
    case Unit::time: return magnitude_as<Time>(value);
    case Unit::rate: return magnitude_as<Rate>(value);
    case Unit::share: return magnitude_as<Share>(value);
    case Unit::number: break;
  }
  return magnitude_as<double>(value);
}

double to_three_digits(double number) { return parse_number(fmt::format("{:.3g}", number)).value_or(number); }

std::vector<double> round_numbers(double low, double high) {
  std::vector<double> numbers;
  for (double decade = 0.001; decade <= high * 1.01; decade *= 10) {
    for (const double step : {1.0, 1.5, 2.0, 3.0, 5.0, 7.0}) {
      if (const double number = to_three_digits(step * decade); number >= low && number <= high)
        numbers.push_back(number);
    }
  }
  return numbers;
}

// Hardware takes these settings as exponents.
std::vector<double> powers_of_two(int lowest, int highest) {
  std::vector<double> numbers;
  for (int exponent = lowest; exponent <= highest; ++exponent) numbers.push_back(std::ldexp(1.0, exponent));
  return numbers;
}

// The values now in force are read from one lossless queue of a switch and from one NIC.
class Catalogue {
 public:
  explicit Catalogue(const Model& model) : scenario_(model.scenario), fabric_(model.fabric) {
    for (PortId port = 0; port < fabric_.ports.size() && (queue_ == nullptr || !lossless_); ++port) {
      const PortProfile& profile = fabric_.profile(port);
      if (!profile.settings || !fabric_.ports[port].is_live()) continue;
      lossless_ = !profile.lossless.empty();
      queue_ = &profile.queues[profile.lossless.has(3) || !lossless_ ? 3 : std::countr_zero(profile.lossless.bits)];
      speed_ = fabric_.ports[port].speed;
    }
    if (queue_ == nullptr || fabric_.host_count == 0) return;
    if (fabric_.transports.has_multipath()) add_multipath();
    if (!fabric_.transports.wants_lossless()) return;  // then the rest is RoCE's, and of no use
    std::uint16_t flags = model.algorithms->packet_flags({});
    for (const auto& traffic : model.workload) flags |= model.algorithms->packet_flags(traffic->channel);
    if ((flags & waits_for_marks) != 0) add_marking();
    add_flow_control();
    if (fabric_.transports.has_only(Transport::spectrum_x)) {
      add_marking();
      return;
    }
    if (uses("dcqcn")) add_dcqcn();
    if (fabric_.switch_count() > 1) add_balancing();
  }

  std::vector<Knob> knobs;
  std::vector<KnobChange> pins;

 private:
  struct Site {
    std::string key;
    Value value;
  };

  bool uses(std::string_view cc) const {
    const auto on_nic = [&](const auto& nic) { return nic->cc == cc; };
    const auto in_entry = [&](const Value& entry) { return plain_word(entry["cc"].text()) == cc; };
    return std::ranges::any_of(fabric_.nics, on_nic) || std::ranges::any_of(scenario_.traffic.items(), in_entry);
  }

  const Value& given(std::string_view key) const {
    const Given& table = key.starts_with("nic.") ? fabric_.nic(0).given : queue_->settings->given;
    return table.table.at_path(key.substr(key.find('.') + 1));
  }

  // An override would hide a change to [switch] or [nic], so it changes too.
  std::vector<Site> sites_of(const std::string& key) const {
    std::vector<Site> sites;
    for (std::size_t i = 0; i < scenario_.overrides.items().size(); ++i) {
      const Value& value = scenario_.overrides.items()[i].at_path(key);
      if (!value.is_null()) sites.push_back({fmt::format("override.{}.{}", i, key), value});
    }
    const Value& everywhere = scenario_.document.at_path(key);
    if (sites.empty() || !everywhere.is_null() || given(key).is_null()) sites.push_back({key, everywhere});
    return sites;
  }

  // Where `now` is only a typical value, it places the start among the others.
  void add_quantity(const std::string& key, Unit unit, const std::vector<double>& ladder, double now, bool is_exact) {
    const std::optional<double> written = magnitude_in(unit, given(key));
    is_exact = is_exact || written;
    now = written.value_or(now);
    Knob knob{key};
    const std::vector<Site> sites = sites_of(key);
    for (const double magnitude : ladder) {
      if (is_exact && magnitude == now) continue;
      Knob::Notch notch{value_in(unit, magnitude).text(), {}, magnitude};
      for (const Site& site : sites) {  // ports that differ keep their proportions
        const double own = magnitude_in(unit, site.value).value_or(now);
        const double scaled = own == now || own * now == 0 ? magnitude : to_three_digits(magnitude * own / now);
        notch.assignments.push_back(assignment_of(site.key, value_in(unit, scaled)));
      }
      knob.start += static_cast<int>(magnitude < now);
      knob.notches.push_back(std::move(notch));
    }
    const std::string text = written ? given(key).text() : is_exact ? value_in(unit, now).text() : "default";
    knob.notches.insert(knob.notches.begin() + knob.start, {text, {}, now});
    knobs.push_back(std::move(knob));
    if (!written && (key == ecn_min || key == ecn_max))
      pins.push_back({key, text, text, {assignment_of(key, value_in(unit, now))}});
  }

  void add_words(const std::string& key, const std::string& usual, const std::vector<std::string>& words) {
    const std::string now = given(key).is_null() ? usual : given(key).text();
    Knob knob{key, {{now}}, 0, false};
    for (const std::string& word : words) {
      if (word == plain_word(now)) continue;
      Knob::Notch& notch = knob.notches.emplace_back(Knob::Notch{word});
      for (const Site& site : sites_of(key)) notch.assignments.push_back(assignment_of(site.key, word));
    }
    if (knob.notches.size() > 1) knobs.push_back(std::move(knob));
  }

  void add_marking() {
    const EcnSettings& ecn = queue_->settings->ecn;
    if (ecn.mode == EcnMode::off) add_words("switch.ecn.mode", "off", {"static"});
    if (ecn.mode == EcnMode::dynamic) {
      add_quantity("switch.ecn.target_delay", Unit::time, round_numbers(5e6, 500e6), ecn.target_delay.count, true);
    } else {
      const double microsecond = bytes_in(1_us, speed_).count;
      add_quantity(ecn_min, Unit::size, round_numbers(microsecond / 2, 200 * microsecond), queue_->ecn_min.count, true);
      add_quantity(ecn_max, Unit::size, round_numbers(4 * microsecond, 800 * microsecond), queue_->ecn_max.count, true);
      add_quantity("switch.ecn.probability", Unit::share, round_numbers(0.01, 1), queue_->ecn_probability, true);
    }
    add_words("switch.ecn.mark", "dequeue", {"enqueue", "dequeue"});
  }

  void add_flow_control() {
    if (queue_->settings->pfc.mode == FlowControl::off) add_words("switch.pfc.mode", "off", {"pfc"});
    if (!lossless_ || queue_->settings->pfc.mode == FlowControl::credit) return;
    if (queue_->alpha) add_quantity("switch.pfc.alpha", Unit::number, powers_of_two(-7, 1), *queue_->alpha, true);
    if (queue_->pause_at) {
      add_quantity("switch.pfc.pause_at", Unit::size, round_numbers(20e3, 5e6), queue_->pause_at->count, true);
    }
    add_words("switch.pfc.headroom", "auto", {"auto"});
  }

  void add_dcqcn() {
    const Rate speed = fabric_.ports[fabric_.nodes[0].first_port].speed;
    const double line = speed.count;
    const auto now = DcqcnSettings::read(algorithm_tables(fabric_.nic(0).given.table)["dcqcn"]);
    add_quantity("nic.dcqcn.gain", Unit::number, powers_of_two(-10, -3), now.gain, false);
    add_quantity("nic.dcqcn.increase_period", Unit::time, round_numbers(10e6, 1000e6),
                 now.increase_timer().at(speed).count, false);
    add_quantity("nic.dcqcn.additive", Unit::rate, round_numbers(line / 20'000, line / 20), now.additive.of(speed),
                 false);
    add_quantity("nic.dcqcn.hyper", Unit::rate, round_numbers(line / 2000, line / 10), now.hyper.of(speed), false);
    add_quantity("nic.dcqcn.cnp_interval", Unit::time, round_numbers(2e6, 100e6), now.cnp_timer().at(speed).count,
                 false);
  }

  // The switches' keys reach every priority, so they are searched only where no other transport would feel them.
  void add_multipath() {
    const TransportPlan& plan = fabric_.transports;
    const auto round_trip = static_cast<double>(plan.round_trip.count);
    add_quantity("nic.uet.target_delay", Unit::time, round_numbers(round_trip / 5, 3 * round_trip), 0.75 * round_trip,
                 false);
    add_quantity("nic.uet.ack_bytes", Unit::size, powers_of_two(12, 16), 16384, true);
    if (plan.uses(Transport::uet)) {
      add_words("nic.uet.cc", "nscc", {"nscc", "rccc", "nscc+rccc"});
      if (fabric_.switch_count() > 1) add_words("nic.uet.spraying", "mixed", {"mixed", "bitmap", "reps", "oblivious"});
    }
    if (plan.wants_lossless()) return;
    const double product = plan.buffer_for(1, 1_B) / 1_B;
    add_quantity(ecn_min, Unit::size, round_numbers(product / 20, product), queue_->ecn_min.count, true);
    add_quantity(ecn_max, Unit::size, round_numbers(product / 4, 3 * product), queue_->ecn_max.count, true);
    if (queue_->egress_limit) {
      add_quantity("switch.egress_limit", Unit::size, round_numbers(product / 2, 5 * product),
                   queue_->egress_limit->count, true);
    }
  }

  // Only the modes that ordinary switches have; those that reorder, only if every NIC takes that.
  void add_balancing() {
    std::vector<std::string> modes = {"ecmp", "flow", "flowlet"};
    if (std::ranges::all_of(fabric_.nics, [](const auto& nic) { return nic->recovery == Recovery::selective; }))
      modes.insert(modes.end(), {"spray", "adaptive"});
    add_words("switch.balance.mode", "ecmp", modes);
    add_quantity("switch.balance.flowlet_gap", Unit::time, round_numbers(2e6, 500e6), 50e6, false);
  }

  const Scenario& scenario_;
  const Fabric& fabric_;
  const QueueProfile* queue_ = nullptr;
  bool lossless_ = false;
  Rate speed_;
};

bool names_key(const std::string& pattern, const std::string& key) {
  return std::ranges::any_of(std::vector{pattern, pattern + ".*", "*." + pattern, "*." + pattern + ".*"},
                             [&](const std::string& form) { return matches_pattern(form, key); });
}

Knob knob_of(const Axis& axis, const Scenario& scenario) {
  const std::string now = scenario.document.at_path(axis.key).text();
  Knob knob{axis.key};
  for (const std::string& value : axis.values) {
    knob.notches.push_back({value, {axis.key + '=' + value}});
    knob.is_ordered = knob.is_ordered && value.find_first_of("0123456789") == 0;
  }
  knob.start = static_cast<int>(std::ranges::find(axis.values, now) - axis.values.begin());
  if (knob.start == std::ssize(axis.values)) knob.notches.push_back({now.empty() ? "as given" : now});
  knob.notches[knob.start].assignments.clear();
  return knob;
}

}  // namespace

Knobs::Knobs(const Model& model, const Value& patterns, const std::vector<Axis>& axes) {
  Catalogue catalogue(model);
  std::vector<std::string> known;
  known.reserve(catalogue.knobs.size());
  for (const Knob& knob : catalogue.knobs) known.push_back(knob.key);
  for (const Value& pattern : patterns.items()) {
    if (std::ranges::any_of(known, [&](const std::string& key) { return names_key(pattern.text(), key); })) continue;
    throw InputError(pattern.place,
                     in_quotes(pattern.text()) + " names no key that the tuner searches in this scenario",
                     fmt::format("give its values with --vary KEY=A,B,C, or choose from {}", join(known, ", ")));
  }
  for (Knob& knob : catalogue.knobs) {
    const auto names_it = [&](const Value& pattern) { return names_key(pattern.text(), knob.key); };
    const bool is_wanted = patterns.items().empty() ? axes.empty() : std::ranges::any_of(patterns.items(), names_it);
    if (is_wanted && std::ranges::find(axes, knob.key, &Axis::key) == axes.end()) knobs_.push_back(std::move(knob));
  }
  pins_ = std::move(catalogue.pins);
  for (const Axis& axis : axes) knobs_.push_back(knob_of(axis, model.scenario));
}

int Knobs::index_of(std::string_view key) const {
  const auto knob = std::ranges::find(knobs_, key, &Knob::key);
  return knob == knobs_.end() ? -1 : static_cast<int>(knob - knobs_.begin());
}

Candidate Knobs::start() const {
  Candidate candidate;
  for (const Knob& knob : knobs_) candidate.push_back(knob.start);
  return candidate;
}

bool Knobs::makes_sense(const Candidate& candidate) const {
  const int low = index_of(ecn_min), high = index_of(ecn_max);
  if (low < 0 || high < 0) return true;
  const double upper = knobs_[high].notches[candidate[high]].magnitude;
  return upper == 0 || knobs_[low].notches[candidate[low]].magnitude <= upper;  // the user's own values have none
}

std::vector<KnobChange> Knobs::changes(const Candidate& candidate) const {
  std::vector<KnobChange> changes;
  const auto moved = [&](int knob) { return knob >= 0 && candidate[knob] != knobs_[knob].start; };
  for (int i = 0; i < std::ssize(knobs_); ++i) {
    const Knob& knob = knobs_[i];
    const Knob::Notch& notch = knob.notches[candidate[i]];
    if (moved(i)) changes.push_back({knob.key, knob.notches[knob.start].text, notch.text, notch.assignments});
  }
  for (const KnobChange& pin : pins_) {
    if (!moved(index_of(pin.key)) && moved(index_of(pin.key == ecn_min ? ecn_max : ecn_min)))
      changes.insert(changes.begin(), pin);
  }
  return changes;
}

std::vector<std::string> Knobs::assignments(const Candidate& candidate) const {
  std::vector<std::string> all;
  for (const KnobChange& change : changes(candidate))
    all.insert(all.end(), change.assignments.begin(), change.assignments.end());
  return all;
}

}  // namespace nodrop
