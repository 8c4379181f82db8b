#!/usr/bin/env python3
"""Remakes the measured tables of docs/validation.md and docs/performance.md: all of them, or those that are named.

A table is passed over, and named at the end, if what it needs is not there. All of them take hours.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

from measure import ROOT, existing_path, parser_for, table, update_page


@dataclass(frozen=True)
class Maker:
    tables: str  # their names, as in the pages' <!-- NAME --> marks
    command: str  # a script of this folder; {NAME} stands for the value of --NAME
    only_prints: bool = False  # otherwise it writes into the page itself
    needs: str = ""  # a program, or root


MAKERS = [
    *(Maker(name, f"collectives_table.py --only {name}")
      for name in ("sweeps", "deepep", "meta", "writes", "engines", "connectx")),
    Maker("training dispatch serving", "jobs_table.py --update"),
    Maker("drawn drawn-replays", "flow_errors.py"),
    Maker("flow-transports drawn-transports", "flow_transports.py"),
    *(Maker(name, f"flow_speed.py {name}") for name in ("gpt3", "scenarios")),
    Maker("jobs", "flow_speed.py jobs --huge"),
    *(Maker(name, f"validate.py {{reference}} --only {name} --update") for name in ("ns3", "uec", "htsim")),
    Maker("testbed", "validate.py --update"),
    Maker("headroom", "headroom_table.py", only_prints=True),
    *(Maker(name, f"mechanisms.py {name}", only_prints=True) for name in ("claims", "mechanisms", "controls")),
    Maker("balancing", "balancing_table.py", only_prints=True),
    Maker("transports", "transports_table.py --update"),
    Maker("tuner", "tuner_table.py", only_prints=True),
    Maker("accuracy", "diagnosis_table.py --update"),
    Maker("peers", "speed.py --ns3 {ns3} --htsim {htsim} {reference}/ns3/f-perm128 {reference}/ns3/h-fbhdp128 "
          "{reference}/htsim/perm8192", only_prints=True),
    Maker("htsim-speed", "speed.py --htsim {htsim} --htsim_uec {htsim_uec} {reference}/htsim/perm128-long "
          "{reference}/htsim/perm1024 {reference}/uec/degraded-reps {reference}/uec/perm1024", only_prints=True),
    Maker("packets", "speed.py", only_prints=True),
    Maker("instructions", "instructions.py", only_prints=True, needs="valgrind"),
    Maker("recording", "recording_cost.py", only_prints=True),
    Maker("route-change", "route_change.py", only_prints=True),
    Maker("mpi mpi-projected", "mpi_scale.py --write", needs="mpirun"),
    Maker("live", "live_rate.py --write", needs="root"),
    Maker("choice", "choice_speed.py"),
    Maker("check", "check_speed.py", only_prints=True),
    Maker("import", "config_import.py", only_prints=True),
    Maker("diagnosis-speed", "diagnosis_speed.py", only_prints=True),
    Maker("growth", "reader_growth.py"),
]
NAMES = [name for maker in MAKERS for name in maker.tables.split()]


def needs_of(maker: Maker) -> list[str]:
    return sorted({f"--{name}" for name in re.findall(r"{(\w+)}", maker.command)}) + maker.needs.split()


def is_at_hand(need: str, options: dict[str, object]) -> bool:
    if need.startswith("--"):
        return options[need[2:]] is not None
    return os.geteuid() == 0 if need == "root" else shutil.which(need) is not None


def make(maker: Maker, options: dict[str, object]) -> str | None:
    """Says what went wrong, if anything did. A script that misses a bound of its own still gives its table."""
    if lacking := [need for need in needs_of(maker) if not is_at_hand(need, options)]:
        return f"needs {' and '.join(lacking)}"
    script, *arguments = (word.format(**options) for word in shlex.split(maker.command))
    print(f"{maker.tables}: bench/{script} {shlex.join(arguments)}", file=sys.stderr, flush=True)
    done = subprocess.run([sys.executable, ROOT / "bench" / script, *arguments, "--program", str(options["program"])],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    print(done.stdout, end="", flush=True)
    print(done.stderr, end="", file=sys.stderr)
    broke = done.returncode != 0 and (done.returncode != 1 or done.stderr != "")
    if maker.only_prints and not broke:
        update_page(maker.tables, done.stdout.strip() + "\n")
    return f"bench/{script} ended with status {done.returncode}" if done.returncode else None


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="by default all")
    parser.add_argument("--list", action="store_true", help="print each table's name and script, and what it needs")
    parser.add_argument("--reference", type=existing_path, help="the other simulators' cases: see docs/validation.md")
    parser.add_argument("--ns3", type=existing_path, help="the HPCC simulator's program, scratch/third")
    parser.add_argument("--htsim", type=existing_path, help="htsim_roce")
    parser.add_argument("--htsim_uec", type=existing_path, help="the Ultra Ethernet Consortium's simulator")
    options = parser.parse_args()
    if unknown := sorted(set(options.tables) - set(NAMES)):
        parser.error(f"no such table: {', '.join(unknown)}. There are: {', '.join(NAMES)}")
    chosen = [maker for maker in MAKERS if not options.tables or set(maker.tables.split()) & set(options.tables)]
    if options.list:
        rows = [[maker.tables, maker.command.split()[0], " ".join(needs_of(maker))] for maker in chosen]
        print(table(["tables", "script", "needs"], rows), end="")
        return 0
    troubles = [f"{maker.tables}: {trouble}\n" for maker in chosen if (trouble := make(maker, vars(options)))]
    sys.stderr.writelines(troubles)
    return 1 if troubles else 0


if __name__ == "__main__":
    sys.exit(main())
