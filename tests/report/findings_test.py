"""A cause is planted, and the first finding must name it."""

import unittest

from program import ProgramTest
from scenes import PFC_ONLY, fault, flags, flow, leaf_spine, star, table, traffic

INCAST = traffic("incast", **{"from": "1-8"}, to=0, size="2MB")


class Findings(ProgramTest):
    def findings(self, text, *settings, status=0):
        found = self.ask("run", self.write("s.toml", text), *flags(*settings), status=status)["findings"]
        return [finding for finding in found if finding["rule"] != "lossy-class"]  # which `check` gives before the run

    def assert_first(self, findings, rule, place, *words):
        self.assertEqual((findings[0]["rule"], findings[0]["where"][0]), (rule, place), findings)
        self.assertRegex(findings[0]["fix"], r"[a-z]+\.[a-z_]+", "the fix names a setting")
        for word in words:
            self.assertIn(word, findings[0]["message"])

    def test_an_incast_under_any_control_path_or_seed(self):
        for settings in ((), PFC_ONLY, ["nic.cc=hpcc"], ["switch.pfc.mode=off"], ["seed=2"], ["seed=3"]):
            with self.subTest(settings):
                self.assert_first(self.findings(leaf_spine(4, 4, 4) + INCAST, *settings), "incast",
                                  "leaf0:port0 to host0", "8 senders with 800G")

    def test_an_incast_that_queues_before_the_last_link(self):
        scene = leaf_spine(2, 1, 4) + traffic("incast", **{"from": "4-7"}, to=0, size="2MB")
        self.assert_first(self.findings(scene), "incast", "leaf1:port4 to spine0", "4 senders", "to host0")

    def test_an_incast_amid_random_traffic(self):
        scene = leaf_spine(4, 4, 4) + INCAST + traffic("poisson", load=0.1, sizes="50KB", duration="2ms")
        self.assert_first(self.findings(scene), "incast", "leaf0:port0 to host0")

    def test_an_incast_that_sets_the_pace_and_delays_the_acks_of_its_receiver(self):
        scene = (leaf_spine(64, 8, 16) + traffic("permutation", size="200KB")
                 + traffic("incast", **{"from": "100-130"}, to=0, size="200KB") + flow(200, 300, "1KB", start="600us"))
        findings = self.findings(scene)
        self.assert_first(findings, "incast", "leaf0:port0 to host0")
        self.assertEqual(findings[0]["severity"], "warning")
        self.assertNotIn("held-back", [found["rule"] for found in findings])

    def test_oversubscription(self):
        scene = leaf_spine(2, 1, 4) + "".join(flow(i, 4 + i, "2MB") for i in range(4))
        for settings in ((), PFC_ONLY):
            self.assert_first(self.findings(scene, *settings), "oversubscription", "leaf0:port4 to spine0",
                              "could use 400G", "has 100G")

    def test_a_collision_is_named_when_and_only_when_the_flows_share_an_uplink(self):
        name = self.write("s.toml", leaf_spine(2, 2, 2) + flow(0, 2, "2MB") + flow(1, 3, "2MB"))
        outcomes = set()
        for seed in range(8):
            summary = self.ask("run", name, "--set", f"seed={seed}")
            shared = summary["slowdown"]["max"] > 1.5
            self.assertEqual([found["rule"] for found in summary["findings"]][:1], ["hash-collision"] * shared)
            outcomes.add(shared)
        self.assertEqual(outcomes, {True, False})

    def test_flows_that_meet_beyond_a_local_balancer(self):
        # Each sending leaf has one flow and four idle uplinks. On some seeds two of them choose the same spine.
        scene = leaf_spine(3, 4, 2) + flow(0, 4, "4MB") + flow(2, 5, "4MB")
        outcomes = set()
        for seed in range(24):
            summary = self.ask("run", self.write("s.toml", scene), *flags(f"seed={seed}", *PFC_ONLY[:1],
                                                                          "switch.balance.mode=flow"))
            shared = summary["slowdown"]["max"] > 1.5
            places = [found["where"][0] for found in summary["findings"] if "beside it for 0%" in found["message"]]
            self.assertEqual([place.endswith("to leaf2") for place in places], [True] * shared, summary["findings"])
            outcomes.add(shared)
        self.assertEqual(outcomes, {True, False})

    def test_a_straggler_though_the_network_is_ideal(self):
        scene = star(4) + traffic("training", name="job", model="resnet-50", compute="100ms")
        self.assertEqual(self.findings(scene), [])
        [found] = self.findings(scene, "traffic.job.stragglers=2", "traffic.job.straggler_slowdown=1.5")
        self.assertEqual((found["rule"], found["where"]), ("straggler", ["host2"]))
        self.assertIn("150 ms, 1.50 times", found["message"])

    def test_a_slow_host_among_healthy_ones(self):
        scene = leaf_spine(4, 4, 4) + traffic("permutation", shift=4, size="4MB")
        for settings in ((), PFC_ONLY, ["seed=2"]):
            with self.subTest(settings):
                self.assert_first(self.findings(scene + fault("slow-host", host=5, speed="10G"), *settings),
                                  "slow-host", "leaf1:port1 to host5", "host5 is a slow host")

    def test_a_host_with_a_slow_bus(self):
        scene = star(2) + flow(0, 1, "4MB") + '[[override]]\nnodes = "host1"\nnic.pcie_speed = "25G"\n'
        self.assert_first(self.findings(scene), "slow-host", "switch0:port1 to host1")

    def test_a_slow_link(self):
        scene = leaf_spine(2, 1, 1) + flow(0, 1, "2MB") + fault("slow-link", link=["leaf1", "spine0"], speed="25G")
        self.assert_first(self.findings(scene), "slow-link", "spine0:port1 to leaf1", "25G in place of 100G")

    def test_a_storm(self):
        scene = star(2) + flow(0, 1, "2MB") + fault("pause-storm", host=1, duration="1ms")
        self.assert_first(self.findings(scene), "pause-storm", "switch0:port1 to host1")

    def test_a_pause_tree_has_its_root_and_only_its_victims(self):
        # host8 to host4 shares the paused uplink of leaf2; host1 to host2 stays under leaf0.
        scene = (leaf_spine(3, 1, 4) + traffic("incast", **{"from": [3, 9, 10]}, to=0, size="4MB")
                 + flow(8, 4, "4MB") + flow(1, 2, "4MB"))
        findings = self.findings(scene, *PFC_ONLY, "topology.uplink_speed=400G")
        [tree] = [found for found in findings if found["rule"] == "pause-tree"]
        self.assertEqual(tree["where"][0], "leaf0:port0 to host0")
        self.assertIn("leaf2:port4 to spine0", tree["where"])
        self.assertRegex(tree["message"], r"1 victim flow was .*: host8 to host4\.$")

    def test_each_root_has_its_own_tree(self):
        scene = star(6) + "".join(flow(sender, to, "2MB") for sender, to in ((2, 0), (3, 0), (4, 1), (5, 1)))
        trees = [found["where"] for found in self.findings(scene, *PFC_ONLY) if found["rule"] == "pause-tree"]
        self.assertEqual(sorted([where[0], *sorted(where[1:])] for where in trees),
                         [["switch0:port0 to host0", "host2:port0 to switch0", "host3:port0 to switch0"],
                          ["switch0:port1 to host1", "host4:port0 to switch0", "host5:port0 to switch0"]])

    def test_senders_are_held_back_only_if_the_link_is_idle(self):
        def held_back(scene, *settings):
            return [found["fix"] for found in self.findings(scene, *settings)
                    if found["rule"] == "held-back" or "left the link idle" in found["message"]]

        eager = ("switch.ecn.min=1KB", "switch.ecn.max=2KB", "switch.ecn.probability=1", "nic.dcqcn.preset=paper")
        self.assertIn("switch.ecn.min", held_back(star(9) + INCAST, *eager)[0])
        self.assertIn("nic.window", held_back(star(2) + flow(0, 1, "2MB"), "nic.window=8KB")[0])
        self.assertEqual(held_back(star(9) + INCAST, *PFC_ONLY), [])

    def test_a_flow_has_one_cause(self):
        narrow = leaf_spine(2, 2, 8) + traffic("permutation", shift=8, size="1MB")
        self.assertEqual([found["rule"] for found in self.findings(narrow)], ["oversubscription"])
        # A fat tree is never oversubscribed, however the hashes fall.
        tree = table("[topology]", kind="fat-tree", k=6) + traffic("permutation", size="500KB")
        rules = [found["rule"] for found in self.findings(tree)]
        self.assertEqual(rules[0], "hash-collision")
        self.assertNotIn("oversubscription", rules)

    def test_a_ring_at_line_rate_needs_no_advice(self):
        ring = traffic("collective", op="allreduce", algorithm="ring", size="4MB")
        self.assertEqual(self.findings(leaf_spine(4, 2, 4) + ring), [])

    def test_healthy_runs_have_no_findings(self):
        for work in (flow(0, 1, "2MB"), traffic("permutation", size="1MB"), flow(0, 1, "1MB") + flow(0, 2, "1MB"),
                     traffic("collective", op="allreduce", size="8MB"),
                     traffic("collective", op="alltoall", size="8MB")):
            with self.subTest(work):
                self.assertEqual(self.findings(star(8) + work), [])


if __name__ == "__main__":
    unittest.main()
