// Which ports an import joins, and the routing that it finds.

#include <gmock/gmock.h>

#include "formats/config_support.hpp"

namespace nodrop::testing {
namespace {

using ::testing::HasSubstr;

TEST(ConfigCabling, EverySourceGivesTheSameLink) {
  const std::vector<NamedText> sources = {
      {"x.csv", "Cables\nside_a_device;side_a_name;side_b_device;side_b_name\nA;Et1;b;Ethernet2\n"},
      {"x.csv", "StartDevice,StartPort,EndDevice,EndPort,BandWidth\na,Ethernet1,b,Ethernet2,100000\n"},
      {"x.csv",
       "Node Type,Node,Node Interface,Peer Type,Peer Node,Peer Interface\nleaf,a,Ethernet1,spine,b,Ethernet2\n"},
      {"x.dot", "graph G {\n// a comment\n\"a\":\"Ethernet1\" -- b:Ethernet2 [x=\"1\"]\n}\n"},
      {"x.yml", "topology:\n  nodes:\n    a: {}\n  links:\n    - endpoints: [\"a:eth1\", \"b:et2\"]\n"},
      {"x.json",
       R"({"content": {"links": [[{"node": "a", "interface": "Ethernet1"}, {"node": "b", "interface": "Ethernet2"}],
                     [{"node": "a", "interface": "Ethernet2"}, "outbound"]]}})"},
      {"lldp-a.json", R"({"lldp": {"interface": {"Ethernet1": {"chassis": {"b.example.com": {}},
                          "port": {"id": {"type": "ifname", "value": "Ethernet2"}}}}}})"},
      {"a.json", R"(// saved on Monday
                   {"lldpNeighbors": [{"port": "Ethernet1", "neighborDevice": "b", "neighborPort": "Ethernet2"}]})"},
      {"x.txt",
       "a#show lldp neighbors\nPort  Neighbor Device ID  Neighbor Port ID  TTL\nEt1  b  Ethernet2  120\nMa1  b  Ma1  "
       "120\n"},
      {"a.txt", "Device ID  Local Intf  Hold-time  Capability  Port ID\nb.example.com\n  Eth1  120  BR  Eth2\n"},
      {"a.txt", "Ethernet1 has 1 neighbors:\nPort ID type :name\nPort ID :Ethernet2\nSystem name :b\n"},
      {"a.cfg", eos_switch("a", "   description P2P_LINK_TO_B_Ethernet2\n")}};
  for (const NamedText& source : sources) {
    const ImportedFolder in({{"a.cfg", eos_switch("a")}, {"b.cfg", eos_switch("b")}, source});
    EXPECT_EQ(in.peer("a:Ethernet1"), "b:Ethernet2") << source.text;
    EXPECT_EQ(in.fabric.host_count, 2U) << source.text;
  }
}

TEST(ConfigCabling, NeighboursInJsonAreInTheOrderOfTheirPorts) {
  const ImportedFolder in({{"a.json", R"({"lldpNeighbors": {
      "Ethernet10": {"lldpNeighborInfo": [{"systemName": "gpu1"}]},
      "Ethernet2": {"lldpNeighborInfo": [{"systemName": "gpu2"}]}}})"}});
  EXPECT_LT(in.id("a:Ethernet2"), in.id("a:Ethernet10"));
}

TEST(ConfigCabling, LoopsGetNoHostAndPatchPanelsAreNamed) {
  const ImportedFolder in({{"a.cfg", eos_switch("a", "", "interface Ethernet3\n   mtu 9000\n")},
                           {"x.csv",
                            "side_a_device,side_a_name,side_b_device,side_b_type,side_b_name\n"
                            "a,Et1,a,dcim.interface,Et2\na,Et3,panel,dcim.frontport,01\n"}});
  EXPECT_EQ(in.fabric.host_count, 1U);
  EXPECT_EQ(in.peer("a:Ethernet3"), "a-Ethernet3");
  EXPECT_THAT(in.said("not-read"), ::testing::ContainsRegex("patch panel[^;]*x.csv:3:"));
}

TEST(ConfigCabling, SpreadsheetNumbersAreReadOrRefused) {
  const auto with = [](const std::string& cells) {
    return std::vector<NamedText>{{"a.cfg", eos_switch("a")},
                                  {"x.csv", "type;device;port;peer;peer port;speed;length\ndac;a;Et1;h;p;" + cells}};
  };
  const ImportedFolder in(with("4E+05;2E+01"));
  EXPECT_EQ(in.speed("a:Ethernet1"), 400_Gbps);
  EXPECT_EQ(in.fabric.ports[in.id("a:Ethernet1")].delay, 100_ns);
  EXPECT_THAT(refusal([&] { const ImportedFolder refused(with("400;1")); }), HasSubstr("needs its unit"));
  EXPECT_THAT(refusal([&] { const ImportedFolder refused(with("400G;1.250")); }), HasSubstr("or a thousands mark"));
  EXPECT_THAT(in.said("unused-column"), HasSubstr("\"type\""));
}

TEST(ConfigCabling, UnitsCountWhereverTheyStand) {
  for (const char* table : {"device,port,peer,peer port,speed (Gbps),length (km)\na,Et1,h,p,1600,1.25",
                            "device,port,peer,peer port,speed_gbps,Length in cm\na,Et1,h,p,1600,125000",
                            "device,port,peer,peer port,speed,length\n,,,,Tb/s,[km]\na,Et1,h,p,1.6,1.25",
                            "device,port,peer,peer port,speed,length,unit\na,Et1,h,p,1.6T,1.25,Kilometers",
                            "device;port;peer;peer port;speed;length\na;Et1;h;p;1.600.000;1.250\na;Et2;i;p;;2,5",
                            "note\tdevice\tport\tpeer\tpeer port\tspeed\tlength\n\ta\tEt1\th\tp\t1600G\t1250",
                            "graph {\na:Et1 -- h:p [speed=\"1600G\", length=1250]\n}"}) {
    const ImportedFolder in({{"a.cfg", eos_switch("a")}, {"x", table}});
    EXPECT_EQ(in.speed("a:Ethernet1"), 1600_Gbps) << table;
    EXPECT_EQ(in.fabric.ports[in.id("a:Ethernet1")].delay, 1250 * 5_ns) << table;
  }
}

TEST(ConfigCabling, AddressesWinOverDescriptionsAndTheConflictIsNamed) {
  const ImportedFolder in({{"a.cfg", eos_switch("a", "   description b:Ethernet1\n   ip address 10.0.0.0/31\n")},
                           {"b.cfg", eos_switch("b", "", "   ip address 10.0.0.1/31\n")}});
  EXPECT_EQ(in.peer("a:Ethernet1"), "b:Ethernet2");
  EXPECT_THAT(in.said("cabling-conflict"), HasSubstr("a.cfg:4:"));
  EXPECT_THAT(in.said("cabling-conflict"), HasSubstr("a.cfg:5:"));
}

TEST(ConfigRouting, SharedAsNumbersAndStaticRoutes) {
  const auto fabric = [](const std::string& second_as, const std::string& route) {
    const std::string host = "interface Ethernet3\n   ip address 10.9.";
    const std::string first_leaf = host + "1.0/31\nrouter bgp 1\n" + route, uplink = "   ip address 10.0.0.1/31\n";
    return std::vector<NamedText>{
        {"l1", eos_switch("l1", uplink, first_leaf)},
        {"l2", eos_switch("l2", "", host + "2.0/31\nrouter bgp 2\n")},
        {"s1", eos_switch("s1", "", "router bgp 9\n")},
        {"s2", eos_switch("s2", "", "router bgp " + second_as + '\n')},
        {"c", "graph {\nl1:Et1 -- s1:Et1; l1:Et2 -- s2:Et1; l2:Et1 -- s1:Et2; l2:Et2 -- s2:Et2\n}"}};
  };
  EXPECT_EQ(ImportedFolder(fabric("9", "")).fabric.routing.mode, RoutingMode::up_down);
  EXPECT_EQ(ImportedFolder(fabric("8", "")).fabric.routing.mode, RoutingMode::shortest);
  for (const auto& [prefix, paths] : {std::pair{"10.9.2.0/31", 1U}, {"0.0.0.0/0", 2U}}) {
    const ImportedFolder in(fabric("8", "ip route " + std::string(prefix) + " 10.0.0.0\n"));
    EXPECT_EQ(in.fabric.routes.next_hops(in.fabric, in.fabric.ids.at("l1"), 1).size(), paths) << prefix;
  }
}

TEST(ConfigCabling, AListWithoutRowsIsNamed) {
  const ImportedFolder in({{"a.cfg", eos_switch("a")}, {"x.csv", "device,port,peer,peer port\n"}});
  EXPECT_THAT(in.said("not-read"), HasSubstr("x.csv"));
}

TEST(ConfigCabling, AColumnThatIsMissingIsNamed) {
  const NamedText list{"x.csv", "device,port,peer\na,Et1,h\n"};
  const ImportedFolder in({{"a.cfg", eos_switch("a")}, list});
  EXPECT_THAT(in.said("not-read"), ::testing::ContainsRegex("no column `side_b_name`[^;]*x.csv:1:"));
  EXPECT_THAT(refusal([&] { find_importer("config").read({{in.folder.path(list.name)}}); }),
              HasSubstr("no column `side_b_name`"));
}

TEST(ConfigCabling, AMachinesOnlyPortIsNotForManagement) {
  const ImportedFolder in({{"x.csv",
                            "device,port,peer,peer port\ndgx1,eth0,tor,swp1\ndgx2,eth0,tor,swp2\n"
                            "tor,eth0,oob,swp1\n"}});
  EXPECT_EQ(in.fabric.host_count, 2U);
  EXPECT_EQ(in.peer("tor:swp2"), "dgx2");
}

}  // namespace
}  // namespace nodrop::testing
