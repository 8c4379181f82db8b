#include <gmock/gmock.h>

#include "check_fabrics.hpp"
#include "fabric/profile.hpp"
#include "support/files.hpp"

namespace nodrop::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using enum Severity;

std::vector<Finding> found(const std::string& rule, const std::string& toml,
                           const std::vector<std::string>& assignments = {}) {
  std::vector<Finding> findings = checked(toml, assignments).findings;
  std::erase_if(findings, [&](const Finding& finding) { return finding.rule != rule; });
  return findings;
}

const std::string clos = leaf_spine_text(4, 2, 4);
const std::string fat_tree = "[topology]\nkind = 'fat-tree'\nk = 4\n";

std::string at(const std::string& nodes, const std::string& keys) {
  return fmt::format("{}[[override]]\nnodes = '{}'\n{}\n", clos, nodes, keys);
}

TEST(CheckRules, DefaultsNeedOnlyAWatchdog) {
  for (const std::string& toml :
       {star_text(2), star_text(64), clos, fat_tree, leaf_spine_text(8, 2, 16) + "uplink_speed = '800G'"}) {
    for (const char* change :
         {"seed=1", "topology.speed=400G", "switch.balance.mode=flowlet", "switch.model=tomahawk3",
          "switch.deadlock.prevention=hook", "switch.scheduler.isolation=true", "switch.pfc.priorities=[4]"}) {
      for (const Finding& finding : checked(toml, {change, "switch.deadlock.detect=100ms"}).findings) {
        ADD_FAILURE() << toml << change << '\n' << to_text(finding);
      }
    }
  }
}

TEST(CheckRules, EachMistakeIsFoundAndPastingItsFixMendsIt) {
  struct Mistake {
    std::string rule;
    Severity severity;
    std::string toml;
  };
  const std::vector<Mistake> mistakes = {
      {"deadlock-cycle", error, ring_text(5)},
      {"deadlock-cycle", error, "switch.pfc.mode = 'pause'\n" + ring_text(5)},
      {"deadlock-cycle", error,
       "switch = { deadlock.prevention = 'hook', scheduler.isolation = true }\n" + ring_text(5)},
      {"headroom", error, "switch.pfc.headroom = '20KB'\n" + clos},
      {"headroom", error, at("leaf1,leaf3", "ports = '1-4'\nswitch.pfc.headroom = '20KB'")},
      {"headroom", error, "switch.buffer = '32MB'\n" + clos + "uplink_cable = '200km'\n"},
      {"headroom", warning, "switch = { buffer = '8MB', pfc.headroom = '3MB' }\n" + clos},
      {"headroom-pool", error, "switch.pfc.headroom_pool = '200KB'\n" + clos},
      {"pause-quanta", error, "switch.pfc.quanta = 100\n" + clos},
      {"egress-limit", error, at("spine0", "switch.egress_limit = '1MB'")},
      {"egress-limit", error, "switch.egress_alpha = 0.25\n" + clos},
      {"pfc-before-ecn", warning, "switch.pfc.pause_at = '50KB'\n" + clos},
      {"pfc-before-ecn", warning,
       "switch.pfc.pause_at = '1MB'\n" + clos + "uplink_speed = '400G'\n[[override]]\nswitch.ecn.min = '400KB'\n"},
      {"pfc-before-ecn", warning, at("leaf2", "switch.ecn.mode = 'off'")},
      {"pfc-before-ecn-spread", note, "switch.pfc.pause_at = '1MB'\n" + star_text(8)},
      {"pfc-mismatch", error, at("spine1", "switch.pfc.priorities = []")},
      {"pfc-mismatch", error, at("spine1", "switch.pfc.priorities = [4]")},
      {"pfc-mismatch", error, at("leaf0", "peers = 'spine1'\nswitch.pfc.mode = 'off'")},
      {"pfc-mismatch", error, at("spine1", "switch.pfc.mode = 'credit'")},
      {"pfc-mismatch", error, at("leaf*", "switch.deadlock.prevention = 'hook'")},
      {"pfc-mismatch", error, at("2-9", "nic.pfc.priorities = []")},
      {"pause-and-pfc", error, at("spine0", "switch.pfc.mode = 'pause'")},
      {"pause-and-pfc", warning, at("leaf0", "peers = 'host0'\nswitch.pfc.mode = 'pause'")},
      {"lossy-class", error, "switch.pfc.mode = 'off'\n" + clos},
      {"lossy-class", error, clos + "[[traffic]]\nkind = 'permutation'\nsize = 1\npriority = 1\n"},
      {"lossy-class", error, at("spine0", "switch.trust = 'pcp'")},
      {"lossy-class", error, at("leaf1", "switch.dscp_map = { 26 = 1 }")},
      {"lossy-class", error, at("host3", "nic.dscp = { 3 = 3 }")},
      {"class-mismatch", error, "switch.pfc.priorities = [3, 4]\n" + at("spine0", "switch.dscp_map = { 26 = 4 }")},
      {"class-mismatch", warning, at("spine0", "switch.dscp_map = { 10 = 2 }")},
      {"class-mismatch", warning, "nic.vlan = true\n" + at("spine0", "switch.trust = 'pcp'")},
      {"mtu", error, at("spine0", "switch.mtu = 1500")},
      {"mtu", error, "switch = { mtu = 4200, tunnel.mode = 'vxlan' }\n" + clos},
      {"mtu", warning, "switch.mtu = 9000\n" + at("spine0", "switch.mtu = 9216")},
      {"cnp-priority", warning, "switch.scheduler.strict = []\n" + clos},
      {"cnp-priority", warning, "nic.cnp_priority = 3\n" + clos},
      {"cnp-priority", warning, at("leaf3", "switch.dscp_map = { 48 = 3 }")},
      {"reordering", warning, "switch.balance.mode = 'spray'\n" + clos},
      {"reordering", warning, "nic.entropy = 'packet'\n" + clos},
      {"flowlet-gap", warning, "switch.balance = { mode = 'flowlet', flowlet_gap = '16us' }\n" + clos},
      {"hash-polarisation", warning, "switch.balance.hash_seed = 7\n" + fat_tree},
      {"no-watchdog", warning, clos},
      {"no-watchdog", warning, "switch.deadlock = { detect = '10ms', recover = '0s' }\n" + clos},
  };
  for (const Mistake& mistake : mistakes) {
    SCOPED_TRACE(mistake.rule + " in\n" + mistake.toml);
    const std::vector<Finding> findings = found(mistake.rule, mistake.toml);
    ASSERT_FALSE(findings.empty());
    EXPECT_EQ(findings.front().severity, mistake.severity);
    std::string mended = mistake.toml;
    for (const Finding& finding : findings) {
      EXPECT_FALSE(finding.where.empty());
      mended += '\n' + finding.fix;
    }
    for (const Finding& left : found(mistake.rule, mended)) ADD_FAILURE() << mended << '\n' << to_text(left);
    const std::vector<Finding> before_run = check_before_run(Model(scenario_of(mistake.toml))).errors;
    EXPECT_EQ(std::ranges::count(before_run, mistake.rule, &Finding::rule) > 0, mistake.severity == error);
  }
}

TEST(CheckRules, LookAlikesOfMistakesPass) {
  EXPECT_THAT(found("reordering", star_text(4), {"switch.balance.mode=spray"}), IsEmpty());
  EXPECT_THAT(found("hash-polarisation", clos, {"switch.balance.hash_seed=7"}), IsEmpty());
  EXPECT_THAT(found("egress-limit", clos, {"switch.egress_limit=1MB", "switch.viq=true"}), IsEmpty());
  EXPECT_THAT(found("pfc-before-ecn", clos, {"switch.ecn.mode=off", "nic.cc=none"}), IsEmpty());
  EXPECT_THAT(found("pfc-mismatch", clos, {"switch.deadlock.prevention=hook", "nic.pfc.priorities=[3]"}), IsEmpty());
  EXPECT_THAT(found("pfc-mismatch", at("spine1", "switch.pfc = { priorities = [4], willing = true }")), IsEmpty());
  EXPECT_THAT(found("lossy-class", clos + "[[traffic]]\nkind = 'permutation'\nsize = 1\ntransport = 'tcp'",
                    {"switch.pfc.mode=off"}),
              IsEmpty());
}

TEST(CheckRules, FiveHundredPortsAreOneFindingAtTheLineThatSetsThem) {
  const std::vector<Finding> findings = found("headroom", star_text(500) + "[switch.pfc]\nheadroom = '20KB'");
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].message, HasSubstr("499 more ports"));
  EXPECT_THAT(findings[0].where[0], StartsWith("test.toml:5:"));
  EXPECT_THAT(findings[0].where, Contains("switch0:port499"));
}

// 2 x 10 ms x 400 Gb/s is 1 GB, and all else is some 100 KB.
TEST(CheckRules, ALongLinkNeedsAGigabyte) {
  const auto passes = [](const char* headroom) {
    return found("headroom", star_text(2),
                 {"topology.speed=400G", "topology.delay=10ms", "switch.cell=1", "wire.gap=0", headroom})
        .empty();
  };
  EXPECT_FALSE(passes("switch.pfc.headroom=1000MB"));
  EXPECT_TRUE(passes("switch.pfc.headroom=1001MB"));
}

TEST(CheckRules, EightToOneNeedsEightTimesThePauseLevelAndHeadroom) {
  const auto findings = [](const char* rule, const std::string& change) {
    return found(rule, star_text(9), {"switch.pfc.pause_at=100KB", "switch.pfc.headroom=50KB", change});
  };
  EXPECT_THAT(findings("egress-limit", "switch.egress_limit=1200000"), IsEmpty());
  EXPECT_EQ(findings("egress-limit", "switch.egress_limit=1199999").size(), 1);
  EXPECT_THAT(findings("egress-limit", "switch.egress_limit=140KB").at(0).message, HasSubstr("one alone 150 KB"));
  EXPECT_THAT(findings("pfc-before-ecn", "switch.ecn.min=99KB"), IsEmpty());
  EXPECT_THAT(findings("pfc-before-ecn", "switch.ecn.min=799KB").at(0).message, HasSubstr("spread over several ports"));
  EXPECT_THAT(findings("pfc-before-ecn", "switch.ecn.min=800KB").at(0).message, HasSubstr("even an incast from all 8"));
}

// With alpha = 1 the first of two senders can take half of the pool and the second a quarter, not a third each.
TEST(CheckRules, DynamicThresholdsAreTakenAtTheirWorst) {
  const auto passes = [](const char* limit) {
    return found("egress-limit", star_text(3), {"switch.buffer=100MB", "switch.pfc.alpha=1", limit}).empty();
  };
  EXPECT_FALSE(passes("switch.egress_limit=74MB"));
  EXPECT_TRUE(passes("switch.egress_limit=76MB"));
}

// 4,096 of payload, and IPv4 20, UDP 8, BTH 12, RETH 16 and ICRC 4.
TEST(CheckRules, TheMtuMustHoldTheFirstPacket) {
  EXPECT_THAT(found("mtu", clos, {"switch.mtu=4156"}), IsEmpty());
  EXPECT_EQ(found("mtu", clos, {"switch.mtu=4155"}).size(), 1);
}

// UET has 88 bytes from IP on, and 4 more with credits. MRC has an address in every packet.
TEST(CheckRules, TheMtuMustHoldTheTransportsHeaders) {
  for (const auto& [transport, control, size] :
       {std::tuple("uet", "nscc", 4184), {"uet", "rccc", 4188}, {"mrc", "nscc", 4156}}) {
    for (const int mtu : {size - 1, size}) {
      EXPECT_EQ(found("mtu", clos,
                      {fmt::format("nic.transport={}", transport), fmt::format("nic.uet.cc={}", control),
                       fmt::format("switch.mtu={}", mtu)})
                    .size(),
                mtu < size ? 1 : 0)
          << transport << mtu;
    }
  }
}

// The two hops that differ can each hold 400 KB at 100G: 64 us. A detour of 50 us adds to it.
TEST(CheckRules, TheFlowletGapMustCoverQueuesAndCables) {
  const std::string detour =
      "[topology]\nkind = 'custom'\nhosts = 2\ndelay = '1us'\nlinks = [['host0', 'a'], ['host1', 'b'], ['a', 'near'], "
      "['near', 'b'], ['a', 'far'], { ends = ['far', 'b'], delay = '51us' }]";
  for (const auto& [toml, spread] : {std::pair(clos, 64), std::pair(detour, 114)}) {
    for (const int gap : {spread - 1, spread}) {
      const auto findings = found("flowlet-gap", toml,
                                  {"switch.balance.mode=flowlet", fmt::format("switch.balance.flowlet_gap={}us", gap)});
      EXPECT_EQ(findings.size(), gap < spread ? 1 : 0) << gap;
    }
  }
}

TEST(CheckRules, UnreachableHostsAreNamed) {
  const auto cut = [](const char* down) { return found("unreachable", clos, {std::string("topology.down=") + down}); };
  EXPECT_THAT(cut("[['host5', 'leaf1']]").at(0).where, ElementsAre("host5"));
  EXPECT_THAT(cut("[['leaf1', 'spine0'], ['leaf1', 'spine1']]").at(0).message,
              AllOf(StartsWith("host4"), HasSubstr("12 hosts")));
  const std::string crossed = clos + "down = [['leaf0', 'spine1'], ['leaf1', 'spine0']]";
  EXPECT_THAT(found("unreachable", crossed), IsEmpty());
  EXPECT_THAT(found("unreachable", crossed + "\n[[tenant]]\nname = 'a'\nhosts = '0-3'", {"routing.mode=up-down"}),
              IsEmpty());
  EXPECT_EQ(found("unreachable", crossed, {"routing.mode=up-down"}).at(0).severity, error);
  EXPECT_THAT(found("unreachable", "topology = { kind = 'custom', hosts = 2, links = [[0, 1]] }"), IsEmpty());
}

TEST(CheckRules, HostsThatFaultsCutOffAreNamed) {
  const auto cut = [](const std::string& faults, const std::string& down = "[]") {
    return found("unreachable", "fault = [" + faults + "]\n" + clos, {"topology.down=" + down});
  };
  const std::string uplink = "{ kind = 'link-down', link = ['leaf1', 'spine0'] }";
  EXPECT_THAT(cut(uplink), IsEmpty());

  const std::vector<Finding> dead_leaf = cut("{ kind = 'switch-down', switch = 'leaf1', at = '1ms' }");
  ASSERT_EQ(dead_leaf.size(), 1);
  EXPECT_EQ(dead_leaf[0].severity, error);
  EXPECT_THAT(dead_leaf[0].where, ElementsAre(HasSubstr(":1:"), "host4", "host5", "host6", "host7"));

  // Both uplinks are down only while the two outages overlap.
  const std::string outage = "{ kind = 'link-down', link = ['leaf1', 'spine0'], at = '1ms', duration = '2ms' }, ";
  const std::vector<Finding> overlap = cut(outage + "{ kind = 'switch-down', switch = 'spine1', at = '2ms' }");
  ASSERT_EQ(overlap.size(), 1);
  EXPECT_EQ(overlap[0].severity, Severity::warning);
  EXPECT_THAT(overlap[0].message, AllOf(StartsWith("host4"), HasSubstr("at 2 ms"), HasSubstr("12 hosts")));
  EXPECT_THAT(cut(outage + "{ kind = 'switch-down', switch = 'spine1', at = '4ms' }"), IsEmpty());

  // A host that is cut off from the start is not blamed on the fault as well.
  EXPECT_EQ(cut(uplink, "[['host5', 'leaf1']]").size(), 1);
}

TEST(CheckRules, TheFrontEndIsANetworkApart) {
  const std::string toml =
      "[topology]\nkind = 'rail'\nservers = 3\ngpus_per_server = 4\nfront_end = { storage = 2, hosts_per_leaf = 2 }\n";
  EXPECT_THAT(found("unreachable", toml), IsEmpty());
  EXPECT_EQ(found("unreachable", toml + "rail_only = true").at(0).severity, note);
  // front0 and front1 are numbered next to front2, but share no server with it.
  const std::vector<Finding> cut =
      found("unreachable", toml + "down = [['front-leaf0', 'front-spine0'], ['front-leaf0', 'front-spine1']]");
  ASSERT_EQ(cut.size(), 1);
  EXPECT_EQ(cut[0].severity, error);
  EXPECT_THAT(cut[0].message, AllOf(StartsWith("front0"), HasSubstr("3 hosts")));
}

TEST(CheckWaivers, TurnFindingsIntoNotesForTheNodesThatTheyName) {
  const std::string toml =
      "switch.pfc.headroom = '20KB'\n" + clos + "[[check.waive]]\nrule = 'headroom'\nreason = 'lab'\n";
  EXPECT_FALSE(checked(toml).has_errors());
  EXPECT_THAT(check_before_run(Model(scenario_of(toml))).errors, IsEmpty());
  EXPECT_THAT(found("headroom", toml).at(0).message, StartsWith("waived (lab)"));
  const std::vector<Finding> partly = found("headroom", toml + "nodes = 'leaf*'");
  ASSERT_EQ(partly.size(), 2);
  EXPECT_EQ(partly[0].severity, error);
  EXPECT_THAT(partly[0].message, AllOf(StartsWith("spine0"), HasSubstr("7 more ports")));
  EXPECT_EQ(found("unused-waiver", toml, {"switch.pfc.headroom=auto"}).size(), 1);
}

TEST(CheckWaivers, LeaveTheVerdictAlone) {
  const CheckResult result =
      checked(ring_text(5) + "[check]\nwaive = { rule = 'deadlock-cycle', reason = 'a demonstration' }");
  EXPECT_FALSE(result.has_errors());
  EXPECT_EQ(result.deadlock_free, false);
}

TEST(CheckWaivers, NeedAKnownRuleAndAReason) {
  const auto refused = [](const std::string& keys) { return refusal([&] { checked(star_text(2) + keys); }); };
  EXPECT_THAT(refused("[[check.waive]]\nrule = 'headrom'\nreason = 'x'"),
              AllOf(HasSubstr("test.toml:5"), HasSubstr("\"headroom\"")));
  EXPECT_THAT(refused("[[check.waive]]\nrule = 'headroom'"), HasSubstr("reason"));
  EXPECT_THAT(refused("[[check.waive]]\nrule = 'headroom'\nreason = ' '"), HasSubstr("reason is empty"));
  EXPECT_THAT(refused("[check]\nwaive = ['headroom']"), HasSubstr("[[check.waive]]"));
}

}  // namespace
}  // namespace nodrop::testing
