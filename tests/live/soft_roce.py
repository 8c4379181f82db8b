"""Real RDMA between two QEMU guests with Soft-RoCE. `make test-rdma` runs this; it needs no root."""

import os
import re
import subprocess
import unittest

import guest_image
from program import ROOT
from running import LiveTest, address
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.utils import rdpcap

os.environ["PATH"] += ":/usr/sbin:/sbin"

SIZE, WRITES, PINGS = 10_001, 200, 20

# The receiver's link is the slower, so that the switch marks and pauses.
SCENARIO = """switch = { pfc.pause_at = "40KB", ecn = { min = "10KB", max = "20KB" } }
[topology]
kind = "custom"
hosts = 2
speed = "1G"
links = [["host0", "leaf0"], ["leaf0", "spine"], ["spine", "leaf1"], { ends = ["leaf1", "host1"], speed = "5M" }]
"""
ONE_WRITE = f'[[traffic]]\nkind = "flow"\nfrom = 0\nto = 1\nsize = {SIZE}\n'

# Host0 is the client, and tries until the server listens.
SCRIPT = f"""
both() {{
  if [ $address = {address(1)} ]; then "$@"; else until "$@" {address(1)}; do sleep 1; done; fi
}}
both ib_write_bw --gid-index=1 --size={SIZE} --iters={WRITES} --mtu=4096 --tclass=106 --qp-timeout=22 --CPU-freq
both ibv_rc_pingpong --gid-idx=1 --size=64 --iters={PINGS} --chk --events --port=18516
"""

COMPARED = ["frame.len", "ip.src", "ip.dst", "ip.hdr_len", "ip.len", "ip.dsfield.dscp", "ip.flags", "udp.dstport",
            "udp.length", "udp.checksum", "infiniband.bth.opcode", "infiniband.bth.se", "infiniband.bth.padcnt",
            "infiniband.bth.tver", "infiniband.bth.p_key", "infiniband.bth.a", "infiniband.reth.dmalen",
            "infiniband.aeth.syndrome", "infiniband.bth.psn"]


def first_write(capture):
    """Its three packets and their ACK as tshark reads them, with sequence numbers from 0."""
    command = ["tshark", "-r", capture, "-Y", "infiniband", "-Tfields", *(f"-e{field}" for field in COMPARED)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    frames = [dict(zip(COMPARED, line.split("\t"))) for line in lines]
    first = int(frames[0]["infiniband.bth.psn"])
    for frame in frames:
        frame["infiniband.bth.psn"] = (int(frame["infiniband.bth.psn"]) - first) % 2**24
    return [frame for frame in frames if frame["infiniband.bth.psn"] < 3]


class SoftRoce(LiveTest):
    maxDiff = None

    def run_guests(self):
        """Returns the summary, and what the client printed."""
        qemu = guest_image.build(self.folder, ROOT / "build/guest", SCRIPT)
        live = self.start(SCENARIO, ["qemu:0.socket", "qemu:1.socket"], "--out", "real", "--pcap", "leaf1,host1")
        mtu = re.search(r"socket +(\d+)", live.log.read_text())[1]
        guests = [self.spawn(*qemu, "-append", f"console=ttyS0 quiet panic=-1 address={address(host)} mtu={mtu}",
                             "-serial", f"file:{host}.console", "-device", "virtio-net-pci,netdev=fabric,romfile=",
                             "-netdev", f"stream,id=fabric,addr.type=unix,addr.path={host}.socket,server=off")
                  for host in (0, 1)]
        consoles = []
        for host, guest in enumerate(guests):
            try:
                guest.wait(300)
            except subprocess.TimeoutExpired:
                pass  # its console shows how far it came
            consoles.append((self.folder / f"{host}.console").read_text())
        self.assertTrue(all("script succeeded" in console for console in consoles), "\n".join(consoles))
        return live.summary(), consoles[0]

    def test_writes_and_sends_cross_the_fabric_and_look_like_simulated_ones(self):
        summary, console = self.run_guests()
        print(console)
        self.assertRegex(console, rf"{SIZE} +{WRITES} ")
        self.assertIn(f"{PINGS} iters in", console)
        self.assertEqual(summary["packets"]["dropped"], 0)
        self.assertGreater(summary["live"]["hosts"]["host0"]["pause_frames_received"], 0)

        frames = [frame for frame in rdpcap(str(self.folder / "real/leaf1-host1.pcap")) if BTH in frame]
        hosts = summary["live"]["hosts"].values()
        self.assertEqual(sum(host["roce"] for host in hosts), len(frames))
        self.assertEqual([sum(host["rejected"].values()) for host in hosts], [0, 0])
        # Soft-RoCE checks the ICRC, so a mark that broke it would have brought a retransmission.
        writes = [frame for frame in frames if frame[BTH].opcode in (6, 7, 8)]
        self.assertEqual(len(writes), 3 * WRITES)
        self.assertEqual(sum(frame[IP].tos == 107 for frame in writes), summary["packets"]["ecn_marked"])
        self.assertGreater(summary["packets"]["ecn_marked"], 0)

        self.call("run", self.write("run.toml", SCENARIO + ONE_WRITE), "--out", "simulated", "--pcap", "leaf1,host1")
        real, simulated = (self.folder / name / "leaf1-host1.pcap" for name in ("real", "simulated"))
        self.assertEqual([frame["infiniband.bth.opcode"] for frame in first_write(real)], ["6", "7", "8", "17"])
        self.assertEqual(first_write(real), first_write(simulated))
        for frame in frames + [frame for frame in rdpcap(str(simulated)) if BTH in frame]:
            captured = bytes(frame)
            frame[BTH].icrc = None
            self.assertEqual(bytes(frame), captured)


if __name__ == "__main__":
    unittest.main(verbosity=2)
