// Exports and corrections are judged by importing them, and comparing the resolved fabrics.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "core/json.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "formats/config/origins.hpp"
#include "formats/config_support.hpp"
#include "support/build_kind.hpp"
#include "support/fabrics.hpp"

namespace nodrop::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::vector<std::string> dialects = {"eos", "junos", "nvue", "nxos", "sonic", "vrp"};

std::string random_scenario(Random& random) {
  const auto pick = [&](const std::vector<std::string>& choices) { return choices[random.below(choices.size())]; };
  const auto maybe = [&](const std::string& line) { return random.chance(0.4) ? line + '\n' : ""; };
  std::string toml = fmt::format("[topology]\nkind = 'leaf-spine'\nleaves = {}\n", 2 + random.below(2));
  toml += fmt::format("spines = {}\nhosts_per_leaf = 2\n", 2 + random.below(2));
  toml += "speed = " + pick({"'25G'", "'100G'"}) + "\nuplink_speed = '400G'\n";
  toml += "cable = " + pick({"'3m'", "'120m'"}) + '\n';
  toml += maybe("down = [['leaf0', 'spine1']]");
  toml += "[routing]\nmode = " + pick({"'shortest'", "'up-down'"});
  toml += "\n[switch]\nbuffer = '32MB'\npfc.priorities = " + pick({"[3]", "[3, 4]", "[1]", "[0, 5]"}) + '\n';
  toml += fmt::format("ecn.min = {}\n", 400'000 + 1000 * random.below(200));
  toml += fmt::format("ecn.max = {}\n", 800'000 + 1000 * random.below(2000));
  toml += fmt::format("ecn.probability = '{}%'\n", 1 + random.below(100));
  for (const char* line :
       {"mtu = 9000", "cell = 208", "ecn.priorities = [3, 5]", "dscp_map = { 26 = 4, 5 = 3, 46 = 0 }",
        "scheduler.strict = [6, 7]", "scheduler.weights = { 0 = 20, 3 = 70 }", "pfc.alpha = 0.25",
        "pfc.headroom = 300000", "pfc.pause_at = 250000", "pfc.resume_offset = 10000", "deadlock.detect = '200ms'",
        "deadlock.recover = '400ms'", "egress_alpha = 2", "balance.hash_seed = 7", "balance.fields = 'addresses'",
        "balance.lag = true"}) {
    toml += maybe(line);
  }
  toml += "balance.mode = " + pick({"'ecmp'", "'flow'", "'flowlet'", "'spray'", "'adaptive'", "'cluster'"}) + '\n';
  toml += maybe("[[override]]\nnodes = 'leaf1'\nports = 0\nswitch.pfc.priorities = []");
  toml += maybe("[[override]]\nspeed = '400G'\npriority = 3\nswitch.ecn.max = '3MB'");
  return toml +
         maybe("[[override]]\nnodes = 'leaf0'\npeers = 'host1'\nswitch.trust = 'pcp'\nswitch.pcp_map = { 2 = 3 }");
}

// Every number of a fabric that a configuration can hold, under the scenario's key and the link that it belongs to.
std::map<std::pair<std::string, std::string>, double> numbers_of(const Fabric& fabric) {
  std::map<std::pair<std::string, std::string>, double> numbers;
  numbers[{"routing", ""}] = static_cast<int>(fabric.routing.mode);
  for (PortId id = 0; id < fabric.ports.size(); ++id) {
    const Port& port = fabric.ports[id];
    if (fabric.is_host(port.node)) continue;
    const std::string link = fabric.nodes[port.node].name + '>' + fabric.nodes[fabric.peer_node(id)].name;
    const auto put = [&](const char* key, int index, auto value) {
      numbers[{key, fmt::format("{} {}", link, index)}] = static_cast<double>(value);
    };
    const PortProfile& profile = fabric.profile(id);
    const SwitchSettings& settings = *profile.settings;
    put("link", 0, port.speed.count);
    put("link", 1, port.delay.count);
    put("link", 2, port.down);
    put("buffer", 0, fabric.buffer(port.node).total.count);
    put("mtu", 0, profile.largest_frame.count);
    put("trust", 0, settings.trust);
    for (int code = 0; code < 64; ++code) {
      put(settings.trust == Trust::pcp ? "pcp_map" : "dscp_map", code, settings.classify(code, code % 8));
    }
    put("balance.mode", 0, settings.balance.mode);
    put("balance.fields", 0, settings.balance.fields);
    put("balance.hash_seed", 0, settings.balance.hash_seed.value_or(-1));
    put("balance.flowlet_gap", 0, settings.balance.flowlet_gap.count);
    put("balance.lag", 0, settings.balance.lag && !fabric.is_host(fabric.peer_node(id)));
    if (settings.deadlock.detect && !profile.lossless.empty()) {
      put("deadlock.detect", 0, settings.deadlock.detect->count);
      put("deadlock.recover", 0, settings.deadlock.recover.count);
    }
    for (int p = 0; p < priority_count; ++p) {
      const QueueProfile& queue = profile.queues[p];
      put("pfc.priorities", p, profile.lossless.has(p));
      put("scheduler.strict", p, profile.strict.has(p));
      if (!profile.strict.has(p)) put("scheduler.weights", p, profile.weights[p]);
      put("egress_alpha", p, queue.egress_alpha.value_or(0));
      put("pfc.pause_at", p, queue.pause_at.value_or(0_B).count);
      if (!queue.pause_at) put("pfc.alpha", p, queue.alpha.value_or(0));
      put("pfc.resume_offset", p, queue.resume_offset.count);
      put("pfc.headroom", p, queue.headroom.count);
      put("ecn.mode", p, queue.ecn);
      if (queue.ecn == EcnMode::off) continue;
      put("ecn.min", p, queue.ecn_min.count);
      put("ecn.max", p, queue.ecn_max.count);
      put("ecn.probability", p, queue.ecn_probability);
    }
  }
  return numbers;
}

// Junos gives thresholds in whole percentages of 4 MB here.
std::set<std::string> differing_keys(const Fabric& wanted, const Fabric& given, const std::string& dialect) {
  std::set<std::string> keys;
  const auto others = numbers_of(given);
  for (const auto& [key, value] : numbers_of(wanted)) {
    const bool in_percent = dialect == "junos" && key.first.starts_with("ecn.m") && key.first != "ecn.mode";
    const bool in_kbytes = dialect == "vrp" && key.first.starts_with("pfc.") && value > 1024;
    const double slack = in_percent ? 20'000 : in_kbytes ? 1024 : 0.01 * std::abs(value);
    if (!others.contains(key) && key.first == "scheduler.weights") continue;  // the queue has become strict
    if (!others.contains(key) || std::abs(others.at(key) - value) > slack) keys.insert(key.first);
  }
  return keys;
}

TEST(ConfigRoundTrip, GivesTheSameFabricOrSaysWhatDiffers) {
  // What each dialect may lack, in some cases or in all. Anything else must come back.
  const std::map<std::string, std::set<std::string>> may_lack = {
      {"eos", {"scheduler.strict", "pfc.pause_at", "balance.mode", "balance.fields", "balance.hash_seed"}},
      {"junos",
       {"deadlock.recover", "pfc.pause_at", "pfc.headroom", "pfc.resume_offset", "egress_alpha", "balance.mode"}},
      {"nvue", {"pfc.alpha", "pfc.resume_offset", "egress_alpha", "deadlock.recover", "balance.mode"}},
      {"nxos",
       {"scheduler.strict", "pfc.alpha", "pfc.headroom", "pfc.resume_offset", "deadlock.recover", "egress_alpha",
        "balance.mode"}},
      {"sonic", {"balance.mode", "balance.hash_seed"}},
      {"vrp", {"pfc.alpha", "pfc.resume_offset", "egress_alpha", "balance.mode"}}};
  Random random(1);
  for (int trial = 0; trial < (is_optimised ? 25 : 3); ++trial) {
    const std::string toml = random_scenario(random);
    const Scenario scenario = scenario_of(toml);
    const Fabric fabric = build_fabric(scenario);
    for (const std::string& dialect : dialects) {
      const Exported exported = find_exporter(dialect).write(scenario, fabric);
      std::string warnings, files;
      for (const Finding& finding : exported.findings) warnings += finding.message + '\n';
      for (const NamedText& file : exported.files) files += file.text;
      const ImportedFolder back(exported.files);
      ASSERT_EQ(back.fabric.ports.size(), fabric.ports.size());
      EXPECT_THAT(back.said("not-modelled") + back.said("not-read") + back.said("cabling-conflict"), IsEmpty());
      for (const std::string& key : differing_keys(fabric, back.fabric, dialect)) {
        ASSERT_TRUE(may_lack.at(dialect).contains(key)) << dialect << ' ' << key << '\n'
                                                        << toml << back.imported.scenario;
        ASSERT_THAT(warnings, HasSubstr("cannot express switch." + key)) << dialect << '\n' << toml;
        ASSERT_THAT(files, HasSubstr("cannot express switch." + key));
      }
    }
  }
}

TEST(ConfigRoundTrip, DualHomedHostsStayWholeAndNamesStayText) {
  const Scenario scenario = scenario_of(R"([topology]
kind = "custom"
hosts = ["=h'; reboot", "g"]
links = [["=h'; reboot", "a\nreload"], ["=h'; reboot", "../b"], ["g", "../b"], ["g", "../b"], ["a\nreload", "../b"]]
)");
  for (const std::string& dialect : dialects) {
    const Exported exported = find_exporter(dialect).write(scenario, build_fabric(scenario));
    for (const NamedText& file : exported.files) {
      for (const char* text : {"\nreload", "; reboot", "../"}) EXPECT_THAT(file.name + file.text, Not(HasSubstr(text)));
    }
    const ImportedFolder back(exported.files);
    ASSERT_EQ(back.fabric.host_count, 2U) << dialect;
    EXPECT_EQ(back.fabric.nodes[0].port_count + back.fabric.nodes[1].port_count, 4) << dialect;
  }
}

TEST(ConfigRoundTrip, DotKeepsTheCabling) {
  const Scenario scenario = scenario_of("[topology]\nkind = 'fat-tree'\nk = 4\nspeed = '200G'\ncable = '7m'");
  const Fabric fabric = build_fabric(scenario);
  EXPECT_THAT(differing_keys(fabric, ImportedFolder(find_exporter("dot").write(scenario, fabric).files).fabric, ""),
              IsEmpty());
}

// A fix in the vendor's syntax, added to the file, must do what the override does.
TEST(ConfigOrigins, FixesInEachDialectMendTheFabric) {
  const std::string star =
      "[topology]\nkind = 'star'\nhosts = 3\n[switch]\nbuffer = '32MB'\necn.min = '400KB'\necn.max = '2MB'\n";
  const Scenario scenario = scenario_of(star + "[[override]]\nports = 1\nswitch.pfc.priorities = []");
  const std::vector<std::string> fixes = {"switch.pfc.priorities = [3]", "priority = 3\nswitch.ecn.max = '1MB'",
                                          "switch.mtu = 9000", "switch.dscp_map.40 = 3",
                                          "switch.scheduler.strict = [5, 6, 7]"};
  for (const std::string& dialect : dialects) {
    for (const std::string& keys : fixes) {
      std::vector<NamedText> files = find_exporter(dialect).write(scenario, build_fabric(scenario)).files;
      const ImportedFolder before(files);
      const PortId port = before.fabric.ports[1].peer;
      // EOS has one DSCP map for the whole switch.
      const std::string ports = keys.find("dscp_map") != std::string::npos ? "*" : before.fabric.port_name(port);
      const std::string fix = fmt::format("[[override]]\nports = '{}'\n{}", ports, keys);
      std::vector<Finding> findings = {{Severity::error, "rule", "", {before.fabric.port_label(port)}, fix}};
      point_at_configurations(before.scenario, before.fabric, findings);
      SCOPED_TRACE(dialect + '\n' + findings[0].fix);
      ASSERT_THAT(findings[0].fix, Not(HasSubstr("override")));
      EXPECT_THAT(findings[0].where[0], HasSubstr(files[0].name + ':'));
      if (dialect == "sonic") {
        Value merged = parse_json(files[0].text, "");
        merged.merge(parse_json(findings[0].fix.substr(findings[0].fix.find('{')), ""));
        files[0].text = json_text(merged);
      } else {
        files[0].text += findings[0].fix + '\n';
      }
      EXPECT_THAT(differing_keys(fabric_of(before.imported.scenario + fix), ImportedFolder(files).fabric, dialect),
                  IsEmpty());
    }
  }
}

TEST(ConfigOrigins, AFindingPointsAtTheLineOfItsValue) {
  const ImportedFolder in({{"a.cfg", R"(hostname a
qos profile P
   tx-queue 2
      random-detect ecn minimum-threshold 1 kbytes maximum-threshold 2 kbytes
   tx-queue 3
      random-detect ecn minimum-threshold 1 mbytes maximum-threshold 9 mbytes
interface Ethernet1
   service-profile P
)"}});
  std::vector<Finding> findings = {
      {Severity::error, "", "", {"a:Ethernet1"}, "[[override]]\npriority = 3\nswitch.ecn.max = '2MB'"},
      {Severity::error, "", "", {"a:Ethernet1"}, "# think again"}};
  point_at_configurations(in.scenario, in.fabric, findings);
  EXPECT_THAT(findings[0].where[0], ::testing::EndsWith("a.cfg:6:1"));
  EXPECT_THAT(findings[0].fix, HasSubstr("maximum-threshold 2000000 bytes"));
  EXPECT_THAT(findings[0].fix, Not(HasSubstr("tx-queue 2")));
  EXPECT_THAT(findings[1].where[0], ::testing::EndsWith("a.cfg:7:1"));
  EXPECT_EQ(findings[1].fix, "# think again");
}

}  // namespace
}  // namespace nodrop::testing
