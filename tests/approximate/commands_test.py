import json
import unittest

from program import ProgramTest

LONG_FLOW = """[topology]
kind = "star"
hosts = 2
speed = "100G"

[[traffic]]
name = "long"
kind = "flow"
from = 0
to = 1
size = "1GB"
"""


class Approximate(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("s.toml", LONG_FLOW)

    def test_run_says_what_is_extrapolated(self):
        text = self.call("run", "s.toml", "--approximate", "--out", "out").stdout
        self.assertRegex(text, r"Skipped  99\.\d% of the time")
        summary = json.loads((self.folder / "out/summary.json").read_text())
        self.assertGreater(summary["approximate"]["skipped_us"], 0.99 * summary["end_us"])
        self.assertIn("end_us", summary["approximate"]["extrapolated"])
        for path in summary["approximate"]["extrapolated"]:
            self.assertIn(path.split(".")[0], summary)
        page = (self.folder / "out/report.html").read_text()
        self.assertIn("of the time was skipped", page)
        self.assertIn("--approximate", page)
        goodputs = [float(row.split(",")[2]) for row in (self.folder / "out/totals.csv").read_text().splitlines()[1:]]
        self.assertTrue(goodputs and all(95 < gbps < 100 for gbps in goodputs), goodputs)

    def test_it_is_off_by_default(self):
        self.assertNotIn("approximate", self.ask("run", "s.toml", "--set", "traffic.long.size=10MB"))

    def test_records_of_every_frame_are_refused(self):
        for more in (("--pcap", "host0,switch0"), ("--set", "monitor.queue.high=1KB", "--out", "out")):
            self.assertIn("needs every frame", self.call("run", "s.toml", "--approximate", *more, status=2).stderr)

    def test_a_sweep_keeps_approximate_and_exact_runs_apart(self):
        sweep = ("sweep", "s.toml", "--vary", "traffic.long.size=10MB,20MB", "--out", "out")
        fast, exact, again = (self.ask(*sweep, *flags) for flags in (("--approximate",), (), ("--approximate",)))
        self.assertEqual([fast["reused"], exact["reused"], again["reused"]], [0, 0, 2])
        self.assertTrue(all(run["summary"]["approximate"]["skips"] > 0 for run in fast["runs"]))
        self.assertFalse(any("approximate" in run["summary"] for run in exact["runs"]))
        self.assertIn("2 approximate runs", self.call(*sweep, "--approximate").stdout)

    def test_tune(self):
        tuned = self.ask("tune", "s.toml", "--approximate", "--vary", "nic.rdma_mtu=1024,4096", "--budget", 60,
                         "--set", "nic.rdma_mtu=1024")
        self.assertTrue(tuned["approximate"])
        self.assertEqual([change["key"] for change in tuned["changes"]], ["nic.rdma_mtu"])


if __name__ == "__main__":
    unittest.main()
