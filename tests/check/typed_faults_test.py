"""Faults and sound settings in the many ways that vendors' guides spell them, and operators type them."""

import json
import re
import shutil
import unittest

from audit_fabrics import COS, TEXTS, add, fabric, field, first, port_map, swap
from program import ProgramTest


def both(*plants):
    def plant(text):
        for each in plants:
            text = each(text)
        return text
    return plant


def table(name, entries):
    def plant(text):
        tables = {**json.loads(text), name: entries}
        return json.dumps({key: value for key, value in tables.items() if value is not None}, indent=1)
    return plant


def typed(prompt, *commands):
    return add("\n" + "\n".join(prompt + command for command in commands))


EOS_LAG = "   channel-group 9 mode active\ninterface Port-Channel9\n   no switchport"
JUNOS_LAG = "set interfaces et-0/0/9 ether-options 802.3ad ae9\n"
JUNOS_GROUP = both(swap("set interfaces et-0/0/9 mtu 9000\n", ""),
                   add("set groups JUMBO interfaces <et-*> mtu 9000\nset apply-groups JUMBO"))
JUNOS_ETS = both(swap("et-0/0/9 scheduler-map MAP", "et-0/0/9 forwarding-class-set G output-traffic-control-profile T"),
                 add(COS + "forwarding-class-sets G class RDMA"),
                 add(COS + "traffic-control-profiles T scheduler-map MAP"))
NXOS_OUT = "  service-policy type qos output X\nclass-map type qos match-any G\n  match qos-group {}\n" \
    "policy-map type qos X\n  class G\n    {}"
YELLOW = first("drop-profile mark\n", "drop-profile mark\n color yellow low-limit 9 high-limit 50\n")

EOS_PROFILE = "interface profile P\n   command mtu 1500\ninterface Ethernet9\n   profile P"
NXOS_PROFILE = "port-profile type ethernet BASE\n  mtu 1500\n  priority-flow-control mode on\n  state enabled\n" \
    "port-profile type ethernet P\n  inherit port-profile BASE\n  state enabled\n" \
    "interface Ethernet1/9\n  inherit port-profile P"
BEFORE = "ip routing\n!\n"
JUNOS_CURVE = swap(COS + "drop-profiles MARK interpolate fill-level [ 1 5 ]\n", "")

# For each dialect, what is done to leaf2, and the finding that must point into its file.
FAULTS = {
    "eos": [
        (add(EOS_PROFILE), "error mtu"),
        (add("   profile UNKNOWN"), "warning not-modelled"),
        (add(BEFORE + "platform sand qos map traffic-class 3 to network-qos 0"), "warning not-modelled"),
        (add("leaf2#show interfaces status\nPort Name Status Vlan Duplex Speed\nEt9 connected routed a-full a-100G"),
         "warning speed-mismatch"),
        (add("leaf2#show interfaces\nEthernet9 is up\n  IP MTU 9000 bytes, BW 100000000 kbit"),
         "warning speed-mismatch"),
        (add("default interface Ethernet9"), "error pfc-mismatch"),
        (add("no qos profile RDMA"), "error pfc-mismatch"),
        (add("   no service-profile RDMA"), "error pfc-mismatch"),
        (add("   no priority-flow-control mode"), "error pfc-mismatch"),
        (add("   priority-flow-control priority 3 drop"), "error pfc-mismatch"),
        (typed("leaf2(config)#", "int et9", "no priority-flow-control"), "error pfc-mismatch"),
        (add("   no qos trust"), "error lossy-class"),
        (add("qos map dscp 24 25 26 to traffic-class 1"), "error lossy-class"),
        (add("interface Vlan10\n   no mtu"), "error mtu"),
        (add("interface Ethernet9.100\n   encapsulation dot1q vlan 100\n   mtu 1500"), "error mtu"),
        (add("interface Ethernet1\n   l2 mru 1518"), "error mtu"),
        (add("interface Ethernet1\n   l2 mtu 1518"), "error mtu"),
        (add(EOS_LAG), "error mtu"),
        (add(EOS_LAG + "\n   mtu 1500"), "error mtu"),
        (add("   speed forced 100gfull"), "error speed-mismatch"),
        (add("   flowcontrol send desired"), "error pause-and-pfc"),
        (add("   storm-control all level 10"), "error policer"),
        (add("   uc-tx-queue 3\n      shape rate 40 percent"), "warning shaper"),
        (add("priority-flow-control pause watchdog action notify-only"), "warning no-watchdog"),
        (add("interface Ethernet9.100\n   qos trust cos"), "warning not-modelled"),
        (add("interface Vlan10\n   service-policy type qos input P"), "warning not-modelled"),
        (add("qos map cos 3 to traffic-class 1"), "warning not-modelled"),
        (add("leaf2#show priority-flow-control\nGlobal PFC : Disabled"), "error lossy-class"),
        (add("leaf2#show priority-flow-control\nPort Active Priorities Failed\nEt9 Yes 3 Yes"), "warning not-read"),
        (add("leaf2#show priority-flow-control\nPort Status Priorities Action Timeout\nEt9 E A W - drop 0.3"),
         "error lossy-class")],
    "nxos": [
        (add(NXOS_PROFILE), "error mtu"),
        (add(NXOS_PROFILE.replace("  state enabled\n", "")), "warning not-modelled"),
        (add(BEFORE + "hardware profile pfc mmu buffer-reservation 0"), "warning not-modelled"),
        (swap("match-any RDMA\n", "match-all RDMA\n  match cos 3\n"), "error lossy-class"),
        (swap("pfc-cos 3", "pfc-cos 3 headroom 1000"), "warning not-modelled"),
        (swap("percent 90\n", "percent 90\n    queue-limit 100 packets\n"), "warning not-modelled"),
        (add("  storm-control unicast level 1"), "warning not-modelled"),
        (add("leaf2# show interface\nEthernet1/9 is up\n  Input flow-control is on, output flow-control is off"),
         "error pause-and-pfc"),
        (add("default interface Ethernet1/9"), "error pfc-mismatch"),
        (add("no policy-map type network-qos NQ"), "error pfc-mismatch"),
        (add("  no priority-flow-control mode on"), "error pfc-mismatch"),
        (add("priority-flow-control override-interface mode off"), "error pfc-mismatch"),
        (add("no class-map type qos match-any RDMA"), "error lossy-class"),
        (swap("policy-map type qos SORT\n", "class-map type qos match-any AF\n  match dscp 24-31\n"
              "policy-map type qos SORT\n  class AF\n"), "error lossy-class"),
        (add(NXOS_OUT.format(3, "set dscp 10")), "error lossy-class"),
        (add(NXOS_OUT.format(3, "police cir 10 gbps")), "error policer"),
        (add("system jumbomtu 1500"), "error mtu"),
        (swap("mtu 9216", "mtu 1500"), "error mtu"),
        (swap("  mtu 9100\n", ""), "error mtu"),
        (add("interface Ethernet1/9.100\n  encapsulation dot1q 100\n  mtu 1500"), "error mtu"),
        (swap("    mtu 9216\n", ""), "error headroom"),
        (add("  priority-flow-control watch-dog-interval on disable-action"), "warning no-watchdog"),
        (add("  service-policy type queuing output default-8q-out-policy"), "warning pfc-before-ecn"),
        (add("vlan configuration 10\n  service-policy type qos input P"), "warning not-modelled"),
        (add("  priority-flow-control mode auto"), "error pfc-mismatch")],
    "vrp": [
        (add(" dcb pfc buffer 3 novelty 7"), "warning not-modelled"),
        (add(BEFORE + "qos burst-mode enhanced slot 1"), "warning not-modelled"),
        (add("<leaf2>display interface\n400GE1/0/9 current state : UP\nSpeed : 100000,  Loopback: NONE"),
         "warning speed-mismatch"),
        (add(" undo dcb pfc enable"), "error pfc-mismatch"),
        (add("interface 400GE1/0/1\n undo trust"), "error lossy-class"),
        (add("interface 400GE1/0/1\n trust upstream none\n trust dscp"), "error lossy-class"),
        (add("interface 400GE1/0/1\n trust 8021p outer"), "error lossy-class"),
        (both(swap("af3 green", "af3 yellow"), YELLOW), "error wred-drops"),
        (add("interface 400GE1/0/9.100\n dot1q termination vid 100\n mtu 1500"), "error mtu"),
        (add(" eth-trunk 9\ninterface Eth-Trunk9\n undo portswitch\n mtu 1500"), "error mtu"),
        (add("<leaf2>display interface 400GE1/0/9\n400GE1/0/9 current state : UP (ifindex: 9)\n"
             "Route Port, The Maximum Transmit Unit is 1500, The Maximum Frame Length is 1518"), "error mtu"),
        (swap(" mtu 9100\n", ""), "warning mtu"),
        (add(" flow-control input"), "error pause-and-pfc"),
        (add("undo drop-profile mark"), "warning pfc-before-ecn"),
        (add(" qos lr cir 100 gbps outbound"), "warning shaper"),
        (add(" qos lr inbound cir 100000"), "error policer"),
        (add("vlan 10\n traffic-policy limit inbound"), "warning not-modelled"),
        (add(" traffic-policy limit inbound"), "warning not-modelled")],
    "junos": [
        (add("set interfaces et-0/0/9 description mtu speed 400g mtu 1514"), "error mtu"),
        (add(COS + "schedulers S3 priority low shaping-rate 1g"), "warning shaper"),
        (add(COS + "shared-buffer ingress buffer-partition lossy percent 9 buffer-partition lossless percent 0"),
         "error lossless-pool"),
        (add("set interfaces et-0/0/9 unit 0 family inet6 mtu 1500"), "warning not-modelled"),
        (add("set vlans gpus forwarding-options filter input F"), "warning not-modelled"),
        (add(COS + "classifiers dscp B forwarding-class RDMA loss-priority low code-points 011010\n" +
             COS + "interfaces et-0/0/9 unit 5 classifiers dscp B"), "warning not-modelled"),
        (add("me@leaf2> show interfaces\nPhysical interface: et-0/0/9, Enabled\n"
             "  Link-level type: Ethernet, MTU: 9000, Speed: 100Gbps, BPDU Error: None"), "warning speed-mismatch"),
        (add("deactivate class-of-service interfaces et-0/0/9"), "error pfc-mismatch"),
        (add("wildcard range delete class-of-service interfaces et-0/0/[8-9] congestion-notification-profile"),
         "error pfc-mismatch"),
        (typed("me@leaf2# ", "edit class-of-service interfaces et-0/0/9", "delete congestion-notification-profile"),
         "error pfc-mismatch"),
        (add("wildcard range set interfaces et-0/0/[1,9] mtu 1514"), "error mtu"),
        (both(JUNOS_GROUP, add("set interfaces et-0/0/9 apply-groups-except JUMBO")), "error mtu"),
        (swap("set interfaces irb unit 10 family inet mtu 9100\n", ""), "error mtu"),
        (add(COS + "forwarding-classes class BULK queue-num 3"), "error lossy-class"),
        (add(COS + "schedulers S3 transmit-rate percent 10 rate-limit"), "error policer"),
        (add("delete class-of-service congestion-notification-profile PAUSE output"), "error class-mismatch"),
        (add("set interfaces irb mtu 1514"), "error mtu"),
        (add(JUNOS_LAG + "set interfaces ae9 unit 0 family inet"), "error mtu"),
        (add("set interfaces et-0/0/9 unit 10 family inet mtu 1500\n"
             "set interfaces et-0/0/9 unit 20 family inet mtu 9000"), "warning mtu"),
        (add("set interfaces et-0/0/9 gigether-options speed 100g"), "error speed-mismatch"),
        (add("delete class-of-service shared-buffer\n" +
             COS + "shared-buffer ingress buffer-partition lossy percent 100"), "error lossless-pool"),
        (add("delete class-of-service shared-buffer egress"), "warning half-configured"),
        (both(first("RDMA loss-priority low", "RDMA loss-priority high"), swap("priority any", "priority low")),
         "warning pfc-before-ecn"),
        (both(first("RDMA loss-priority low", "RDMA loss-priority high"), swap("priority any", "priority high"),
              swap(COS + "schedulers S3 explicit-congestion-notification\n", "")), "error wred-drops"),
        (both(JUNOS_ETS, add(COS + "traffic-control-profiles T shaping-rate percent 10")), "warning shaper"),
        (add("set interfaces et-0/0/1 unit 0 family ethernet-switching filter input F"), "warning not-modelled"),
        (add(COS + "interfaces irb unit 10 rewrite-rules dscp R"), "warning not-modelled"),
        (add(COS + "interfaces et-0/0/9 unit 0 rewrite-rules dscp default"), "warning undefined-profile"),
        (typed("me@leaf2# ", "replace pattern PAUSE with OTHER"), "warning not-modelled")],
    "nvue": [
        (add("sudo nv set interface swp9 link mtu 1500  # for now"), "error mtu"),
        (add("nv config diff; nv set interface vlan10 link mtu 1500 && nv config apply"), "error mtu"),
        (add("net add interface swp9 mtu 1500"), "warning not-modelled"),
        (add("nv set interface swp9 link pause rx on"), "warning not-modelled"),
        (add("nv set system config snippet a file /etc/cumulus/datapath/traffic.conf"), "warning not-modelled"),
        (add("cumulus@leaf2:~$ nv show interface swp9 link\nspeed 100G 400G"), "warning speed-mismatch"),
        (add("nv unset qos roce"), "error pfc-mismatch"),
        (add("nv set qos pfc default-global rx disable"), "error pfc-mismatch"),
        (add("nv set qos mapping default-global trust port"), "error lossy-class"),
        (add("nv set qos traffic-pool bulk switch-priority 0-5"), "error lossy-class"),
        (add("nv set qos traffic-pool default-lossy memory-percent 90"), "error lossless-pool"),
        (add("nv set qos pfc own switch-priority 3\nnv set interface swp9 qos pfc profile own"), "error headroom"),
        (swap("memory-percent 50", "memory-percent 1"), "error lossless-pool"),
        (add("nv set interface swp9.100 link mtu 1500"), "error mtu"),
        (add("nv set interface bond9 bond member swp9\nnv set interface bond9 link mtu 1500"), "error mtu"),
        (add("nv set qos congestion-control red traffic-class 3 red enable\n"
             "nv set interface swp9 qos congestion-control red"), "error wred-drops"),
        (add("cumulus@leaf2:~$ nv show interface swp9 qos roce status\ntrust\n  trust-mode pcp"), "error lossy-class")],
    "sonic": [
        (table("VLAN_SUB_INTERFACE", {"Eth9.10": {"mtu": "1500"}, "Eth9.10|10.0.0.1/31": {}}), "error mtu"),
        (swap(',\n   "pfcwd_sw_enable": "3"', "", 3), "warning no-watchdog"),
        (field("PORT", "Ethernet9", "pfc_asym", "on"), "warning not-modelled"),
        (field("BUFFER_POOL", "ingress_lossless_pool", "percentage", "0"), "warning not-modelled"),
        (table("ACL_RULE", {"DATA|1": {"PACKET_ACTION": "DROP"}}), "warning not-modelled"),
        (add("\nadmin@leaf2:~$ show interfaces status\nInterface Lanes Speed MTU\nEthernet9 1,2 100G 9000"),
         "warning speed-mismatch"),
        (table("PORT_QOS_MAP", None), "error pfc-mismatch"),
        (port_map("tc_to_pg_map", None), "error lossy-class"),
        (both(table("PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", {"P": {"3": "0"}}), port_map("pfc_to_pg_map", "P")),
         "error lossy-class"),
        (lambda text: table("PFC_WD", {**json.loads(text)["PFC_WD"], "GLOBAL": {"BIG_RED_SWITCH": "enable"}})(text),
         "error lossy-class"),
        (field("BUFFER_POOL", "ingress_lossless_pool", "size", "90000"), "error lossless-pool"),
        (both(field("BUFFER_POOL", "ingress_lossless_pool", "xoff", None),
              swap('"out": {', '"thin": {"size": "1248", "xoff": "900000"}, "out": {'),
              field("BUFFER_PG", "Ethernet9|3", "profile", "thin")), "error headroom"),
        (field("BUFFER_POOL", "ingress_lossless_pool", "type", "egress"), "error lossless-pool"),
        (table("CABLE_LENGTH", None), "error headroom"),
        (field("CABLE_LENGTH", "L", "Ethernet9", "0m"), "error headroom"),
        (table("BUFFER_POOL", {"egress_lossless_pool": {"size": "100000000"}}), "error lossless-pool"),
        (both(table("BUFFER_QUEUE", None), field("BUFFER_POOL", "egress_lossless_pool", "size", "0")),
         "error lossless-pool"),
        (both(field("BUFFER_PROFILE", "out", "dynamic_th", None), field("BUFFER_PROFILE", "out", "static_th", "0")),
         "error egress-limit"),
        (field("BUFFER_POOL", "egress_lossless_pool", "mode", "static"), "warning half-configured"),
        (table("DEFAULT_LOSSLESS_BUFFER_PARAMETER", {"A": {"over_subscribe_ratio": "4"}}), "warning headroom-pool"),
        (both(field("SCHEDULER", "SP", "pir", "1000"), port_map("scheduler", "SP")), "warning shaper"),
        (table("FLEX_COUNTER_TABLE", {"PFCWD": {"FLEX_COUNTER_STATUS": "disable"}}), "warning no-watchdog"),
        (typed("admin@leaf2:~$ ", "sudo config interface pfc priority Ethernet9 3 off"), "warning not-read"),
        (typed("root@leaf2:~# ", "config interface mtu Ethernet9 1500"), "warning not-read")]}

SOUND = {
    "eos": [both(swap("   mtu 9000\n", ""), swap("   mtu 9100\n", ""),
                 first("qos map", "interface defaults\n   mtu 9000\n!\nqos map")),
            add(EOS_PROFILE + "\n   mtu 9000"), add(BEFORE + "ip access-list BGP-QoS\n   10 permit ip any any"),
            both(swap("   speed 400g\n", ""),
                 add("leaf2#show interfaces status\nPort Status Vlan Duplex Speed\nEt9 connected routed full 400G")),
            add(EOS_LAG + "\n   mtu 9000"), add("   no shape rate\n   no l2 mru\n   no qos cos")],
    "nxos": [add(NXOS_OUT.format(1, "police cir 10 gbps")), add("system jumbomtu 9216"),
             both(swap("  priority-flow-control mode on\n", ""), add(NXOS_PROFILE + "\n  mtu 9000")),
             add("policy-map type control-plane COPP\nclass ARP\npolice pps 400"),
             swap("percent 90\n", "percent 90\n    queue-limit 10 ms\n")],  # 500 MB at 400G
    "vrp": [swap(" trust dscp\n", ""), YELLOW],  # a routed port trusts DSCP, and takes no `trust`
    "junos": [JUNOS_GROUP, JUNOS_ETS, add(JUNOS_LAG + "set interfaces ae9 mtu 9000"),
              both(JUNOS_CURVE, swap("drop-probability [", "fill-level [ 1 5 ] drop-probability [")),
              both(JUNOS_CURVE, swap("drop-probability [ 0 20 ]",
                                     "fill-level 1 fill-level 5 drop-probability 0 drop-probability 20")),
              both(swap("code-points 011010", "code-points rdma"), add(COS + "code-point-aliases dscp rdma 011010")),
              add(COS + "congestion-notification-profile PAUSE input dscp code-point 011010 mru 9216")],
    "nvue": [add("nv set qos roce mode lossless-single-ipool\n"
                 "nv set qos traffic-pool default-lossy memory-percent 100"),
             add("nv set qos traffic-pool roce-lossless switch-priority 3")],
    # Version 3_0_5 of the database brought pfcwd_sw_enable.
    "sonic": [both(swap(',\n   "pfcwd_sw_enable": "3"', "", 3),
                   table("VERSIONS", {"DATABASE": {"VERSION": "version_2_0_0"}}))]}

PROMPT = "root@gpu1:~# "
NIC_FAULTS = [
    (add(PROMPT + "for i in 0 1; do mlnx_qos -i eth$i --trust pcp; done"), "error class-mismatch"),
    (add(PROMPT + "ethtool --pause eth1 rx on tx on"), "error pause-and-pfc"),
    (add(PROMPT + "echo -1 > /sys/class/infiniband/mlx5_0/tc/1/traffic_class"), "warning roce-unstated"),
    (add("export NCCL_IB_TC=${NCCL_IB_TC:-0}"), "warning lossy-class"),
    (add(PROMPT + "cma_roce_mode -d mlx5_0 -p 1\nIB/RoCE v1"), "warning not-read"),
    (first("Global tclass=106\n", ""), "warning roce-unstated"),
    (first("0   0   0   0\n", "0   0   0   0\ntc: 3 ratelimit: 10.0 Gbps, tsa: vendor\n\t priority:  3\n"),
     "warning shaper"),
    (both(first("Cable len", "Receive buffer size (bytes): 262016,0,0,0,0,0,0,0,\nCable len"),
          first("0   0   0   0\n", "0   0   0   0\n\tbuffer      0   0   0   1   0   0   0   0\n")), "error headroom"),
    (add(PROMPT + "dcb app show dev eth0\ndscp-prio AF31:0 CS6:6"), "error class-mismatch"),
    (add(PROMPT + "dcb pfc set dev eth0 prio-pfc 3:off"), "warning not-read"),
    (add(PROMPT + "mlnx_qos -i eth1 --pfc 0,0,0,0,1,0,0,0"), "error pfc-mismatch")]


class TypedFaults(ProgramTest):
    def found(self, files, within=""):
        shutil.rmtree(self.folder / "c", ignore_errors=True)
        (self.folder / "c").mkdir()
        for name, text in files.items():
            self.write(f"c/{name}", text)
        findings = self.ask("check", "c", status=(0, 1))["findings"]
        return [f"{f['severity']} {f['rule']}" for f in findings if any(within in place for place in f["where"])]

    def planted(self, dialect, plant, name="leaf2.cfg"):
        files = fabric(dialect)
        return {**files, name: plant(files[name])}

    def test_each_fault_is_found_in_its_file(self):
        for dialect, faults in FAULTS.items():
            for number, (plant, finding) in enumerate(faults):
                with self.subTest(dialect=dialect, number=number):
                    self.assertIn(finding, self.found(self.planted(dialect, plant), "c/leaf2.cfg:"))
        for number, (plant, finding) in enumerate(NIC_FAULTS):
            with self.subTest(nic=number):
                self.assertIn(finding, self.found(self.planted("eos", plant, "gpu1.txt"), "c/gpu1.txt:"))

    def test_sound_settings_pass_without_a_word(self):
        for dialect, changes in SOUND.items():
            for number, change in enumerate(changes):
                with self.subTest(dialect=dialect, number=number):
                    self.assertEqual(self.found(self.planted(dialect, change)), [])

    def test_a_long_cable_on_a_switch_that_is_told_nothing(self):
        # 2 km hold 1 MB at 400G, there and back. VRP's default is 256 kbytes, and those of EOS and NX-OS are unknown.
        for dialect, severity in {"eos": "warning", "nxos": "warning", "vrp": "error", "junos": "error",
                                  "nvue": "error", "sonic": "error"}.items():
            with self.subTest(dialect):
                files = self.planted(dialect, swap("30m", "2km"), "cabling.csv")
                self.assertIn(f"{severity} headroom", self.found(files, "c/leaf2.cfg:"))

    def test_a_port_that_leads_outside_is_named_and_fails_nothing(self):
        for description, finding in (("TOR_BMC", "warning uncabled"), ("MLAG_Peer", "warning uncabled"),
                                     ("ibmcloud gpu7", "error lossy-class")):
            with self.subTest(description):
                files = self.planted("eos", add(f"interface Ethernet20\n   description {description}"))
                self.assertEqual(self.found(files)[:1], [finding])

    def test_a_missing_switch_fails_unless_it_is_a_border(self):
        for name, finding in (("tor7", "error not-read"), ("border1", "warning not-read")):
            with self.subTest(name):
                files = self.planted("eos", add(f"spine1,Et3,{name},Ethernet1,5m\n{name},Ethernet2,nas,ens1,5m"),
                                     "cabling.csv")
                self.assertIn(finding, self.found(files))

    def test_a_missing_spine_is_an_error_though_no_other_is_named_like_it(self):
        files = fabric("eos")
        del files["spine1.cfg"]
        self.assertIn("error not-read", self.found(files))

    def test_lengths_and_speeds_of_the_cabling(self):
        for heading in ("meters", "cable_len", "Reach"):
            files = self.planted("junos", both(swap("length", heading), swap("30m", "300m")), "cabling.csv")
            self.assertEqual(self.found(files), ["error headroom"], heading)
        slow = both(swap("length", "speed"), swap("5m", "400G", 4), swap("30m", "100G", 2))
        self.assertEqual(self.found(self.planted("eos", slow, "cabling.csv")), ["warning cabling-conflict"])

    def test_two_nexus_switches_negotiate_pfc_by_default(self):
        files = {name: text.replace("hostname", "feature lldp\nhostname") for name, text in fabric("nxos").items()}
        leave = swap("  priority-flow-control mode on\n", "")
        files["leaf2.cfg"] = leave(files["leaf2.cfg"])
        self.assertEqual(self.found(files), ["error pfc-mismatch"])  # `on` does not negotiate
        files["spine1.cfg"] = leave(files["spine1.cfg"])
        self.assertEqual(self.found(files), ["warning negotiated"])
        files["spine1.cfg"] = files["spine1.cfg"].replace("feature lldp\n", "")
        self.assertEqual(self.found(files)[0], "error lossy-class")

    def test_nexus_ports_on_auto_need_a_peer_that_offers_the_same(self):
        sound = {name: text.replace("hostname", "feature lldp\nhostname") for name, text in fabric("nxos").items()}
        shown = "leaf2# show interface priority-flow-control\nPort Mode Oper(VL bmap) RxPPP TxPPP\n"
        for line in ("", "  priority-flow-control mode auto\n"):
            with self.subTest(line):
                auto = swap("  priority-flow-control mode on\n", line)
                files = {**sound, "leaf2.cfg": auto(sound["leaf2.cfg"])}
                self.assertEqual(self.found(files), ["error pfc-mismatch"])
                files["spine1.cfg"] = auto(sound["spine1.cfg"])
                self.assertEqual(self.found(files), ["warning negotiated"])
                more = "  class type network-qos c-8q-nq4\n    pause pfc-cos 4\n    mtu 9216\nsystem qos"
                files["spine1.cfg"] = files["spine1.cfg"].replace("system qos", more)
                self.assertIn("error lossy-class", self.found(files))
        files = {**sound, "leaf2.cfg": auto(sound["leaf2.cfg"]) + shown + "Ethernet1/9 Auto On (8) 0 0\n"}
        self.assertEqual(self.found(files), [])

    def test_a_tunnel_needs_50_bytes_more(self):
        tunnels = {"eos": add("interface Vxlan1"), "nxos": add("interface nve1"), "vrp": add("interface Nve1"),
                   "nvue": add("nv set nve vxlan enable on"), "junos": add("set vlans gpus vxlan vni 10"),
                   "sonic": table("VXLAN_TUNNEL", {"t": {"src_ip": "10.0.0.1"}})}
        for dialect in TEXTS:  # with or without a frame's header, 4200 bytes hold 4156 but not 4206
            with self.subTest(dialect):
                files = {name: re.sub(r"\b9000\b", "4200", text) for name, text in fabric(dialect).items()}
                self.assertEqual(self.found(files), [])
                files["leaf2.cfg"] = tunnels[dialect](files["leaf2.cfg"])
                self.assertEqual(self.found(files), ["warning mtu"])

    def test_a_fix_keeps_what_a_port_needs_and_its_peers_do_not(self):
        files = self.planted("vrp", swap("30m", "2km"), "cabling.csv")
        for name in ("leaf2.cfg", "spine1.cfg"):
            files[name] += " dcb pfc buffer 3 hdrm 4000 kbytes\n"
        self.assertEqual(self.found(files), [])
        files["leaf2.cfg"] += " undo dcb pfc enable\n"
        files["spine1.cfg"] += " undo dcb pfc enable\n"
        self.found(files)
        self.assertNotIn("undo dcb pfc buffer", self.ask("check", "c", status=1)["findings"][0]["fix"])
        # The class gives the switched ports their MTU, and only its own line gives the routed one more than 1500.
        ports = "".join(f"interface Ethernet1/{n}\n  priority-flow-control mode on\n" for n in (1, 2))
        self.found({"tor.cfg": "hostname tor\nclass-map type qos R\n  match dscp 26\npolicy-map type qos S\n  class R\n"
                    "    set qos-group 3\nclass-map type network-qos R\n  match qos-group 3\n"
                    "policy-map type network-qos N\n  class type network-qos R\n    mtu 4200\n    pause no-drop\n"
                    "system qos\n  service-policy type qos input S\n  service-policy type network-qos N\n" + ports +
                    "interface Ethernet1/9\n  no switchport\n  mtu 9100\n"})
        self.assertEqual(self.ask("check", "c", status=1)["findings"][0]["fix"].splitlines()[1:],
                         ["interface Ethernet1/9", "  priority-flow-control mode on"])

    def test_a_lag_gets_its_mtu_from_a_fix(self):
        files = self.planted("eos", add(EOS_LAG))
        self.found(files)
        [error] = [f for f in self.ask("check", "c", status=1)["findings"] if f["rule"] == "mtu"]
        self.assertEqual(self.found({**files, "leaf2.cfg": files["leaf2.cfg"] + error["fix"]}), [])

    def test_a_vlan_on_every_link_need_not_be_routed(self):
        files = self.planted("eos", swap("9100", "1500"))
        bridged = {name: text.replace("no switchport", "switchport mode trunk") for name, text in files.items()}
        self.assertEqual((self.found(files), self.found(bridged)), (["error mtu"], ["warning mtu"]))

    def test_one_file_is_checked_like_a_folder(self):
        self.write("leaf2.cfg", swap("mtu 9000", "mtu 1500")(fabric("eos")["leaf2.cfg"]))
        self.assertIn("error[mtu]", self.call("check", "leaf2.cfg", status=1).stdout)


if __name__ == "__main__":
    unittest.main()
