#!/usr/bin/env python3
"""Runs seeded scenarios on both engines, and writes the flow engine's errors into docs/validation.md."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flow_scenarios import Draw
from measure import Nodrop, Settings, parser_for, table, update_page

Summary = dict[str, Any]


@dataclass(frozen=True)
class Pair:
    error: float
    doubted: bool
    same_counts: bool
    is_followed: bool  # it met no setting that flows leave out, for which a run without a flag takes packets


def job_error(exact: Summary, flows: Summary) -> float:
    """Of the entry whose time is furthest off."""
    errors = [float(flows["traffic"][name]["time_us"] / entry["time_us"] - 1)
              for name, entry in exact["traffic"].items() if entry["time_us"]]
    return max(errors, key=abs)


def doubts_of(summary: Summary) -> str:
    return "".join(found["message"] for found in summary["findings"] if found["rule"] == "approximation-doubtful")


def is_doubted(summary: Summary) -> bool:
    return doubts_of(summary) != ""


def compare(nodrop: Nodrop, scenario: Settings) -> Pair | None:
    """Nothing for a combination that is refused."""
    nodrop.write(scenario)
    summaries = []
    for flag in ("--exact", "--approximate"):
        done = subprocess.run([str(nodrop.program), "run", "case.toml", flag, "--json", "--threads", "1"],
                              cwd=nodrop.folder, capture_output=True, text=True)
        if done.returncode == 2:
            return None
        if done.returncode not in (0, 1):
            raise SystemExit(f"{scenario}, {flag}: status {done.returncode}\n{done.stderr}")
        summaries.append(json.loads(done.stdout))
    exact, flows = summaries
    return Pair(job_error(exact, flows), is_doubted(flows),
                all(exact[key] == flows[key] for key in ("status", "bytes", "flows")),
                "does not follow" not in doubts_of(flows))


def row_of(name: str, pairs: list[Pair]) -> list[object]:
    errors = sorted(abs(pair.error) for pair in pairs)
    return [name, f"{len(pairs):,}", *(f"{errors[int(share * (len(errors) - 1))]:.1%}" for share in (0.5, 0.9, 1)),
            sum(error > 0.1 for error in errors), sum(not pair.same_counts for pair in pairs)]


def errors_table(nodrop: Nodrop, scenario_of: Callable[[int], Settings], seed: int, count: int) -> str:
    """Of so many scenarios that are not refused, from that seed on."""
    pairs: list[Pair] = []
    while len(pairs) < count:
        if pair := compare(nodrop, scenario_of(seed)):
            pairs.append(pair)
            if not pair.doubted and (abs(pair.error) > 0.1 or not pair.same_counts):
                print(f"seed {seed}: {pair}", file=sys.stderr)
        seed += 1
    rows = [row_of("without a warning", [pair for pair in pairs if not pair.doubted]),
            row_of("`approximation-doubtful`", [pair for pair in pairs if pair.doubted]),
            row_of("with only what flows follow, doubted or not", [pair for pair in pairs if pair.is_followed]),
            row_of("all", pairs)]
    return table(["runs", "count", "median error", "nine in ten", "worst", "over 10%", "other status or counts"], rows)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--first", type=int, default=70000, help="seeds below 70000 were used to shape the engine")
    parser.add_argument("--count", type=int, default=3000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        nodrop = Nodrop(arguments.program, Path(folder))
        errors = errors_table(nodrop, lambda seed: Draw(seed).scenario(), arguments.first, arguments.count)
        replayed = errors_table(nodrop, lambda seed: Draw(seed).long_scenario(), arguments.first, arguments.count // 12)
    update_page("drawn", errors)
    update_page("drawn-replays", replayed)


if __name__ == "__main__":
    main()
