#!/usr/bin/env python3
"""Runs scenarios exactly and with --approximate, and writes the errors and gains into docs/approximate.md."""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import ROOT, Nodrop, Settings, parser_for, table, update_page

PAGE = ROOT / "docs/approximate.md"
GPT3 = ROOT / "bench/gpt3-175b.toml"
GPT3_RUNS = [("flow", 2), ("flow", 1), ("ecmp", 1)]  # balancing, and threads
GPT3_EXACT_PART = "400ms"
SCATTERED = [4 * (i % 8) + i // 8 for i in range(32)]  # neighbours in a ring are on different leaves
CLOS = {"kind": "leaf-spine", "leaves": 8, "spines": 4, "hosts_per_leaf": 4, "speed": "100G"}
SMALL = {"kind": "leaf-spine", "leaves": 4, "spines": 2, "hosts_per_leaf": 4, "speed": "100G"}
RAILS = {"kind": "rail", "servers": 4, "speed": "400G"}
PFC_ONLY = {"nic.cc": "none"}
SPRAYING = {"switch.balance.mode": "spray", "nic.recovery": "selective"}


def collective(op: str, size: str, **more: object) -> Settings:
    return {"kind": "collective", "op": op, "size": size, **more}


def ring(size: str, repeat: int = 1) -> Settings:
    return collective("allreduce", size, algorithm="ring", repeat=repeat, ranks=SCATTERED)


def training(model: str, **more: object) -> Settings:
    return {"kind": "training", "model": model, **more}


def case(topology: Settings, *traffic: Settings, **more: object) -> Settings:
    return {"topology": topology, "traffic": list(traffic), **more}


LINK = ["leaf0", "spine0"]
EXPERTS = {"kind": "training", "layers": 2, "hidden": 512, "sequence": 512, "experts": 16, "experts_per_token": 2}

CASES: dict[str, Settings] = {
    "ring, 500 x 4 MB, ECMP collisions": case(CLOS, ring("4MB", 500)),
    "ring, 500 x 4 MB, ECMP collisions, PFC alone": case(CLOS, ring("4MB", 500)) | PFC_ONLY,
    "ring, 500 x 4 MB, spraying": case(CLOS, ring("4MB", 500)) | SPRAYING,
    "ring, 24 x 64 MB, ECMP collisions": case(CLOS, ring("64MB", 24)),
    "ring, 2 GB, ECMP collisions": case(CLOS, ring("2GB")),
    "ring, 32 GB, on rails": case(RAILS, collective("allreduce", "32GB")),
    "hierarchical, 200 x 64 MB, on rails, HPCC": case(
        RAILS, collective("allreduce", "64MB", algorithm="hierarchical", repeat=200)) | {"nic.cc": "hpcc"},
    "all-to-all, 1,000 x 8 MB": case(SMALL, collective("alltoall", "8MB", repeat=1000)),
    "ResNet-50, 150 iterations": case(SMALL, training("resnet-50", iterations=150)),
    "ResNet-50, 40 iterations, fully sharded, spraying": case(
        SMALL, training("resnet-50", iterations=40, sharding="full", placement="scattered")) | SPRAYING,
    "ResNet-50, 300 iterations, parameter servers": case(
        SMALL, training("resnet-50", iterations=300, gpus=6, parameter_servers="14-15")),
    "GPT-3 13B, tp 8, pp 2, dp 2, 256 micro-batches": case(RAILS, training("gpt3-13b", tp=8, pp=2, micro_batches=256)),
    "16 experts, pp 2, ep 8, 400 iterations": case(
        SMALL, EXPERTS | {"pp": 2, "ep": 8, "micro_batches": 4, "iterations": 400}),
    "GPT-3 1.3B, pp 8, dp 4, 256 micro-batches, scattered": case(
        CLOS, training("gpt3-1.3b", pp=8, micro_batches=256, placement="scattered")),
    "ResNet-50 beside AlexNet, 60 iterations each": case(
        SMALL, training("resnet-50", name="a", gpus=8, placement="scattered", iterations=60),
        training("alexnet", name="b", gpus=8, placement="scattered", iterations=60)),
    "ring, 500 x 4 MB, a link fails and returns": case(
        CLOS, ring("4MB", 500), fault=[{"kind": "link-down", "link": LINK, "at": "200ms", "duration": "200ms"}]),
    "ring, 2 GB, ECMP collisions, PFC alone": case(CLOS, ring("2GB")) | PFC_ONLY,
    "tree, 4 GB": case(SMALL, collective("allreduce", "4GB", algorithm="tree")),
    "ring, 100 x 4 MB, beside random flows": case(
        CLOS, ring("4MB", 100), {"kind": "poisson", "load": 0.05, "sizes": "100KB", "duration": "250ms"}),
    "ring, 100 x 4 MB, over a lossy link": case(
        CLOS, ring("4MB", 100), fault=[{"kind": "loss", "link": LINK, "probability": 1e-5}]),
}


def job_error(exact: dict[str, Any], fast: dict[str, Any]) -> float:
    """Of the entry whose time is furthest off."""
    errors = [float(fast["traffic"][name]["time_us"] / job["time_us"] - 1) for name, job in exact["traffic"].items()]
    return max(errors, key=abs)


def skipped_share(fast: dict[str, Any]) -> str:
    return f"{fast['approximate']['skipped_data_hops'] / fast['packets']['data_hops']:.1%}"


def compare_cases(nodrop: Nodrop) -> str:
    rows, errors, gains = [], [], []
    for name, settings in CASES.items():
        nodrop.write(settings)
        exact, fast = nodrop.run()[0], nodrop.run("--approximate")[0]
        slow_s, quick_s = exact["run"]["cpu_s"], fast["run"]["cpu_s"]
        errors.append(job_error(exact, fast))
        gains.append(slow_s / quick_s)
        rows.append([name, f"{exact['end_us'] / 1000:,.0f} ms", f"{errors[-1]:+.2%}", skipped_share(fast),
                     f"{slow_s:.1f} s", f"{quick_s:.2f} s", f"{gains[-1]:.1f}"])
        print(*rows[-1], sep="; ", file=sys.stderr)
    header = ["scenario", "simulated time", "error", "packet-hops skipped", "exact", "approximate", "gain"]
    return table(header, rows) + (
        f"\n{sum(abs(error) <= 0.01 for error in errors)} of {len(rows)} are within 1%, and the worst is off by "
        f"{max(abs(error) for error in errors):.1%}.\nThe median gain is {statistics.median(gains):.1f}, and "
        f"{sum(gain >= 20 for gain in gains)} gain 20 times or more.\n")


def time_gpt3(nodrop: Nodrop) -> str:
    """The exact run is timed over its first part, and scaled by the packet-hops of the whole."""
    rows = []
    (nodrop.folder / "case.toml").write_text(GPT3.read_text())
    for mode, threads in GPT3_RUNS:
        balance = ("--set", f"switch.balance.mode={mode}")
        fast, quick = nodrop.run(*balance, "--approximate", threads=threads)
        start, slow = nodrop.run(*balance, "--set", f"stop={GPT3_EXACT_PART}", threads=threads)
        hops, rate = fast["packets"]["data_hops"], start["packets"]["data_hops"] / slow.wall_s
        rows.append([f"`{mode}`", threads, f"{fast['end_us'] / 1e6:.2f} s", f"{hops / 1e9:.1f} billion",
                     skipped_share(fast), f"{quick.wall_s:.0f} s", f"{quick.cpu_s:.0f} s",
                     f"{hops / rate / 60:.0f} min, at {rate / 1e6:.1f} million a second"])
        print(*rows[-1], sep="; ", file=sys.stderr)
    return table(["balancing", "threads", "iteration", "packet-hops", "skipped", "approximate", "its CPU time",
                  "exact, extrapolated"], rows)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--gpt3", action="store_true", help="time GPT-3 175B on 1,024 GPUs instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        nodrop = Nodrop(arguments.program, Path(folder))
        if arguments.gpt3:
            update_page(PAGE, "gpt3", time_gpt3(nodrop))
        else:
            update_page(PAGE, "scenarios", compare_cases(nodrop))


if __name__ == "__main__":
    main()
