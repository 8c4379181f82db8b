#!/usr/bin/env python3
"""Prints the tables of docs/validation-collectives.md: simulated bandwidth beside figures from real clusters."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

PROGRAM = os.environ.get("NODROP", str(Path(__file__).resolve().parents[1] / "build/nodrop"))
GIB = 1 << 30

A100_PAIR = """
topology = { kind = "rail", servers = 2, speed = "100G", links_per_leaf = 2 }
server.model = "a100"
nic.model = "connectx-5-ex"
"""
H100_PAIR = """
topology = { kind = "rail", servers = 2, speed = "400G" }
server.model = "h100"
nic.model = "connectx-7"
"""
H100_SINGLES = """
topology = { kind = "star", hosts = 2, speed = "400G" }
server.model = "h100"
nic.model = "connectx-7"
"""

# Cluster, its scenario, more keys of the collective, and measured GB/s by size in GiB. The page gives the sources.
ALLREDUCE = [
    ("2 x 8 A100", A100_PAIR, 'algorithm = "auto"', {1: 184.92, 2: 187.18, 4: 188.39, 8: 189.60}),
    ("2 x 8 H100", H100_PAIR, 'algorithm = "auto"', {1: 449.51, 8: 469.84}),
    ("2 x 8 H100", H100_PAIR, 'algorithm = "hierarchical"', {1: 449.51, 8: 469.84}),
    ("2 x 1 H100, no GPUDirect", H100_SINGLES, 'algorithm = "auto"', {1: 15.12}),
]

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


def run(scenario: str, schedule: str = "") -> Any:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scenario.toml").write_text(scenario)
        Path(folder, "writes.goal").write_text(schedule)
        done = subprocess.run([PROGRAM, "run", "scenario.toml", "--json"], cwd=folder, check=True,
                              stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def write_gbps(speed: str, size: int, queue_pairs: int) -> float:
    """Streams of writes between two hosts, as ib_write_bw posts them: one stream for each queue pair."""
    count = GIB // 8 // size // queue_pairs
    sends = "".join(f"l{index}: send {size}b to 1 tag 0\n" for index in range(count))
    receives = "".join(f"l{index}: recv {size}b from 0 tag 0\n" for index in range(count))
    scenario = f'topology = {{ kind = "star", hosts = 2, speed = "{speed}" }}\n' + "".join(
        f'[[traffic]]\nname = "qp{index}"\nkind = "trace"\nfile = "writes.goal"\n' for index in range(queue_pairs))
    summary = run(scenario, f"num_ranks 2\nrank 0 {{\n{sends}}}\nrank 1 {{\n{receives}}}\n")
    return float(summary["bytes"]["delivered"] * 8 / summary["end_us"] / 1000)


def comparison(measured: float, simulated: float) -> str:
    return f"{measured:.2f} | {simulated:.2f} | {simulated / measured - 1:+.1%} |".replace("-0.0%", "0.0%")


def main() -> None:
    print("| cluster | algorithm | size | measured, GB/s | nodrop, GB/s | difference |\n|---|---|--:|--:|--:|--:|")
    for cluster, fabric, keys, figures in ALLREDUCE:
        for gib, measured in figures.items():
            entry = f'traffic = [{{ name = "test", kind = "collective", size = {gib * GIB}, {keys} }}]'
            result = run(fabric + entry)["traffic"]["test"]
            print(f"| {cluster} | {result['algorithm']} | {gib} GiB | {comparison(measured, result['busbw_gbytes_s'])}")

    print("\n| port | message | queue pairs | measured, Gb/s | nodrop, Gb/s | difference |\n|---|--:|--:|--:|--:|--:|")
    for speed, size, queue_pairs, measured in WRITES:
        simulated = write_gbps(speed, size, queue_pairs)
        print(f"| {speed} | {size // 1024} KiB | {queue_pairs} | {comparison(measured, simulated)}")


if __name__ == "__main__":
    main()
