"""Linux's own network stack through the fabric. The links are slow, so that a busy machine keeps up."""

import ctypes
import json
import os
import random
import re
import shutil
import signal
import socket
import statistics
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from running import PATIENCE, LiveTest, address, rules, wait_for

os.environ["PATH"] += ":/usr/sbin:/sbin"

TWO_LEAVES = 'topology = { kind = "leaf-spine", leaves = 2, spines = 2, hosts_per_leaf = 1, speed = "20M" }\n'
STAR = 'topology = { kind = "star", hosts = 5, speed = "20M" }\nswitch.buffer = "500KB"\n'
BOTTLENECK = """switch = { egress_limit = "500KB", ecn = { priorities = [0], min = "20KB", max = "40KB" } }
[topology]
kind = "custom"
hosts = 2
links = [{ ends = ["host0", "s"], speed = "100M" }, { ends = ["host1", "s"], speed = "20M" }]
"""
PORT = 5201


def why_not():
    if not shutil.which("ip"):
        return "ip (iproute2) is not installed"
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        return "/dev/net/tun is missing, or may not be opened"
    name = f"nodrop-test-{os.getpid()}"
    made = subprocess.run(["ip", "netns", "add", name], capture_output=True, text=True)
    if made.returncode != 0:
        return f"no right to make a network namespace: {made.stderr.strip()}"
    subprocess.run(["ip", "netns", "delete", name], check=True)
    return ""


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


def name_of(host):
    return f"nodrop-test-{os.getpid()}-{host}"


def namespaces(count):
    return [f"netns:{name_of(host)}" for host in range(count)]


def exists(host):
    return os.path.exists(f"/run/netns/{name_of(host)}")


def inside(host):
    return ["ip", "netns", "exec", name_of(host)]


def run_in(host, *command):
    return subprocess.run([*inside(host), *map(str, command)], stdout=subprocess.PIPE, text=True, check=True,
                          timeout=PATIENCE).stdout


@unittest.skipIf(REASON := why_not(), REASON)
class Namespaces(LiveTest):
    def socket_in(self, host, kind):
        def make():  # on a thread of its own, which ends in the namespace
            with open(f"/run/netns/{name_of(host)}") as namespace:
                self.assertEqual(ctypes.CDLL(None).setns(namespace.fileno(), 0), 0)
            return socket.socket(socket.AF_INET, kind)

        with ThreadPoolExecutor(1) as thread:
            made = thread.submit(make).result()
        self.addCleanup(made.close)
        made.settimeout(PATIENCE)
        return made

    def own_namespace(self, host):
        subprocess.run(["ip", "netns", "add", name_of(host)], check=True)
        self.addCleanup(subprocess.run, ["ip", "netns", "delete", name_of(host)], check=True)

    def iperf(self, seconds, *flags):
        """From host0 to host1. Returns the receiver's report."""
        server = self.spawn(*inside(1), "iperf3", "--server", "--one-off", "--json", "--interval", 0.5)
        wait_for(lambda: f":{PORT}" in run_in(1, "ss", "-ltn"), "iperf3 to listen")
        run_in(0, "iperf3", "--client", address(1), "--time", seconds, "--congestion", "reno", *flags)
        return json.loads(server.communicate(timeout=PATIENCE)[0])

    @needs("ping")
    def test_ping_shows_the_delay_of_eight_links(self):
        for delay, slow in (("10ms", 1), ("1ms", 10)):
            live = self.start(TWO_LEAVES, namespaces(2), f"--set=topology.delay={delay}", "--set=topology.speed=1G",
                              "--slow", slow)
            replies = re.findall(r"ttl=(\d+) time=([\d.]+)", run_in(0, "ping", "-nc10", "-i0.1", "-w20", address(1)))
            self.assertEqual({ttl for ttl, _ in replies}, {"61"})
            self.assertTrue(80 <= min(float(time) for _, time in replies) < 88, replies)
            self.assertGreaterEqual(live.summary()["live"]["hosts"]["host1"]["delivered"], 10)

    @needs("iperf3")
    def test_iperf_gets_the_rate_of_the_links(self):
        live = self.start(TWO_LEAVES, namespaces(2))
        report = self.iperf(4, "--window", "512K")
        rate = statistics.median(interval["sum"]["bits_per_second"] for interval in report["intervals"])
        self.assertAlmostEqual(rate / 20e6, 1, delta=0.05)
        self.assertEqual(live.summary()["packets"]["dropped"], 0)

    @needs("iperf3")
    def test_tcp_slows_down_for_marks_and_without_them_overflows(self):
        for ecn in (1, 0):
            live = self.start(BOTTLENECK, namespaces(2))
            for host in (0, 1):
                run_in(host, "sh", "-c", f"echo {ecn} > /proc/sys/net/ipv4/tcp_ecn")
            self.iperf(2)
            echoed = json.loads(run_in(0, "nstat", "-azsj"))["kernel"]["TcpExtTCPDeliveredCE"]
            packets = live.summary()["packets"]
            self.assertEqual((packets["ecn_marked"] > 0, echoed > 0, packets["dropped"] == 0), (ecn == 1,) * 3, packets)

    def incast(self, dscp):
        """Four hosts send 400 datagrams each. Returns the summary, and how many arrived."""
        receive_buffer_force = 33
        live = self.start(STAR, namespaces(5))
        receiver, *senders = (self.socket_in(host, socket.SOCK_DGRAM) for host in range(5))
        receiver.setsockopt(socket.SOL_SOCKET, receive_buffer_force, 16 << 20)
        receiver.bind((address(0), PORT))
        for sender in senders:
            sender.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, dscp << 2)
            sender.sendto(b"hello", (address(0), PORT))  # a host keeps few datagrams while it waits for ARP
            receiver.recv(9)
        for sender in senders * 400:
            sender.sendto(bytes(1400), (address(0), PORT))
        arrived = 0
        receiver.settimeout(2)
        try:
            while arrived < 1600:
                arrived += len(receiver.recv(2000)) == 1400
        except TimeoutError:
            pass
        summary = live.summary()
        self.assertNotIn("lost-in-host", rules(summary))
        return summary, arrived

    def test_an_incast_loses_nothing_in_a_lossless_class(self):
        summary, arrived = self.incast(26)
        self.assertEqual((arrived, summary["packets"]["dropped"]), (1600, 0))
        self.assertGreater(summary["live"]["hosts"]["host1"]["pause_frames_received"], 0)

    def test_an_incast_loses_in_a_lossy_class(self):
        summary, arrived = self.incast(0)
        self.assertLess(arrived, 1600)
        self.assertEqual((summary["packets"]["dropped"], summary["pfc"]["pause_frames"]), (1600 - arrived, 0))

    def test_tcp_survives_the_failure_of_either_uplink(self):
        live = self.start(TWO_LEAVES + 'routing = { detect = "500ms", converge = "500ms" }', namespaces(2))
        listener, sender = (self.socket_in(host, socket.SOCK_STREAM) for host in (1, 0))
        listener.bind((address(1), PORT))
        listener.listen()
        sender.connect((address(1), PORT))
        with listener.accept()[0] as receiver, receiver.makefile("rb") as stream:
            receiver.settimeout(PATIENCE)
            for spine in ("spine0", "spine1"):
                message = random.Random(spine).randbytes(200_000)
                with ThreadPoolExecutor(1) as thread:
                    live.command(f"down leaf0 {spine}", "is down")
                    thread.submit(sender.sendall, message)
                    self.assertTrue(stream.read(len(message)) == message)
                live.command(f"up leaf0 {spine}", "is up")
        self.assertGreater(live.summary()["drops"]["link_down"], 0)

    @needs("lldpd")
    def test_lldpd_sees_its_neighbour_and_is_seen(self):
        live = self.start(TWO_LEAVES, namespaces(1))
        self.folder.chmod(0o755)  # lldpcli runs as a user of its own
        control = self.folder / "lldpd.socket"
        self.spawn(*inside(0), "lldpd", "-d", "-u", control, "-I", "nodrop0", stderr=subprocess.DEVNULL)

        def neighbours():
            command = ["lldpcli", "-u", control, "-f", "keyvalue", "show", "neighbors", "details"]
            return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout

        seen = wait_for(neighbours, "a neighbour")
        self.assertIn("chassis.name=leaf0\n", seen)
        self.assertIn("port.ifname=port0\n", seen)
        self.assertIn("unknown-tlv=08,08\n", seen)  # DCBX: PFC for eight classes, and on for priority 3
        self.assertTrue(live.summary()["live"]["hosts"]["host0"]["neighbour"])

    def test_a_full_device_is_loss_in_the_host(self):
        live = self.start(STAR, namespaces(2), "--hold", "10KB", "--set=topology.speed=1M")
        sender = self.socket_in(0, socket.SOCK_DGRAM)
        sender.setsockopt(socket.SOL_SOCKET, 32, 64 << 20)  # SO_SNDBUFFORCE
        sender.sendto(b"", (address(1), PORT))
        wait_for(lambda: "lladdr" in run_in(0, "ip", "neighbour"), "ARP")
        for _ in range(40_000):
            sender.sendto(bytes(100), (address(1), PORT))
        summary = live.summary()
        self.assertGreater(summary["live"]["hosts"]["host0"]["lost_in_host"]["sending"], 0)
        self.assertEqual(summary["packets"]["dropped"], 0)
        self.assertIn("lost-in-host", rules(summary))

    def test_a_signal_removes_what_it_made_and_no_more(self):
        self.own_namespace(0)
        before = run_in(0, "ip", "-o", "link")
        for number in (signal.SIGINT, signal.SIGTERM):
            live = self.start(STAR, namespaces(2))
            self.assertIn(address(0), run_in(0, "ip", "address", "show", "nodrop0"))
            live.process.send_signal(number)
            self.assertEqual(live.summary("", status=130)["status"], "interrupted")
            self.assertEqual(run_in(0, "ip", "-o", "link"), before)
            self.assertFalse(exists(1))

    def test_a_failed_start_leaves_nothing(self):
        self.call("live", self.write("s.toml", STAR), f"--attach=0=netns:{name_of(0)}", "--attach=1=qemu:no/folder",
                  status=2)
        self.assertFalse(exists(0))

    @needs("ping")
    def test_a_bare_tap_device_reaches_a_simulated_host(self):
        self.own_namespace(0)
        live = self.start(STAR, ["tap:fabric0"], wrapper=inside(0))
        run_in(0, "ip", "address", "add", f"{address(0)}/24", "dev", "fabric0")
        self.assertIn("ttl=63", run_in(0, "ping", "-nc1", address(4)))
        second = self.spawn(*live.process.args, stderr=subprocess.PIPE)
        self.assertIn("that device exists", second.communicate(timeout=PATIENCE)[1])
        self.assertEqual(live.summary()["live"]["to_simulated_hosts"], 1)
        self.assertNotIn("fabric0", run_in(0, "ip", "link"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
