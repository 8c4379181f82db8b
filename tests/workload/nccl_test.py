"""Collectives with a server model."""

import csv
import tomllib
import unittest

from program import ProgramTest

SCENARIO = """topology = { kind = "rail", servers = 2, speed = "400G" }
server.model = "h100"
traffic = [{ name = "job", kind = "collective", size = "16MiB" }]
"""
NIC_GBYTES_S = 50 * 4096 / 4178


class NcclTest(ProgramTest):
    def arguments(self, keys, text=SCENARIO):
        keys = [key if key.split(".")[0] in ("topology", "server", "nccl", "switch") else "traffic.job." + key
                for key in keys]
        return ["run", self.write("s.toml", text), *(f"--set={key}" for key in keys)]

    def job(self, *keys, flags=()):
        return self.ask(*self.arguments(keys), *flags)["traffic"]["job"]

    def flows(self, *keys):
        self.call(*self.arguments(keys), "--exact", "--out", "out")
        return list(csv.DictReader((self.folder / "out/flows.csv").read_text().splitlines()))

    def test_the_result_names_what_ran(self):
        job = self.job("size=8")
        self.assertEqual([job[key] for key in ("library", "algorithm", "protocol", "channels")],
                         ["NCCL", "tree", "LL", 1])
        self.assertIn("bare", self.job("size=8", "server.model=")["library"])

    def test_variables_are_taken_as_typed(self):
        for env in ("NCCL_ALGO=Ring NCCL_PROTO=LL128", "export NCCL_ALGO='ring';export NCCL_PROTO=^LL,Simple # a note",
                    "mpirun -x NCCL_ALGO=allreduce:ring \\\n -x NCCL_PROTO=ll128 -x PATH",
                    "srun --export=ALL,NCCL_ALGO=RING,NCCL_PROTO=LL128", "NCCL_ALGO = Ring\nNCCL_PROTO: LL128"):
            job = self.job("size=8", "nccl.env=" + env)
            self.assertEqual((job["algorithm"], job["protocol"]), ("ring", "LL128"), env)
        findings = self.ask(*self.arguments(["size=8", "nccl.env=NCCL_DEBUG=INFO NCCL_ALGOO=Ring"]))["findings"]
        self.assertEqual([finding["severity"] for finding in findings if finding["rule"] == "nccl-env"],
                         ["warning", "note"])
        self.assertIn("Ring", self.call(*self.arguments(["nccl.env=NCCL_ALGO=Rign"]), status=2).stderr)

    def test_every_kind_of_job_names_a_mistyped_variable(self):
        self.write("w.txt", "DATA\n1\nlayer -1 0 NONE 0 0 NONE 0 0 ALLREDUCE 8192 0\n")
        for job in ('kind = "training", model = "llama3-8b", layers = 2, tp = 8', 'kind = "trace", file = "w.txt"'):
            text = SCENARIO.replace('kind = "collective", size = "16MiB"', job)
            findings = self.ask(*self.arguments(["nccl.env=NCCL_DEBUG=INFO NCCL_ALGOO=Ring"], text))["findings"]
            self.assertEqual([finding["severity"] for finding in findings if finding["rule"] == "nccl-env"],
                             ["warning", "note"], job)

    def test_a_connectx_brings_its_own_dcqcn(self):
        name = self.write("s.toml", 'topology = { kind = "star", hosts = 5, speed = "400G" }\n'
                                    'traffic = { kind = "incast", from = "1-4", to = 0, size = "8MB" }')

        def time_us(*keys):
            return self.ask("run", name, "--exact", *(f"--set=nic.{key}" for key in keys))["end_us"]

        self.assertEqual(time_us("model=connectx-7"), time_us("pcie_speed=48GB/s", "dcqcn.preset=connectx"))
        self.assertEqual(time_us("model=connectx-7", "dcqcn.preset=default"), time_us("model=thor-2"))
        self.assertNotEqual(time_us("model=connectx-7"), time_us("model=thor-2"))

    def test_the_peers_of_one_channel_share_its_speed(self):
        """The 8 peers on the other server each take a chunk in the time of 8 chunks at 25 GB/s and one fence. Each has
        two slots, which a chunk holds for that time at both ends, and for at most 30 us on the way."""
        job = self.job("op=alltoall", "size=256MiB", "nccl.env=NCCL_NCHANNELS_PER_NET_PEER=1", flags=["--approximate"])
        chunks, step_us = 256 * 8 // 16, 8 * 131072 / 25e3 + 4.3
        self.assertTrue(step_us < job["operation_us"] / chunks < step_us + 30 / 2, job)

    def test_rings_keep_to_their_rails_in_unequal_servers(self):
        for model in ("h100", ""):
            flows = self.flows("ranks=1-15", "algorithm=ring", "size=1MiB", "server.model=" + model)
            rails = {tuple(int(flow[end].removeprefix("host")) % 8 for end in ("src", "dst")) for flow in flows}
            self.assertEqual(rails, {(rail, rail) for rail in range(1, 8)})

    def test_placement_orders_the_servers_of_a_ring(self):
        def successors(placement):
            flows = self.flows("topology.servers=8", "nccl.env=NCCL_ALGO=Ring", "size=1MiB", "placement=" + placement)
            return {tuple(int(flow[end].removeprefix("host")) // 8 for end in ("src", "dst")) for flow in flows}

        packed, scattered = successors("packed"), successors("scattered")
        self.assertEqual(packed, {(server, (server + 1) % 8) for server in range(8)})
        self.assertNotEqual(scattered, packed)
        self.assertEqual([sorted(ends) for ends in zip(*scattered)], [list(range(8))] * 2)

    def test_init_and_design_set_a_model(self):
        for command in (["init"], ["design", "--gpus", 256]):
            self.call(*command, "-o", command[0] + ".toml")
            scenario = tomllib.loads((self.folder / (command[0] + ".toml")).read_text())
            self.assertEqual(scenario["server"]["model"], "h100", command)

    def test_only_members_relay(self):
        for keys in (["ranks=0,14"], ["ranks=0-8", "op=alltoall"]):
            done = self.call(*self.arguments(["topology.rail_only=true", *keys]), status=2)
            self.assertIn("only through members", done.stderr)

    def test_gpus_share_nics(self):
        for fewer in ("topology.nics_per_server=2", "nccl.env=NCCL_IB_HCA=mlx5_0,mlx5_4"):
            ring = self.job(fewer, "algorithm=ring", "size=4GiB", flags=["--approximate"])
            self.assertAlmostEqual(ring["busbw_gbytes_s"], 2 * NIC_GBYTES_S, delta=1)
            # Each of a NIC's four GPUs sends half of its array.
            exchange = self.job(fewer, "op=alltoall", "size=64MiB", flags=["--exact"])
            self.assertAlmostEqual(exchange["algbw_gbytes_s"], NIC_GBYTES_S / 2, delta=2.5)

    def test_a_domain_spans_servers_and_all_traffic_shares_it(self):
        keys = ["server.model=gb200-nvl72", "op=alltoall", "size=1GiB"]
        alone = self.ask(*self.arguments(keys))
        self.assertEqual(alone["bytes"]["offered"], 0)
        self.assertAlmostEqual(alone["traffic"]["job"]["busbw_gbytes_s"] / 721.8, 1, delta=0.1)
        other = '}, { kind = "collective", op = "alltoall", size = "1GiB" }]'
        both = self.ask(*self.arguments(keys, SCENARIO.replace("}]", other)))
        self.assertAlmostEqual(both["end_us"] / alone["end_us"], 2, delta=0.2)

    def test_grants_keep_a_gather_from_pausing(self):
        text = SCENARIO.replace("servers = 2", "servers = 17, gpus_per_server = 1") + 'nic.cc = "none"\n'
        keys = ["op=gather", "size=68MiB", "switch.pfc.pause_at=1MB", "switch.buffer=64MB"]
        pauses = [self.ask(*self.arguments([*keys, model], text), "--exact")["pfc"]["pause_frames"]
                  for model in ("server.model=h100", "server.model=")]
        self.assertEqual(pauses[0], 0)
        self.assertGreater(pauses[1], 0)

    def test_an_all_to_all_on_rails_is_a_series_of_permutations(self):
        """So no queue grows to where it marks, even if the size cannot be divided evenly."""
        keys = ["topology.servers=6", "op=alltoall", "size=16MiB", "repeat=3"]
        summary = self.ask(*self.arguments(keys), "--exact")
        self.assertEqual((summary["packets"]["ecn_marked"], summary["pfc"]["pause_frames"]), (0, 0))

    def test_grants_come_back_on_the_rail_that_the_data_took(self):
        """Both of these wait for their windows, and by PXN neither needs a spine."""
        for keys in (["nccl.env=NCCL_ALGO=Ring NCCL_PROTO=Simple", "op=allgather", "size=16MiB"],
                     ["nccl.env=NCCL_NCHANNELS_PER_NET_PEER=1", "op=alltoall", "size=32MiB"]):
            times = [self.job(*keys, f"topology.uplink_delay={delay}", flags=["--exact"])["operation_us"]
                     for delay in ("1us", "20us")]
            self.assertEqual(times[0], times[1], keys)

    def test_retries_last_as_long_as_nccl_sets_them(self):
        text = SCENARIO + 'fault = [{ kind = "link-down", link = ["host0", "leaf0"], at = "0us", duration = "2s" }]\n'
        self.assertAlmostEqual(self.ask(*self.arguments(["size=8"], text))["end_us"], 4.096 * 2 ** 20, delta=200)
        failed = self.ask(*self.arguments(["size=8", "nccl.env=NCCL_IB_TIMEOUT=14"], text), status=1)
        advice = " ".join(finding["fix"] for finding in failed["findings"])
        self.assertEqual(advice.count("--set nic.timeout="), 1)
        self.assertIn("outlast", advice)

    def test_both_engines_move_the_same_bytes_in_the_same_time(self):
        one_each = ["topology.gpus_per_server=1", "topology.servers=3", "nccl.env=NCCL_BUFFSIZE=262144 "
                    "NCCL_IB_QPS_PER_CONNECTION=3"]
        for keys in ([*one_each, "size=40000001", "algorithm=ring"], ["op=alltoall", "size=1000003"],
                     ["size=100000001", "nccl.env=NCCL_NVLS_CHUNKSIZE=8192"]):
            packets, flows = (self.ask(*self.arguments(keys), flag) for flag in ("--exact", "--approximate"))
            self.assertEqual(packets["bytes"], flows["bytes"], keys)
            self.assertAlmostEqual(flows["end_us"] / packets["end_us"], 1, delta=0.03, msg=keys)

    def test_even_flows_take_as_long_as_the_chunks_that_they_stand_for(self):
        ring = ["topology.servers=10", "op=allgather", "size=64MiB", "nccl.env=NCCL_ALGO=Ring NCCL_PROTO=Simple"]
        two_waves = ["topology.servers=18", "op=alltoall", "size=18MiB"]
        two_channels = ["server.model=b200", "op=alltoall", "size=512MiB", "nccl.env=NCCL_NCHANNELS_PER_NET_PEER=2"]
        for keys in (ring, two_waves, two_channels):
            packets, flows = (self.job(*keys, flags=[flag]) for flag in ("--exact", "--approximate"))
            self.assertIsNone(flows["fct_us"]["mean"], keys)
            self.assertAlmostEqual(flows["operation_us"] / packets["operation_us"], 1, delta=0.02, msg=keys)

    def test_a_tree_waits_for_credits_in_both_engines(self):
        keys = ["topology.servers=4", "switch.profile=infiniband", "size=256MiB", "repeat=3"]
        packets, flows = (self.job(*keys, flags=[flag])["time_us"] for flag in ("--exact", "--approximate"))
        self.assertAlmostEqual(flows / packets, 1, delta=0.015)


if __name__ == "__main__":
    unittest.main()
