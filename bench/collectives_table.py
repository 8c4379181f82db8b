#!/usr/bin/env python3
"""Writes the tables and the plot of docs/validation.md: simulations beside figures from real clusters."""

import json
import math
import statistics
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import ROOT, Nodrop, Settings, measure, parser_for, table, update_page

SWEEPS: dict[str, dict[str, Any]] = tomllib.loads((ROOT / "bench/nccl_sweeps.toml").read_text())
SHOWN_POWERS = (10, 14, 17, 20, 22, 25, 27, 30, 33)
H100: Settings = {"server.model": "h100", "nic.model": "connectx-7"}

# DeepEP on H800s, with 7,168 values a token and 8 experts for each. By the number of GPUs: dispatch and combine.
DEEPEP_LOW_LATENCY_US = {8: (77, 114), 16: (118, 195), 32: (155, 273), 64: (173, 314), 128: (192, 369), 256: (194, 360)}
DEEPEP_NORMAL_GBYTES_S = {8: (153, 158), 16: (43, 43), 32: (58, 57), 64: (51, 50)}
TOKEN_BYTES = (7168 + 7168 // 128 * 4, 2 * 7168)  # FP8 with its scales, and BF16

# Port speed, message size, queue pairs and measured Gb/s.
WRITES = [
    ("100G", 65536, 4, 98.01),
    ("400G", 16384, 1, 380.0),
    ("400G", 16384, 8, 391.8),
    ("400G", 131072, 1, 392.1),
    ("400G", 131072, 8, 391.8),
    ("400G", 1048576, 1, 284.4),
    ("400G", 1048576, 8, 391.5),
]


def percent(share: float) -> str:
    return f"{share:+.0%}".replace("+0%", "0%").replace("-0%", "0%")


def size_text(power: int) -> str:
    return f"{2 ** (power % 10)} {'KMG'[power // 10 - 1]}iB"


def measured_powers(sweep: dict[str, Any]) -> range:
    return range(sweep["first"], sweep["first"] + len(sweep["time_us"]))


def collective(op: str, size: object, **more: object) -> Settings:
    return {"kind": "collective", "op": op, "size": size, **more}


def simulated_us(nodrop: Nodrop, sweep: dict[str, Any], powers: range, engine: str, calls: int = 20) -> list[float]:
    nodrop.write({
        "topology": {"kind": "rail", "servers": sweep["servers"], "gpus_per_server": sweep["gpus"],
                     "speed": f"{sweep['nic_gbps']}G"},
        "server.model": sweep["server"], "nccl.env": sweep.get("env", ""),
        "nic.model": "connectx-7" if sweep["nic_gbps"] >= 400 else "connectx-6",
        "switch.profile": "infiniband" if sweep.get("infiniband") else "",
        "traffic": [collective(sweep["op"], 0, repeat=calls)]})
    command = [nodrop.program, "busbw", "case.toml", "--json", "--threads", 1, engine,
               "--from", 2 ** powers[0], "--to", 2 ** powers[-1], "--factor", 2]
    return [row["operation_us"] for row in json.loads(measure(command, nodrop.folder).output)["rows"]]


def plot(errors: dict[str, dict[int, float]]) -> str:
    """A panel for each sweep, with simulated over measured time by size."""
    columns, width, height = 4, 240, 125
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {columns * width} '
             f'{math.ceil(len(errors) / columns) * height}" font-family="sans-serif" font-size="10">',
             '<rect width="100%" height="100%" fill="white"/>']

    def x(power: int) -> float:
        return 35 + (power - 10) * 8

    def y(error: float) -> float:
        return round(62 - 36 * max(-1.2, min(1.2, math.log2(1 + error))), 1)

    for index, (name, by_power) in enumerate(errors.items()):
        parts.append(f'<g transform="translate({index % columns * width},{index // columns * height})">'
                     f'<text x="35" y="14" font-size="11">{name}</text>'
                     f'<path d="M35 {y(0.12)}H227V{y(-0.12)}H35z" fill="#dcefe3"/>')
        for error in (-0.5, 0, 1):
            parts.append(f'<path d="M35 {y(error)}H227" stroke="#bbb"/>'
                         f'<text x="32" y="{y(error) + 3}" text-anchor="end">{percent(error)}</text>')
        parts += [f'<text x="{x(power)}" y="116" text-anchor="middle">{size_text(power)}</text>'
                  for power in (10, 20, 30)]
        points = " ".join(f"{x(power)},{y(error)}" for power, error in by_power.items())
        parts.append(f'<polyline points="{points}" fill="none" stroke="#2563b0" stroke-width="1.6"/></g>')
    return "\n".join(parts) + "\n</svg>\n"


def sweeps(nodrop: Nodrop) -> str:
    errors = {}
    for name, sweep in SWEEPS.items():
        powers = measured_powers(sweep)
        times = simulated_us(nodrop, sweep, powers, "--approximate")
        errors[name] = {power: ours / theirs - 1 for power, ours, theirs in zip(powers, times, sweep["time_us"])}
    (ROOT / "docs/nccl-sweeps.svg").write_text(plot(errors))
    medians = {name: statistics.median(abs(error) for error in row.values()) for name, row in errors.items()}
    rows = [[name, f"{medians[name]:.0%}", *(percent(row[power]) if power in row else "" for power in SHOWN_POWERS),
             percent(row[max(row)])] for name, row in errors.items()]
    points = [abs(error) for row in errors.values() for error in row.values()]
    return (f"The median sweep is off by {statistics.median(medians.values()):.1%}, and "
            f"{sum(error <= 0.25 for error in medians.values())} of {len(medians)} are within 25%. "
            f"Of {len(points)} points, {sum(error <= 0.1 for error in points)} are within 10%.\n\n"
            + table(["sweep", "median", *map(size_text, SHOWN_POWERS), "largest"], rows)
            + "\n![Each sweep's error by size. The band is 12%.](nccl-sweeps.svg)\n")


def engines(nodrop: Nodrop) -> str:
    """At each measured size, with fewer calls at the larger ones. Of hundreds of GPUs packets do only the first."""
    rows = []
    for name, sweep in SWEEPS.items():
        if sweep["servers"] == 1:
            continue
        ranks, powers = sweep["servers"] * sweep["gpus"], measured_powers(sweep)
        errors = {}
        for power in powers if ranks < 200 else powers[:1]:
            calls = 20 if ranks * 2 ** power <= 2 ** 33 else 2
            flows, packets = (simulated_us(nodrop, sweep, range(power, power + 1), flag, calls)[0]
                              for flag in ("--approximate", "--exact"))
            errors[power] = flows / packets - 1
        worst = max(errors, key=lambda power: abs(errors[power]))
        rows.append([name, " to ".join(map(size_text, sorted({min(errors), max(errors)}))),
                     f"{statistics.median(abs(error) for error in errors.values()):.1%}",
                     f"{errors[worst]:+.1%}", size_text(worst)])
    return table(["sweep", "sizes", "median error", "worst", "at"], rows)


def deepep(nodrop: Nodrop) -> str:
    def time_us(gpus: int, traffic: list[Settings]) -> float:
        nodrop.write({"topology": {"kind": "rail", "servers": gpus // 8, "speed": "400G"}, **H100,
                      "server.model": "h800", "switch.profile": "infiniband", "switch.balance.mode": "adaptive",
                      "nic.recovery": "selective", "traffic": traffic})
        return float(nodrop.run("--approximate")[0]["end_us"])

    def reached(places: int) -> float:
        return places * (1 - (1 - 1 / places) ** 8)

    def exchange(size: float, ranks: str) -> Settings:
        return collective("alltoall", round(size), algorithm="direct", ranks=ranks)

    rows = []
    for gpus, figures in DEEPEP_LOW_LATENCY_US.items():
        times = [time_us(gpus, [exchange(128 * 8 * size, "all")]) for size in TOKEN_BYTES]
        rows.append(["low latency, us", gpus, *(f"{theirs} | {ours:.0f}" for theirs, ours in zip(figures, times))])
    for gpus, figures in DEEPEP_NORMAL_GBYTES_S.items():
        servers, rates = gpus // 8, []
        for size in TOKEN_BYTES:
            far, near = 4096 * size * reached(min(servers, 4)), 4096 * size * reached(min(gpus, 32))
            legs = [exchange(far, f"{rail}-{gpus - 1}:8") for rail in range(8) if servers > 1]
            legs += [exchange(near, f"{first}-{first + 7}") for first in range(0, gpus, 8)]
            rates.append((far if servers > 1 else near) / time_us(gpus, legs) / 1000)
        rows.append(["normal, GB/s", gpus, *(f"{theirs} | {ours:.0f}" for theirs, ours in zip(figures, rates))])
    return table(["kernel", "GPUs", "dispatch", "nodrop", "combine", "nodrop"], rows)


def meta(nodrop: Nodrop) -> str:
    def pauses(traffic: Settings) -> str:
        fabric = {"kind": "leaf-spine", "leaves": 5, "spines": 4, "hosts_per_leaf": 4, "speed": "400G"}
        nodrop.write({"topology": fabric, **H100, "nic.cc": "none", "switch.model": "tomahawk4", "traffic": [traffic]})
        summary = nodrop.run("--exact")[0]
        return f"{round(summary['pfc']['pause_frames'] / summary['end_us'] * 1e6, -3):,.0f}"

    def allreduce_us(settings: Settings, ranks: str, spines: int, uplink_speed: str) -> float:
        times = []
        for seed in range(1, 41):
            nodrop.write({"seed": seed, "server.model": "a100", "nic.model": "connectx-6", **settings,
                          "traffic": [collective("allreduce", "256MiB", ranks=ranks)],
                          "topology": {"kind": "leaf-spine", "leaves": 2, "spines": spines, "hosts_per_leaf": 16,
                                       "gpus_per_server": 8, "speed": "200G", "uplink_speed": uplink_speed}})
            times.append(nodrop.run("--exact")[0]["end_us"])
        return float(statistics.mean(times))

    def cost_of_fragments(uplink_speed: str) -> str:
        apart, packed = (allreduce_us({"nic.cc": "none"}, ranks, 16, uplink_speed) for ranks in (fragmented, "all"))
        return percent(apart / packed - 1)

    fragmented = "0-7,16-23,8-15,24-31"
    tight, loose = (allreduce_us({"switch.ecn.min": low, "switch.ecn.max": high}, fragmented, 8, "400G")
                    for low, high in (("300KB", "600KB"), ("5MB", "5MB")))
    return table(["experiment", "measured", "nodrop"], [
        ["pauses a second in a 16:1 incast by perftest", "350,000",
         pauses({"kind": "incast", "from": "4-19", "to": 0, "size": "64MiB"})],
        ["the same by NCCL's gather", 0, pauses(collective("gather", "1GiB", ranks=[0, "4-19"]))],
        ["time of a 32-GPU all-reduce with ECN at 300 to 600 KB, against 5 MB", "+5%", percent(tight / loose - 1)],
        ["the same with fragmented placement, against packed", "over +30%", cost_of_fragments("200G")],
        ["the same after the uplinks' speed is doubled", "less", cost_of_fragments("400G")]])


def connectx(nodrop: Nodrop) -> str:
    """Contended links under a ConnectX-7's DCQCN, in both engines."""
    def fabric(leaves: int, spines: int, hosts: int, **more: object) -> Settings:
        return {"kind": "leaf-spine", "leaves": leaves, "spines": spines, "hosts_per_leaf": hosts, **more}

    star: Settings = {"kind": "star", "hosts": 9}
    servers = fabric(4, 4, 8, gpus_per_server=8)
    cases: dict[str, tuple[Settings, Settings]] = {
        "8:1 incast of 20 MB": (star, {"kind": "incast", "from": "1-8", "to": 0, "size": "20MB"}),
        "4:1 incast of 1 GB": (star, {"kind": "incast", "from": "1-4", "to": 0, "size": "1GB"}),
        "permutation of 50 MB at 2:1": (fabric(8, 2, 4), {"kind": "permutation", "size": "50MB"}),
        "16:1 gather of 512 MiB": (fabric(5, 4, 4), collective("gather", "512MiB", ranks=[0, "4-19"])),
        "ring of 256 MiB at 2:1": (servers, collective("allreduce", "256MiB", algorithm="ring")),
        "all-to-all of 32 MiB at 2:1": (servers, collective("alltoall", "32MiB")),
        "all-reduce of 256 MiB on rails": ({"kind": "rail", "servers": 4}, collective("allreduce", "256MiB")),
    }
    rows = []
    for name, (topology, traffic) in cases.items():
        nodrop.write(H100 | {"topology": topology | {"speed": "400G"}, "traffic": [traffic]})
        packets, flows = ([nodrop.run(flag, "--set", f"seed={seed}")[0]["end_us"] for seed in range(1, 61)]
                          for flag in ("--exact", "--approximate"))
        mean = statistics.mean(packets)
        rows.append([name, f"{mean / 1000:.2f} ms", f"{statistics.stdev(packets) / mean:.1%}",
                     f"{statistics.mean(flows) / mean - 1:+.1%}"])
    return table(["traffic", "packets", "deviation among seeds", "error of flows"], rows)


def writes(nodrop: Nodrop) -> str:
    """Streams of writes between two hosts, as ib_write_bw posts them: one stream for each queue pair."""
    rows = []
    for speed, size, queue_pairs, measured in WRITES:
        count = (1 << 27) // size // queue_pairs
        sends = "".join(f"l{index}: send {size}b to 1 tag 0\n" for index in range(count))
        receives = "".join(f"l{index}: recv {size}b from 0 tag 0\n" for index in range(count))
        (nodrop.folder / "writes.goal").write_text(f"num_ranks 2\nrank 0 {{\n{sends}}}\nrank 1 {{\n{receives}}}\n")
        nodrop.write({"topology": {"kind": "star", "hosts": 2, "speed": speed},
                      "traffic": [{"kind": "trace", "file": "writes.goal"}] * queue_pairs})
        summary = nodrop.run("--exact")[0]
        ours = summary["bytes"]["delivered"] * 8 / summary["end_us"] / 1000
        rows.append([speed, f"{size // 1024} KiB", queue_pairs, f"{measured:.2f}", f"{ours:.2f}",
                     f"{ours / measured - 1:+.1%}"])
    return table(["port", "message", "queue pairs", "measured, Gb/s", "nodrop, Gb/s", "difference"], rows)


def main() -> None:
    tables: dict[str, Callable[[Nodrop], str]] = {
        "sweeps": sweeps, "engines": engines, "deepep": deepep, "meta": meta, "writes": writes,
        "connectx": connectx}
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=tables, action="append", help="a table to write; by default all")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only or tables:
            text = tables[name](Nodrop(arguments.program, Path(folder)))
            print(text)
            update_page(name, text)


if __name__ == "__main__":
    main()
