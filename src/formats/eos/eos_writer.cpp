#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formats/config/names.hpp"
#include "formats/config/profiles.hpp"
#include "formats/eos/eos.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

std::string alpha_text(double alpha) {
  const int exponent = alpha_exponent(alpha);
  return exponent < 0 ? fmt::format("1/{}", 1 << -exponent) : std::to_string(1 << exponent);
}

std::string maps(const Profile& profile) {
  std::string out;
  const bool by_cos = profile.settings.is(Field::trust, Trust::pcp);
  for (int priority = 0; priority < priority_count; ++priority) {
    std::vector<int> codes;
    for (int code = 0; code < (by_cos ? priority_count : 64); ++code) {
      if ((by_cos ? profile.class_of_pcp(code) : profile.class_of_dscp(code)) == priority) codes.push_back(code);
    }
    if (codes.empty()) continue;
    out +=
        fmt::format("qos map {} {} to traffic-class {}\n", by_cos ? "cos" : "dscp", number_list(codes, " "), priority);
  }
  return out + "!\n";
}

// The chip has one buffer profile, so the largest headroom of any port is given to all.
std::string buffers(const std::vector<Profile>& profiles) {
  std::string out;
  const Settings& settings = profiles.front().settings;
  std::map<Field, double> ingress;
  for (const Profile& profile : profiles) {
    for (const Setting& s : profile.settings.all()) {
      if (topic_of(s.field) != Topic::ingress || !s.origin.is_stated()) continue;
      double& value = ingress.try_emplace(s.field, s.value).first->second;
      if (s.field == Field::headroom) value = std::max(value, s.value);
    }
  }
  if (ingress.contains(Field::alpha))
    out += fmt::format("   ingress threshold {}\n", alpha_text(ingress[Field::alpha]));
  for (const auto& [field, word] : {std::pair{Field::headroom, "headroom bytes"},
                                    {Field::reserve, "reserved bytes"},
                                    {Field::resume_offset, "resume"}}) {
    if (ingress.contains(field)) out += fmt::format("   ingress {} {:.0f}\n", word, ingress[field]);
  }
  for (int p = 0; p < priority_count; ++p) {
    const std::string head = fmt::format("   egress unicast queue {}", profiles.front().queue(p));
    if (const Setting* s = settings.stated(Field::egress_reserve, p))
      out += fmt::format("{} reserved bytes {}\n", head, s->whole());
    if (const Setting* s = settings.stated(Field::egress_alpha, p))
      out += fmt::format("{} threshold {}\n", head, alpha_text(s->value));
  }
  const char* name = "platform trident mmu queue profile nodrop";
  return out.empty() ? "" : fmt::format("{0}\n{1}!\n{0} apply\n!\n", name, out);
}

std::string port_qos(const Profile& profile) {
  const Settings& settings = profile.settings;
  std::string out;
  if (profile.has(Topic::classes)) {
    out += settings.is(Field::trust, Trust::none)  ? "   no qos trust\n"
           : settings.is(Field::trust, Trust::pcp) ? "   qos trust cos\n"
                                                   : "   qos trust dscp\n";
  }
  if (profile.has(Topic::pfc)) {
    out += profile.lossless().empty() ? "   no priority-flow-control\n" : "   priority-flow-control on\n";
    for (int p = 0; p < priority_count; ++p) {
      const Setting* lossless = settings.stated(Field::lossless, p);
      if (lossless == nullptr || profile.lossless().empty()) continue;
      out += fmt::format("   priority-flow-control priority {} {}\n", p, lossless->value != 0 ? "no-drop" : "drop");
    }
  }
  if (profile.has(Topic::watchdog)) {
    const double recover = settings.number(Field::recover) / 1e6;
    out += "   priority-flow-control pause watchdog\n";
    out +=
        fmt::format("   priority-flow-control pause watchdog port action {}\n", recover > 0 ? "drop" : "notify-only");
    out += fmt::format(
        "   priority-flow-control pause watchdog port timer timeout {:.2f} polling-interval auto recovery-time "
        "{:.2f}\n",
        settings.number(Field::detect) / 1e6, std::max(recover, 0.01));
  }
  const auto shares = profile.shares();
  for (int p = 0; p < priority_count; ++p) {
    if (settings.stated(Field::strict, p) == nullptr) continue;
    out += fmt::format("   tx-queue {}\n      {}\n", profile.queue(p),
                       settings.is(Field::strict, true, p) ? "priority strict" : "no priority");
    if (shares[p] > 0) out += fmt::format("      bandwidth percent {}\n", shares[p]);
    if (!profile.marks(p)) continue;
    out += fmt::format(
        "      random-detect ecn minimum-threshold {} bytes maximum-threshold {} bytes max-mark-probability {} "
        "weight {}\n",
        settings.whole(Field::ecn_min, p), settings.whole(Field::ecn_max, p), profile.percent(p),
        settings.whole(Field::ecn_average, p));
  }
  return out;
}

std::string features(const Settings& whole) {
  std::string out;
  if (const Setting* pool = whole.stated(Field::headroom_pool)) {
    out += fmt::format("platform trident mmu headroom-pool limit bytes {}\n", pool->whole());
  }
  if (whole.is(Field::hash_fields, HashFields::queue_pair)) {
    out +=
        "load-balance policies\n   load-balance sand profile default\n      fields udp dst-port 4791 payload bytes "
        "5-7\n";
  }
  if (whole.is(Field::balance, BalanceMode::flowlet)) {
    const char* dynamic = "ip hardware fib load-balance distribution dynamic";
    out += fmt::format("{}\n", dynamic);
    if (const Setting* size = whole.stated(Field::flow_table)) {  // 1 is 256 entries, and each step doubles them
      out += fmt::format("{} flow-set-size {}\n", dynamic, std::clamp(std::ilogb(size->value) - 7, 1, 7));
    }
  }
  if (whole.is(Field::balance, BalanceMode::cluster)) {
    out +=
        "load-balance cluster\n   forwarding type routed\n   load-balance method flow round-robin\n   flow source "
        "learning\n";
    if (const Setting* age = whole.stated(Field::ageing))
      out += fmt::format("      aging timeout {:.0f} seconds\n", age->value / 1e6);
  }
  return out.empty() ? "" : out + "!\n";
}

}  // namespace

// The fastest speeds have no word without their lanes, and two of copper can only be negotiated.
std::string eos_speed(Rate speed) {
  if (speed < 1_Gbps) return fmt::format("{:g}mfull", speed / 1_Mbps);
  if (speed == 2500_Mbps || speed == 5_Gbps) return fmt::format("auto {:g}gfull", gbps(speed));
  if (speed == 800_Gbps) return "800g-8";
  return speed == 1600_Gbps ? "1.6t-8" : fmt::format("{:g}g", gbps(speed));
}

std::string write_eos(const SwitchConfig& config) {
  const bool is_whole = !config.name.empty();
  std::vector<Profile> profiles = profiles_of(config);
  for (Profile& profile : profiles) profile.make_strict_from_top();
  std::string out = is_whole ? fmt::format("hostname {}\n!\n", config.name) : "";
  for (const Trust trust : {Trust::dscp, Trust::pcp}) {  // the switch has one map of each
    const auto user = std::ranges::find_if(
        profiles, [&](const Profile& p) { return p.has(Topic::classes) && p.settings.is(Field::trust, trust); });
    if (user != profiles.end()) out += maps(*user);
  }
  if (!profiles.empty()) out += buffers(profiles);
  out += features(config.settings);
  for (const Profile& profile : profiles) {
    if (is_whole) out += fmt::format("qos profile {}\n{}!\n", profile.name, port_qos(profile));
  }
  for (const PortConfig& port : config.ports) {
    const Profile& profile = profile_of(profiles, port);
    std::string lines;
    if (!port.description.empty()) lines += fmt::format("   description {}\n", port.description);
    if (port.shut) lines += *port.shut ? "   shutdown\n" : "   no shutdown\n";
    if (const Setting* mtu = port.settings.stated(Field::mtu)) lines += fmt::format("   mtu {}\n", mtu->whole());
    if (port.speed) lines += fmt::format("   speed {}\n", eos_speed(*port.speed));
    if (is_whole && port.lag.empty() && port.mlag.empty())
      lines += port.tagged ? "   switchport mode trunk\n" : "   no switchport\n";
    if (!port.lag.empty()) lines += fmt::format("   channel-group {} mode active\n", lag_number(port.lag));
    if (!port.mlag.empty()) lines += fmt::format("   mlag {}\n", port.mlag);
    if (port.settings.is(Field::pfc, FlowControl::pause))
      lines += "   flowcontrol send on\n   flowcontrol receive on\n";
    // A correction goes on the port itself, where it wins over the profile that is there.
    if (!port.is_lag) lines += is_whole ? fmt::format("   service-profile {}\n", profile.name) : port_qos(profile);
    if (!lines.empty()) out += fmt::format("interface {}\n{}!\n", port.name, lines);
  }
  if (config.maximum_paths)
    out +=
        fmt::format("router bgp {}\n   maximum-paths {}\n!\n", config.as_number, std::min(*config.maximum_paths, 600));
  return out;
}

}  // namespace nodrop::configs
