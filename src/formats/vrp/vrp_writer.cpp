#include <fmt/core.h>

#include <algorithm>

#include "formats/config/names.hpp"
#include "formats/config/profiles.hpp"
#include "formats/vrp/vrp.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

std::int64_t kbytes(const Setting& size) { return divide_up(size.whole(), 1024); }

// A timer is up to 15 ticks, whose length is the switch's.
double tick_ms(const std::vector<Profile>& profiles) {
  const auto needs_long_ticks = [](const Profile& p) {
    return std::max(p.settings.number(Field::detect), p.settings.number(Field::recover)) > 150e3;
  };
  return std::ranges::any_of(profiles, needs_long_ticks) ? 100 : 10;
}

std::string definitions(const Profile& profile, double tick) {
  const Settings& settings = profile.settings;
  std::string out;
  if ((profile.has(Topic::pfc) || profile.has(Topic::watchdog)) && !profile.lossless().empty()) {
    out += fmt::format("dcb pfc {}\n priority {}\n", profile.name, number_list(profile.lossless(), " "));
    if (!settings.is(Field::lossless, true, 3)) out += " undo priority 3\n";
    for (const int p : profile.lossless()) {
      for (const auto& [field, word] : {std::pair{Field::detect, "detect"}, {Field::recover, "recovery"}}) {
        if (const Setting* time = settings.find(field))
          out +=
              fmt::format(" priority {} deadlock-{} time {:.0f}\n", p, word, std::max(time->value / 1e3 / tick, 1.0));
      }
      if (const Setting* limit = settings.stated(Field::trip_limit))
        out += fmt::format(" priority {} turn-off threshold {}\n", p, limit->whole());
    }
    out += "#\n";
  }
  if (profile.has(Topic::classes)) {
    const char* queues[] = {"be", "af1", "af2", "af3", "af4", "ef", "cs6", "cs7"};
    out += fmt::format("diffserv domain {}\n", profile.name);
    for (const Setting& s : settings.all()) {
      if (s.field != Field::dscp_class && s.field != Field::pcp_class) continue;
      out += fmt::format(" {}-inbound {} phb {} green\n", s.field == Field::dscp_class ? "ip-dscp" : "8021p", s.index,
                         queues[s.whole()]);
    }
    out += "#\n";
  }
  for (int p = 0; p < priority_count; ++p) {
    if (!profile.marks(p) || settings.stated(Field::ecn, p) == nullptr) continue;
    out += fmt::format("drop-profile {}-{}\n ecn buffer-size low-limit {} high-limit {} discard-percentage {}\n#\n",
                       profile.name, p, settings.whole(Field::ecn_min, p), settings.whole(Field::ecn_max, p),
                       profile.percent(p));
  }
  return out;
}

std::string ingress_buffer(const Settings& settings, int p) {
  const std::string head = fmt::format(" dcb pfc buffer {}", p);
  std::string out, xoff;
  if (const Setting* s = settings.stated(Field::reserve, p))
    out += fmt::format("{} guaranteed {} bytes\n", head, s->whole());
  const Setting *level = settings.stated(Field::pause_at, p), *offset = settings.stated(Field::resume_offset, p);
  if (level != nullptr) xoff = fmt::format(" xoff static {} kbytes", kbytes(*level));
  if (offset != nullptr && !xoff.empty()) xoff += fmt::format(" xon offset {} kbytes", kbytes(*offset));
  if (!xoff.empty()) out += head + xoff + '\n';
  // The default is 256 kbytes whatever the link, so the headroom is given even where the scenario leaves it open.
  const Setting* headroom = settings.find(Field::headroom, p);
  if (headroom != nullptr && (headroom->origin.is_stated() || kbytes(*headroom) > 256))
    out += fmt::format("{} hdrm {} kbytes\n", head, kbytes(*headroom));
  return out;
}

// A port runs at the speed in its name, and the command reference has few others.
bool has_speed_command(const std::string& port, Rate speed) {
  const Rate named = parse_port_speed(port).value_or(speed);
  return named == 10_Gbps ? speed == 1_Gbps || speed == 100_Mbps : named >= 100_Gbps && speed == 40_Gbps;
}

// The members of a LAG have these from it.
std::string link_commands(const PortConfig& port, const Profile& profile) {
  const Settings& settings = profile.settings;
  std::string out;
  if (const Setting* mtu = port.settings.stated(Field::mtu))
    out += fmt::format(" jumboframe enable {}\n", mtu->whole() + 22);
  if (!profile.has(Topic::classes)) return out;
  if (settings.is(Field::trust, Trust::dscp)) out += " trust dscp\n";
  if (settings.is(Field::trust, Trust::pcp)) out += " trust 8021p outer\n";
  return out + fmt::format(" trust upstream {}\n", settings.is(Field::trust, Trust::none) ? "none" : profile.name);
}

std::string vrp_port_qos(const Profile& profile) {
  const Settings& settings = profile.settings;
  std::string out;
  if (profile.has(Topic::pfc) || profile.has(Topic::watchdog)) {
    out += profile.lossless().empty() ? " undo dcb pfc enable\n"
                                      : fmt::format(" dcb pfc enable {} mode manual\n", profile.name);
  }
  for (const int p : profile.lossless()) out += ingress_buffer(settings, p);
  if (!profile.has(Topic::queues)) return out;
  std::vector<int> strict, shared;
  for (int p = 0; p < priority_count; ++p) (settings.is(Field::strict, true, p) ? strict : shared).push_back(p);
  if (!strict.empty()) out += fmt::format(" qos pq {}\n", number_list(strict, " "));
  if (!shared.empty()) out += fmt::format(" qos drr {}\n", number_list(shared, " "));
  const auto shares = profile.shares();
  for (int p = 0; p < priority_count; ++p) {
    if (settings.stated(Field::strict, p) == nullptr) continue;
    if (shares[p] > 1) out += fmt::format(" qos queue {} drr weight {}\n", p, shares[p]);
    if (profile.marks(p)) out += fmt::format(" qos queue {0} wred {1}-{0}\n qos queue {0} ecn\n", p, profile.name);
    if (const Setting* limit = settings.stated(Field::egress_limit, p)) {
      out += fmt::format(" qos buffer queue {} shared-threshold static {} bytes\n", p, limit->whole());
    }
  }
  return out;
}

std::string features(const Settings& whole, const Profile& usual) {
  std::string out, tuned, balancing;
  for (int p = 0; p < priority_count; ++p) {
    if (usual.settings.is(Field::ecn, EcnMode::dynamic, p)) tuned += fmt::format("  assign queue {}\n", p);
  }
  if (whole.is(Field::low_latency, true)) {  // the next two exist only in its view
    out += "low-latency fabric\n";
    if (const Setting* s = whole.stated(Field::target_delay))
      out += fmt::format(" qos dynamic-ecn-threshold target-delay {}\n", s->whole());
    if (whole.is(Field::fast_cnp, true)) out += " qos fast-cnp enable\n";
    out += "#\n";
  }
  if (!tuned.empty()) out += "#\nai-service\n ai-ecn\n  ai-ecn enable\n" + tuned + "#\n";
  if (const Setting* s = whole.stated(Field::headroom_pool))
    out += fmt::format("qos buffer headroom-pool size {} kbytes slot 1\n", kbytes(*s));
  if (usual.has(Topic::watchdog)) {
    out += fmt::format("dcb pfc deadlock recovery-behavior {} slot 1\n",
                       usual.settings.is(Field::action, WatchdogAction::forward) ? "forwarding" : "discard");
  }
  if (whole.is(Field::forwarding, Forwarding::cut_through)) out += "assign forward mode cut-through\n";
  if (whole.is(Field::balance, BalanceMode::cluster)) out += "load-balance ecmp rail-group enable\n";
  if (whole.is(Field::balance, BalanceMode::flow)) out += "load-balance ecmp dynamic enable\n";
  if (whole.is(Field::balance, BalanceMode::spray)) balancing += " ecmp mode spray\n";
  if (whole.is(Field::balance, BalanceMode::flowlet)) {
    balancing += fmt::format(" ecmp mode eligible flowlet-gap-time {:.0f}\n", whole.number(Field::flowlet_gap) / 1.024);
  }
  if (whole.is(Field::hash_fields, HashFields::addresses)) balancing += " ip src-ip dst-ip\n";
  if (const Setting* seed = whole.stated(Field::hash_seed)) balancing += fmt::format(" ecmp seed {}\n", seed->whole());
  if (!balancing.empty()) out += "load-balance ecmp\n" + balancing;
  return out.empty() ? "" : out + "#\n";
}

std::string hooks(const SwitchConfig& config, const Profile& usual) {
  if (!config.settings.is(Field::prevention, Prevention::hook)) return "";
  const auto dscp_of = [&](int priority) {
    for (int dscp = priority == 3 ? 26 : 8 * priority, tries = 0; tries < 64; ++tries, dscp = (dscp + 1) % 64) {
      if (usual.class_of_dscp(dscp) == priority) return dscp;
    }
    return 8 * priority;
  };
  std::string out = "dcb pfc uplink group nodrop\n";
  for (const Setting& s : config.settings.all()) {
    if (s.field != Field::rewrite) continue;
    out += fmt::format(" adjust original-dscp {} to priority {} dscp {}\n", dscp_of(s.index), s.whole(),
                       dscp_of(s.whole()));
  }
  for (const PortConfig& port : config.ports) {
    if (port.is_uplink) out += fmt::format(" group-member interface {}\n", port.name);
  }
  return out + "#\n";
}

}  // namespace

std::string write_vrp(const SwitchConfig& config) {
  const std::vector<Profile> profiles = profiles_of(config);
  const Profile usual = profiles.empty() ? Profile{} : profiles.front();
  std::string out = config.name.empty() ? "" : fmt::format("sysname {}\n#\n", config.name);
  Settings whole = config.settings;
  if (!config.name.empty() && !usual.lossless().empty()) {
    out += "dcb pfc dscp-mapping enable slot 1\n";
    double headroom = 0;  // these chips have no headroom until they are given a pool
    for (const PortConfig& port : config.ports) {
      for (int p = 0; p < priority_count; ++p) headroom += port.settings.number(Field::headroom, p);
    }
    constexpr double largest_pool = 30720 * 1024;
    if (whole.find(Field::headroom_pool) == nullptr)
      whole.set(Field::headroom_pool, every, std::clamp(headroom, 16384.0, largest_pool), {1});
  }
  out += features(whole, usual);
  const double tick = tick_ms(profiles);
  if (std::ranges::any_of(profiles, [](const Profile& p) { return p.has(Topic::watchdog); }))
    out += fmt::format("dcb pfc deadlock-detect interval {:.0f}\n#\n", tick);
  for (const Profile& profile : profiles) out += definitions(profile, tick);
  std::vector<const PortConfig*> ports;
  for (const PortConfig& port : config.ports) ports.push_back(&port);
  std::ranges::stable_sort(ports, std::greater{}, &PortConfig::is_lag);  // a port can join only a LAG that exists
  for (const PortConfig* each : ports) {
    const PortConfig& port = *each;
    std::string lines;
    if (!port.description.empty()) lines += fmt::format(" description {}\n", port.description);
    if (port.shut) lines += *port.shut ? " shutdown\n" : " undo shutdown\n";
    if (port.speed && has_speed_command(port.name, *port.speed))
      lines += fmt::format(" speed {:.0f}\n", *port.speed / 1_Mbps);
    if (!port.lag.empty()) lines += fmt::format(" eth-trunk {}\n", lag_number(port.lag));
    if (!port.mlag.empty()) lines += fmt::format(" dfs-group 1 m-lag {}\n", port.mlag);
    if (port.lag.empty()) lines += link_commands(port, profile_of(profiles, first_member(config, port)));
    lines += vrp_port_qos(profile_of(profiles, port));
    if (!lines.empty()) out += fmt::format("interface {}\n{}#\n", port.name, lines);
  }
  out += hooks(config, usual);
  if (config.maximum_paths) {
    out += fmt::format("bgp {}\n ipv4-family unicast\n  maximum load-balancing {}\n#\n", config.as_number,
                       std::min(*config.maximum_paths, 128));
  }
  return out;
}

}  // namespace nodrop::configs
