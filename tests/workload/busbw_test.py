"""nodrop busbw."""

import unittest

from program import ProgramTest

FABRIC = 'topology = { kind = "star", hosts = 4, speed = "100G" }\n'
LOG = """# Collective test starting: all_gather_perf
#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong
      0      0  float  none  -1  0.31  0.00  0.00  0  0.30  0.00  0.00  0
8000000 500000  float  none  -1  1000  8.00  6.00  0  1001  7.99  5.99  0
"""


class BusbwTest(ProgramTest):
    def test_a_row_is_the_run_at_that_size(self):
        name = self.write("s.toml", FABRIC + 'traffic = [{ kind = "collective", op = "alltoall", size = 4096 }]')
        rows = self.ask("busbw", name, "--from", "1KiB", "--to", "20KiB", "--factor", 4)["rows"]
        self.assertEqual([row["size_bytes"] for row in rows], [1024, 4096, 16384])
        self.assertEqual(rows[1]["operation_us"], self.ask("run", name)["end_us"])
        self.assertAlmostEqual(rows[1]["busbw_gbytes_s"], 4096 / rows[1]["operation_us"] / 1000 * 3 / 4)

    def test_a_log_gives_the_operation_and_the_sizes(self):
        arguments = ("busbw", self.write("s.toml", FABRIC), "--log", self.write("log.txt", LOG))
        table = self.ask(*arguments)
        self.assertEqual((table["op"], [row["size_bytes"] for row in table["rows"]]), ("allgather", [0, 8_000_000]))
        self.assertAlmostEqual(table["rows"][1]["difference_percent"], 100 * (12.25 / 6 - 1), delta=5)
        done = self.call(*arguments)
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"8000000 +ring .* 1000\.00 +6\.00 +\+10\d\.\d%")
        self.assertIn("not those of allgather over 8 ranks", self.call(*arguments, "--set", "topology.hosts=8").stderr)

    def test_bad_requests_are_refused(self):
        name = self.write("s.toml", FABRIC)
        self.assertIn("no size", self.call("busbw", name, "--from", "2MB", "--to", "1MB", status=2).stderr)
        self.assertIn("s.toml:1:1", self.call("busbw", name, "--log", name, status=2).stderr)

    def test_a_fabric_that_fails_ends_the_sweep(self):
        name = self.write("s.toml", FABRIC + 'fault = [{ kind = "link-down", link = ["host1", "switch0"] }]')
        self.assertEqual(self.ask("busbw", name, status=1)["rows"], [])


if __name__ == "__main__":
    unittest.main()
