#!/usr/bin/env python3
"""Compares the engines under UET, MRC, Spectrum-X and Swift, on fixed cases and on seeded scenarios."""

import tempfile
import tomllib
from pathlib import Path

from flow_errors import Pair, compare, errors_table
from flow_scenarios import Draw
from measure import ROOT, Nodrop, Settings, parser_for, table, update_page

TRANSPORTS: dict[str, Settings] = {
    "UET": {"transport": "uet"},
    "UET, credits": {"transport": "uet", "uet.cc": "nscc+rccc"},
    "MRC": {"transport": "mrc"},
    "Spectrum-X": {"transport": "spectrum-x"},
    "Swift": {"transport": "roce", "cc": "swift"},
}
LINK = ["leaf0", "spine0"]
FAILS: Settings = {"fault": [{"kind": "link-down", "link": LINK, "at": "200us"}]}
SLOW: Settings = {"fault": [{"kind": "slow-link", "link": LINK, "speed": "100G"}]}


def clos(traffic: Settings, spines: int = 4, **more: object) -> Settings:
    return {"topology": {"kind": "leaf-spine", "leaves": 4, "spines": spines, "hosts_per_leaf": 4, "speed": "400G",
                         **more}, "traffic": [traffic]}


def cases() -> dict[str, Settings]:
    shift: Settings = {"kind": "permutation", "shift": 4, "size": "32MB"}
    ring: Settings = {"kind": "collective", "op": "allreduce", "algorithm": "ring", "size": "32MB"}
    alltoall: Settings = {"kind": "collective", "op": "alltoall", "size": "32MB"}
    job = tomllib.loads((ROOT / "examples/transports.toml").read_text())
    return {
        "permutation, 2 MB": clos(shift | {"size": "2MB"}),
        "permutation, 32 MB": clos(shift),
        "the same, 4:1": clos(shift, spines=1),
        "the same, 2:1": clos(shift, spines=2),
        "the same, four planes": clos(shift, planes=4, speed="200G"),
        "the same, a link fails": clos(shift) | FAILS,
        "the same, a link at 100G": clos(shift) | SLOW,
        "incast, 15 x 256 KB": clos({"kind": "incast", "to": 0, "size": "256KB"}),
        "incast, 15 x 8 MB": clos({"kind": "incast", "to": 0, "size": "8MB"}),
        "ring all-reduce": clos(ring),
        "all-to-all": clos(alltoall),
        "all-to-all, 2:1": clos(alltoall, spines=2),
        "MoE job": job,
        "MoE job, a link fails": job | FAILS,
        "MoE job, a link at 100G": job | SLOW,
    }


def cell(pair: Pair | None) -> str:
    return "refused" if pair is None else f"{pair.error:+.0%}" + (", doubted" if pair.doubted else "")


def drawn(seed: int) -> Settings:
    """One of flow_errors.py's scenarios, under a transport in place of its own control and balancer."""
    keys = Draw(seed).scenario()
    nic = list(TRANSPORTS.values())[seed % len(TRANSPORTS)]
    for key in ("nic.cc", "switch.balance.mode", "nic.recovery"):
        keys.pop(key, None)
    return keys | {f"nic.{key}": value for key, value in nic.items()}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--first", type=int, default=2000, help="seeds below 2000 were used to shape the engine")
    parser.add_argument("--count", type=int, default=250)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        nodrop = Nodrop(options.program, Path(folder))
        fixed = [[name, *(cell(compare(nodrop, case | {"nic": nic})) for nic in TRANSPORTS.values())]
                 for name, case in cases().items()]
        drawn_errors = errors_table(nodrop, drawn, options.first, options.count)
    update_page("flow-transports", table(["case", *TRANSPORTS], fixed))
    update_page("drawn-transports", drawn_errors)


if __name__ == "__main__":
    main()
