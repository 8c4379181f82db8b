// Where `check` reports no error, a run neither drops nor deadlocks.

#include <gmock/gmock.h>

#include <cstdlib>
#include <map>

#include "check/check_fabrics.hpp"
#include "support/build_kind.hpp"
#include "support/files.hpp"
#include "support/simulate.hpp"

namespace nodrop::testing {
namespace {

// Small buffers, so that a few packets fill them. Some settings are mistakes.
std::string random_settings(Random& random) {
  std::string text = fmt::format(
      "seed = {}\nnic = {{ cc = 'none', latency = '0ns', rdma_mtu = {}, ack_every = {}, recovery = 'selective' }}\n"
      "routing = {{ mode = '{}', detect = '1us', converge = '2us' }}\n"
      "[switch]\ncell = {}\nlatency = '{}ns'\npfc.reaction = '{}ns'\n",
      random.below(1000), pick(random, {64, 256, 1024, 1024}), pick(random, {1, 16}),
      pick(random, {"shortest", "shortest", "shortest", "up-down"}), pick(random, {1, 64, 128, 254}),
      pick(random, {0, 0, 300}), pick(random, {0, 100, 500}));
  const auto sometimes = [&](double chance, const char* key, const auto& value) {
    if (random.chance(chance)) text += fmt::format("{} = {}\n", key, value);
  };
  if (random.chance(0.7)) {
    sometimes(1, "pfc.pause_at", pick(random, {500, 2000, 5000}));
  } else {
    sometimes(1, "pfc.alpha", pick(random, {0.002, 0.01, 2.0}));
    sometimes(1, "buffer", pick(random, {150'000, 300'000, 600'000}));
  }
  sometimes(0.3, "pfc.priorities", "[3, 1]");
  sometimes(0.15, "pfc.mode", pick(random, {"'pause'", "'pause'", "'credit'"}));
  sometimes(0.15, "pfc.headroom", pick(random, {2'000, 10'000, 50'000}));
  sometimes(0.1, "pfc.headroom_pool", pick(random, {5'000, 50'000, 200'000}));
  sometimes(0.1, "pfc.quanta", pick(random, {10, 64, 200}));
  sometimes(0.2, "pfc.reserve", pick(random, {0, 3000}));
  sometimes(0.2, "pfc.resume_offset", pick(random, {0, 100'000}));
  sometimes(0.25, "egress_limit", pick(random, {5'000, 30'000, 100'000}));
  sometimes(0.05, "egress_alpha", pick(random, {0.01, 8.0}));
  sometimes(0.15, "viq", true);
  sometimes(0.05, "mtu", pick(random, {1083, 1084}));
  sometimes(0.4, "deadlock.prevention", pick(random, {"'hook'", "'tagger'"}));
  sometimes(0.3, "balance.mode", pick(random, {"'spray'", "'adaptive'", "'flowlet'"}));
  sometimes(0.1, "forwarding", "'cut-through'");
  sometimes(0.1, "scheduler.mice_first", true);
  sometimes(0.1, "scheduler.isolation", "true\nscheduler.isolation_threshold = 1000\nscheduler.isolation_priority = 7");
  if (random.chance(0.15)) {
    text += fmt::format(
        "[[override]]\nnodes = 's1'\nswitch.{}\n",
        pick(random, {"pfc.priorities = [1]", "trust = 'none'", "dscp_map = { 26 = 1 }", "dscp_map = { 32 = 3 }",
                      "pfc.mode = 'pause'", "deadlock.level = 3", "pfc.reaction = '3us'", "cell = 400"}));
  }
  return text;
}

// An incast, and flows around the fabric in one direction, all at line rate.
std::string hostile_traffic(Random& random, int hosts, bool two_priorities) {
  const auto rest = [&] {
    return fmt::format("size = {}\nstart = '3us'\nqps = {}\npriority = {}\n", pick(random, {10'000, 25'000}),
                       pick(random, {1, 4}), two_priorities && random.chance(0.3) ? 1 : 3);
  };
  std::string text = fmt::format("[[traffic]]\nkind = 'incast'\nfrom = '1-{}'\nto = 0\n{}", hosts - 1, rest());
  for (const int shift : {std::max(hosts / 2 - 1, 1), 1 + static_cast<int>(random.below(hosts - 1))}) {
    text += fmt::format("[[traffic]]\nkind = 'permutation'\nshift = {}\n{}", shift, rest());
  }
  return text;
}

std::string hostile_scenario(Random& random) {
  RandomFabric fabric = random_fabric(random, random.chance(0.6));
  const std::string settings = random_settings(random);
  random.shuffle(fabric.trunks);
  std::string down, faults;
  for (int i = pick(random, {0, 0, 1, 2}); i > 0; --i) {
    const std::string link = fmt::format("['{}', '{}']", fabric.trunks[i - 1].first, fabric.trunks[i - 1].second);
    if (random.chance(0.5)) {
      down += link + ',';
    } else {
      faults += fmt::format("[[fault]]\nkind = 'link-down'\nat = '0us'\nlink = {}\n", link);
    }
  }
  const bool two_priorities = settings.find("[3, 1]") != std::string::npos;
  return fmt::format("{}{}down = [{}]\n{}{}", settings, fabric.topology, down, faults,
                     hostile_traffic(random, fabric.hosts, two_priorities));
}

bool faults_cut_hosts_off(const std::string& toml) {
  const Model model(scenario_of(toml));
  const Fabric& fabric = model.fabric;
  std::vector<bool> live = live_ports(fabric);
  for (const FaultEvent& fault : model.faults) {
    for (const PortId port : fault.links) live[port] = live[fabric.ports[port].peer] = false;
  }
  const Routes routes(fabric, fabric.routing.mode, live);
  for (HostId from = 0; from < fabric.host_count; ++from) {
    for (HostId to = 0; to < fabric.host_count; ++to) {
      if (routes.next_hops(fabric, from, to).empty()) return true;
    }
  }
  return false;
}

TEST(CheckSoundness, APassedCheckMeansNoDropAndNoDeadlock) {
  const char* more = std::getenv("NODROP_SOUNDNESS_FABRICS");
  const int wanted = more != nullptr ? std::atoi(more) : is_optimised ? 2000 : 100;
  std::map<std::string, int> seen;
  for (int seed = 0; seen["passed"] < wanted; ++seed) {
    Random random(key_of(3, seed));
    const std::string toml = hostile_scenario(random);
    CheckResult result;
    if (refusal([&] { result = checked(toml); }) != "accepted") {  // settings that cannot work together
      ASSERT_LT(++seen["refused"], 10 + seed / 4);
      continue;
    }
    const auto is_cut = [](const Finding& finding) { return finding.rule == "unreachable"; };
    // Some that fail are run too, to show that this traffic does find the faults.
    if (result.has_errors() && (seed % 4 != 0 || std::ranges::any_of(result.findings, is_cut))) continue;
    const Value summary = summary_of(toml, {"stop=2ms"});
    const std::string status = summary["status"].string();
    const std::int64_t dropped = summary.at_path("packets.dropped").integer();
    if (result.has_errors()) {
      seen["dropped"] += dropped > 0 ? 1 : 0;
      seen["deadlock"] += status == "deadlock" ? 1 : 0;
      ASSERT_FALSE(status == "deadlock" && result.deadlock_free == true) << "seed " << seed << '\n' << toml;
      continue;
    }
    const bool only_lacked_routes = dropped == summary.at_path("drops.no_route").integer() && status != "deadlock";
    if (status != "completed" && only_lacked_routes && faults_cut_hosts_off(toml)) continue;
    if (dropped != 0 || status != "completed") {
      ADD_FAILURE() << "seed " << seed << ": " << status << " with " << dropped << " drops\n" << toml;
      ASSERT_LT(++seen["unsound"], 8);
    }
    ++seen["passed"];
    seen["paused"] += summary.at_path("pfc.pause_frames").integer() > 0 ? 1 : 0;
  }
  EXPECT_GT(seen["paused"], wanted / 2);
  if (wanted < 2000) return;  // these are rare
  EXPECT_GT(seen["dropped"], wanted / 100);
  EXPECT_GT(seen["deadlock"], 0);
}

}  // namespace
}  // namespace nodrop::testing
