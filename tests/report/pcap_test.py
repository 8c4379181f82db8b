"""Captures, as tshark and scapy read them."""

import subprocess
import unittest
from contextlib import closing

from program import ProgramTest
from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

INCAST = """topology = { kind = "star", hosts = 5, speed = "100G" }
switch = { pfc.pause_at = "40KB", ecn.min = "10KB", ecn.max = "20KB" }
traffic = [{ name = "in", kind = "incast", from = "1-4", to = 0, size = 400001 }]
"""

STORAGE_OVER_VXLAN = """topology = { kind = "leaf-spine", leaves = 2, spines = 1, hosts_per_leaf = 1 }
switch.tunnel.mode = "vxlan"
traffic = [{ kind = "storage", from = 0, to = 1, block = "16KiB", reads = 0, queue_depth = 1, duration = "200us" }]
"""

FIELDS = ["frame.time_epoch", "frame.len", "frame.cap_len", "eth.src", "vlan.priority", "ip.checksum.status",
          "infiniband.bth.opcode", "infiniband.bth.psn", "infiniband.reth.dmalen", "infiniband.aeth.syndrome",
          "macc.opcode", "macc.pause_time", "macc.cbfc.pause_time.c3", "tcp.len", "tcp.checksum.status", "tcp.ack_raw",
          "lldp.tlv.system.name", "lldp.dcbx.feature.pfc.prio3", "vxlan.vni", "_ws.malformed"]


def where(frames, field, *values):
    return [frame for frame in frames if frame[field] in values or (not values and frame[field])]


class PcapTest(ProgramTest):
    def capture(self, text, *flags, link="host1,switch0"):
        self.call("run", self.write("s.toml", text), "--out", "out", "--pcap", link, *flags)
        self.path = str(self.folder / f"out/{link.replace(',', '-')}.pcap")
        command = ["tshark", "-r", self.path, "-o", "ip.check_checksum:TRUE", "-o", "tcp.check_checksum:TRUE",
                   "--disable-protocol", "rpcordma", "-Tfields", *(f"-e{field}" for field in FIELDS)]
        lines = subprocess.run(command, capture_output=True, text=True, check=True)
        frames = [dict(zip(FIELDS, line.split("\t"))) for line in lines.stdout.splitlines()]
        times = [float(frame["frame.time_epoch"]) for frame in frames]
        self.assertEqual(times, sorted(times))
        self.assertEqual(where(frames, "ip.checksum.status", "0"), [])
        # Wireshark has no layout for the body of a CNP.
        self.assertLessEqual({frame["infiniband.bth.opcode"] for frame in where(frames, "_ws.malformed")}, {"129"})
        return frames

    def check_icrc(self, outer_bytes=0):
        with closing(RawPcapReader(self.path)) as reader:
            frames = [raw[outer_bytes:] for raw, _ in reader]
        packets = [(raw, packet) for raw in frames if BTH in (packet := Ether(raw))]
        self.assertTrue(packets)
        for raw, packet in packets:
            packet[BTH].icrc = None
            self.assertEqual(bytes(packet), raw)

    def test_a_write_under_congestion(self):
        frames = self.capture(INCAST)
        announced = {frame["lldp.tlv.system.name"]: frame["lldp.dcbx.feature.pfc.prio3"] for frame in frames[:2]}
        self.assertEqual(announced, {"host1": "1", "switch0": "1"})
        writes = where(frames, "infiniband.bth.opcode", "6", "7", "8")
        self.assertEqual([int(frame["infiniband.bth.psn"]) for frame in writes], list(range(98)))
        self.assertEqual([int(frame["frame.len"]) for frame in writes], [4096 + 74] + [4096 + 58] * 96 + [2692 + 58])
        self.assertEqual(writes[0]["infiniband.reth.dmalen"], "400001")
        first, second = (float(frame["frame.time_epoch"]) for frame in writes[:2])
        self.assertAlmostEqual((second - first) * 1e9, (4096 + 98) * 8 / 100, delta=1)
        self.assertEqual(where(frames, "infiniband.bth.opcode", "17")[-1]["infiniband.bth.psn"], "97")
        self.assertTrue(where(frames, "infiniband.bth.opcode", "129"))
        self.assertEqual({frame["macc.cbfc.pause_time.c3"] for frame in where(frames, "macc.opcode")}, {"0", "65535"})
        self.check_icrc()

    def test_loss_with_tags_and_global_pause(self):
        loss = 'fault = [{ kind = "loss", probability = 0.03, link = ["host0", "switch0"] }]\n'
        nic = 'nic = { vlan = true, timeout = "1ms" }\n'
        frames = self.capture(INCAST + loss + nic, "--set", "switch.pfc.mode=pause")
        self.assertTrue(where(frames, "infiniband.aeth.syndrome", str(0x60)))
        self.assertEqual({frame["vlan.priority"] for frame in where(frames, "infiniband.bth.opcode", "7")}, {"3"})
        self.assertEqual({frame["macc.pause_time"] for frame in where(frames, "macc.opcode")}, {"0", "65535"})
        self.check_icrc()

    def test_tcp(self):
        frames = where(self.capture(INCAST.replace("400001", '40960, transport = "tcp"')), "tcp.len")
        self.assertEqual(sum(int(frame["tcp.len"]) for frame in frames), 40960)
        self.assertEqual({frame["tcp.checksum.status"] for frame in frames}, {"1"})
        self.assertEqual(frames[-1]["tcp.ack_raw"], "40961")

    def test_sends_and_reads_in_a_tunnel(self):
        frames = self.capture(STORAGE_OVER_VXLAN, link="leaf0,spine0")[2:]
        self.assertEqual({frame["vxlan.vni"] for frame in frames}, {"1"})
        self.assertEqual({frame["infiniband.bth.opcode"] for frame in frames}, {"0", "1", "2", "4", "12", "17"})
        reads = where(frames, "infiniband.bth.opcode", "12")
        self.assertEqual({(frame["infiniband.reth.dmalen"], frame["frame.len"]) for frame in reads}, {("16384", "124")})
        # A write is a command, a READ and a completion.
        self.assertEqual(len(where(frames, "infiniband.bth.opcode", "4")), 2 * len(reads))
        self.check_icrc(outer_bytes=50)

    def test_a_snap_length_keeps_the_true_length(self):
        frames = self.capture(INCAST, "--snaplen", 128)
        self.assertEqual({(frame["frame.len"], frame["frame.cap_len"]) for frame in where(
            frames, "infiniband.bth.opcode", "7")}, {("4154", "128")})

    def test_a_link_that_is_not_there(self):
        for link in ("host1", "host1,host2", "host1,swich0"):
            self.assertIn("--pcap", self.call("run", self.write("s.toml", INCAST), "--pcap", link, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
