#include "formats/config/qos_words.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace nodrop::configs {
namespace {

bool mentions(const std::vector<std::string_view>& words, std::size_t first_words,
              std::initializer_list<std::string_view> parts) {
  for (std::size_t i = 0; i < std::min(first_words, words.size()); ++i) {
    const std::string word = '-' + lower(words[i]) + '-';
    for (const std::string_view part : parts) {
      const std::size_t at = word.find(part);
      if (at != std::string::npos && word[at - 1] == '-' && word[at + part.size()] == '-') return true;
    }
  }
  return false;
}

}  // namespace

bool may_hold_secret(const std::vector<std::string_view>& words) {
  return mentions(words, words.size(),
                  {"password", "passwd",       "passphrase", "secret", "community",      "cipher", "snmp", "username",
                   "user",     "aaa",          "tacacs",     "radius", "authentication", "auth",   "md5",  "token",
                   "sshkey",   "certificates", "license",    "psk"}) ||
         std::ranges::any_of(
             words, [&](std::string_view word) { return !word.ends_with("hash-key") && mentions({word}, 1, {"key"}); });
}

bool attaches_qos_policy(const std::vector<std::string_view>& words) {
  return words.size() > 2 && (words[0] == "traffic-policy" || (words[0] == "service-policy" && words[2] == "qos"));
}

bool concerns_qos(const std::vector<std::string_view>& words) {
  if (mentions(words, words.size(),
               {"description", "telemetry", "logging", "alias", "remark", "name", "nat", "pbr", "sflow", "monitor",
                "policy-options", "statistics", "access-list", "prefix-list"})) {
    return false;
  }
  return mentions(words, 2, {"mtu", "mru", "jumbomtu"}) ||
         mentions(words, 1, {"speed", "trust", "shape", "jumboframe", "dragonfly"}) ||
         mentions(words, 4,
                  {"qos",
                   "pfc",
                   "flow-control",
                   "flowcontrol",
                   "dcb",
                   "ecn",
                   "wred",
                   "random-detect",
                   "buffer",
                   "mmu",
                   "queue",
                   "queuing",
                   "load-balance",
                   "load-sharing",
                   "ecmp",
                   "dlb",
                   "diffserv",
                   "drop-profile",
                   "class-of-service",
                   "hash",
                   "adaptive-routing",
                   "iqcn",
                   "police",
                   "policer",
                   "shaping",
                   "traffic-policy",
                   "traffic-filter",
                   "access-group",
                   "long-distance",
                   "rpfc",
                   "rate-limit",
                   "snippet",
                   "pause"});
}

}  // namespace nodrop::configs
