#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formats/config/names.hpp"
#include "formats/config/profiles.hpp"
#include "formats/nxos/nxos.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

std::string class_name(const char* prefix, int group) {
  return group == 0 ? fmt::format("{}-default", prefix) : fmt::format("{}{}", prefix, group);
}

std::int64_t kbytes(std::int64_t bytes) { return std::max<std::int64_t>((bytes + 512) / 1024, 1); }

std::string qos_policy(const Profile& profile) {
  std::string maps, policy = fmt::format("policy-map type qos {}\n", profile.name);
  const bool by_cos = profile.settings.is(Field::trust, Trust::pcp);
  for (int p = 1; p < priority_count; ++p) {
    std::vector<int> codes;
    for (int code = 0; code < (by_cos ? priority_count : 64); ++code) {
      if ((by_cos ? profile.class_of_pcp(code) : profile.class_of_dscp(code)) == p) codes.push_back(code);
    }
    if (codes.empty()) continue;
    maps += fmt::format("class-map type qos match-any {}-{}\n  match {} {}\n", profile.name, p, by_cos ? "cos" : "dscp",
                        number_list(codes, ","));
    policy += fmt::format("  class {}-{}\n    set qos-group {}\n", profile.name, p, profile.queue(p));
  }
  return maps + policy;
}

// One policy serves the switch, so it pauses each priority that any port does, with the most headroom that any needs.
std::string network_policy(const Settings& whole, const std::vector<Profile>& profiles) {
  static const Profile plain;
  std::map<int, const Profile*> pausing;
  std::int64_t mtu = 9216;  // the ports set their own
  bool is_needed = false;
  for (const Profile& profile : profiles) {
    for (const int p : profile.lossless()) {
      const Profile*& neediest = pausing.emplace(p, &profile).first->second;
      if (profile.settings.number(Field::headroom, p) > neediest->settings.number(Field::headroom, p))
        neediest = &profile;
      is_needed |= profile.has(Topic::link) || profile.settings.stated(Field::pause_at, p) != nullptr ||
                   !whole.is(Field::lossless, true, p);
    }
    mtu = std::max(mtu, profile.settings.whole(Field::mtu));
  }
  if (!is_needed) return "";
  for (int p = 0; p < priority_count; ++p) {
    if (whole.is(Field::lossless, true, p)) pausing.emplace(p, &plain);
  }
  std::string out = "policy-map type network-qos nodrop\n";
  for (const auto& [p, profile] : pausing) {
    const Settings& settings = profile->settings;
    out += fmt::format("  class type network-qos {}\n    mtu {}\n    pause ", class_name("c-8q-nq", profile->queue(p)),
                       mtu);
    if (const Setting* level = settings.find(Field::pause_at, p)) {
      out += fmt::format("buffer-size {} pause-threshold {} resume-threshold {} ",
                         level->whole() + settings.whole(Field::headroom, p), level->whole(),
                         std::max<std::int64_t>(level->whole() - settings.whole(Field::resume_offset, p), 0));
    }
    out += fmt::format("pfc-cos {}\n", p);
  }
  return out + "system qos\n  service-policy type network-qos nodrop\n";
}

std::string queuing_policy(const Profile& profile) {
  const Settings& settings = profile.settings;
  const auto shares = profile.shares();
  std::string out = fmt::format("policy-map type queuing {}\n", profile.name);
  for (int p = priority_count - 1, level = 0; p >= 0; --p) {
    out += fmt::format("  class type queuing {}\n", class_name("c-out-8q-q", profile.queue(p)));
    out += settings.is(Field::strict, true, p)
               ? fmt::format("    priority level {}\n", ++level)
               : fmt::format("    bandwidth remaining percent {}\n", std::max(shares[p], 1));
    if (!profile.marks(p)) continue;
    out += fmt::format(
        "    random-detect minimum-threshold {} kbytes maximum-threshold {} kbytes drop-probability {} weight {} ecn\n",
        kbytes(settings.whole(Field::ecn_min, p)), kbytes(settings.whole(Field::ecn_max, p)), profile.percent(p),
        settings.whole(Field::ecn_average, p));
  }
  return out;
}

std::string features(const Settings& whole, const std::vector<Profile>& profiles) {
  std::string out;
  const auto watched = std::ranges::find_if(profiles, [](const Profile& p) { return p.has(Topic::watchdog); });
  if (watched != profiles.end()) {
    out += "priority-flow-control watch-dog-interval on\n";
    const double intervals = std::round(watched->settings.number(Field::detect) / 1e5);  // of the usual 100 ms
    if (intervals > 1) out += fmt::format("priority-flow-control watch-dog shutdown-multiplier {:.0f}\n", intervals);
  }
  if (const Setting* mode = whole.stated(Field::forwarding)) {
    out += mode->value == 0 ? "switching-mode store-forward\n" : "no switching-mode store-forward\n";
  }
  const Setting* seed = whole.stated(Field::hash_seed);
  if (seed != nullptr || whole.stated(Field::hash_fields) != nullptr) {
    out += "ip load-sharing address source-destination";
    if (!whole.is(Field::hash_fields, HashFields::addresses)) out += " port source-destination";
    if (seed != nullptr) out += fmt::format(" universal-id {}", seed->whole());
    out += '\n';
  }
  const char* dlb = "hardware profile dlb\n  dlb-interface all\n  mode";
  if (whole.is(Field::balance, BalanceMode::spray)) out += fmt::format("{} per-packet\n", dlb);
  if (whole.is(Field::balance, BalanceMode::flowlet)) {
    out += fmt::format("{} flowlet\n  flowlet-aging {}\n", dlb, whole.whole(Field::flowlet_gap));
  }
  return out;
}

bool classifies(const Profile& p) { return p.has(Topic::classes) && !p.settings.is(Field::trust, Trust::none); }

// The policies of a LAG's members go on the LAG.
std::string interface_block(const SwitchConfig& config, const PortConfig& port, const Profile& profile) {
  const PortConfig* lag = config.lag_of(port);
  std::string lines;
  if (!port.description.empty()) lines += fmt::format("  description {}\n", port.description);
  if (!config.name.empty() && (lag != nullptr ? *lag : port).mlag.empty())
    lines += port.tagged ? "  switchport\n  switchport mode trunk\n" : "  no switchport\n";
  if (port.speed) lines += fmt::format("  speed {:.0f}\n", *port.speed / 1_Mbps);
  if (const Setting* mtu = port.settings.stated(Field::mtu)) lines += fmt::format("  mtu {}\n", mtu->whole());
  if (profile.has(Topic::pfc))
    lines += fmt::format("  priority-flow-control mode {}\n", profile.lossless().empty() ? "off" : "on");
  if (profile.has(Topic::watchdog)) lines += "  priority-flow-control watch-dog-interval on\n";
  if (lag == nullptr && classifies(profile)) lines += fmt::format("  service-policy type qos input {}\n", profile.name);
  if (lag == nullptr && profile.has(Topic::queues))
    lines += fmt::format("  service-policy type queuing output {}\n", profile.name);
  if (lag != nullptr) lines += fmt::format("  channel-group {} mode active\n", lag_number(port.lag));
  if (!port.mlag.empty()) lines += fmt::format("  vpc {}\n", port.mlag);
  if (port.shut) lines += *port.shut ? "  shutdown\n" : "  no shutdown\n";
  return lines.empty() ? "" : fmt::format("interface {}\n{}", port.name, lines);
}

}  // namespace

std::string write_nxos(const SwitchConfig& config) {
  std::vector<Profile> profiles = profiles_of(config);
  for (Profile& profile : profiles) profile.make_strict_from_top();
  std::string out = config.name.empty() ? "" : fmt::format("hostname {}\nfeature lacp\nfeature bgp\n", config.name);
  for (const Profile& profile : profiles) {
    if (classifies(profile)) out += qos_policy(profile);
    if (profile.has(Topic::queues)) out += queuing_policy(profile);
  }
  out += network_policy(config.settings, profiles);
  out += features(config.settings, profiles);
  for (const bool lags : {true, false}) {  // a member must suit its LAG when it joins
    for (const PortConfig& port : config.ports) {
      if (port.is_lag == lags) out += interface_block(config, port, profile_of(profiles, first_member(config, port)));
    }
  }
  if (config.maximum_paths) {
    out += fmt::format("router bgp {}\n  address-family ipv4 unicast\n    maximum-paths {}\n", config.as_number,
                       std::min(*config.maximum_paths, 64));
  }
  return out;
}

}  // namespace nodrop::configs
