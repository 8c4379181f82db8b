"""`nodrop live` with endpoints on Unix sockets, which need no rights. The tests play QEMU's part."""

import fcntl
import json
import os
import pty
import select
import shutil
import signal
import socket
import struct
import termios
import unittest
from pathlib import Path

from program import PROGRAM, ROOT
from running import PATIENCE, LiveTest, address, rules, wait_for
from scapy.contrib.roce import BTH
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

STAR = 'topology = { kind = "star", hosts = 3, speed = "1G" }\n'


def packet(source, to, tos=0):
    return Ether(src=f"52:54:00:00:00:0{source}", dst="02:00:00:00:00:00") / IP(src=address(source), dst=address(to),
                                                                                tos=tos)


class Guest:
    def __init__(self, test, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(test.folder / path))
        self.stream = self.socket.makefile("rb")
        test.addCleanup(self.close)
        test.assertEqual(Ether(self.read()).type, 0x88cc)  # LLDP greets it

    def close(self):
        self.stream.close()
        self.socket.close()

    def send(self, *frames):
        self.socket.sendall(b"".join(struct.pack(">I", len(frame)) + frame for frame in map(bytes, frames)))

    def read(self):
        return self.stream.read(*struct.unpack(">I", self.stream.read(4)))

    def receive(self, wanted):
        while not wanted(frame := Ether(self.read())):
            pass
        return frame

    def ping(self, source, to):
        """What it sent before has then been dealt with."""
        self.send(packet(source, to) / ICMP())
        return self.receive(lambda frame: ICMP in frame)


class Sockets(LiveTest):
    def test_a_run_leaves_its_report_and_capture(self):
        live = self.start(STAR, ["qemu:a", "qemu:b"], "--out", "out", "--pcap", "host1,switch0")
        a, b = Guest(self, "a"), Guest(self, "b")
        a.send(packet(0, 1) / UDP(sport=1, dport=9) / (b"real" * 100))
        frame = b.receive(lambda frame: UDP in frame)
        self.assertEqual(frame.load, b"real" * 100)
        summary = live.summary()
        self.assertEqual(summary["status"], "completed")
        self.assertEqual(summary, json.loads((self.folder / "out/summary.json").read_text()))
        self.assertIn("nodrop live s.toml", (self.folder / "out/report.html").read_text())
        self.assertIn(bytes(frame), map(bytes, rdpcap(str(self.folder / "out/host1-switch0.pcap"))))
        self.assertFalse((self.folder / "a").exists())

    def test_scapy_agrees_with_the_checksums_of_marks_and_fast_cnps(self):
        self.start("""switch = { cnp.fast = true, ecn = { min = "2KB", max = "3KB" } }
            topology = { kind = "custom", hosts = 2, links = [["host0", "s"], { ends = ["host1", "s"], speed = "1G" }] }
            """, ["qemu:a", "qemu:b"])
        a, b = Guest(self, "a"), Guest(self, "b")
        roce = UDP(sport=50000, dport=4791, chksum=0)
        writes = [bytes(packet(0, 1, 106) / roce / BTH(opcode=7, dqpn=5, psn=psn) / bytes(1024)) for psn in range(40)]
        a.send(*writes[:20])
        marked = b.receive(lambda frame: BTH in frame and frame[IP].tos == 107)
        b.send(packet(1, 0) / roce / BTH(opcode=17, dqpn=9, psn=0) / bytes(4))
        a.receive(lambda frame: BTH in frame)
        a.send(*writes[20:])
        cnp = a.receive(lambda frame: BTH in frame)
        self.assertEqual((cnp[BTH].opcode, cnp[BTH].dqpn), (0x81, 9))
        for frame in (marked, cnp):
            received = bytes(frame)
            frame[IP].chksum = frame[BTH].icrc = None
            self.assertEqual(bytes(frame), received)

    def test_bad_frames_are_counted_and_a_guest_may_return(self):
        live = self.start(STAR, ["qemu:a"])
        guest, good = Guest(self, "a"), bytes(packet(0, 1) / UDP())
        guest.send(b"", good[:30], good + bytes(100_000), good[:24] + b"no" + good[26:], good[:12] + b"??" + good[14:],
                   packet(2, 1), packet(0, 99))
        guest.socket.sendall(b"\0\0\1\0unfinished")
        guest.close()
        self.assertEqual(Guest(self, "a").ping(0, 2)[IP].src, address(2))
        summary = live.summary()
        self.assertEqual(summary["live"]["hosts"]["host0"]["rejected"], {
            "truncated": 3, "oversized": 1, "malformed": 1, "unknown": 1, "wrong_source": 1, "no_such_host": 1})
        self.assertIn("rejected-frames", rules(summary))

    def test_frames_for_a_missing_guest_are_lost_in_the_host(self):
        live = self.start(STAR, ["qemu:a", "qemu:b"])
        guest = Guest(self, "a")
        guest.send(packet(0, 1) / UDP())
        guest.ping(0, 2)
        summary = live.summary()
        self.assertEqual(summary["live"]["hosts"]["host1"]["lost_in_host"]["receiving"], 1)
        self.assertEqual(summary["packets"]["dropped"], 0)

    def test_commands(self):
        live = self.start(STAR, ["qemu:a"])
        Guest(self, "a").ping(0, 2)
        live.command("down host1 switch0", "is down")
        table = live.command("ports", "drops")
        self.assertRegex(table, "host1:port0 to switch0 +down")
        self.assertRegex(table, "host0:port0 to switch0 +up")
        live.command("down switch0", "switch0 is down")
        live.command("dwon", '"down"?')
        live.command("down host1 swich0", '"switch0"?')
        live.command("up", "name both ends")
        live.command("help", "take a switch down")
        self.assertEqual(live.summary()["status"], "completed")

    def test_a_terminal_keeps_the_table_on_top_and_is_restored(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        self.spawn("env", "TERM=xterm", "setsid", "--ctty", PROGRAM, "live", self.write("s.toml", STAR),
                   "--attach=0=qemu:a", stdin=terminal, stdout=terminal, stderr=terminal)
        shown = bytearray()

        def shows(text):
            while select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 4096))
            return text in shown

        wait_for(lambda: shows(b"Ready"), "the greeting")
        self.assertIn(b"\x1b[21;40r", shown)
        self.assertIn(b"pauses sent", shown)
        os.write(screen, b"quit\n")
        wait_for(lambda: shows(b"lost in the host"), "the summary")
        self.assertIn(b"\x1b[r", shown)

    def test_simulated_traffic_runs_on_the_slowed_clock_as_it_does_without(self):
        self.write("s.toml", STAR + """stop = "5ms"
            traffic = [{ kind = "incast", from = "1-2", to = 0, size = "100KB" }]""")
        done = self.call("live", "s.toml", "--attach=1=qemu:a", "--slow=100", "--every=50ms", "--json")
        summary = json.loads(done.stdout)
        self.assertEqual(summary["fct_us"], self.ask("run", "s.toml")["fct_us"])
        self.assertEqual((summary["flows"]["completed"], summary["end_us"]), (2, 5000))
        self.assertGreaterEqual(summary["run"]["wall_s"], 0.5)
        self.assertIn("pauses sent", done.stderr)

    def test_it_says_when_it_cannot_keep_up(self):
        live = self.start("""topology = { kind = "star", hosts = 64, speed = "800G" }
            traffic = [{ kind = "permutation", size = "1000GB" }]""", ["qemu:a"])
        self.assertIn("--slow", live.expect("behind the clock"))
        summary = live.summary()
        self.assertGreater(summary["live"]["slipped_us"], 0)
        self.assertEqual((summary["status"], summary["packets"]["dropped"]), ("stopped", 0))

    def test_it_opens_no_network_port_and_removes_only_its_own_socket(self):
        live = self.start(STAR, ["qemu:a", "qemu:b"])
        opened = [os.readlink(path) for path in Path(f"/proc/{live.process.pid}/fd").iterdir()]
        unix = {f"socket:[{line.split()[6]}]" for line in Path("/proc/net/unix").read_text().splitlines()}
        self.assertEqual([name in unix for name in opened if name.startswith("socket:")], [True, True])
        self.assertEqual((self.folder / "a").stat().st_mode & 0o777, 0o600)
        os.replace(self.folder / self.write("mine", "mine"), self.folder / "b")
        live.process.send_signal(signal.SIGTERM)
        live.summary("", status=130)
        self.assertFalse((self.folder / "a").exists())
        self.assertEqual((self.folder / "b").read_text(), "mine")

    def test_the_example(self):
        live = self.start((ROOT / "examples/live.toml").read_text(), ["qemu:a"])
        self.assertEqual(Guest(self, "a").ping(0, 4)[IP].ttl, 61)
        self.assertNotIn("expect", rules(live.summary()))


class Refusals(LiveTest):
    def test_bad_options(self):
        self.write("s.toml", STAR)
        for flags, message in [("", "--attach"), ("--attach=host0", "HOST=KIND:NAME"),
                               ("--attach=hots0=qemu:a", "host0"),
                               ("--attach=0=qeum:a", '"qemu"?'), ("--attach=0=netns:a/b", "cannot name a namespace"),
                               ("--attach=0=tap:" + "x" * 16, "cannot name a device"),
                               ("--attach=0=qemu:a --attach=0=qemu:b", "attached twice"),
                               ("--attach=0=qemu:a --attach=1=qemu:a", "attached twice"),
                               ("--attach=0=qemu:s.toml", "remove that file"), ("--attach=0=qemu:" + "x" * 200, "108"),
                               ("--attach=0=qemu:a --slow=0.5", "--slow"), ("--attach=0=qemu:a --hold=much", "--hold")]:
            with self.subTest(flags):
                self.assertIn(message, self.call("live", "s.toml", *flags.split(), status=2).stderr)
        self.assertEqual(os.listdir(self.folder), ["s.toml"])

    @unittest.skipUnless(os.geteuid() != 0 or shutil.which("setpriv"), "setpriv is not installed")
    def test_without_rights_it_gives_the_remedy_and_sockets_still_work(self):
        wrapper = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
        self.assertEqual(self.start(STAR, ["qemu:a"], wrapper=wrapper).summary()["status"], "completed")
        with self.assertRaisesRegex(AssertionError, "sudo.*CAP_NET_ADMIN.*qemu:SOCKET"):
            self.start(STAR, [f"netns:nodrop-test-{os.getpid()}"], wrapper=wrapper)


if __name__ == "__main__":
    unittest.main()
