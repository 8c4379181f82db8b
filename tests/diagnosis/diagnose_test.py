"""`nodrop diagnose`, on captures that are written here and on those of simulated runs."""

import json
import shutil
import subprocess
import tomllib
import unittest

from program import ROOT, ProgramTest

FABRIC = """
[topology]
kind = "custom"
speed = "100G"
hosts = ["a.eth0", "a.eth1", "b.eth0", "b.eth1"]
links = [["l1:Ethernet1", "a.eth0"], ["l1:Ethernet2", "b.eth0"], ["l2:Ethernet1", "a.eth1"], ["l2:Ethernet2", "b.eth1"],
         ["l1:Ethernet8", "s1:Ethernet1"], ["l1:Ethernet9", "s2:Ethernet1"],
         ["l2:Ethernet8", "s1:Ethernet2"], ["l2:Ethernet9", "s2:Ethernet2"]]
"""
PORTS = {"l1": (1, 2, 8, 9), "l2": (1, 2, 8, 9), "s1": (1, 2), "s2": (1, 2)}
TERA = 10 ** 12  # 80 s at 100G


def chain(count):
    """From b.eth1 back to a.eth0, louder at each hop."""
    return {"l2 2": {"rx": count}, "l2 8": {"tx": 2 * count}, "s1 2": {"rx": 2 * count}, "s1 1": {"tx": 3 * count},
            "l1 8": {"rx": 3 * count}, "l1 1": {"tx": 9 * count}}


def nccl(*messages, gpus=(0,)):
    return "".join(f"a:10:11 [{gpu}] NCCL INFO {message}\n" for message in messages for gpu in gpus)


class Captures(ProgramTest):
    def capture(self, changes=(), folder="now", without=()):
        """`changes` has ethtool's counters for "a.eth0", and for "l1 8" those of that port's queue 3."""
        changes = dict(changes)
        self.write("fabric.toml", FABRIC)
        (self.folder / folder).mkdir()
        texts = {}
        for server in "ab":
            texts[server] = ""
            for nic in ("eth0", "eth1"):
                counters = {"tx_prio0_bytes": 9000, "tx_prio3_bytes": TERA, "rx_prio3_bytes": TERA, "tx_prio3_pause": 0,
                            "rx_prio3_pause": 0, "rx_crc_errors_phy": 0, **changes.get(f"{server}.{nic}", {})}
                texts[server] += f"root@{server}:~# ethtool -S {nic}\n"
                texts[server] += "".join(f" {k}: {v}\n" for k, v in counters.items())
        for switch, ports in PORTS.items():
            texts[switch] = f"admin@{switch}:~$ show everything\n"
            for key, header, row in (("rx", "Port Rx PFC3", ""), ("tx", "Port Tx PFC3", ""), ("drops", "Port PG3", ""),
                                     ("errors", "IFACE RX_ERR", ""), ("bytes", "Port TxQ Counter/bytes", "UC3"),
                                     ("marks", "Port TxQ EcnMarked/pkts", "UC3")):
                if key in ("bytes", "marks") and not any(key in each for each in changes.values()):
                    continue
                texts[switch] += header + "\n"
                for port in ports:
                    count = changes.get(f"{switch} {port}", {}).get(key, TERA // 2 if key == "bytes" else 0)
                    texts[switch] += f"Ethernet{port} {row} {count}\n"
        for name, text in texts.items():
            if name not in without:
                self.write(f"{folder}/{name}.txt", text)
        return folder

    def first(self, *arguments, status=1):
        return self.ask("diagnose", *arguments, status=status)["findings"][0]

    def assert_cause(self, finding, rule, place):
        self.assertEqual((finding["rule"], finding["where"][0]), (rule, place), finding["message"])

    def test_a_healthy_fabric_gets_no_finding_for_a_few_pauses_and_old_errors(self):
        slight = {"a.eth0": {"tx_prio3_pause": 700, "tx_prio3_pause_duration": 600, "rx_crc_errors_phy": 2},
                  "l1 1": {"rx": 700}}
        self.assertEqual(self.ask("diagnose", "fabric.toml", self.capture(slight))["findings"], [])

    def test_pauses_that_can_have_cost_nothing_are_no_finding_although_they_spread(self):
        # 100 frames stop 100G for at most 34 ms, beside 80 s of data.
        self.assertEqual(self.ask("diagnose", "fabric.toml", self.capture(chain(100)))["findings"], [])

    def test_uneven_uplinks_matter_only_where_the_busy_one_holds_traffic_up(self):
        for number, (busy, rules, is_doubted) in enumerate([
                ({"bytes": TERA}, [], False),  # as one NIC's flow
                ({"bytes": TERA, "marks": 0}, [], False),
                ({"bytes": TERA, "marks": 10 ** 7}, ["imbalance"], False),
                ({"bytes": 2 * TERA}, ["imbalance"], False),
                ({"bytes": 2 * TERA, "marks": 0}, [], True)]):
            with self.subTest(busy):
                self.capture({"l1 8": busy, "l1 9": {"bytes": 0}}, f"c{number}")
                answer = self.ask("diagnose", "fabric.toml", f"c{number}")
                self.assertEqual([each["rule"] for each in answer["findings"]], rules)
                self.assertEqual("l1:Ethernet8" in answer["collect_next"][0], is_doubted)

    def test_a_nic_that_shows_no_time_for_its_pauses_is_judged_by_their_number(self):
        self.capture({"b.eth1": {"tx_prio3_pause": 10 ** 6, "tx_prio3_pause_duration": 0}})
        self.assert_cause(self.first("fabric.toml", "now"), "slow-host", "b.eth1")

    def test_lines_keep_their_numbers_among_a_terminals_returns(self):
        self.write("c.txt", b"me@a:~$ ethtool -S eth0\r\r\n\x1b[?2004l\rNIC statistics:\r\r\n"
                            b"--More--\r        \r     rx_crc_errors_phy: 5000\r\r\n")
        self.assertEqual(self.first("c.txt")["evidence"][0]["line"], 3)

    def test_a_slow_host_is_found_with_its_speed_its_victim_and_its_lines(self):
        nic = {"tx_prio3_pause": 10 ** 6, "tx_prio3_pause_duration": 240 * 10 ** 6}
        self.capture({**chain(10 ** 6), "b.eth1": nic})
        finding = self.first("fabric.toml", "now", "-o", "suspect.toml", "--out", "report")
        self.assert_cause(finding, "slow-host", "b.eth1")
        self.assertIn("75% of the time", finding["message"])  # 240 s beside 80 s
        self.assertIn("l2 -> s1 -> l1 -> a.eth0", finding["message"])
        self.assertEqual(finding["victims"], ["a.eth0"])
        for seen in finding["evidence"]:
            line = (self.folder / seen["file"]).read_text().splitlines()[seen["line"] - 1]
            self.assertIn(seen["value"].replace(",", ""), line)
        faults = tomllib.loads((self.folder / "suspect.toml").read_text())["fault"]
        self.assertEqual(faults, [{"kind": "slow-host", "host": "b.eth1", "speed": "25G"}])
        self.assertIn("slow-host", [each["rule"] for each in self.ask("run", "suspect.toml")["findings"]])
        page = (self.folder / "report/report.html").read_text()
        data = json.loads(page.split('type="application/json">')[1].split("</script>")[0])
        banded = [link for link in data["map"]["links"] if link["banded"]]
        names = [group["first"] for group in data["map"]["groups"]]
        self.assertEqual([(names[link["from"]], names[link["to"]]) for link in banded], [("b.eth1", "l2")])

    def test_pauses_are_followed_through_devices_that_are_missing(self):
        answer = self.ask("diagnose", "fabric.toml", self.capture(chain(10 ** 6), without=("b", "s1")), status=1)
        self.assert_cause(answer["findings"][0], "slow-host", "b.eth1")
        self.assertEqual(answer["findings"][0]["victims"], ["a.eth0"])
        self.assertEqual(answer["missing"], ["b.eth1", "s1", "b.eth0"])

    def test_no_cause_is_named_where_the_trail_leaves_the_captures(self):
        finding = self.first("fabric.toml", self.capture(chain(10 ** 6), without=("b", "l2")), status=0)
        self.assertEqual((finding["rule"], finding["where"][:2]), ("pause-tree", ["l2", "b.eth1"]))

    def test_a_nic_that_was_reset_is_not_compared_with_the_others(self):
        self.capture(folder="before")
        twice = {"tx_prio3_bytes": 2 * TERA, "rx_prio3_bytes": 2 * TERA}
        grown = dict.fromkeys(("a.eth1", "b.eth0", "b.eth1"), twice)
        self.capture({**grown, "a.eth0": {"tx_prio3_bytes": 10 ** 6, "rx_prio3_bytes": 10 ** 6}})
        findings = self.ask("diagnose", "fabric.toml", "now", "--before", "before")["findings"]
        self.assertEqual([(each["rule"], each["where"]) for each in findings], [("counter-reset", ["a.eth0"])])

    def test_a_queue_is_the_root_where_no_host_pauses(self):
        pauses = {**chain(10 ** 6), "l2 2": {}}
        vague = self.first("fabric.toml", self.capture(pauses), status=0)
        self.assertEqual(vague["rule"], "incast")
        self.assertIn("do not say which of 2 queues", vague["message"])
        marked = self.first("fabric.toml", self.capture({**pauses, "l2 2": {"marks": 10 ** 6}}, "marked"), status=0)
        self.assert_cause(marked, "incast", "l2:Ethernet2 to b.eth1")
        silent = {**pauses, "l2 2": {"marks": 0}, "b.eth1": {"rx_prio3_bytes": 3 * TERA}}
        finding = self.first("fabric.toml", self.capture(silent, "silent"), status=0)
        self.assert_cause(finding, "pfc-before-ecn", "l2:Ethernet2 to b.eth1")

    def test_queues_that_are_paused_in_a_cycle_and_send_nothing_are_a_deadlock(self):
        cycle = ["l1 8", "s1 2", "l2 9", "s2 1"]
        self.capture({port: {"bytes": TERA} for port in cycle}, "before")
        self.capture({port: {"bytes": TERA, "rx": 50_000} for port in cycle})
        finding = self.first("fabric.toml", "now", "--before", "before")
        self.assertEqual(finding["rule"], "deadlock-cycle")
        self.assertEqual(sorted(finding["where"][:4]), sorted(port.replace(" ", ":Ethernet") for port in cycle))

    def test_tcp_beside_rdma_is_no_lossy_class(self):
        both = {"tx_prio0_bytes": 5 * TERA, "tx_vport_rdma_unicast_bytes": TERA}
        self.capture({nic: both for nic in ("a.eth0", "a.eth1")})
        self.assertEqual(self.ask("diagnose", "fabric.toml", "now")["findings"], [])
        strayed = {"a.eth1": {"tx_prio0_bytes": TERA, "tx_vport_rdma_unicast_bytes": 2 * TERA}}
        finding = self.first("fabric.toml", self.capture(strayed, "strayed"))
        self.assert_cause(finding, "lossy-class", "a.eth1")
        self.assertIn("50%", finding["message"])

    def test_errors_that_a_switch_passed_on_come_after_their_source(self):
        self.capture({"s1 1": {"errors": 9000}, "l2 8": {"errors": 7000}})
        findings = self.ask("diagnose", "fabric.toml", "now", status=1)["findings"]
        self.assertEqual([(each["severity"], each["where"][0]) for each in findings],
                         [("error", "s1:Ethernet1 to l1:Ethernet8"), ("warning", "l2:Ethernet8 to s1:Ethernet2")])

    def test_uneven_uplinks_idle_nics_and_broken_feedback(self):
        cases = [({"l1 8": {"bytes": 2 * TERA}, "l1 9": {"bytes": 10 ** 9}}, "imbalance",
                  "l1:Ethernet8 to s1:Ethernet1", 0),
                 ({"b.eth0": {"tx_prio3_bytes": 0, "rx_prio3_bytes": 0}}, "idle-nic", "b.eth0", 0),
                 ({"b.eth0": {"np_ecn_marked_roce_packets": 500, "np_cnp_sent": 0}}, "no-cnps", "b.eth0", 1),
                 ({"b.eth0": {"rp_cnp_ignored": 500, "rp_cnp_handled": 0}}, "no-cnps", "b.eth0", 1),
                 ({"b.eth0": {"np_ecn_marked_roce_packets": 0, "np_cnp_sent": 500}}, "cnps-without-marks", "b.eth0", 0),
                 ({"l1 1": {"drops": 900, "tx": 5000}}, "pfc-mismatch", "a.eth0", 1)]
        for number, (changes, rule, place, status) in enumerate(cases):
            with self.subTest(rule):
                finding = self.first("fabric.toml", self.capture(changes, f"c{number}"), status=status)
                self.assert_cause(finding, rule, place)

    def test_nvue_numbers_its_lossless_group_in_its_own_way(self):
        self.capture(without=("l1",))
        self.write("now/l1.txt", "cumulus@l1:~$ nv show interface Ethernet8 counters qos\n"
                                 "priority-group  rx-frames  rx-buffer-discards\n0  500  0 Bytes\n1  9000  70 Bytes\n")
        self.assert_cause(self.first("fabric.toml", "now"), "headroom", "l1:Ethernet8")

    def test_loss_is_put_down_to_the_headroom_of_a_missing_switch_only_if_it_paused(self):
        loss = {"a.eth0": {"packet_seq_err": 10 ** 4}}
        self.assert_cause(self.first("fabric.toml", self.capture(loss, without=("l2",)), status=0), "drops", "l2")
        self.capture({**loss, "s1 2": {"rx": 5000}}, "paused", without=("l2",))
        self.assert_cause(self.first("fabric.toml", "paused", status=0), "headroom", "l2")

    def suspect(self, changes, folder="now", fabric="fabric.toml"):
        """The scenario that -o writes, and the summary of its run."""
        self.call("diagnose", fabric, self.capture(changes, folder), "-o", f"{folder}.toml", status=(0, 1))
        return tomllib.loads((self.folder / f"{folder}.toml").read_text()), self.ask("run", f"{folder}.toml")

    def test_the_suspect_of_a_deaf_nic_drops_until_its_override_goes(self):
        scenario, _ = self.suspect({"l1 1": {"drops": 900, "tx": 5000}, "l1 2": {"bytes": 1}})
        self.assertEqual(scenario["override"], [{"nodes": "a.eth0", "nic": {"pfc": {"priorities": []}}}])
        self.assertIn("a.eth0", scenario["traffic"][0]["from"])  # although it received the most
        small = ["--set", "switch.pfc.pause_at=100KB", "--set", "stop=1ms"]
        self.assertGreater(self.ask("run", "now.toml", *small)["drops"]["headroom"], 0)
        cured = self.ask("run", "now.toml", *small, "--set", "override.0.nic.pfc.priorities=[3]")
        self.assertEqual(cured["packets"]["dropped"], 0)

    def test_the_suspect_of_uneven_uplinks_has_flows_that_share_the_busy_one(self):
        scenario, run = self.suspect({"l1 8": {"bytes": 2 * TERA}, "l1 9": {"bytes": 10 ** 9}})
        self.assertEqual([flow["from"] for flow in scenario["traffic"]], ["a.eth0", "b.eth0"])
        self.assertGreater(run["end_us"], 2 * 640)  # 8 MB take 640 us at 100G
        self.assertEqual(run["findings"][0]["where"][0], "l1:Ethernet8 to s1")

    def test_the_suspect_of_an_idle_nic_gives_its_share_to_the_other(self):
        scenario, _ = self.suspect({"b.eth0": {"tx_prio3_bytes": 0, "rx_prio3_bytes": 0}})
        flow, background = scenario["traffic"]
        self.assertEqual((flow["from"], flow["size"], background["hosts"]), ("b.eth1", "16MB", ["0-1"]))

    def test_a_suspect_keeps_the_users_traffic_and_says_what_it_leaves_out(self):
        self.write("job.toml", 'traffic = [{ kind = "flow", from = 0, to = 3, size = "1MB" }]\n' + FABRIC)
        scenario, _ = self.suspect({"b.eth0": {"np_ecn_marked_roce_packets": 500, "np_cnp_sent": 0},
                                    "a.eth1": {"np_ecn_marked_roce_packets": 0, "np_cnp_sent": 500}}, fabric="job.toml")
        self.assertEqual((len(scenario["traffic"]), scenario["override"]), (1, [{"nic": {"cc": "none"}}]))
        self.assertIn("cnps-without-marks at a.eth1 is left out", (self.folder / "now.toml").read_text())

    def test_counters_alone_say_what_they_show(self):
        self.capture({**chain(10 ** 6), "b.eth1": {"tx_prio3_pause": 10 ** 6}})
        findings = self.ask("diagnose", "now", status=1)["findings"]
        self.assert_cause(findings[0], "slow-host", "b.eth1")
        self.assertEqual({each["severity"] for each in findings[1:]}, {"note"})  # the others were only paused
        self.assertIn("was paused with 2,000,000 frames", self.first("now/s1.txt", status=0)["message"])

    def test_files_of_the_user_are_never_replaced(self):
        self.capture()
        self.write("mine.toml", "# mine\n")
        for path in ("mine.toml", "fabric.toml", "now/a.txt"):
            before = (self.folder / path).read_text()
            force = [] if path == "mine.toml" else ["--force"]
            self.call("diagnose", "fabric.toml", "now", "-o", path, *force, status=2)
            self.assertEqual((self.folder / path).read_text(), before)

    def test_bad_input_is_told_with_its_place(self):
        self.capture()
        self.write("prose.txt", "nothing to see\n")
        self.assertIn("prose.txt: no counters", self.call("diagnose", "prose.txt", status=2).stderr)
        self.assertIn("no counters follow", self.call("diagnose", "fabric.toml", status=2).stderr)
        self.assertIn("no counters follow", self.call("diagnose", ROOT / "docs/switch-tutorial", status=2).stderr)
        self.assertIn("needs the fabric", self.call("diagnose", "now", "-o", "x.toml", status=2).stderr)
        self.write("now/core", b"\0\1\2\0\0\3")
        self.assertEqual(self.first("fabric.toml", "now", status=0)["rule"], "unread")


class Collect(ProgramTest):
    def test_what_the_commands_print_is_read(self):
        show = 'show() { [ "$1" != pfc ] || printf "Port Tx PFC3\\nEthernet0 5000\\n"; }; hostname() { echo l7; }\n'
        commands = self.call("diagnose", "--collect", "sonic").stdout
        self.write("c.txt", subprocess.run(["sh", "-c", show + commands], capture_output=True, check=True).stdout)
        self.assertEqual(self.ask("diagnose", "c.txt")["findings"][0]["where"][0], "l7:Ethernet0")
        for kind in ("host", "nvue"):
            subprocess.run(["sh", "-n"], input=self.call("diagnose", "--collect", kind).stdout, text=True, check=True)


class Logs(ProgramTest):
    def rules(self, text, *more, status=0):
        self.write("job.log", text)
        findings = self.ask("diagnose", *more, "job.log", status=status)["findings"]
        return [each["rule"] for each in findings if each["severity"] != "note"]

    def test_nccl(self):
        using = "NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_1:1/RoCE [RO]; OOB eth0:10.0.0.1<0>"
        channel = "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0"
        self.assertEqual(self.rules(nccl(using, channel + "/GDRDMA", gpus=range(4))), [])
        self.assertEqual(self.rules(nccl(using, channel + "/GDRDMA", gpus=range(8))), ["nccl-nics"])
        self.assertEqual(self.rules(nccl(using, channel)), ["nccl-gpudirect"])
        self.assertEqual(self.rules(nccl("Using network Socket"), status=1), ["nccl-sockets"])
        self.assertEqual(self.rules("NCCL INFO Using network Socket\n", status=1), ["nccl-sockets"])
        self.assertEqual(self.rules(nccl("Using network Socket", "comm 0x1 rank 0 nRanks 8 nNodes 1 localRanks 8")), [])
        self.assertEqual(self.rules(nccl("Using network Socket", "comm 0x1 rank 0 nranks 2", gpus=(0, 1))), [])
        self.write("fabric.toml", FABRIC)
        self.assertEqual(self.rules(nccl(using, "NCCL_IB_TC set by environment to 106."), "fabric.toml"), [])
        self.assertEqual(self.rules(nccl(using, "NCCL_IB_TC set by environment to 160."), "fabric.toml", status=1),
                         ["lossy-class"])

    def test_benchmarks_are_set_against_the_links(self):
        self.write("fabric.toml", FABRIC)
        perftest = ("root@a:~# ib_write_bw b\n  RDMA_Write BW Test\n Dual-port : OFF  Device : mlx5_0\n"
                    " #bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]\n 65536 5000 11000 {} 0.1\n")
        self.assertEqual(self.rules(perftest.format(11000), "fabric.toml"), [])
        self.assertEqual(self.ask("diagnose", "job.log")["measurements"][0]["value"], "92.3 Gb/s")
        self.assertEqual(self.rules(perftest.format(5000), "fabric.toml"), ["low-bandwidth"])
        latency = " #bytes #iterations t_min[usec] t_max[usec] t_typical[usec]\n 65536 1000 7.1 9.2 7.3\n"
        self.assertEqual(self.rules(perftest.format(11000) + latency, "fabric.toml"), [])
        untitled = "root@a:~# ib_write_bw -b b | tail -3\n" + perftest[perftest.index(" #bytes"):]
        self.assertEqual(self.rules(untitled.format(11000), "fabric.toml"), ["low-bandwidth"])  # 46 Gb/s each way
        table = "# Collective test starting: all_reduce_perf\n" + "".join(
            f"#  Rank {rank} Group 0 Pid 1 on {'aabb'[rank]} device {rank % 2} [0x01] GPU\n" for rank in range(4))
        table += "# size count type redop root time algbw busbw #wrong\n"
        table += " 1073741824 268435456 float sum -1 99999 9.00 {} 0\n"
        self.assertEqual(self.rules(table.format("23.00"), "fabric.toml"), [])
        self.assertEqual(self.rules(table.format("11.50"), "fabric.toml"), ["low-bandwidth"])


class SimulatedRuns(ProgramTest):
    def test_every_dialect_carries_a_fault_of_a_generated_fabric(self):
        self.write("s.toml", """
            topology = { kind = "leaf-spine", leaves = 2, spines = 1, hosts_per_leaf = 2, speed = "100G" }
            traffic = [{ kind = "flow", from = 0, to = 3, size = "4MB" }]
            nic.cc = "none"
            switch.pfc.pause_at = "100KB"
            fault = [{ kind = "slow-host", host = 3, speed = "25G" }]""")
        for dialect in ("eos", "junos", "nvue", "nxos", "sonic", "vrp,prometheus"):
            with self.subTest(dialect):
                self.call("run", "s.toml", "--counters", "c.txt", "--dialect", dialect)
                (finding,) = self.ask("diagnose", "s.toml", "c.txt", status=1)["findings"]
                self.assertEqual((finding["rule"], finding["where"][0]), ("slow-host", "host3"))
                self.assertEqual(finding["victims"], ["host0"])
                self.assertIn("leaf1 -> spine0 -> leaf0 -> host0", finding["message"])
        self.call("run", "s.toml", "--counters", "c.txt", "--approximate", status=2)

    def test_the_suspect_of_a_deadlock_deadlocks(self):
        design = ('topology = { kind = "leaf-spine", leaves = 4, spines = 2, hosts_per_leaf = 3, speed = "100G" }\n'
                  'switch.buffer = "4MB"\n')
        self.write("design.toml", design)
        self.write("s.toml", design.replace(" }", ', down = [["leaf0", "spine1"], ["leaf1", "spine0"]] }') + """
            nic.cc = "none"
            switch.pfc.pause_at = "60KB"
            traffic = [{ kind = "collective", op = "alltoall", ranks = "0-5", size = "3MB", qps = 2 },
                       { kind = "collective", op = "alltoall", ranks = "6-11", size = "3MB", qps = 2 }]""")
        self.assertEqual(self.ask("run", "s.toml", "--counters", "c.txt", status=1)["status"], "deadlock")
        self.call("diagnose", "design.toml", "c.txt", "-o", "suspect.toml", status=1)
        self.assertEqual(len(tomllib.loads((self.folder / "suspect.toml").read_text())["topology"]["down"]), 2)
        self.assertEqual(self.ask("run", "suspect.toml", status=1)["status"], "deadlock")

    def test_a_generated_server_is_held_together(self):
        self.write("s.toml", """
            topology = { kind = "rail", servers = 3, gpus_per_server = 2, speed = "100G" }
            traffic = [{ kind = "permutation", hosts = "0-2", size = "2MB" }]""")
        self.call("run", "s.toml", "--counters", "c.txt")
        findings = [each for each in self.ask("diagnose", "s.toml", "c.txt")["findings"] if each["rule"] == "idle-nic"]
        self.assertEqual([(each["severity"], each["where"][:-1]) for each in findings],
                         [("warning", ["host3"]), ("note", ["host4", "host5"])])

    def test_one_folder_may_hold_the_fabric_and_its_counters(self):
        shutil.copytree(ROOT / "docs/switch-tutorial", self.folder / "site")
        shutil.copytree(ROOT / "docs/diagnose-tutorial/now", self.folder / "site/now")
        shutil.copy(ROOT / "docs/diagnose-tutorial/cabling.csv", self.folder / "site")
        findings = self.ask("diagnose", "site", status=1)["findings"]
        self.assertEqual(findings[0]["where"][0], "site/leaf2.cfg:5:1")
        self.assertNotIn("unread", [each["rule"] for each in findings])

    def test_the_fabric_may_follow_the_counters(self):
        shutil.copytree(ROOT / "docs/switch-tutorial", self.folder / "site")
        shutil.copy(ROOT / "docs/diagnose-tutorial/cabling.csv", self.folder / "site")
        now = ROOT / "docs/diagnose-tutorial/now"
        self.call("import", "config", "site", "-o", "site.toml")
        for fabric in ("site", "site.toml"):
            self.assertEqual(self.ask("diagnose", now, fabric, status=1), self.ask("diagnose", fabric, now, status=1))

    def test_drops_are_tied_to_the_line_that_causes_them(self):
        shutil.copytree(ROOT / "docs/switch-tutorial", self.folder / "configs")
        self.call("import", "config", "configs", "-o", "f.toml")
        self.write("s.toml", (self.folder / "f.toml").read_text() +
                   '[[traffic]]\nkind = "incast"\nfrom = "leaf1-*"\nto = "leaf2-Ethernet1"\nsize = "2MB"\n')
        dropped = self.ask("run", "s.toml", "--counters", "c.txt", "--dialect", "eos")["packets"]["dropped"]
        finding = self.ask("diagnose", "configs", "c.txt", "-o", "suspect.toml", status=1)["findings"][0]
        self.assertEqual(finding["rule"], "headroom")
        self.assertIn(f"dropped {dropped} packets", finding["message"])
        file, line, _ = finding["where"][0].split(":")
        self.assertIn("headroom bytes 40000\n", (self.folder / file).read_text().splitlines(True)[int(line) - 1])
        self.assertIn("ingress headroom", finding["fix"])
        self.assertGreater(self.ask("run", "suspect.toml", "--set", "stop=300us")["packets"]["dropped"], 0)


if __name__ == "__main__":
    unittest.main()
