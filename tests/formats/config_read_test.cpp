// Each dialect's constructs, with what the device would make of them.

#include <gmock/gmock.h>

#include "core/random.hpp"
#include "core/text.hpp"
#include "formats/config_support.hpp"

namespace nodrop::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr PrioritySet three = PrioritySet::only(3);

const std::string eos = R"(hostname sw
qos map dscp 40 to traffic-class 3
qos map traffic-class 3 to tx-queue 5
priority-flow-control pause watchdog default timeout 0.2
platform trident mmu queue profile BIG
   ingress threshold 1/16
   ingress headroom cells 1000
!
platform trident mmu queue profile BIG apply
qos profile ROCE
   qos trust dscp
   priority-flow-control on
   priority-flow-control priority 3 no-drop
   !
   uc-tx-queue 5
      no priority
      bandwidth percent 60
      random-detect ecn minimum-threshold 100 kbytes maximum-threshold 20 microseconds max-mark-probability 30
      shape rate 40 percent
!
int Et1-2
   speed 200g-4
   service-profile ROCE
!
interface Ethernet2
   priority-flow-control priority 3 drop
!
interface Ethernet3
!
interface Management1
   ip address 192.0.2.1/24
!
management api http-commands
   shutdown
)";

void expect_eos_port(const ImportedFolder& in) {
  const PortProfile& port = in.port("sw:Ethernet1");
  EXPECT_EQ(in.speed("sw:Ethernet1"), 200_Gbps);
  EXPECT_EQ(port.lossless, three);
  EXPECT_EQ(port.settings->classify(40, {}), 3);
  EXPECT_EQ(port.settings->classify(0, {}), 1);
  EXPECT_EQ(port.queues[3].ecn_min, 102'400_B);
  EXPECT_EQ(port.queues[3].ecn_max, 500_KB);  // 20 us at 25 bytes a nanosecond
  EXPECT_EQ(port.queues[3].ecn_probability, 0.3);
  EXPECT_EQ(port.queues[3].headroom, 254_KB);
  EXPECT_EQ(port.queues[3].alpha, 1.0 / 16);
  EXPECT_EQ(port.weights[3], 60);
  EXPECT_EQ(port.strict.bits, 0b11000000);  // the queues below 5 are served in turn, as it is
  EXPECT_EQ(port.settings->deadlock.detect, 200_ms);
  EXPECT_TRUE(in.port("sw:Ethernet2").lossless.empty());
  EXPECT_EQ(in.peer("sw:Ethernet3"), "");
  EXPECT_EQ(in.fabric.host_count, 2U);
}

TEST(ConfigRead, EosProfilesRangesAndUnits) {
  const ImportedFolder in({{"a.cfg", eos}});
  expect_eos_port(in);
  EXPECT_THAT(in.said("shaper"), HasSubstr("a.cfg:19:"));
  EXPECT_THAT(in.said("assumed"), HasSubstr("kbyte = 1024"));
  EXPECT_THAT(in.said("assumed"), HasSubstr("cell = 254"));
}

TEST(ConfigRead, CapturesReadLikeCleanFiles) {
  std::string flat,
      paged = "Last login: today\nsw>enable\nsw#show running-config\nbanner motd\ninterface Ethernet9\n mtu 1\nEOF\n";
  std::string wide = "\xff\xfe";
  for (const std::string_view line : split_lines(eos)) {
    flat.append(trim(line)) += '\n';
    paged.append(" --More-- \b\b\b\b\b\b\b\b\b\b\x1b[K").append(line) += "\r\n";
  }
  for (const char c : eos) wide += {c, '\0'};
  for (const std::string& text : {flat, paged + "sw#", wide}) expect_eos_port(ImportedFolder({{"a.txt", text}}));
}

TEST(ConfigRead, WhatIsTypedOrShownLaterBelongsToTheSameSwitch) {
  const std::vector<std::string> sessions = {
      "sw#show run\nhostname sw\ninterface Ethernet1\n   mtu 1400\nsw#show clock\n12:00\nsw#configure\n"
      "sw(config)#int et1\nsw(config-if-Et1)#mtu 4000\n",
      "sw#show run int et2\ninterface Ethernet2\n   mtu 1400\nsw#show run int et1\ninterface Ethernet1\n   mtu 4000\n",
      "[~sw] dcb pfc\n[~sw] display interface brief\nInterface PHY\n[~sw-25GE1/0/1] jumboframe enable 4022\n",
      "system {\n  host-name sw;\n}\ninterfaces {\n  et-0/0/0 { mtu 1400; }\n}\nset interfaces et-0/0/0 mtu 4014\n",
      "- set:\n    system: {hostname: sw}\n    interface: {swp1: {link: {state: {up: {}}}}}\n"
      "nv set interface swp1 link mtu 4000\n",
      R"({"DEVICE_METADATA": {"localhost": {"hostname": "sw"}}, "PORT": {"Ethernet0": {"mtu": "4000",)"
      "\"admin_status\": \"up\"}}}\nadmin@sw:~$ exit\n"};
  for (const std::string& text : sessions) {
    const ImportedFolder in({{"a.log", text}});
    ASSERT_EQ(in.fabric.switch_count(), 1U) << text;
    EXPECT_EQ(in.fabric.nodes.back().name, "sw") << text;
    EXPECT_EQ(in.fabric.profile(in.fabric.nodes.back().first_port).settings->mtu, 4000_B) << text;
  }
  const ImportedFolder two({{"a.log", "a#sh run\ninterface Ethernet1\n mtu 9000\nb#sh run\ninterface Ethernet1\n"}});
  EXPECT_EQ(two.fabric.switch_count(), 2U);
}

TEST(ConfigRead, JunosSpeedsUnderChassis) {
  const ImportedFolder in(
      {{"sw.conf",
        "set chassis fpc 0 pic 0 port 1 channel-speed 25g\nset chassis fpc 0 pic 0 port 2 speed 40g\n"
        "set interfaces et-0/0/1:3 mtu 9000\nset interfaces et-0/0/2 mtu 9000\n"}});
  EXPECT_EQ(in.speed("sw:et-0/0/1:3"), 25_Gbps);
  EXPECT_EQ(in.speed("sw:et-0/0/2"), 40_Gbps);
}

TEST(ConfigRead, AssumptionsFillOnlyWhatTheFilesLeaveOut) {
  const ImportedFolder in({{"a.cfg", eos}},
                          {"kbyte=1000", "s*:chip=spectrum4", "cable=2m", "ecn.probability=0.5", "pfc.reserve=1920"});
  const QueueProfile& queue = in.port("sw:Ethernet1").queues[3];
  EXPECT_EQ(queue.ecn_min, 100_KB);
  EXPECT_EQ(queue.headroom, 192_KB);
  EXPECT_EQ(queue.ecn_probability, 0.3);
  EXPECT_EQ(queue.reserve, 1920_B);
  EXPECT_EQ(in.fabric.ports[in.id("sw:Ethernet1")].delay, 10_ns);
  EXPECT_THAT(in.said("assumed"), Not(HasSubstr("kbyte")));
  EXPECT_THAT(refusal([] { ImportedFolder({{"a.cfg", eos}}, {"cabel=2m"}); }), HasSubstr("\"cable\""));
  EXPECT_THAT(refusal([] { ImportedFolder({{"a.cfg", eos}}, {"leaf:cable=2m"}); }), HasSubstr("no switch"));
}

TEST(ConfigRead, NxosJoinsItsThreePolicies) {
  const ImportedFolder in({{"a.cfg", R"(hostname sw
class-map type qos match-any ROCE
  match dscp 24-25,af31
policy-map type qos IN
  class ROCE
    set qos-group 1
class-map type network-qos NQ
  match qos-group 1
policy-map type network-qos NET
  class type network-qos NQ
    mtu 4500
    pause buffer-size 90000 pause-threshold 50000 resume-threshold 30000 pfc-cos 3
policy-map type queuing OUT
  class type queuing c-out-8q-q7
    priority level 1
  class type queuing c-out-8q-q1
    bandwidth remaining percent 70
    random-detect minimum-threshold 1 mbytes maximum-threshold 2 mbytes drop-probability 7 weight 0 ecn
  class type queuing c-out-8q-q-default
    random-detect minimum-threshold 1 mbytes maximum-threshold 2 mbytes drop-probability 7 weight 0
system qos
  service-policy type network-qos NET
  service-policy type queuing output OUT
hardware profile dlb
  mode flowlet
interface port-channel5
  service-policy type qos input IN
interface Ethernet 1/1-1/2
  speed 25000
  mtu 9216
  priority-flow-control mode on
  channel-group 5 mode active
interface Eth1/3
  service-policy type qos input MISSING
)"}});
  const PortProfile& port = in.port("sw:Ethernet1/2");
  EXPECT_EQ(port.lossless, three);
  EXPECT_EQ(port.settings->classify(26, {}), 3);  // qos-group 1 is paused as priority 3
  EXPECT_EQ(port.settings->classify(27, {}), 0);
  EXPECT_EQ(port.settings->mtu, 4500_B);
  EXPECT_EQ(port.queues[3].pause_at, 50_KB);
  EXPECT_EQ(port.queues[3].headroom, 40_KB);
  EXPECT_EQ(port.queues[3].resume_offset, 20_KB);
  EXPECT_EQ(port.queues[3].ecn_min, 1'048'576_B);
  EXPECT_EQ(port.queues[0].ecn, EcnMode::off);
  EXPECT_EQ(port.weights[3], 70);
  EXPECT_EQ(port.settings->balance.flowlet_gap, 500_us);
  EXPECT_EQ(in.peer("sw:Ethernet1/1"), in.peer("sw:Ethernet1/2"));
  EXPECT_TRUE(in.port("sw:Ethernet1/3").lossless.empty());
  EXPECT_THAT(in.said("undefined-profile"), HasSubstr("a.cfg:34:"));
}

TEST(ConfigRead, VrpAsTypedAtItsPrompts) {
  const ImportedFolder in({{"a.txt", R"([~sw] low-latency fabric
[*sw-low-latency-fabric] qos dynamic-ecn-threshold target-delay 120
[*sw-low-latency-fabric] qos fast-cnp enable
[~sw] dcb pfc rdma
[*sw-dcb-pfc-rdma] priority 4 to 5
[*sw-dcb-pfc-rdma] priority 4 deadlock-detect time 2
[~sw] diffserv domain d
[*sw-dsdomain-d] ip-dscp-inbound 10 phb af4 green
[~sw-25GE1/0/7] dcb pfc enable rdma mode manual
[~sw-25GE1/0/7] trust dscp
[~sw-25GE1/0/7] trust upstream d
[~sw-25GE1/0/7] qos drr 0 to 5
[~sw] load-balance ecmp dynamic enable
)"}});
  const PortProfile& port = in.port("sw:25GE1/0/7");
  EXPECT_EQ(in.speed("sw:25GE1/0/7"), 25_Gbps);
  EXPECT_EQ(port.lossless.bits, 0b110000);
  EXPECT_EQ(port.strict.bits, 0b11000000);
  EXPECT_EQ(port.settings->classify(10, {}), 4);
  EXPECT_EQ(port.queues[4].ecn, EcnMode::dynamic);
  EXPECT_EQ(port.settings->ecn.target_delay, 120_us);
  EXPECT_EQ(port.settings->deadlock.detect, 20_ms);
  EXPECT_TRUE(port.settings->viq && port.settings->cnp.fast);
  EXPECT_EQ(port.settings->balance.mode, BalanceMode::flow);
}

TEST(ConfigRead, VrpPercentagesAndHooks) {
  const ImportedFolder in({{"a.cfg", R"(sysname sw
dcb pfc
 priority 3 4
#
drop-profile p
 ecn low-limit 10 high-limit 50 discard-percentage 25
#
interface 100GE1/0/1   // a remark
 trust dscp
 dcb pfc enable mode manual
 qos queue 3 wred p
 qos queue 3 ecn
 qos queue 4 wred p
#
dcb pfc uplink group up
 adjust original-dscp 26 to priority 4 dscp 32
 adjust original-dscp 32 to priority 2 dscp 16
return
)"}},
                          {"queue_buffer=2MB"});
  const PortProfile& port = in.port("sw:100GE1/0/1");
  EXPECT_EQ(port.queues[3].ecn_min, 200_KB);
  EXPECT_EQ(port.queues[3].ecn_max, 1_MB);
  EXPECT_EQ(port.queues[4].ecn, EcnMode::off);
  EXPECT_THAT(in.said("half-configured"), HasSubstr("a.cfg:6:"));
  EXPECT_EQ(port.lossless.bits, 0b11000);
  EXPECT_EQ(port.after_bounce[3], 4);
  EXPECT_FALSE(port.lossless.has(port.after_bounce[4]));
}

TEST(ConfigRead, NvueCommandsAndYamlAgree) {
  const std::string commands = R"(nv set system hostname sw
nv set system message pre-login 'one
nv set qos roce mode lossy'
nv set qos roce
nv set interface swp1 link breakout 2x lanes-per-port 4
nv set interface swp1s0-1,swp2-3 link state up
nv unset interface swp3
nv set interface swp2 qos congestion-control profile low
nv set qos congestion-control low traffic-class 3 ecn enable
nv set qos congestion-control low traffic-class 3 min-threshold 9000
)";
  const std::string yaml = R"(- set:
    system: {hostname: sw}
    qos:
      roce: {enable: on}
      congestion-control: {low: {traffic-class: {'3': {ecn: enable, min-threshold: 9000}}}}
    interface:
      swp1: {link: {breakout: {2x: {lanes-per-port: 4}}}}
      ? swp1s0-1,swp2
      : link: {state: {up: {}}}
      swp2: {qos: {congestion-control: {profile: low}}}
)";
  for (const std::string& text : {commands, yaml}) {
    const ImportedFolder in({{"a", text}});
    EXPECT_EQ(in.fabric.nodes.back().port_count, 3);
    EXPECT_EQ(in.speed("sw:swp1s1"), 400_Gbps);
    EXPECT_EQ(in.port("sw:swp1s1").lossless, three);
    EXPECT_EQ(in.port("sw:swp1s1").queues[3].ecn_min, 150_KB);
    EXPECT_EQ(in.port("sw:swp2").queues[3].ecn_min, 9_KB);
    EXPECT_EQ(in.port("sw:swp2").strict, PrioritySet::only(6));
  }
}

TEST(ConfigRead, SonicOverSeveralFiles) {
  const ImportedFolder in(
      {{"config_db.json", R"({"DEVICE_METADATA": {"localhost": {"hostname": "sw"}},
    "PORT": {"Ethernet0": {"speed": "50000", "admin_status": "up"}, "Ethernet4": {"speed": "50000"}},
    "CABLE_LENGTH": {"X": {"Ethernet0": "40m"}}, "DEVICE_NEIGHBOR": {"Ethernet0": {"name": "gpu", "port": "eth0"}}})"},
       {"qos.json", R"({"DSCP_TO_TC_MAP": {"M": {"5": "3"}},
    "PORT_QOS_MAP": {"Ethernet0,Ethernet4": {"dscp_to_tc_map": "[DSCP_TO_TC_MAP|M]", "pfc_enable": "3,4"}},
    "WRED_PROFILE": {"W": {"ecn": "ecn_all", "green_min_threshold": "1000", "green_max_threshold": "5000"}},
    "QUEUE": {"Ethernet0|3-4": {"wred_profile": "W"}}})"},
       {"pg_profile_lookup.ini",
        "# speed cable size xon xoff threshold\n50000 5m 1 1 1 0\n50000 40m 61280 100 60000 -2\n"}});
  const PortProfile& port = in.port("sw:Ethernet0");
  EXPECT_EQ(in.peer("sw:Ethernet0"), "gpu");
  EXPECT_EQ(in.peer("sw:Ethernet4"), "");
  EXPECT_EQ(in.fabric.ports[in.id("sw:Ethernet0")].delay, 200_ns);
  EXPECT_EQ(port.queues[4].headroom, 60_KB);
  EXPECT_EQ(port.queues[4].reserve, 1280_B);
  EXPECT_EQ(port.queues[4].alpha, 0.25);
  EXPECT_EQ(port.queues[4].ecn_probability, 1);
  EXPECT_EQ(port.settings->classify(26, {}), 0);
  EXPECT_EQ(in.fabric.nic(0).dscp_of(3), 5);
}

TEST(ConfigRead, SonicLookupTableByItself) {
  const NamedText table = {"t.ini",
                           "# speed cable size xon xoff threshold\n25000 5m 9 1 7000 0\n50000 40m 9 1 60000 0\n"};
  const ImportedFolder in({table});
  EXPECT_EQ(in.speed("t:Ethernet1"), 50_Gbps);
  EXPECT_EQ(in.port("t:Ethernet1").queues[3].headroom, 60_KB);
  EXPECT_THAT(refusal([&] { ImportedFolder({table, {"a.cfg", eos}}); }), HasSubstr("no switch uses"));
}

TEST(ConfigRead, JunosQueueIsNotItsPriority) {
  const std::string braces = R"({master:0}
system { host-name sw; }
groups { jumbo { interfaces { <et-*> { mtu 9014; } } } }
apply-groups jumbo;
interfaces {
    et-0/0/1 { number-of-sub-ports 2; speed 200g; }
    et-0/0/1:0 { description "a; { b"; /* a comment; */ }
    inactive: et-0/0/2 { description gone; }
}
class-of-service {
    classifiers { dscp d { forwarding-class RDMA { loss-priority low code-points [ 011010 af32 ]; }
                           forwarding-class CNP { loss-priority low code-points cs6; } } }
    forwarding-classes { class CNP queue-num 3; class RDMA queue-num 4 no-loss pfc-priority 3; }
    congestion-notification-profile { n { input { dscp { code-point 011010 { pfc; } } } } }
    drop-profiles { p { interpolate { fill-level [ 10 40 ]; drop-probability [ 0 50 ]; } } }
    schedulers { s { drop-profile-map loss-priority any protocol any drop-profile p; explicit-congestion-notification; }
                 c { priority strict-high; } }
    scheduler-maps { m { forwarding-class RDMA scheduler s; forwarding-class CNP scheduler c; } }
    interfaces { et-* { congestion-notification-profile n; scheduler-map m; unit * { classifiers { dscp d; } } } }
}
)";
  const ImportedFolder in({{"a.conf", braces}}, {"buffer=80MB"});
  const PortProfile& port = in.port("sw:et-0/0/1:0");
  EXPECT_EQ(in.fabric.nodes.back().port_count, 2);
  EXPECT_EQ(in.speed("sw:et-0/0/1:0"), 200_Gbps);
  EXPECT_EQ(port.settings->mtu, 9000_B);
  EXPECT_EQ(port.lossless, three);
  EXPECT_EQ(port.settings->classify(28, {}), 3);
  EXPECT_EQ(port.settings->classify(48, {}), 6);
  EXPECT_EQ(port.strict, PrioritySet::only(6));
  EXPECT_EQ(port.queues[3].ecn_min, 1_MB);  // a tenth of an eighth
  EXPECT_EQ(port.queues[3].ecn_max, 4_MB);
  EXPECT_THAT(refusal([&] { ImportedFolder({{"a.conf", braces.substr(0, 500)}}); }), HasSubstr("ends inside"));
}

TEST(ConfigNics, OutputGoesToTheHostThatItNames) {
  const ImportedFolder in({{"a.cfg", eos_switch("a")},
                           {"c.csv", "device,port,peer,peer port\na,Et1,gpu1,ens1\na,Et2,gpu2,ens1\n"},
                           {"gpu2.txt", "pfc-cap 8 delay 0\nprio-pfc 0:off 1:on 2:off 3:off 4:off 5:off 6:off 7:off\n"},
                           {"nic.txt",
                            "Priority trust state: dscp\n\tprio:3 dscp:09,08,\nPFC configuration:\n"
                            "\tpriority 0 1 2 3 4 5 6 7\n\tenabled 0 0 0 1 0 0 0 0\ncma_roce_tos: 38\n"}});
  EXPECT_EQ(in.fabric.nic(0).pfc_priorities, three);
  EXPECT_EQ(in.fabric.nic(0).dscp_of(3), 9);
  EXPECT_EQ(in.fabric.nic(1).pfc_priorities, PrioritySet::only(1));
}

TEST(ConfigSafety, SecretsReachNoOutput) {
  const std::string lines =
      "snmp-server community hunter2 ro\nusername qos secret hunter2\ntacacs-server key 7 hunter2\n"
      "unheard-of hunter2\n";
  const ImportedFolder in(
      {{"a.cfg", "qos profile P\n" + lines + "interface Ethernet1\nntp authentication-key 1 md5 hunter2\n"},
       {"b.conf", "set system host-name b\nset snmp community hunter2 class-of-service\n"}});
  std::string all = in.imported.scenario + in.imported.beside.front().text;
  for (const Finding& finding : in.imported.findings) all += to_text(finding);
  all += refusal([] { ImportedFolder({{"a.json", R"({"PORT": {}, "SNMP": "hunter2)"}}); });
  EXPECT_THAT(all, Not(HasSubstr("hunter2")));
}

TEST(ConfigSafety, BrokenFilesAreNamedWithTheirLine) {
  const std::vector<std::string> broken = {"interface Ethernet1\n priority-flow-control priority 9 no-drop\n",
                                           "hostname a\ninterface Ethernet1-99999999\n",
                                           "interface Ethernet1\n mtu 99999999\n",
                                           "interface Ethernet1\n speed 0\n",
                                           "interface Ethernet1\nbanner motd\n",
                                           "nv set qos roce\nnv set system message 'open\n",
                                           "- set:\n   a: [b: }\n",
                                           "{\"PORT\": {\"Ethernet0\":\n{\"speed\": \"fast\"}}}"};
  for (const std::string& text : broken) {
    EXPECT_THAT(refusal([&] {
                  ImportedFolder({{"good.cfg", eos}, {"bad.cfg", text}});
                }),
                HasSubstr("bad.cfg:2"))
        << text;
  }
}

// Whatever is cut off or garbled, the answer is a scenario or an InputError.
TEST(ConfigSafety, DamagedFilesNeverCrash) {
  const Scenario scenario =
      make_scenario(parse_toml("[topology]\nkind = 'star'\nhosts = 1\n[switch]\npfc.pause_at = 99999\n"
                               "ecn.priorities = [3]\ndeadlock.detect = '1s'",
                               "s"),
                    "s");
  const Fabric fabric = build_fabric(scenario);
  Random random(8);
  int refused = 0;
  for (const char* dialect : {"eos", "junos", "nvue", "nxos", "sonic", "vrp"}) {
    const std::vector<NamedText> files = find_exporter(dialect).write(scenario, fabric).files;
    for (int trial = 0; trial < 40; ++trial) {
      std::vector<NamedText> damaged = files;
      std::string& text = damaged[trial % 8 == 0 ? 1 : 0].text;
      for (int cut = 0; cut < 4; ++cut) {
        const std::array<const char*, 7> scraps = {"", "\n", " ", "-", "99999999999999999999", "\"", "\nno "};
        text.replace(random.below(text.size()), random.below(12), scraps[random.below(scraps.size())]);
      }
      refused += refusal([&] { const ImportedFolder in(damaged); }) == "accepted" ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 20);
  EXPECT_LT(refused, 220);
}

}  // namespace
}  // namespace nodrop::testing
