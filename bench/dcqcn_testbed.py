"""The experiments of Zhu and others, "Congestion Control for Large-Scale RDMA Deployments", SIGCOMM 2015.

Every setting is the paper's, or else nodrop's default. Senders never run dry, and figures are taken between two times,
as the difference of two runs that stop then.
"""

from dataclasses import dataclass
from statistics import median

from measure import Nodrop, Settings, table

SEEDS = range(1, 16)  # each gives other ECMP choices
SETTLED_MS = {"none": (10, 30), "dcqcn": (100, 200), "dctcp": (100, 200)}
GAP_BYTES = 20

# Section 4: 12 MB, less 22.4 KB for each of 32 ports and 8 priorities; a port may hold beta / 8 of what is free.
SWITCH: Settings = {
    "buffer": "12MB",
    "pfc": {"headroom": 22_400, "headroom_pool": 32 * 8 * 22_400, "alpha": 1.0},
    "ecn": {"min": "5KB", "max": "200KB", "probability": 0.01, "mark": "enqueue"},
}
DCTCP_MARKING = {"min": "160KB", "max": "160KB", "probability": 1.0, "mark": "enqueue"}


@dataclass(frozen=True)
class Steady:
    goodput_gbps: list[float]  # of each flow
    link_gbps: float  # on the wire, to host 0
    queues_kb: list[float]  # that the probes found, sorted

    def queue_p95_kb(self) -> float:
        return self.queues_kb[int(0.95 * len(self.queues_kb))]


def steady(nodrop: Nodrop, topology: Settings, flows: list[tuple[int, int]], cc: str, seed: int = 1,
           prober: int | None = None) -> Steady:
    """The prober sends host 0 one byte every 37 us. What that takes beyond its idle time is the queue."""
    traffic: list[Settings] = [{"kind": "flow", "from": source, "to": to, "size": "100GB"} for source, to in flows]
    if prober is not None:
        starts = range(SETTLED_MS[cc][0] * 1000, SETTLED_MS[cc][1] * 1000, 37)
        probes = "".join(f"{prober},0,1,{start}\n" for start in starts)
        (nodrop.folder / "probes.csv").write_text("src,dst,bytes,start_us\n" + probes)
        traffic.append({"name": "probes", "kind": "trace", "file": "probes.csv"})
    nodrop.write({
        "seed": seed,
        "topology": topology | {"speed": "40G"},
        "switch": SWITCH | {"ecn": DCTCP_MARKING} if cc == "dctcp" else SWITCH,
        "nic": {"rdma_mtu": 1024, "cc": cc, "dcqcn": {"preset": "paper"}},
        "traffic": traffic,
    })
    totals = []
    for stop_ms in SETTLED_MS[cc]:
        summary, _ = nodrop.run("--set", f"stop={stop_ms}ms", "--out", "out")
        port = next(row for row in nodrop.rows("ports.csv") if row["peer"] == "host0")
        entries = [entry for name, entry in summary["traffic"].items() if name != "probes"]
        totals.append([stop_ms * 1e6, 8 * (int(port["tx_bytes"]) + GAP_BYTES * int(port["tx_frames"])),
                       *(entry["goodput_gbps"] * entry["time_us"] * 1000 for entry in entries)])
    time_ns, wire_bits, *bits = (late - early for early, late in zip(*totals))
    waits_us = [float(row["fct_us"]) * (1 - 1 / float(row["slowdown"]))
                for row in nodrop.rows("flows.csv") if row["traffic"] == "probes" and row["fct_us"]]
    return Steady([count / time_ns for count in bits], wire_bits / time_ns, sorted(us * 40 / 8 for us in waits_us))


def incast(nodrop: Nodrop, senders: int, cc: str) -> Steady:
    flows = [(sender + 1, 0) for sender in range(senders)]
    return steady(nodrop, {"kind": "star", "hosts": senders + 2}, flows, cc, prober=senders + 1)


def three_tiers(racks: list[int]) -> Settings:
    """Figure 2: two pods of two racks and two leaves, under two spines. Host i is in racks[i]."""
    links = [[f"host{host}", f"T{rack}"] for host, rack in enumerate(racks)]
    for pod in ((1, 2), (3, 4)):
        links += [[f"T{rack}", f"L{leaf}"] for rack in pod for leaf in pod]
        links += [[f"L{leaf}", f"S{spine}"] for leaf in pod for spine in (1, 2)]
    return {"kind": "custom", "hosts": len(racks), "links": links}


def row(experiment: str, measured: str, ours: str, agrees: bool) -> list[object]:
    return [experiment, measured, ours, "agrees" if agrees else "**miss**"]


def near(ours: float, measured: float) -> bool:
    return abs(ours / measured - 1) <= 0.15


def incast_rows(nodrop: Nodrop) -> list[list[object]]:
    runs = {senders: incast(nodrop, senders, "dcqcn") for senders in range(1, 21)}
    dcqcn, dctcp = runs.pop(20).queue_p95_kb(), incast(nodrop, 20, "dctcp").queue_p95_kb()
    speeds = ", ".join(f"{runs[senders].link_gbps:.1f}" for senders in (2, 4, 8, 19))
    queues = ", ".join(f"{runs[senders].queues_kb[-1]:.0f}" for senders in (2, 4, 8, 19))
    return [
        row("K:1 incast, K = 1 to 19, DCQCN: throughput", "above 39 Gb/s", f"{speeds} Gb/s at K = 2, 4, 8, 19",
            all(run.link_gbps > 39 for run in runs.values())),
        row("the same: longest queue", "at most 100 KB", f"{queues} KB",
            all(run.queues_kb[-1] <= 100 for run in runs.values())),
        row("20:1 incast, DCQCN: 95th-percentile queue", "76.6 KB", f"{dcqcn:.1f} KB", near(dcqcn, 76.6)),
        row("the same under DCTCP, marking at 160 KB", "162.9 KB", f"{dctcp:.1f} KB", near(dctcp, 162.9)),
    ]


def fairness_rows(nodrop: Nodrop) -> list[list[object]]:
    """Figures 3 and 8. The receiver and the near sender, which is last, are in rack 4."""
    def rates(cc: str) -> list[list[float]]:
        flows = [(sender, 0) for sender in range(1, 5)]
        return [steady(nodrop, three_tiers([4, 1, 1, 1, 4]), flows, cc, seed).goodput_gbps for seed in SEEDS]

    runs = rates("none")
    close, far = [run[-1] for run in runs], [rate for run in runs for rate in run[:-1]]
    shared = [rate for run in rates("dcqcn") for rate in run]
    return [
        row("three far senders and one near, PFC alone: the near one's best", "20 Gb/s", f"{max(close):.1f} Gb/s",
            near(max(close), 20)),
        row("the same: its worst against the others' best", "higher", f"{min(close):.2f} against {max(far):.2f} Gb/s",
            min(close) > 1.01 * max(far)),
        row("the same with DCQCN", "equal shares", f"{min(shared):.1f} to {max(shared):.1f} Gb/s",
            all(near(rate, median(shared)) for rate in shared)),
    ]


def victim_rows(nodrop: Nodrop) -> list[list[object]]:
    """Figures 4 and 9. Four senders in rack 1, and some in rack 3, send to rack 4. The victim goes from 1 to 2."""
    def victim(cc: str, more: int) -> float:
        racks = [4, 1, 2, 1, 1, 1, 1] + [3] * more
        flows = [(1, 2)] + [(sender, 0) for sender in range(3, len(racks))]
        return median(steady(nodrop, three_tiers(racks), flows, cc, seed).goodput_gbps[0] for seed in SEEDS)

    alone, crowded, before, after = victim("none", 0), victim("none", 2), victim("dcqcn", 0), victim("dcqcn", 2)
    return [
        row("a victim beside a 4:1 incast, PFC alone: median", "10 Gb/s", f"{alone:.1f} Gb/s", near(alone, 10)),
        row("the same with two more senders", "4.5 Gb/s", f"{crowded:.1f} Gb/s", near(crowded, 4.5)),
        row("both with DCQCN", "no fall", f"{before:.1f}, then {after:.1f} Gb/s", after >= 0.85 * before),
    ]


def testbed_table(nodrop: Nodrop) -> str:
    rows = incast_rows(nodrop) + fairness_rows(nodrop) + victim_rows(nodrop)
    return table(["experiment", "hardware", "nodrop", "verdict"], rows)
