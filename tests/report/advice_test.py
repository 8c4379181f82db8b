"""Fixes are pasted as printed, and must gain. The terminal's figures are those of the summary."""

import json
import re
import shlex
import unittest

from program import ROOT, ProgramTest
from scenes import PFC_ONLY, custom, fault, flags, flow, leaf_spine, star, table, traffic

COLLISIONS = leaf_spine(2, 4, 4) + traffic("permutation", shift=4, size="2MB")
INCAST = traffic("incast", **{"from": "1-4"}, to=0, size="500KB")
NARROW = table("[topology]", kind="custom", hosts=4, links=[[0, "a"], [1, "a"], ["a", "b"], ["b", 2], ["b", 3]])
FRONT_END = star(2).replace("star", "clos") + "front_end = { storage = 4, hosts_per_leaf = 3, oversubscription = 3 }\n"
LINK = ["leaf0", "spine0"]

# A finding, a scenario that has it, and what to --set there.
TROUBLES = {
    "an oversubscribed link of a custom fabric": ("oversubscription", NARROW + flow(0, 2, "1MB") + flow(1, 3, "1MB")),
    "an incast into a link with its own speed": (
        "incast", custom(3, [[0, "s"], [1, "s"], [2, "s"]]).replace("] }]", "], speed = '25G' }]")
        + flow(0, 2, "1MB") + flow(1, 2, "1MB"), "nic.cc=none"),
    "an oversubscribed front end": (
        "oversubscription", FRONT_END + flow("front0", "storage2", "2MB") + flow("front1", "storage3", "2MB"),
        "nic.cc=none"),
    "headroom that an override sets": (
        "drops", star(5) + INCAST + table("[[override]]", nodes="switch0") + "switch.pfc.headroom = '1KB'\n",
        *PFC_ONLY),
    "a lossy queue": ("drops", star(5) + INCAST, "switch.pfc.mode=off", "switch.egress_alpha=0.01", "nic.cc=none"),
    "a small MTU": ("drops", star(2) + flow(0, 1, "1MB"), "switch.mtu=1500"),
    "a slow host without PFC": ("drops", star(2) + flow(0, 1, "2MB") + fault("slow-host", host=1, speed="10G"),
                                "switch.pfc.mode=off"),
    "a watchdog in a storm": ("drops", star(2) + flow(0, 1, "2MB") + fault("pause-storm", host=1, duration="5ms"),
                              "switch.deadlock.detect=100us", "switch.deadlock.recover=1ms"),
    "bit errors": ("flows-failed", star(2) + flow(0, 1, "100KB") + fault("loss", bit_error_rate=1e-3)),
    "a long outage": ("flows-failed", leaf_spine(2, 1, 1) + flow(0, 1, "1MB")
                      + fault("link-down", link=LINK, duration="2s")),
    "a lost route": ("flows-failed", leaf_spine(2, 1, 1) + flow(0, 1, "1MB") + fault("link-down", link=LINK)),
    "trims at the last hop": ("trimming", star(5) + INCAST, "nic.transport=mrc"),
    "trims between switches": ("trimming", leaf_spine(2, 1, 4) + traffic("permutation", shift=4, size="500KB"),
                               "nic.transport=uet"),
    "UET without trimming": ("drops", star(5) + INCAST, "nic.transport=uet", "switch.trim.enabled=false",
                             "switch.egress_limit=50KB"),
    "UET's timeouts": ("timeouts", star(2) + flow(0, 1, "1MB") + fault("loss", probability=0.01), "nic.transport=uet"),
}


def first_line(fix):
    return shlex.split(fix.splitlines()[0], comments=True)


def collision_fix(summary):
    [fix] = [found["fix"] for found in summary["findings"] if found["rule"] == "hash-collision"]
    return fix


def gains(before, after):
    if before["status"] != after["status"]:
        return after["status"] == "completed"
    if before["status"] == "stopped":
        return after["bytes"]["delivered"] > 1.01 * before["bytes"]["delivered"]
    if after["packets"]["dropped"] is not None and after["packets"]["dropped"] < 0.5 * before["packets"]["dropped"]:
        return True
    return any(after["traffic"][name]["time_us"] < 0.99 * entry["time_us"] for name, entry in before["traffic"].items())


class Advice(ProgramTest):
    def test_the_first_fix_of_each_example_gains(self):
        tried = 0
        for example in sorted((ROOT / "examples").glob("*.toml")):
            stored = ROOT / "tests/examples/summaries" / f"{example.stem}.json"
            known = json.loads(stored.read_text()) if stored.exists() else {"findings": []}
            if not known["findings"]:
                continue
            with self.subTest(example.name):
                before = self.ask("run", example, "--threads", 1, status=(0, 1))
                for finding in before["findings"]:
                    if not finding["fix"].startswith("["):
                        self.assertRegex(finding["fix"], r"\A(--set .*\n?)*\Z")
                fix = next((finding["fix"] for finding in before["findings"] if finding["fix"]), None)
                if fix is None:
                    self.assertLessEqual({finding["severity"] for finding in before["findings"]}, {"note"})
                    continue
                if fix.startswith("["):  # an error of `check`, which is about what could happen
                    self.call("check", self.write("s.toml", example.read_text() + "\n" + fix + "\n"))
                    continue
                self.assertRegex(fix, "^--set ")
                after = self.ask("run", example, *first_line(fix), "--threads", 1, status=(0, 1))
                self.assertTrue(gains(before, after), fix)
                tried += 1
        self.assertGreater(tried, 20)

    def test_the_fix_of_each_other_trouble_can_be_pasted_and_gains(self):
        for trouble, (rule, text, *settings) in TROUBLES.items():
            with self.subTest(trouble):
                run = ["run", self.write("s.toml", text), *flags(*settings), "--threads", 1]
                before = self.ask(*run, status=(0, 1))
                fixes = [found["fix"] for found in before["findings"] if found["rule"] == rule]
                self.assertRegex("".join(fixes[:1]), r"\A(--set .*\n?)+\Z", before["findings"])
                self.assertTrue(gains(before, self.ask(*run, *first_line(fixes[0]), status=(0, 1))), fixes[0])

    def test_no_fix_sets_what_is_set(self):
        summary = self.ask("run", self.write("s.toml", COLLISIONS), "--set", "nic.recovery=selective")
        self.assertRegex(collision_fix(summary), r"^--set switch.balance.mode=spray +#")

    def test_the_flow_engine_tries_the_fixes(self):
        name = self.write("s.toml", COLLISIONS)
        before = self.ask("run", name, "--approximate")
        self.assertNotIn("tried", collision_fix(before))
        after = self.ask("run", name, "--approximate", *first_line(collision_fix(before)))
        line = f"# tried: the run takes .*, {100 * (1 - after['end_us'] / before['end_us']):.0f}% less"
        self.assertRegex(self.call("run", name, "--approximate").stdout, line)
        self.assertRegex(collision_fix(self.ask("run", name, "--approximate", "--try", 1)), line)
        self.assertNotIn("tried", self.call("run", name, "--approximate", "--try", 0).stdout)
        self.assertNotIn("tried", self.call("run", name).stdout)


class Terminal(ProgramTest):
    def test_a_job_leads_and_its_chunks_are_not_slow_flows(self):
        name = self.write("s.toml", star(4) + traffic("training", name="job", model="resnet-50", dp=4))
        job = self.ask("run", name, "--approximate")["traffic"]["job"]
        text = self.call("run", name, "--approximate").stdout
        self.assertIn("Job      job: resnet-50 on 4 GPUs (dp 4)", text)
        self.assertIn(f"the network costs {100 * job['network_share']:.1f}% of it", text)
        self.assertNotIn("slowdown", text)

    def test_two_jobs_that_wait_alike_are_told_apart_by_what_the_fabric_costs(self):
        example = ROOT / "examples/training-two-jobs.toml"
        text = self.call("run", example, "--threads", 1).stdout
        packed, scattered = map(float, re.findall(r"an ideal fabric between the same NICs would save (.*)%", text))
        self.assertLess(packed, 15)  # only its checkpoint leaves its leaves
        self.assertGreater(scattered, 45)
        self.assertIn(f"scattered took {100 / (100 - scattered):.1f}", " ".join(text.split()))
        self.assertNotIn("as long as alone", " ".join(text.split()))

    def test_pauses_that_cost_a_job_nothing_need_no_fix(self):
        summary = self.ask("run", ROOT / "examples/infiniband.toml", "--threads", 1, "--set", "traffic.job.op=gather")
        self.assertLess(summary["end_us"], 1.05 * summary["ideal_us"])
        self.assertEqual({(found["severity"], found["fix"]) for found in summary["findings"]
                          if found["rule"] == "pause-tree"}, {("note", "")})

    def test_infiniband_is_not_told_to_mark(self):
        findings = self.ask("run", ROOT / "examples/infiniband.toml", "--threads", 1)["findings"]
        fixes = [found["fix"] for found in findings if found["rule"] == "pause-tree"]
        self.assertTrue(all(fixes) and fixes)
        self.assertNotIn("ecn", " ".join(fixes))

    def test_a_port_at_which_nothing_waits_is_not_among_the_worst(self):
        name = self.write("s.toml", star(4) + traffic("collective", op="allreduce", size="1MB"))
        self.assertNotIn("worst ports", self.call("run", name).stdout)

    def test_a_deadlock_has_delivered_what_the_summary_says(self):
        links = [[f"h{i}", f"s{i}"] for i in range(7)] + [[f"s{i}", f"s{(i + 1) % 7}"] for i in range(7)]
        flows = "".join(flow(i, (i + 3) % 7, "20MB") for i in range(7))
        run = ["run", self.write("s.toml", custom([f"h{i}" for i in range(7)], links) + flows), *flags(*PFC_ONLY)]
        words = self.call(*run, status=1).stdout.split(" delivered")[0].split()
        self.assertAlmostEqual(float(words[-2]) * {"KB": 1e3, "MB": 1e6}[words[-1]]
                               / self.ask(*run, status=1)["bytes"]["delivered"], 1, delta=0.002)

    def test_the_median_of_two_flows_lies_between_them(self):
        times = self.ask("run", self.write("s.toml", star(4) + flow(0, 1, "10KB") + flow(2, 3, "1MB")))["fct_us"]
        self.assertAlmostEqual(times["p50"] / times["mean"], 1, delta=0.01)


if __name__ == "__main__":
    unittest.main()
