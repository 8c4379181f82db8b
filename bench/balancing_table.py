#!/usr/bin/env python3
"""Prints the table of docs/balancing.md: every method against three kinds of traffic, healthy and with a link down.

Usage: bench/balancing_table.py [PROGRAM]
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

SEEDS = (1, 2, 3)
QUEUE_PAIRS = (1, 8, 64)
HOSTS = 16
CLOS = 'kind = "leaf-spine", leaves = 4, spines = 4, hosts_per_leaf = 4'
FABRICS = (CLOS, CLOS + ', down = [["leaf0", "spine0"]]')
ONE_SWITCH = f'kind = "star", hosts = {HOSTS}'

# Every step of the ring leaves its leaf, as it does when a scheduler has scattered the job.
SCATTERED = [4 * (rank % 4) + rank // 4 for rank in range(HOSTS)]
TRAFFIC = {
    "all-reduce": f'kind = "collective", op = "allreduce", algorithm = "ring", size = "16MB", ranks = {SCATTERED}',
    "all-to-all": 'kind = "collective", op = "alltoall", size = "16MB"',
    "storage": 'kind = "storage", from = "0-7", to = "8-15", block = "256KiB", reads = "100%", queue_depth = 16, '
               'operations = 100',
}

SELECTIVE = "nic.recovery=selective"
METHODS: dict[str, list[str]] = {
    "`ecmp`": [],
    "`flow`": ["switch.balance.mode=flow"],
    "`flowlet`": ["switch.balance.mode=flowlet"],
    "`path-aware`": ["switch.balance.mode=path-aware"],
    "`cluster`": ["switch.balance.mode=cluster"],
    "`cluster`, `learn` 0": ["switch.balance.mode=cluster", "switch.balance.learn=0ns"],
    "NIC flowlets, selective": ["nic.entropy=flowlet", "nic.flowlet_size=128KB", SELECTIVE],
    "NIC spraying, selective": ["nic.entropy=packet", SELECTIVE],
    "`spray`, selective": ["switch.balance.mode=spray", SELECTIVE],
    "`spray`, go-back-N": ["switch.balance.mode=spray"],
    "`adaptive`, selective": ["switch.balance.mode=adaptive", SELECTIVE],
    "`cell`": ["switch.balance.mode=cell"],
}

Summary = dict[str, Any]


def runs(program: str, folder: str, fabric: str, traffic: str, qps: int, keys: list[str]) -> list[Summary]:
    scenario = Path(folder) / "scenario.toml"
    scenario.write_text(f'topology = {{ {fabric}, speed = "100G", delay = "1us" }}\n'
                        f'traffic = [{{ {traffic}, qps = {qps} }}]\nnic.timeout = "4ms"\n')

    def run(seed: int) -> Summary:
        command = [program, "run", str(scenario), "--json", "--threads", "1"]
        command += [word for key in [*keys, f"seed={seed}"] for word in ("--set", key)]
        return dict(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(run, SEEDS))


def time_us(summaries: list[Summary]) -> float:
    return float(mean(summary["end_us"] for summary in summaries))


def reordered(summaries: list[Summary]) -> float:
    packets = mean(run["bytes"]["delivered"] / 4096 + run["packets"]["retransmitted"] for run in summaries)
    return float(mean(run["packets"]["out_of_order"] for run in summaries) / packets)


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).resolve().parents[1] / "build/nodrop")
    columns = [f"{state}{qps} QP" for state in ("", "link down, ") for qps in QUEUE_PAIRS]
    print(f"| traffic | method | {' | '.join(columns)} | reordered | pauses |")
    print("|---|---|" + "--:|" * (len(columns) + 2))
    with tempfile.TemporaryDirectory() as folder:
        for name, traffic in TRAFFIC.items():
            ideal = {qps: time_us(runs(program, folder, ONE_SWITCH, traffic, qps, [])) for qps in QUEUE_PAIRS}
            for method, keys in METHODS.items():
                cells = [(qps, runs(program, folder, fabric, traffic, qps, keys))
                         for fabric in FABRICS for qps in QUEUE_PAIRS]
                times = " | ".join(f"{time_us(summaries) / ideal[qps]:.2f}" for qps, summaries in cells)
                late = max(reordered(summaries) for _, summaries in cells)
                pauses = max(mean(run["pfc"]["pause_frames"] for run in summaries) for _, summaries in cells)
                print(f"| {name} | {method} | {times} | {late:.1%} | {pauses:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
