#include "formats/config/profiles.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/random.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {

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

void Profile::make_strict_from_top() {
  std::array<int, priority_count> order{0, 1, 2, 3, 4, 5, 6, 7};
  std::ranges::stable_sort(order, std::greater{}, [&](int p) { return queue(p); });
  std::size_t strict_ones = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (settings.is(Field::strict, true, order[i])) {
      strict_ones = i + 1;
    } else if (settings.is(Field::lossless, true, order[i])) {
      break;
    }
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (settings.is(Field::strict, true, order[i]) != (i < strict_ones))
      settings.set(Field::strict, order[i], i < strict_ones, has(Topic::queues) ? Origin{1} : Origin{});
  }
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

const PortConfig& first_member(const SwitchConfig& config, const PortConfig& port) {
  if (!port.is_lag) return port;
  const auto found = std::ranges::find(config.ports, port.name, &PortConfig::lag);
  return found == config.ports.end() ? port : *found;
}

std::string number_list(const std::vector<int>& numbers, std::string_view separator) {
  std::string text;
  for (const int number : numbers) text.append(text.empty() ? "" : separator).append(std::to_string(number));
  return text;
}

std::optional<std::pair<Setting, Limit>> fit_to_limits(const Dialect& dialect, SwitchConfig& config) {
  std::vector<Settings*> all = {&config.settings};
  for (PortConfig& port : config.ports) all.push_back(&port.settings);
  for (Settings* settings : all) {
    for (const Limit& limit : dialect.limits) {
      for (std::size_t i = 0; i < settings->all().size(); ++i) {
        const Setting s = settings->all()[i];
        if (s.field != limit.field || (s.value >= limit.least && s.value <= limit.most)) continue;
        if (s.origin.is_stated()) return std::pair(s, limit);
        settings->set(s.field, s.index, std::clamp(s.value, limit.least, limit.most), s.origin);
      }
    }
  }
  return std::nullopt;
}

int alpha_exponent(double alpha) { return std::ilogb(alpha); }
int alpha_index(double alpha) { return alpha_exponent(alpha) + index_of_alpha_one; }

}  // namespace nodrop::configs
