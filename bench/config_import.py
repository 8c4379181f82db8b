#!/usr/bin/env python3
"""Times the import of 1,000 configurations of 64 ports, for docs/performance.md.

The exit status is 1 if a dialect takes 10 CPU seconds or more.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import parser_for

DIALECTS = ["eos", "junos", "nvue", "nxos", "sonic", "vrp"]
TARGET_SECONDS = 10
SWITCHES = 1000
PORTS = 64


def scenario() -> str:
    """Each switch has 32 hosts, and links to the 16 switches on either side of it in a ring."""
    hosts = PORTS // 2
    links = [f'["host{s * hosts + h}", "switch{s}"]' for s in range(SWITCHES) for h in range(hosts)]
    links += [f'["switch{s}", "switch{(s + step) % SWITCHES}"]' for s in range(SWITCHES) for step in range(1, 17)]
    return f'[topology]\nkind = "custom"\nhosts = {SWITCHES * hosts}\nspeed = "400G"\nlinks = [{",".join(links)}]\n'


def cpu_seconds_of(command: list[str], folder: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("dialects", nargs="*", default=DIALECTS)
    options = parser.parse_args()
    program = str(options.program)
    slowest = 0.0
    print("| dialect | MB of files | CPU seconds to import |\n|---|--:|--:|")
    for dialect in options.dialects:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "fabric.toml").write_text(scenario())
            cpu_seconds_of([program, "export", dialect, "fabric.toml", "-o", "configs"], folder)
            size = sum(path.stat().st_size for path in Path(folder, "configs").glob("[!.]*"))
            command = [program, "import", "config", "configs", "-o", "imported.toml"]
            seconds = min(cpu_seconds_of(command, folder) for _ in range(2))
        slowest = max(slowest, seconds)
        print(f"| `{dialect}` | {size / 1e6:.0f} | {seconds:.1f} |", flush=True)
    return int(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
