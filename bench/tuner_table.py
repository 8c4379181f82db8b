#!/usr/bin/env python3
"""Prints the tuner's gain over vendors' default ECN thresholds, beside random search, for docs/tuning.md.

Usage: bench/tuner_table.py [PROGRAM]
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUDGET = 200
FRESH_SEEDS = 10

# Kmin, Kmax and Pmax. The sources are in docs/tuning.md.
VENDORS = {"NVIDIA": ("150KB", "1500KB", 1.0), "SONiC": ("1MiB", "2MiB", 0.05), "Arista": ("256KB", "512KB", 1.0)}

# Goal, topology and traffic.
WORKLOADS = {
    "incast": ("end_us", 'kind = "star", hosts = 9', 'kind = "incast", from = "1-8", to = 0, size = "4MB"'),
    "all-to-all": ("end_us", 'kind = "leaf-spine", leaves = 2, spines = 2, hosts_per_leaf = 4',
                   'kind = "collective", op = "alltoall", size = "4MB"'),
    "mice under an incast": ("traffic.mice.fct_us.p99", 'kind = "star", hosts = 5',
                             'kind = "incast", from = "1-4", to = 0, size = "4MB" }, { name = "mice", '
                             'kind = "poisson", load = 0.05, duration = "1ms", sizes = "4KB"'),
}


def fresh_mean(program: str, scenario: Path, goal: str) -> float:
    """On seeds that the tuner has not seen, not even to confirm."""
    command = [program, "sweep", str(scenario), "--set", "seed=500", "--seeds", str(FRESH_SEEDS), "--goal", goal]
    printed = subprocess.run([*command, "--json"], check=True, stdout=subprocess.PIPE).stdout
    return float(json.loads(printed)["rows"][0]["figures"][goal]["mean"])


def gain(program: str, scenario: Path, goal: str, method: str, before: float) -> float:
    tuned = scenario.with_name("tuned.toml")
    subprocess.run([program, "tune", str(scenario), "-o", str(tuned), "--budget", str(BUDGET), "--goal", goal,
                    "--set", f"tune.method={method}"], check=True, stdout=subprocess.DEVNULL)
    return 100 * (1 - fresh_mean(program, tuned, goal) / before)


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).resolve().parents[1] / "build/nodrop")
    print("| workload | goal | thresholds | before | tuner's gain | random search's |\n|---|---|---|--:|--:|--:|")
    gains: dict[str, list[float]] = {"evolution": [], "random": []}
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder) / "scenario.toml"
        for name, (goal, topology, traffic) in WORKLOADS.items():
            for vendor, (low, high, probability) in VENDORS.items():
                scenario.write_text(f'topology = {{ {topology}, speed = "100G" }}\ntraffic = [{{ {traffic} }}]\n'
                                    f'switch.ecn = {{ min = "{low}", max = "{high}", probability = {probability} }}\n')
                before = fresh_mean(program, scenario, goal)
                for method, found in gains.items():
                    found.append(gain(program, scenario, goal, method, before))
                cells = " | ".join(f"{found[-1]:.1f}%" for found in gains.values())
                print(f"| {name} | `{goal}` | {vendor} | {before:,.2f} | {cells} |", flush=True)
    print("| mean | | | | " + " | ".join(f"{statistics.mean(found):.1f}%" for found in gains.values()) + " |")


if __name__ == "__main__":
    main()
