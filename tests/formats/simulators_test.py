"""import ns3, export ns3 and import htsim. Flow times are closed forms of each simulator's model."""

import csv
import tomllib
import unittest

from program import ProgramTest

CONFIG = """TOPOLOGY_FILE mix/topology.txt
FLOW_FILE mix/flow.txt
SIMULATOR_STOP_TIME 2.5
PACKET_PAYLOAD_SIZE 1000
CC_MODE 1
ENABLE_QCN 1
ALPHA_RESUME_INTERVAL 1
RATE_DECREASE_INTERVAL 4
RP_TIMER 300
EWMA_GAIN 0.00390625
FAST_RECOVERY_TIMES 1
RATE_AI 20Mb/s
RATE_HAI 200Mb/s
MIN_RATE 1000Mb/s
HAS_WIN 0
MULTI_RATE 0
KMIN_MAP 2 100000000000 400 400000000000 1600
KMAX_MAP 2 100000000000 1600 400000000000 6400
PMAX_MAP 2 100000000000 0.2 400000000000 0.1
BUFFER_SIZE 32
"""
# Leaves 0 and 1, hosts 2 and 3, spines 4 and 5. Spine 5 is 4 us farther from leaf 1.
TOPOLOGY = """6 4 6
0 1 4 5
2 0 100Gbps 1000ns 0
3 1 100Gbps 0.001ms 0
0 4 400Gbps 1us 0
0 5 400Gbps 1us 0
1 4 400Gbps 1us 0
1 5 400Gbps 5us 0
"""
FLOWS = "2\n2 3 3 100 10000 2.0\n2 3 3 100 1000 2.001\n\nsrc dst priority port bytes start\n"
ONE_SWITCH = "3 1 2\n2\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0\n"


def murmur3(words, seed):
    """MurmurHash3 x86-32 of whole words."""
    def rotate(x, bits):
        return (x << bits | x >> 32 - bits) & 0xffffffff

    h = seed
    for word in words:
        h ^= rotate(word * 0xcc9e2d51 & 0xffffffff, 15) * 0x1b873593 & 0xffffffff
        h = rotate(h, 13) * 5 + 0xe6546b64 & 0xffffffff
    h ^= 4 * len(words)
    for shift, factor in ((16, 0x85ebca6b), (13, 0xc2b2ae35)):
        h = (h ^ h >> shift) * factor & 0xffffffff
    return h ^ h >> 16


class ImportTest(ProgramTest):
    def scenario(self):
        return tomllib.loads((self.folder / "case.toml").read_text())

    def flows(self):
        self.ask("run", "case.toml", "--out", "out")
        with open(self.folder / "out/flows.csv") as file:
            return sorted(csv.DictReader(file), key=lambda row: float(row["start_us"]))


class Ns3Test(ImportTest):
    def load(self, *more, config=CONFIG, topology=TOPOLOGY, flows=FLOWS, status=0):
        (self.folder / "mix").mkdir(exist_ok=True)
        for name, text in (("config", config), ("topology", topology), ("flow", flows)):
            self.write(f"mix/{name}.txt", text)
        return self.call("import", "ns3", "mix/config.txt", *more, "-o", "case.toml", status=status).stderr

    def test_a_lone_flow_has_the_frames_of_each_mode(self):
        for mode, data, ack in ((0, 1048, 60), (1, 1048, 60), (3, 1090, 88), (7, 1056, 60), (8, 1048, 60)):
            self.load("--assume", f"CC_MODE={mode}", topology=ONE_SWITCH, flows="1\n0 1 3 100 10000 2\n")
            self.assertAlmostEqual(float(self.flows()[0]["fct_us"]), 4 + (11 * data + 2 * ack) * 80e-6, delta=0.002)

    def test_flows_and_their_acks_take_the_paths_of_ns3s_hash(self):
        self.assertEqual(murmur3([0x0b000001, 0x0b000f01, 10000 + 65536 * 100], 16), 0x729e15a6)
        self.load(flows="24\n" + "".join(f"2 3 3 100 1000 {2 + i / 1000}\n" for i in range(24)))
        source, target, expected = 0x0b000201, 0x0b000301, []
        for port in range(10000, 10024):
            picks = murmur3([source, target, port + 65536 * 100], 0), murmur3([target, source, 100 + 65536 * port], 1)
            expected.append(8 + sum(4 for pick in picks if (5, 4)[pick % 2] == 5))
        self.assertEqual([int(float(row["fct_us"])) for row in self.flows()], expected)

    def test_ports_get_ns3s_headroom_and_thresholds(self):
        self.load()
        ports = {(switch["name"], port["peer"].split(":")[0]): port
                 for switch in self.ask("show", "case.toml")["switches"] for port in switch["ports"]}
        for ends, headroom, least in ((("switch0", "host2"), 37_500, 400_000),
                                      (("switch4", "switch1"), 150_000, 1_600_000),
                                      (("switch1", "switch5"), 750_000, 1_600_000)):
            self.assertEqual((ports[ends]["headroom_bytes"], ports[ends]["ecn"]["3"]["min_bytes"]), (headroom, least))
        self.assertEqual(self.scenario()["stop"], "500ms")

    def test_the_window_is_the_largest_bandwidth_delay_product(self):
        self.load("--assume", "HAS_WIN=1", "--assume", "CC_MODE=3", topology=ONE_SWITCH, flows="0\n")
        nic = self.scenario()["nic"]
        self.assertEqual((nic["window"], nic["hpcc"]["base_rtt"]), ("52KB", "4.16us"))

    def test_faults(self):
        self.load(config=CONFIG + "LINK_DOWN 30 5 1\n", topology=TOPOLOGY.replace("1000ns 0", "1000ns 0.001"))
        self.assertEqual(self.scenario()["fault"], [
            {"kind": "link-down", "at": "30us", "link": ["switch1", "switch5"]},
            {"kind": "loss", "probability": 0.001, "link": ["host2", "switch0"]}])
        self.assertEqual(len(self.flows()), 2)

    def test_files_as_people_save_them(self):
        self.load()
        plain = self.scenario()
        self.load(config=("\ufeff" + CONFIG.lower().replace("20mb/s", "20 Mb/s").replace("\n", "\r\n")),
                  topology=TOPOLOGY.replace(" ", "\t").replace("\n", "\n\n").encode("utf-16"))
        self.assertEqual(self.scenario(), plain)

    def test_mistakes_are_named(self):
        for change, message in (
                ({"topology": TOPOLOGY.replace("6 4 6", "6 4 5")},
                 "topology.txt:1:1: the header says 5 links, but the file lists 6"),
                ({"topology": TOPOLOGY.replace("0 1 4 5", "0 1 4")}, "says 4 switches, but the file lists 3"),
                ({"topology": TOPOLOGY.replace("6 4 6", "4000000000 4 6")}, "topology.txt:1:1: the number of nodes"),
                ({"topology": TOPOLOGY.replace("1 5 4", "1 6 4")}, "topology.txt:8:1"),
                ({"topology": TOPOLOGY.replace("1 5 4", "4 1 4")}, "linked twice"),
                ({"topology": TOPOLOGY.replace("400Gbps 5us", "200Gbps 5us")}, "KMIN_MAP has no value for the 200G"),
                ({"flows": FLOWS.replace("2\n", "3\n", 1)}, "says 3 flows, but the file lists 2"),
                ({"flows": "1\n2 4 3 100 1 2\n"}, "flow.txt:2:1: node 4 is a switch"),
                ({"config": CONFIG.replace("RP_TIMER", "RP_TIMR")}, "config.txt:9:1: unknown key"),
                ({"config": CONFIG.replace("RATE_AI 20Mb/s\n", "")}, "RATE_AI is missing"),
                ({"config": CONFIG.replace("CC_MODE 1", "CC_MODE 10")}, "PINT"),
                ({"config": CONFIG.replace("2.5", "1.5")}, "stops before"),
                ({"config": CONFIG.replace("topology.txt", "lost.txt")}, "config.txt:1:1")):
            with self.subTest(message):
                self.assertIn(message, self.load(**change, status=2))
                self.assertFalse((self.folder / "case.toml").exists())

    def test_some_nodes_may_have_no_link(self):
        self.load(topology=TOPOLOGY.replace("6 4 6", "66 4 6"))
        self.assertEqual(len(self.scenario()["topology"]["hosts"]), 62)

    def test_lines_beyond_the_headers_count_are_left_out_and_named(self):
        said = self.load(flows=FLOWS.replace("2\n", "1\n", 1), topology=TOPOLOGY + "5 6 100Gbps 1us 0\n")
        for place in ("flow.txt:3", "topology.txt:9"):
            self.assertIn(place, said)
        self.assertEqual([row["bytes"] for row in self.flows()], ["10000"])

    def test_a_flow_file_that_is_not_there_leaves_the_fabric(self):
        self.assertIn("lost.txt", self.load(config=CONFIG.replace("flow.txt", "lost.txt")))
        self.assertNotIn("traffic", self.scenario())

    def test_powertcps_headroom_is_outside_its_buffer(self):
        for header in ("3 1 1 2", "3 1 1 2 25000000000 25000000000"):
            said = self.load(topology=header + "\n2\n0 2 100000000000.0 1us 0\n1 2 100000000000.0 2us 0\n", flows="0\n")
            self.assertIn("PowerTCP", said)
            switch, = self.ask("show", "case.toml")["switches"]
            self.assertEqual(switch["buffer_bytes"], 32 * 2**20 + 37_500 + 75_000)

    def test_ns3_rdma_counts_packets(self):
        config = "TOPOLOGY_FILE mix/topology.txt\nFLOW_FILE mix/flow.txt\nKMIN 40\nKMAX 1000\nCNP_INTERVAL 25\n"
        self.load(config=config, topology=ONE_SWITCH, flows="1\n0 1 3 10 2.0 9.5\n")
        self.assertEqual(self.scenario()["nic"]["dcqcn"]["cnp_interval"], "25us")
        port = self.ask("show", "case.toml")["switches"][0]["ports"][0]
        self.assertEqual((port["ecn"]["3"]["min_bytes"], port["headroom_bytes"]), (41_200, 103_000))
        flow, = self.flows()
        self.assertEqual(flow["bytes"], "10000")
        self.assertAlmostEqual(float(flow["fct_us"]), 4 + (11 * 1030 + 2 * 60) * 80e-6, delta=0.002)

    def test_what_is_not_modelled_is_said(self):
        said = self.load(config=CONFIG + "L2_BACK_TO_ZERO 1\nMY_OWN_SWITCH 2\nNP_SAMPLING_INTERVAL 0\n")
        for key in ("L2_BACK_TO_ZERO", "MY_OWN_SWITCH", "NP_SAMPLING_INTERVAL"):
            self.assertIn(key, said)
            self.assertIn(key, (self.folder / "case.toml").read_text())

    def test_a_long_key_is_cut_between_characters(self):
        self.load(config=CONFIG + "X" + "é" * 50 + " 2\n")
        self.assertIn("X" + "é" * 29, (self.folder / "case.toml").read_text())
        self.assertIn("topology", self.scenario())

    def test_simai_nvswitches_become_servers(self):
        links = "".join(f"{gpu} {4 + gpu // 2} 2400Gbps 0.000025ms 0\n{gpu} 6 100Gbps 0.0005ms 0\n" for gpu in range(4))
        self.write("rails", "7 2 2 1 8 A100\n4 5 6\n" + links)
        self.load("rails", config=CONFIG.replace("mix/", "/absent/").replace("2.5", "40000000000000.00"))
        scenario = self.scenario()
        self.assertEqual(scenario["server"], {"scale_up_speed": "2.4T", "scale_up_latency": "50ns"})
        self.assertEqual([scenario["topology"][key] for key in ("hosts", "gpus_per_server", "switches")],
                         [4, 2, ["switch6"]])

    def test_an_export_imports_as_the_same_scenario(self):
        for mode in (1, 3, 7, 8):
            self.load(config=CONFIG + f"CC_MODE {mode}\nHAS_WIN 1\nERROR_RATE_PER_LINK 0.001\n", topology=ONE_SWITCH,
                      flows="2\n0 1 3 100 5000 2.000000123\n1 0 4 200 7 2.25\n")
            before = self.scenario(), (self.folder / "case-flows.csv").read_text()
            self.call("export", "ns3", "case.toml", "-o", "exported")
            self.call("import", "ns3", "exported/config.txt", "-o", "case.toml")
            self.assertEqual((self.scenario(), (self.folder / "case-flows.csv").read_text()), before)

    def test_an_export_names_the_columns_that_it_did_not_use(self):
        self.write("f.csv", "src,dst,bytes,begins\n0,1,9,5us\n")
        self.write("own.toml", 'topology = { kind = "star", hosts = 2 }\ntraffic = { kind = "trace", file = "f.csv" }')
        self.assertIn('"begins" is not used', self.call("export", "ns3", "own.toml", "-o", "o").stderr)

    def test_an_export_says_what_it_leaves_out(self):
        self.write("own.toml", """
            topology = { kind = "custom", hosts = 2, links = [[0, "a"], [1, "b"], ["a", "b"], ["a", "b"]] }
            switch.viq = true
            traffic = [{ kind = "permutation", size = 9, shift = 1, start = "5us" },
                       { kind = "incast", to = 0, size = 8 },
                       { kind = "poisson", load = 0.5, duration = "1ms", sizes = "hadoop" }]""")
        self.call("export", "ns3", "own.toml", "-o", ".")
        self.assertEqual((self.folder / "topology.txt").read_text(),
                         "4 2 3\n2 3\n0 2 100Gbps 500ns 0\n1 3 100Gbps 500ns 0\n2 3 200Gbps 500ns 0\n")
        self.assertEqual((self.folder / "flow.txt").read_text(),
                         "3\n1 0 3 100 8 2.000000000\n0 1 3 100 9 2.000005000\n1 0 3 100 9 2.000005000\n")
        for word in ("parallel", "poisson", "switch.viq"):
            self.assertIn(word, (self.folder / "notes.txt").read_text())


def topo(nodes, pod, *tiers):
    text = f"# A fabric\nNodes {nodes}\nTiers {len(tiers)}\nPodsize {pod}\n"
    for number, keys in enumerate(tiers):
        text += f"Tier {number}\nDownlink_speed_Gbps 100\nDownlink_Latency_ns 1000\n" + keys.replace(", ", "\n") + "\n"
    return text


FAT_TREE = topo(16, 4, "Radix_Down 2, Radix_Up 2", "Radix_Down 2, Radix_Up 2", "Radix_Down 4")
COMMAND = "Run on Monday:\n./htsim_roce -mtu 4096 -strat ecmp_host \\\n  -pfc_thresholds 10 20 -end 900 > log.txt\n"
MATRIX = "Nodes 16\nConnections 1\n0->15 id 1 start 0 size 2000000\n"


class HtsimTest(ImportTest):
    def load(self, *more, fabric=FAT_TREE, matrix=MATRIX, command=COMMAND, status=0):
        files = {"a.cm": matrix, "args.txt": command, "a.topo": fabric}
        names = [self.write(name, text) for name, text in files.items() if text]
        return self.call("import", "htsim", *names, *more, "-o", "case.toml", status=status).stderr

    def test_a_lone_flow_has_htsims_closed_form(self):
        for fabric in (FAT_TREE, None):
            self.load(fabric=fabric)
            self.assertAlmostEqual(float(self.flows()[0]["fct_us"]), (489 + 5) * 0.3328 + 6 * 0.00512 + 12, delta=0.002)
        scenario = self.scenario()
        pfc = scenario["switch"]["pfc"]
        self.assertEqual((scenario["stop"], pfc["pause_at"], pfc["resume_offset"]), ("900us", 81920, 40960))

    def test_a_flow_of_size_0_sends_until_the_end(self):
        endless = MATRIX.replace("2000000", "0")
        self.assertIn("--assume end=", self.load(matrix=endless, command=None, status=2))
        self.load(matrix=endless)
        summary = self.ask("run", "case.toml")
        self.assertEqual((summary["status"], summary["flows"]["completed"]), ("stopped", 0))
        self.assertAlmostEqual(summary["bytes"]["delivered"], (900 - 6 - 5 * 0.3328) / 0.3328 * 4096, delta=2 * 4096)

    def test_the_ultra_ethernet_model_has_its_closed_form_and_its_sizes(self):
        self.load(command="htsim_uec -mtu 4160 -load_balancing_algo reps_legacy -receiver_cc -end 900")
        wire_bytes = 2000000 + 489 * 64 + 5 * 4160 + 6 * 64
        self.assertAlmostEqual(float(self.flows()[0]["fct_us"]), wire_bytes * 80e-6 + 12, delta=2)  # credits pace it
        scenario = self.scenario()
        uet = scenario["nic"]["uet"]
        self.assertEqual((uet["cc"], uet["spraying"], uet["entropies"]), ("nscc+rccc", "reps-unbounded", 64))
        self.assertEqual(scenario["override"][0]["switch"]["egress_limit"], (43 - 1) * 4160)  # of a 14.03 us round trip
        self.load(command="./htsim_uec -mtu 4160 -failed 1 -sender_cc_only")
        self.assertEqual([(fault["link"], fault["one_way"]) for fault in self.scenario()["fault"]],
                         [(["core0", "spine0"], True)])

    def test_oversubscribed_and_bundled_fabrics(self):
        for fabric, switches, links in (
                (topo(16, 16, "Radix_Down 4, Radix_Up 2, Oversubscribed 2", "Radix_Down 4"), 4 + 2, 16 + 8),
                (topo(16, 16, "Radix_Down 4, Radix_Up 4", "Radix_Down 8, Bundle 2"), 4 + 2, 16 + 16),
                (topo(16, 8, "Radix_Down 2, Radix_Up 2", "Radix_Down 4, Radix_Up 2, Oversubscribed 2", "Radix_Down 2"),
                 8 + 4 + 4, 16 + 16 + 8)):
            self.load(fabric=fabric)
            shown = self.ask("show", "case.toml")
            self.assertEqual((len(shown["switches"]), len(shown["links"])), (switches, links))
            self.assertEqual(len(self.flows()), 1)

    def test_each_tier_has_its_own_latency(self):
        self.load(fabric=FAT_TREE + "Switch_Latency_ns 700\n", matrix=MATRIX.replace("2000000", "1"))
        self.assertAlmostEqual(float(self.flows()[0]["fct_us"]), 14.0275 + 2 * 0.7, delta=0.002)

    def test_triggers(self):
        self.load("--assume", "start_unit=us", matrix="""Nodes 16\nConnections 6\nTriggers 3
            0->1 id 1 start 0 size 1 send_done_trigger 1
            2->3 id 2 start 2 size 2 send_done_trigger 1
            4->5 id 3 trigger 1 size 3 send_done_trigger 2
            6->7 id 4 trigger 1 size 4 send_done_trigger 2
            8->9 id 5 trigger 2 size 5 send_done_trigger 3
            10->11 id 6 trigger 3 size 6
            trigger id 1 multishot\ntrigger id 2 barrier count 2\ntrigger id 3 oneshot""")
        step = 4.67584 + 0.001
        starts = {row["bytes"]: float(row["start_us"]) for row in self.flows()}
        for size, start in enumerate((0, 2, step, 2 + step, 2 + 2 * step, 2 + 3 * step), 1):
            self.assertAlmostEqual(starts[str(size)], start, delta=0.002)

    def test_a_failed_link_is_down(self):
        self.load(matrix=MATRIX + "Failures 1\nfailure switch_type AGG switch_id 3 link_id 1\n")
        self.assertEqual(self.scenario()["topology"]["down"], [["spine3", "core3"]])

    def test_mistakes_are_named(self):
        for change, message in (
                ({"matrix": MATRIX.replace("ions 1", "ions 2")},
                 "a.cm:2:1: the header says 2 connections, but the file lists 1"),
                ({"matrix": MATRIX.replace("2000000", "2e6")}, "a.cm:3:1: size"),
                ({"matrix": MATRIX.replace("->15", "->16")}, "a.cm:3:1"),
                ({"matrix": MATRIX.replace("Nodes 16", "Nodes 32")}, "for 32 nodes, but the fabric has 16"),
                ({"matrix": MATRIX.replace("start 0", "trigger 4")}, "no trigger 4"),
                ({"matrix": MATRIX.replace("start 0", "trigger 4") + "Triggers 1\ntrigger id 4 oneshot"},
                 "can never start"),
                ({"fabric": FAT_TREE.replace("Radix_Up 2", "Radix_Up 3", 1)}, "a.topo:9:1: Radix_Up is 3"),
                ({"fabric": FAT_TREE.replace("Podsize", "Podsise")}, "a.topo:4:1: unknown key"),
                ({"fabric": FAT_TREE.replace("Podsize 4", "Podsize 5")}, "3.2 pods"),
                ({"command": "htsim_ndp -mtu 4000"}, "not htsim's RoCE model"),
                ({"command": "htsim_roce -queue_type composite"}, "args.txt:1:1"),
                ({"command": "htsim_roce -mut 4000"}, "unknown option")):
            with self.subTest(message):
                self.assertIn(message, self.load(**change, status=2))


if __name__ == "__main__":
    unittest.main()
