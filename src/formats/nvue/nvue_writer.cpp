#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/config/names.hpp"
#include "formats/config/profiles.hpp"
#include "formats/nvue/nvue.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

class NvueWriter {
 public:
  std::string write(const SwitchConfig& config) {
    if (!config.name.empty()) set("system hostname " + config.name);
    for (const PortConfig& port : config.ports) write_port(port);
    const std::vector<Profile> profiles = profiles_of(config);
    const Settings& whole = config.settings;
    const bool pauses_already =
        std::ranges::any_of(whole.all(), [](const Setting& s) { return s.field == Field::lossless; });
    if (!pauses_already && std::ranges::any_of(profiles, [](const Profile& p) { return !p.lossless().empty(); })) {
      set("qos traffic-pool default-lossy memory-percent 50");
      set("qos traffic-pool default-lossless memory-percent 50");
    }
    for (const Profile& profile : profiles) write_profile(profile);
    if (whole.is(Field::balance, BalanceMode::adaptive)) {
      set("router adaptive-routing enable on");
      for (const PortConfig& port : config.ports) {
        if (!port.is_lag && port.lag.empty())
          set(fmt::format("interface {} router adaptive-routing enable on", port.name));
      }
    }
    for (const char* field : {"source-port", "destination-port"}) {
      if (whole.stated(Field::hash_fields) == nullptr) break;
      set(fmt::format("system forwarding ecmp-hash {} {}", field,
                      whole.is(Field::hash_fields, HashFields::addresses) ? "off" : "on"));
    }
    if (const Setting* seed = whole.stated(Field::hash_seed))
      set(fmt::format("system forwarding hash-seed {}", seed->whole()));
    if (config.maximum_paths) {
      set("router bgp autonomous-system " + config.as_number);
      set(fmt::format("vrf default router bgp address-family ipv4-unicast multipaths ebgp {}",
                      std::min(*config.maximum_paths, 128)));
    }
    return out_;
  }

 private:
  void set(const std::string& words) { out_ += "nv set " + words + '\n'; }

  void write_port(const PortConfig& port) {
    const std::string head = "interface " + port.name;
    if (!port.description.empty()) set(fmt::format("{} description {}", head, port.description));
    if (port.shut) set(fmt::format("{} link state {}", head, *port.shut ? "down" : "up"));
    if (port.speed) set(fmt::format("{} link speed {}", head, nvue_speed(*port.speed)));
    if (const Setting* mtu = port.settings.stated(Field::mtu); mtu != nullptr && port.is_lag)
      set(fmt::format("{} link mtu {}", head, mtu->whole()));
    if (!port.lag.empty()) set(fmt::format("interface {} bond member {}", port.lag, port.name));
    if (!port.mlag.empty()) set(fmt::format("{} bond mlag id {}", head, port.mlag));
  }

  void write_profile(const Profile& profile) {
    const Settings& settings = profile.settings;
    std::string ports;
    for (const PortConfig* port : profile.ports) ports += (ports.empty() ? "interface " : ",") + port->name;
    const auto attach = [&](const char* kind) {
      set(fmt::format("{} qos {} profile {}", ports, kind, profile.name));
      return fmt::format("qos {} {}", kind, profile.name);
    };
    if (const Setting* mtu = settings.stated(Field::mtu)) set(fmt::format("{} link mtu {}", ports, mtu->whole()));
    if (profile.has(Topic::classes)) write_mapping(settings, attach("mapping"));
    if (profile.has(Topic::pfc) || profile.has(Topic::ingress)) write_pfc(profile, attach("pfc"));
    if (profile.has(Topic::queues)) {
      const std::string scheduler = attach("egress-scheduler");
      write_queues(profile, scheduler, attach("congestion-control"));
    }
    if (profile.has(Topic::watchdog)) {
      set(ports + " qos pfc-watchdog state enable");
      set(fmt::format("qos pfc-watchdog polling-interval {:.0f}", settings.number(Field::detect) / 1e3));
      set("qos pfc-watchdog robustness 1");
    }
  }

  void write_mapping(const Settings& settings, const std::string& head) {
    set(fmt::format("{} trust {}", head, std::array{"l3", "l2", "port"}.at(settings.whole(Field::trust))));
    for (const Setting& s : settings.all()) {
      if (s.field != Field::dscp_class && s.field != Field::pcp_class) continue;
      set(fmt::format("{} {} {} switch-priority {}", head, s.field == Field::dscp_class ? "dscp" : "pcp", s.index,
                      s.whole()));
    }
  }

  void write_pfc(const Profile& profile, const std::string& head) {
    const std::vector<int> lossless = profile.lossless();
    for (const char* way : {"tx", "rx"})
      set(fmt::format("{} {} {}", head, way, lossless.empty() ? "disable" : "enable"));
    if (lossless.empty()) return;
    set(fmt::format("{} switch-priority {}", head, number_list(lossless, ",")));
    const Settings& settings = profile.settings;
    const int p = lossless.front();
    const std::int64_t level = settings.whole(Field::pause_at, p);
    if (level > 0) set(fmt::format("{} xoff-threshold {}", head, level));
    if (const Setting* offset = settings.stated(Field::resume_offset, p))
      set(fmt::format("{} xon-threshold {}", head, offset->whole()));
    double metres = 0;
    for (const PortConfig* port : profile.ports) metres = std::max(metres, port->metres.value_or(0));
    if (metres > 0) set(fmt::format("{} cable-length {:.0f}", head, std::ceil(metres)));
    if (const Setting* headroom = settings.stated(Field::headroom, p))
      set(fmt::format("{} port-buffer {}", head, level + headroom->whole()));
  }

  void write_queues(const Profile& profile, const std::string& scheduler, const std::string& marking) {
    const Settings& settings = profile.settings;
    const auto shares = profile.shares();
    PrioritySet written;  // several priorities may share a queue
    for (int p = 0; p < priority_count; ++p) {
      if (written.has(profile.queue(p))) continue;
      written.add(profile.queue(p));
      const std::string queue = fmt::format(" traffic-class {} ", profile.queue(p));
      set(scheduler + queue + (settings.is(Field::strict, true, p) ? "mode strict" : "mode dwrr"));
      if (!settings.is(Field::strict, true, p))
        set(fmt::format("{}{}bw-percent {}", scheduler, queue, shares[p] > 0 ? shares[p] : 100 / priority_count));
      set(marking + queue + (profile.marks(p) ? "ecn enable" : "ecn disable"));
      if (!profile.marks(p)) continue;
      set(fmt::format("{}{}min-threshold {}", marking, queue, settings.whole(Field::ecn_min, p)));
      set(fmt::format("{}{}max-threshold {}", marking, queue, settings.whole(Field::ecn_max, p)));
      set(fmt::format("{}{}probability {}", marking, queue, profile.percent(p)));
    }
  }

  std::string out_;
};

}  // namespace

std::string nvue_speed(Rate speed) {
  return speed < 1_Gbps ? fmt::format("{:g}M", speed / 1_Mbps) : fmt::format("{:g}G", gbps(speed));
}

std::string write_nvue(const SwitchConfig& config) { return NvueWriter().write(config); }

}  // namespace nodrop::configs
