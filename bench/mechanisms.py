#!/usr/bin/env python3
"""Runs each mechanism's example with it off and on, and prints the tables of docs/mechanisms.md, docs/nic.md and
docs/validation-claims.md. It takes about a minute."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import ROOT, Nodrop, parser_for, table, update_page

Summary = dict[str, Any]
Column = tuple[str, Callable[[Summary], str]]


def figure(title: str, path: str, form: str = ",.0f", scale: float = 1) -> Column:
    def cell(summary: Any) -> str:
        for key in path.split("."):
            summary = summary[key]
        return format(summary * scale, form)

    return title, cell


def goodput(name: str) -> Column:
    return figure(f"{name}, Gb/s", f"traffic.{name}.goodput_gbps", ".1f")


TIME = figure("time, µs", "end_us")
PEAK = figure("peak queue, KB", "queue.peak_bytes", scale=1e-3)
WAIT = figure("mean wait, µs", "queue.mean_delay_us", ",.1f")
PAUSES = figure("pauses", "pfc.pause_frames")
DROPS = figure("drops", "packets.dropped")
RESENT = figure("resent", "packets.retransmitted")
QUEUE = [TIME, WAIT, PEAK, PAUSES]


@dataclass(frozen=True)
class Comparison:
    page: str
    example: str
    columns: list[Column]
    rows: dict[str, str]  # a label, and what to --set


def off_and_on(off: str, situations: dict[str, str]) -> dict[str, str]:
    return {f"{label}, {state}": f"{settings} {switch}" for label, settings in situations.items()
            for state, switch in (("off", off), ("on", ""))}


LOSS_RATES = ("1e-6", "1e-5", "1e-4", "1e-3", "1e-2", "2e-2")
SHORT_LINK = "topology.cable=400m traffic.flow.size=4GB nic.cc=none nic.timeout=67ms stop=2s"
NO_VIQ = "switch.viq=false traffic.incast.from=1-8 switch.pfc.pause_at=100KB"
ORDER = "switch.ecn.mode=static switch.pfc.pause_at=400KB switch.ecn.probability=1 traffic.incast.from=1-2"

COMPARISONS = {
    "viq": Comparison("mechanisms", "viq", [TIME, PEAK, DROPS, PAUSES], off_and_on(
        "switch.viq=false", {"16:1": "", "4:1": "traffic.incast.from=1-4"})),
    "dynamic-ecn": Comparison("mechanisms", "dynamic-ecn", QUEUE, {
        "static": "switch.ecn.mode=static",
        **{f"target {target} µs": f"switch.ecn.target_delay={target}us" for target in (5, 20, 50, 300)}}),
    "fast-ecn": Comparison("mechanisms", "fast-ecn", QUEUE, off_and_on(
        "switch.ecn.mark=enqueue", {"8:1": "", "2:1": "traffic.incast.from=1-2"})),
    "fast-cnp": Comparison("mechanisms", "fast-cnp", QUEUE, {
        **off_and_on("switch.cnp.fast=false", {"receiver far": ""}),
        **off_and_on("switch.cnp.fast=false", {"receiver near": "traffic.incast.from=2-4 traffic.incast.to=1"})}),
    "iqcn": Comparison("mechanisms", "iqcn", QUEUE, off_and_on(
        "switch.cnp.iqcn=false", {"600:1": "traffic.incast.size=2MB",
                                  "16:1": "traffic.incast.from=1-16 traffic.incast.size=20MB"})),
    "mice-first": Comparison(
        "mechanisms", "mice-first", [figure("mouse, µs", "traffic.mouse.time_us", ",.1f"), TIME], off_and_on(
            "switch.scheduler.mice_first=false", {"4 KB": "", "10 MB": "traffic.mouse.size=10MB"})),
    "ets": Comparison("mechanisms", "ets", [goodput("training"), goodput("storage")], {
        "equal": "switch.scheduler.weights={}", "70 to 30": "", "storage strict": "switch.scheduler.strict=[4,6]"}),
    "wred": Comparison("mechanisms", "tcp-storage", [goodput("backup"), goodput("rdma"), PEAK, DROPS], {
        "tail drop": "override.0.switch.ecn.wred=false", "WRED": "override.0.switch.ecn.average=0",
        "WRED on an average": "", "DCTCP": "traffic.backup.cc=dctcp"}),
    "link-pause": Comparison("mechanisms", "link-pause", [goodput("incast"), goodput("bystander")], {
        "PFC": "switch.pfc.mode=pfc", "PAUSE": ""}),
    "infiniband": Comparison("mechanisms", "infiniband", [TIME, WAIT, DROPS], {
        f"{size}, {label}": f"traffic.job.size={size} {settings}" for size in ("16KB", "64MB") for label, settings in (
            ("InfiniBand", ""), ("RoCE", "switch.profile="), ("TCP", "switch.profile= traffic.job.transport=tcp"))}),
    "isolation": Comparison("mechanisms", "isolation", [goodput("victim"), TIME], off_and_on(
        "switch.scheduler.isolation=false", {"victim goes elsewhere": "",
                                             "victim joins the incast": "traffic.victim.to=0"})),
    "tenants": Comparison("mechanisms", "tenants", QUEUE, {
        "no tunnel": "switch.tunnel.mode=off", "VXLAN": "", "VXLAN, no ECN overlay": "switch.tunnel.ecn=false"}),
    "low-latency-fabric": Comparison("mechanisms", "low-latency-fabric", [*QUEUE, DROPS], {
        "off": "switch.profile=", "on": ""}),
    "controls": Comparison("nic", "congestion-controls", QUEUE, {
        f"{speed}, {cc}": f"topology.speed={speed} nic.cc={cc}" for speed in ("100G", "400G")
        for cc in ("none", "dcqcn", "dctcp", "timely", "hpcc", "qcn")}),
    "presets": Comparison("nic", "congestion-controls", [goodput("incast"), WAIT, PAUSES], {
        f"{speed}G, {preset}": f"topology.speed={speed}G traffic.incast.size={size} nic.cc=dcqcn "
                               f"nic.dcqcn.preset={preset}"
        for speed, size in ((25, "50MB"), (100, "200MB"), (800, "200MB"))
        for preset in ("default", "paper", "connectx")}),
    "recovery": Comparison("nic", "selective-repeat", [goodput("flow"), RESENT], {
        f"loss {loss}, {mode}": f"fault.errors.probability={loss} nic.recovery={mode}"
        for loss in ("0", "0.001") for mode in ("go-back-n", "selective")}),
    "verbs": Comparison("nic", "selective-repeat", [figure("time, µs", "end_us", ".3f")], {
        verb: f"fault.errors.probability=0 traffic.flow.size=4096 traffic.flow.verb={verb}"
        for verb in ("write", "send", "read")}),
    "slow-host": Comparison("nic", "slow-receiver", [goodput("to-slow"), goodput("victim"), PAUSES], {
        "healthy": "fault.slow.speed=100G", "slow": "", "slow, with DCQCN": "nic.cc=dcqcn switch.ecn.min=20KB"}),
    "pause-storm": Comparison("nic", "pause-storm", [figure("victim, µs", "traffic.victim.time_us"), TIME, DROPS], {
        "no watchdog": "switch.deadlock.detect=off", "watchdog": ""}),
    "loss": Comparison("validation-claims", "selective-repeat", [goodput("flow"), RESENT, figure(
        "timeouts", "packets.timeouts")], {
        f"{loss}, {mode}": f"{SHORT_LINK} fault.errors.probability={loss} nic.recovery={mode}"
        for mode in ("go-back-n", "selective") for loss in LOSS_RATES}),
    "spreading": Comparison("validation-claims", "isolation", [goodput("victim"), PAUSES], {
        "no incast yet": "switch.scheduler.isolation=false traffic.incast.start=1s stop=2ms",
        "PFC alone": "switch.scheduler.isolation=false",
        "PFC and DCQCN": "switch.scheduler.isolation=false nic.cc=dcqcn switch.ecn.min=100KB"}),
    "thresholds": Comparison("validation-claims", "dynamic-ecn", [goodput("incast"), WAIT], {
        f"{senders}:1, {low:,} to {4 * low:,} KB":
            f"switch.ecn.mode=static switch.ecn.min={low}KB traffic.incast.from=1-{senders}"
        for senders in (8, 2) for low in (5, 25, 100, 400, 1600)}),
    "egress": Comparison("validation-claims", "viq", [PEAK, DROPS], {
        f"limit {limit} KB": f"{NO_VIQ} switch.egress_limit={limit}KB" for limit in (800, 1100, 1200, 1650)}),
    "order": Comparison("validation-claims", "dynamic-ecn", [figure("marks", "packets.ecn_marked"), PAUSES], {
        f"ECN at {level} KB": f"{ORDER} switch.ecn.min={level}KB switch.ecn.max={level}KB"
        for level in (200, 700, 780, 920)}),
    "one-to-many": Comparison("validation-claims", "one-to-many", [PEAK, DROPS], {
        f"{label}, limit {limit} KB": f"switch.egress_limit={limit}KB {settings}"
        for label, settings in (("even", ""), ("all to one", "traffic.others.start=1s")) for limit in (150, 300, 900)}),
}


def table_of(nodrop: Nodrop, comparison: Comparison) -> str:
    (nodrop.folder / "case.toml").write_text(
        (ROOT / f"examples/{comparison.example}.toml").read_text().partition("[expect]")[0])
    rows = []
    for label, settings in comparison.rows.items():
        summary, _ = nodrop.run(*(word for setting in settings.split() for word in ("--set", setting)))
        rows.append([label, *(cell(summary) for _, cell in comparison.columns)])
    return table(["", *(title for title, _ in comparison.columns)], rows)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(COMPARISONS)} (default: all)")
    parser.add_argument("--update", action="store_true", help="also write the tables into the pages")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(COMPARISONS):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables or COMPARISONS:
            text = table_of(Nodrop(options.program, Path(scratch)), COMPARISONS[name])
            print(f"{name}\n{text}", flush=True)
            if options.update:
                update_page(ROOT / f"docs/{COMPARISONS[name].page}.md", name, text)


if __name__ == "__main__":
    main()
