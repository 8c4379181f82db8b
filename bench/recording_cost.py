#!/usr/bin/env python3
"""Prints what `run --out` adds to a run's CPU time and memory, as the least of several runs of each."""

import tempfile
from pathlib import Path

from measure import Nodrop, Settings, parser_for, table


def leaf_spine(leaves: int, width: int, traffic: Settings) -> Settings:
    topology = {"kind": "leaf-spine", "leaves": leaves, "spines": width, "hosts_per_leaf": width, "speed": "100G"}
    return {"topology": topology, "traffic": [traffic]}


CASES = {
    "128 hosts, web search": leaf_spine(8, 16, {"kind": "poisson", "load": 0.5, "sizes": "websearch",
                                                "duration": "10ms"}),
    "1,024 hosts, 10 MB permutation": leaf_spine(32, 32, {"kind": "permutation", "size": "10MB"}),
    "8,192 hosts, 2 MB permutation": leaf_spine(256, 32, {"kind": "permutation", "size": "2MB"}),
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        nodrop = Nodrop(arguments.program, Path(folder))
        for name, settings in CASES.items():
            nodrop.write(settings)
            pairs = [(nodrop.run()[1], nodrop.run("--out", "out")[1]) for _ in range(arguments.repeats)]
            plain, recorded = (min((pair[side] for pair in pairs), key=lambda usage: usage.cpu_s) for side in (0, 1))
            page_mb = (Path(folder) / "out/report.html").stat().st_size / 1e6
            rows.append([name, f"{plain.cpu_s:.2f} s", f"{recorded.cpu_s / plain.cpu_s - 1:+.0%}",
                         f"{recorded.peak_mb - plain.peak_mb:+.0f} MB", f"{page_mb:.2f} MB"])
    print(table(["run", "CPU time", "with --out", "memory", "report.html"], rows), end="")


if __name__ == "__main__":
    main()
