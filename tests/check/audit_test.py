"""The daily loop over a folder of configurations, and what exports may hold."""

import json
import re
import unittest
from xml.etree import ElementTree

from audit_fabrics import EOS_PORT, TEXTS, fabric
from program import ProgramTest

WAIVER = '[[check.waive]]\nrule = "{}"\nreason = "storage"\nnodes = "leaf2"\nports = "{}"\n'
SCENARIO = '[topology]\nkind = "leaf-spine"\nleaves = 2\nspines = 2\nhosts_per_leaf = 2\nspeed = "400G"\n' \
    'cable = "49.5m"\n[switch]\nmodel = "tomahawk4"\ndeadlock.detect = "{}"\n'


class Audit(ProgramTest):
    def setUp(self):
        super().setUp()
        self.files = fabric("eos")
        for folder in ("c", "old"):
            (self.folder / folder).mkdir()
            for name, text in self.files.items():
                self.write(f"{folder}/{name}", text)

    def change(self, name, old, new, folder="c"):
        self.write(f"{folder}/{name}", (self.folder / folder / name).read_text().replace(old, new))

    def found(self, *arguments, status=0):
        return [(f["rule"], f["severity"]) for f in self.ask("check", *arguments, status=status)["findings"]]

    def test_waivers_by_port_outlive_an_import(self):
        self.change("leaf2.cfg", "no priority\n", "no priority\n      random-detect drop minimum-threshold 1 kbytes\n")
        self.write("c/intent.toml", WAIVER.format("wred-drops", "Et1-2"))
        for _ in range(2):
            self.call("import", "config", "c", "-o", "f.toml")
            error, waived = self.ask("check", "f.toml", status=1)["findings"]
            self.assertEqual(error["where"][1:], ["leaf2:Ethernet9"])
            self.assertEqual(waived["where"][1:], ["leaf2:Ethernet1", "leaf2:Ethernet2"])

    def test_intent_says_what_the_nics_send_and_where(self):
        (self.folder / "c/gpu1.txt").unlink()
        self.write("c/intent.toml", "[roce]\ndscp = 40\n")
        self.assertIn(("lossy-class", "error"), self.found("c", status=1))
        self.change("leaf2.cfg", "Ethernet2\n   mtu 9000", "Ethernet2\n   mtu 1500")
        self.write("c/intent.toml", '[roce]\nports = ["leaf1:Ethernet1-2", "leaf2:Et1"]\n')
        self.assertEqual(self.found("c"), [])
        self.write("c/intent.toml", '[roce]\nports = ["leaf3:Ethernet1"]\n')
        self.assertIn("intent.toml:2", self.call("check", "c", status=2).stderr)

    def test_no_assumption_bends_to_a_fault_of_every_switch(self):
        (self.folder / "c/gpu1.txt").unlink()
        for name in ("leaf1.cfg", "leaf2.cfg", "spine1.cfg"):
            self.change(name, "26 to traffic-class 3", "26 to traffic-class 2")
        self.assertEqual(self.found("c", status=1), [("lossy-class", "error")])

    def test_uncabled_ports_have_no_hosts_and_no_say(self):
        idle = "".join(f"interface Ethernet{n}\n   mtu 1500\n" for n in range(10, 30))
        self.write("c/leaf2.cfg", self.files["leaf2.cfg"] + idle)
        verdict = self.ask("check", "c")
        self.assertEqual(verdict["findings"], [])
        self.assertIn("leaf2:Ethernet29", json.dumps(verdict["assumptions"]))

    def test_a_cable_on_the_wrong_rail(self):
        third = EOS_PORT.format(port="Ethernet3", mode="switchport access vlan 10")
        for leaf in ("leaf1.cfg", "leaf2.cfg"):
            self.write(f"c/{leaf}", self.files[leaf] + third)
        swapped = "leaf1,Et3,gpu3,eth1,5m\nleaf2,Et3,gpu3,eth0,5m\n"
        self.write("c/cabling.csv", self.files["cabling.csv"] + swapped)
        self.assertEqual([f["where"] for f in self.ask("check", "c")["findings"]],
                         [["c/cabling.csv:8:1", "leaf1:Ethernet3"], ["c/cabling.csv:9:1", "leaf2:Ethernet3"]])

    def test_a_scenario_that_is_older_than_its_files(self):
        (self.folder / "out").mkdir()
        self.call("import", "config", "c", "-o", "out/f.toml")
        self.assertEqual(self.found("out/f.toml"), [])
        self.write("c/leaf3.cfg", "hostname leaf3\n")
        self.assertEqual(self.found("out/f.toml"), [("stale-import", "warning")])
        self.change("leaf2.cfg", "mtu 9000", "mtu 1500")
        self.assertEqual(self.ask("check", "out/f.toml", status=1)["findings"][0]["where"], ["c/leaf2.cfg"])

    def test_only_new_findings_fail_against_the_old(self):
        for folder in ("c", "old"):
            self.change("leaf1.cfg", "Ethernet1\n   mtu 9000", "Ethernet1\n   mtu 1500", folder)
        self.change("leaf1.cfg", "hostname", "! moves every line\nhostname")
        verdict = self.ask("check", "c", "--against", "old", "--strict")
        self.assertEqual((verdict["changes"], verdict["known_findings"]), ([], 1))
        self.change("leaf2.cfg", "Ethernet1\n   mtu 9000", "Ethernet1\n   mtu 1500")
        self.assertEqual(self.ask("check", "c", "--against", "old", status=1)["changes"],
                         [{"key": "switch.mtu", "from": "9KB", "to": 1500, "where": ["leaf2:Ethernet1"]}])

    def test_a_second_fault_of_a_kind_on_a_port_is_new(self):
        scenario = SCENARIO.format("100ms") + "pfc.priorities = [3, 4]\n"
        short = "[[override]]\nnodes = 'leaf0'\npriority = {}\nswitch.pfc.headroom = '{}'\n"
        self.write("old.toml", scenario + short.format(3, "10KB"))
        self.write("new.toml", scenario + short.format(3, "10KB") + short.format(4, "20KB"))
        self.assertEqual(self.found("old.toml", "--against", "old.toml"), [])
        self.assertIn(("headroom", "error"), self.found("new.toml", "--against", "old.toml", status=1))

    def test_a_cable_may_name_its_device_and_port_in_one_cell(self):
        rows = [row.split(",") for row in self.files["cabling.csv"].splitlines()[1:]]
        self.write("c/cabling.csv", "From,To,Length\n" + "".join("{}:{},{} : {},{}\n".format(*row) for row in rows))
        verdict = self.ask("check", "c", "--against", "old", "--strict")
        self.assertEqual((verdict["changes"], verdict["findings"]), ([], []))

    def test_changes_that_the_scenario_has_no_key_for(self):
        self.change("leaf2.cfg", "mtu 9100", "mtu 9050")
        self.write("c/leaf1.cfg", self.files["leaf1.cfg"] + "   shape rate 100\n")
        self.assertEqual(self.ask("check", "c", "--against", "old")["changes"],
                         [{"key": "shaper", "from": None, "to": True, "where": ["leaf1:Ethernet9"]},
                          {"key": "MTU of Vlan10", "from": 9100, "to": 9050, "where": ["leaf2"]}])

    def test_intent_with_a_slip_is_refused_under_any_name(self):
        for text in ('[[check.waiver]]\nrule = "mtu"\n', "[roce\ndscp = 40\n"):
            self.write("c/site.toml", text)
            self.assertIn("site.toml:1", self.call("check", "c", status=2).stderr)

    def test_reports_for_pipelines_keep_text_as_text(self):
        (self.folder / "c/leaf2.cfg").rename(self.folder / "c/leaf2 <&>.cfg")
        self.change("leaf2 <&>.cfg", "hostname leaf2\n", "hostname leaf2\nqos <novel> & 7\n")
        [result] = json.loads(self.call("check", "c", "--format", "sarif").stdout)["runs"][0]["results"]
        self.assertEqual(result["locations"][0]["physicalLocation"],
                         {"artifactLocation": {"uri": "c/leaf2%20%3C%26%3E.cfg"}, "region": {"startLine": 2}})
        for flags, status in (((), 0), (("--strict",), 1)):
            suite = ElementTree.fromstring(self.call("check", "c", "--format", "junit", *flags, status=status).stdout)
            self.assertEqual(len(suite.findall(".//failure")), status)
            self.assertIn("<novel> &", suite.find(".//testcase").get("name"))

    def test_exports_pass_their_own_audit_or_are_refused(self):
        self.write("fast.toml", SCENARIO.format("1ms"))
        for dialect in TEXTS:
            with self.subTest(dialect):
                self.exported(dialect)
                self.assertEqual(self.found(dialect), [])
                self.assertIn("fast.toml:10", self.call("export", dialect, "fast.toml", "-o", "no", status=2).stderr)
        text = {dialect: next((self.folder / dialect).glob("leaf0.*")).read_text() for dialect in TEXTS}
        self.assertRegex(text["vrp"], r"hdrm \d+ kbytes")
        self.assertNotIn("timer", text["vrp"])
        self.assertEqual(text["nvue"].count("mode dwrr"), text["nvue"].count("bw-percent"))
        self.assertRegex(text["nxos"], r"c-out-8q-q7\n +priority level 1")
        self.assertEqual(json.loads(text["sonic"])["CABLE_LENGTH"]["AZURE"]["Ethernet0"], "50m")
        self.assertRegex(text["junos"], r"poll-interval 100\n.* detection 2\n")
        self.assertIn("input cable-length 50", text["junos"])

    def exported(self, dialect, *settings):
        options = [word for setting in settings for word in ("--set", setting)]
        self.call("export", dialect, self.write("s.toml", SCENARIO.format("200ms")), "-o", dialect, *options)
        return next((self.folder / dialect).glob("leaf0.*")).read_text()

    def test_exports_follow_their_vendors_schemas(self):
        self.assertIn("   ingress resume 10000\n", self.exported("eos", "switch.pfc.resume_offset=10000"))
        self.assertRegex(self.exported("junos", "switch.deadlock.detect=3s"), r"poll-interval 300\n.* detection 10\n")
        tables = json.loads(self.exported("sonic", "switch.pfc.pause_at=250000", "switch.egress_alpha=2",
                                          "switch.balance.mode=adaptive"))
        for profile in tables["BUFFER_PROFILE"].values():
            self.assertIn(tables["BUFFER_POOL"][profile["pool"]]["mode"] + "_th", profile)
        self.assertNotIn("ARS_", str(tables))
        self.assertIn("balance.mode = adaptive, since no source", (self.folder / "sonic/assumptions.txt").read_text())
        for dialect, setting in (("junos", "deadlock.detect=100ms"), ("vrp", "pfc.priorities=[1,2,3,4,5]")):
            refused = self.call("export", dialect, "s.toml", "-o", "no", "--set", "switch." + setting, status=2)
            self.assertIn("cannot take", refused.stderr)

    def test_exports_hold_only_what_a_source_shows(self):
        flowlets = "switch.balance.mode=flowlet"
        # Arista's schema: a flow set size of 3 is 1024 entries.
        text = self.exported("eos", flowlets, "switch.balance.table_size=1024", "switch.balance.hash_seed=9")
        self.assertRegex(text, r"\nip hardware fib load-balance distribution dynamic\n.* dynamic flow-set-size 3\n")
        self.assertNotRegex(text, "inactivity|ip load-sharing")
        self.assertRegex(text, r"cannot express switch.balance.hash_seed = 9, since no source")
        self.call("import", "config", "eos", "-o", "back.toml")
        self.assertIn("table_size = 1024", (self.folder / "back.toml").read_text())
        text = self.exported("nxos", "switch.deadlock.recover=1s", "switch.egress_limit=9MB")
        self.assertIn("watch-dog shutdown-multiplier 2\n", text)
        self.assertNotRegex(text, "auto-restore|queue-limit")
        text = self.exported("junos", "switch.egress_alpha=2")
        self.assertIn("nodrop1-0 buffer-dynamic-threshold 8\n", text)
        self.assertNotIn("nodrop1-3 buffer-dynamic-threshold", text)
        self.assertIn("forwarding-table export", text)
        self.assertNotIn("xoff dynamic", self.exported("vrp", "switch.pfc.alpha=0.25"))
        self.assertNotIn("qos fast-cnp", self.exported("vrp", "switch.cnp.fast=true"))
        self.assertRegex(self.exported("vrp", "switch.cnp.fast=true", "switch.profile=low-latency-fabric"),
                         r"low-latency fabric\n( .*\n)* qos fast-cnp enable\n")
        for dialect, setting, cause in (("nxos", "deadlock.detect=2s", "cannot take"),
                                        ("nxos", "balance.hash_seed=0", "from 1 to 4294967295"),
                                        ("nxos", "balance.flowlet_gap=3s", "from 1us to 2s"),
                                        ("eos", "pfc.alpha=16", "cannot take"),
                                        ("junos", "balance.flowlet_gap=1ms", "no source confirms")):
            self.assertIn(cause, self.refusal(dialect, flowlets, "switch." + setting))

    def refusal(self, dialect, *settings):
        options = [word for setting in settings for word in ("--set", setting)]
        scenario = self.write("s.toml", SCENARIO.format("off"))
        return self.call("export", dialect, scenario, "-o", "no", *options, status=2).stderr

    def test_nxos_exports_are_spelt_as_cisco_does(self):
        text = self.exported("nxos", "switch.ecn.min=972500", "switch.ecn.max=3072400", "switch.ecn.probability=0.07",
                             "switch.deadlock.detect=100ms", "switch.balance.hash_seed=7")
        self.assertIn("-threshold 950 kbytes maximum-threshold 3000 kbytes drop-probability 7 weight 0 ecn\n", text)
        self.assertIn("\n    pause pfc-cos 3\n", text)
        self.assertIn("\npriority-flow-control watch-dog-interval on\n", text)
        self.assertIn("\n  priority-flow-control watch-dog-interval on\n", text)
        self.assertIn("\nip load-sharing address source-destination port source-destination universal-id 7\n", text)
        self.assertNotRegex(text, "watch-dog |buffer-size")
        text = self.exported("nxos", "switch.ecn.min=100", "switch.ecn.max=1MB")
        self.assertIn("minimum-threshold 1 kbytes", text)
        self.assertIn("cannot express switch.ecn.min = 100", text)

    def test_nxos_gets_a_watchdog_without_a_peer_to_copy(self):
        self.exported("nxos", "switch.deadlock.detect=off")
        [found] = [f for f in self.ask("check", "nxos")["findings"] if f["rule"] == "no-watchdog"]
        self.assertIn("\npriority-flow-control watch-dog-interval on\n", found["fix"])
        self.assertNotIn("No command", found["fix"])

    def test_exports_keep_to_the_ranges_of_the_schemas(self):
        tables = json.loads(self.exported("sonic", "switch.deadlock.detect=5s", "switch.deadlock.recover=9s"))
        self.assertEqual(tables["PFC_WD"]["GLOBAL"]["POLL_INTERVAL"], "1000")
        self.assertIn("maximum-paths 600\n", self.exported("eos", "topology.hosts_per_leaf=600", "switch.buffer=2GB"))
        self.assertIn("at most 100000 m", self.refusal("nvue", "topology.cable=101km", "switch.buffer=100GB"))

    def test_switches_get_names_that_they_can_have(self):
        long = "s" * 64
        self.write("n.toml", f'[topology]\nkind = "custom"\nhosts = ["g_1", "h"]\n'
                             f'links = [["g_1", "_a_b"], ["h", "{long}1"], ["_a_b", "{long}1"], ["_a_b", "{long}2"]]\n')
        for dialect, names in (("sonic", {"_a_b", long[:56], long[:56] + ".2"}),
                               ("nvue", {"switch-a-b", long + "1", long + "2"})):
            self.call("export", dialect, "n.toml", "-o", dialect)
            self.assertEqual({file.stem for file in (self.folder / dialect).glob("[_s]*")}, names)
            self.assertIn("g_1,", (self.folder / dialect / "cabling.csv").read_text())

    def test_eos_exports_leave_out_what_only_others_show(self):
        text = self.exported("eos", "switch.forwarding=cut-through", "switch.balance.fields=addresses")
        self.assertNotRegex(text, "forwarding-mode|ip load-sharing")
        self.assertRegex(text, r"switch.forwarding = cut-through, since no source")
        self.assertRegex(text, r"switch.balance.fields = addresses, since no source")

    def test_junos_exports_follow_junipers_buffer_rules(self):
        for alpha, index in ((1 / 128, 0), (0.25, 5), (1, 7), (8, 10)):  # from Juniper's table
            self.assertIn(f"lossless dynamic-threshold {index}\n", self.exported("junos", f"switch.pfc.alpha={alpha}"))
        for pool, headroom in (("24MB", 24), ("90MB", 85)):
            text = self.exported("junos", "switch.buffer=100MB", "switch.pfc.headroom_pool=" + pool)
            ingress, egress = ({name: int(share) for name, share in
                                re.findall(way + r" buffer-partition (\S+) percent (\d+)", text)}
                               for way in ("ingress", "egress"))
            self.assertEqual(sum(ingress.values()), 100)
            self.assertEqual(ingress, {**egress, "lossless-headroom": headroom})
        self.assertIn("cannot express switch.pfc.headroom_pool", text)
        refused = self.call("export", "junos", "s.toml", "-o", "no", "--set", "switch.pfc.priorities=[0,1,2,3,4,5,6]",
                            status=2)
        self.assertIn("cannot take more than 6", refused.stderr)

    def test_exports_set_only_speeds_that_have_a_command(self):
        self.assertIn(" speed 1000\n", self.exported("vrp", "topology.speed=1G"))
        text = self.exported("vrp", "topology.speed=5G")
        self.assertNotIn(" speed 5000", text)
        self.assertIn("runs a port of 10G at 5G", text)
        for dialect in ("eos", "junos", "nvue", "nxos"):
            self.assertIn("cannot take a speed of 56G", self.refusal(dialect, "topology.speed=56G"))
        self.assertIn(" link speed 100M\n", self.exported("nvue", "topology.speed=100M"))
        self.assertIn("use at most 1.6T", self.refusal("sonic", "topology.speed=3.2T"))
        for speed, words in (("100M", "100mfull"), ("2.5G", "auto 2.5gfull"), ("400G", "400g"), ("800G", "800g-8"),
                             ("1.6T", "1.6t-8")):
            text = self.exported("eos", "topology.speed=" + speed)
            self.assertIn(f"   speed {words}\n", text)
            self.assertNotIn("runs a port", text)

    def test_the_nics_script_maps_no_dscp_where_it_trusts_the_tag(self):
        for trust, tagged in (("dscp", "false"), ("pcp", "true")):
            self.exported("eos", "nic.dscp.3=40", "switch.dscp_map.40=3", "switch.trust=" + trust, "nic.vlan=" + tagged)
            script = (self.folder / "eos/nics.sh").read_text()
            self.assertIn("--trust " + trust, script)
            self.assertEqual("--dscp2prio set,40,3" in script, trust == "dscp")

    def test_an_exported_lag_has_what_its_members_cannot(self):
        lines = {"eos": r"Port-Channel1\n(   .*\n)*   mtu",
                 "nxos": r"port-channel1\n(  .*\n)*  service-policy type qos",
                 "vrp": r"Eth-Trunk1\n( .*\n)* trust dscp", "junos": "interfaces ae1 unit 0 classifiers",
                 "nvue": "bond1 link mtu", "sonic": r'"PortChannel1": {[^}]*"mtu"'}
        for dialect, line in lines.items():
            with self.subTest(dialect):
                self.assertRegex(self.exported(dialect, "switch.balance.lag=true"), line)
                self.assertEqual(self.found(dialect), [])


if __name__ == "__main__":
    unittest.main()
