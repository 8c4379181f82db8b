"""nodrop busbw."""

import unittest

from program import ProgramTest

FABRIC = 'topology = { kind = "star", hosts = 4, speed = "100G" }\n'
PAIR = 'topology = { kind = "rail", servers = 2, speed = "400G" }\n'
LOG = """# Collective test starting: all_gather_perf
#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong
      0      0  float  none  -1  0.31  0.00  0.00  0  0.30  0.00  0.00  0
800000 50000  float  none  -1  110  7.27  5.45  0  111  7.21  5.41  0
"""


class BusbwTest(ProgramTest):
    def test_a_row_is_the_run_at_that_size(self):
        name = self.write("s.toml", FABRIC + 'traffic = [{ kind = "collective", op = "alltoall", size = 4096 }]')
        rows = self.ask("busbw", name, "--from", "1KiB", "--to", "20KiB", "--factor", 4)["rows"]
        self.assertEqual([row["size_bytes"] for row in rows], [1024, 4096, 16384])
        run = self.ask("run", name, "--set", "traffic.0.warmup=1", "--set", "traffic.0.repeat=20")
        self.assertEqual(rows[1]["operation_us"], run["traffic"]["collective"]["mean_operation_us"])
        self.assertAlmostEqual(rows[1]["busbw_gbytes_s"], 4096 / rows[1]["operation_us"] / 1000 * 3 / 4)

    def test_a_size_that_flows_doubt_is_run_with_packets(self):
        name = self.write("s.toml", PAIR.replace("2", "4") + 'server.model = "h100"\nnccl.env = "NCCL_ALGO=Tree"\n'
                          'traffic = [{ kind = "collective", op = "allreduce", size = 0, warmup = 0, repeat = 2 }]')

        def engine(*options):
            return self.ask("busbw", name, "--from", "2GiB", "--to", "2GiB", *options)["rows"][0]["engine"]

        self.assertEqual(engine(), "packet")
        self.assertEqual([engine("--approximate"), engine("--set", "nic.cc=none")], ["flow", "flow"])

    def test_a_log_gives_the_operation_and_the_sizes(self):
        arguments = ("busbw", self.write("s.toml", FABRIC), "--log", self.write("log.txt", LOG))
        table = self.ask(*arguments)
        self.assertEqual((table["op"], [row["size_bytes"] for row in table["rows"]]), ("allgather", [0, 800_000]))
        row = table["rows"][1]
        self.assertAlmostEqual(row["difference_percent"], 100 * (110 / row["operation_us"] - 1))
        done = self.call(*arguments)
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"800000 +ring .* 110\.00 +5\.45 +\+\d+\.\d%")
        self.assertIn("not those of allgather over 8 ranks", self.call(*arguments, "--set", "topology.hosts=8").stderr)

    def test_the_warnings_of_its_runs_are_repeated_once(self):
        name = self.write("s.toml", FABRIC + 'fault = [{ kind = "loss", probability = 0.01 }]')
        said = self.call("busbw", name, "--from", "64KiB", "--to", "256KiB").stderr
        self.assertEqual(said.count("warning[drops]"), 1)

    def log_of(self, op, *settings, sizes=("1GiB", "4GiB")):
        """What a cluster of two servers with these settings would log."""
        cluster = self.write("cluster.toml", PAIR + f'server.model = "h100"\ntraffic.kind = "collective"\n'
                             f'traffic.op = "{op}"\n')
        rows = self.ask("busbw", cluster, "--from", sizes[0], "--to", sizes[1], "--approximate",
                        *(f"--set={setting}" for setting in settings))["rows"]
        lines = [f"# Collective test starting: {op.replace('all', 'all_')}_perf"]
        lines += [f"# Rank {rank} Group 0 Pid 1 on node{rank // 8} device {rank % 8} [0x0f] NVIDIA H100 80GB HBM3"
                  for rank in range(16)]
        lines.append("# size count type redop root time algbw busbw #wrong")
        lines += ["{size_bytes} 1 float sum -1 {operation_us:.1f} {algbw_gbytes_s:.2f} {busbw_gbytes_s:.2f} 0"
                  .format(**row) for row in rows]
        return self.write(op + ".log", "\n".join(lines) + "\n")

    def test_half_the_nics_are_found(self):
        log = self.log_of("allgather", "topology.nics_per_server=4")
        bigger = self.write("s.toml", PAIR.replace("servers = 2", "servers = 4"))
        table = self.ask("busbw", bigger, "--log", log, "--approximate", "--out", "out")
        self.assertEqual(table["ranks"], 16)
        self.assertIn("half the NICs in use", [cause["cause"] for cause in table["gaps"][0]["causes"]])
        self.assertEqual((self.folder / "out/busbw.html").read_text().count("<circle"), 6)

    def test_an_older_release_has_two_channels_for_a_peer(self):
        log = self.log_of("sendrecv", "nccl.env=NCCL_NCHANNELS_PER_NET_PEER=2", sizes=("64MiB", "64MiB"))
        rows, name = (self.folder / log).read_text(), self.write("s.toml", PAIR)

        def difference(release):
            self.write(log, f"NCCL version {release}+cuda12.9\n{rows}")
            return self.ask("busbw", name, "--log", log, "--approximate")["rows"][0]["difference_percent"]

        self.assertAlmostEqual(difference("2.27.7"), 0, delta=0.1)
        self.assertGreater(difference("2.29.2"), 50)

    def test_a_fit_to_one_operation_predicts_another(self):
        name = self.write("s.toml", PAIR)
        slow = "nic.pcie_speed=30GB/s"
        fit = self.ask("busbw", name, "--log", self.log_of("allgather", slow), "--fit", "-o", "fitted.toml")["fit"]
        self.assertEqual(list(fit["set"]), ["nic.pcie_speed"])
        other = self.ask("busbw", "fitted.toml", "--log", self.log_of("allreduce", slow), "--approximate")
        self.assertLess(other["median_error_percent"], 2)

    def test_bad_requests_are_refused(self):
        name = self.write("s.toml", FABRIC)
        self.assertIn("no size", self.call("busbw", name, "--from", "2MB", "--to", "1MB", status=2).stderr)
        self.assertIn("s.toml:1:1", self.call("busbw", name, "--log", name, status=2).stderr)

    def test_a_fabric_that_fails_ends_the_sweep(self):
        name = self.write("s.toml", FABRIC + 'fault = [{ kind = "link-down", link = ["host1", "switch0"] }]')
        self.assertEqual(self.ask("busbw", name, status=1)["rows"], [])


if __name__ == "__main__":
    unittest.main()
