#include "formats/config/dialect.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/random.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

// The dialect that a line belongs to, where it can belong to only one.
const char* dialect_of_line(std::string_view line, bool is_indented) {
  if (starts_with_any(line, {"nv set ", "nv unset ", "- set:", "- header:"})) return "nvue";
  if (line.starts_with("set ") || (line.ends_with(" {") && !is_indented)) {
    const std::string_view first = line.substr(line.starts_with("set ") ? 4 : 0);
    if (starts_with_any(first, {"system ", "interfaces ", "class-of-service ", "protocols ", "routing-options ",
                                "forwarding-options ", "groups ", "chassis "})) {
      return "junos";
    }
  }
  if (starts_with_any(line, {"qos wred-policy ", "qos scheduler-policy ", "qos map dscp-tc "}))
    return "enterprise-sonic";
  if (starts_with_any(line, {"sysname ", "dcb pfc", "dcb ets", "undo ", "diffserv domain ", "low-latency fabric",
                             "drop-profile ", "trust dscp", "trust upstream", "qos pq ", "qos drr ", "qos queue ",
                             "load-balance ecmp", "qos fast-cnp", "!Software Version V"}) ||
      (line.starts_with("interface ") && line.size() > 10 && is_digit(line[10]))) {
    return "vrp";
  }
  if (starts_with_any(line, {"feature ", "system qos", "policy-map type network-qos", "policy-map type queuing",
                             "policy-map type qos", "priority-flow-control mode", "interface mgmt0", "switchname ",
                             "vpc ", "hardware profile dlb", "!Command: show", "interface breakout", "vdc ",
                             "priority-flow-control watch-dog", "service-policy type queuing", "boot nxos"})) {
    return "nxos";
  }
  if (starts_with_any(line, {"qos profile ", "qos trust", "qos map ", "priority-flow-control on", "tx-queue ",
                             "priority-flow-control priority", "priority-flow-control pause", "uc-tx-queue ",
                             "service-profile ", "platform trident", "platform sand", "load-balance policies",
                             "load-balance cluster", "! device:", "interface Management", "service routing prot"})) {
    return "eos";
  }
  return nullptr;
}

}  // namespace

const Dialect* find_dialect(std::string_view name) {
  static const std::vector<Dialect> dialects = {eos_dialect(),  junos_dialect(), nvue_dialect(),
                                                nxos_dialect(), sonic_dialect(), vrp_dialect()};
  const auto found = std::ranges::find(dialects, name, &Dialect::name);
  return found == dialects.end() ? nullptr : &*found;
}

std::string recognise_dialect(const Capture& capture) {
  std::map<std::string_view, int> votes;
  bool has_ports = false, has_mbps = false;
  for (const CapturedLine& line : capture.lines) {
    if (const char* dialect = dialect_of_line(line.text, line.indent > 0)) ++votes[dialect];
    has_ports |= starts_with_any(line.text, {"interface Et", "interface et", "int Et", "int et"});
    has_mbps |= line.text.starts_with("speed ") && line.text.ends_with("000");
  }
  if (votes.contains("enterprise-sonic")) return "enterprise-sonic";
  if (votes.empty()) return !has_ports ? "" : has_mbps ? "nxos" : "eos";
  return std::string(std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first);
}

SwitchConfig read_config(const Capture& capture, std::string_view dialect) {
  if (dialect == "sonic") return read_sonic({&capture});
  if (dialect == "eos") return read_eos(capture);
  if (dialect == "junos") return read_junos(capture);
  if (dialect == "nvue") return read_nvue(capture);
  if (dialect == "nxos") return read_nxos(capture);
  if (dialect == "vrp") return read_vrp(capture);
  throw InputError({capture.file}, "this is the command line of Enterprise SONiC, which nodrop does not read",
                   "give it the switch's config_db.json");
}

bool Profile::has(Topic topic) const {
  return std::ranges::any_of(settings.all(),
                             [&](const Setting& s) { return topic_of(s.field) == topic && s.origin.is_stated(); });
}

std::vector<int> Profile::lossless() const {
  std::vector<int> priorities;
  for (int p = 0; p < priority_count && settings.is(Field::pfc, FlowControl::pfc); ++p) {
    if (settings.is(Field::lossless, true, p)) priorities.push_back(p);
  }
  return priorities;
}

bool Profile::marks(int priority) const { return settings.is(Field::ecn, EcnMode::fixed, priority); }

int Profile::percent(int priority) const {
  return std::max<int>(std::lround(100 * settings.number(Field::ecn_probability, priority)), 1);
}

std::array<int, priority_count> Profile::shares() const {
  std::array<int, priority_count> shares{};
  int sum = 0, count = 0;
  for (int p = 0; p < priority_count; ++p) {
    if (settings.is(Field::strict, true, p)) continue;
    sum += shares[p] = settings.whole(Field::weight, p, 1);
    ++count;
  }
  if (sum == count) return {};
  for (int& share : shares) {
    if (share > 0 && sum > 100) share = 1 + (share - 1) * (100 - count) / (sum - count);
  }
  return shares;
}

std::vector<Profile> profiles_of(const SwitchConfig& config) {
  std::vector<Profile> profiles;
  std::map<std::string, std::size_t> known;
  for (const PortConfig& port : config.ports) {
    if (port.is_lag) continue;
    const auto [found, is_new] = known.try_emplace(port.settings.signature(), profiles.size());
    if (is_new) profiles.push_back({"", port.settings});
    profiles[found->second].ports.push_back(&port);
  }
  std::ranges::stable_sort(profiles, std::greater{}, [](const Profile& profile) { return profile.ports.size(); });
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    // A correction's profiles are named after their content, so that they change none that the switch has.
    std::uint64_t key = 0;
    for (const unsigned char byte : profiles[i].settings.signature()) key = key_of(key, byte);
    profiles[i].name = config.name.empty() ? "fix" + std::to_string(key % 100'000) : "nodrop" + std::to_string(i + 1);
  }
  return profiles;
}

const Profile& profile_of(const std::vector<Profile>& profiles, const PortConfig& port) {
  static const Profile none;
  const auto found = std::ranges::find_if(
      profiles, [&](const Profile& profile) { return std::ranges::find(profile.ports, &port) != profile.ports.end(); });
  return found == profiles.end() ? none : *found;
}

std::string number_list(const std::vector<int>& numbers, std::string_view separator) {
  std::string text;
  for (const int number : numbers) text.append(text.empty() ? "" : separator).append(std::to_string(number));
  return text;
}

std::string lag_number(const std::string& name) { return name.substr(name.find_last_not_of("0123456789") + 1); }

int alpha_exponent(double alpha) { return std::ilogb(alpha); }
int alpha_index(double alpha) { return std::clamp(alpha_exponent(alpha) + index_of_alpha_one, 0, 10); }

}  // namespace nodrop::configs
