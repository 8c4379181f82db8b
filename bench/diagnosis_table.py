#!/usr/bin/env python3
"""How often the first finding of `nodrop diagnose` is the fault that was planted.

Each trial draws a small fabric with background traffic, plants one fault, and lets the run write its counters in
dialects that are drawn too. `diagnose` gets those, and the fabric as it was designed: without the fault or the traffic.
"""

import json
import math
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measure import Settings, parser_for, table, toml_value, update_page

DIALECTS = ["eos", "junos", "nvue", "nxos", "sonic", "vrp"]
PROMPT = re.compile(r"(?:\w+@|<)?(gpu\d+|leaf\d+|spine\d+)(?::\S*[#$]|#|>) ?\w")
COLUMNS = ["all captured", "a tenth of the devices missing", "again from `-o`"]
Summary = dict[str, Any]


@dataclass
class Trial:
    """Servers of two NICs under 2 to 4 leaves and their spines."""

    draw: random.Random
    leaves: int
    spines: int
    per_leaf: int
    planted: Settings = field(default_factory=dict)
    traffic: list[Settings] = field(default_factory=list)
    idle: str = ""
    places: list[str] = field(default_factory=list)  # the finding must name one
    has_acted: Callable[[Summary], bool] = lambda summary: True
    shows_alone: Callable[[Summary], bool] | None = None  # of a run without the background traffic
    slowdown: tuple[float, float] | None = None  # the range of its job's time, over that with all NICs on one switch

    @property
    def hosts(self) -> list[str]:
        return [f"gpu{n // 2}.eth{n % 2}" for n in range(self.leaves * self.per_leaf)]

    def leaf_of(self, host: str) -> str:
        return f"leaf{self.hosts.index(host) % self.leaves}"

    def under(self, leaf: int) -> list[str]:
        return self.hosts[leaf::self.leaves]

    def design(self) -> Settings:
        links: list[object] = [[host, self.leaf_of(host)] for host in self.hosts]
        links += [[f"leaf{leaf}", f"spine{spine}"] for leaf in range(self.leaves) for spine in range(self.spines)]
        return self.cabled(links)

    def cabled(self, links: list[object]) -> Settings:
        return {"topology": {"kind": "custom", "hosts": self.hosts, "links": links, "speed": "100G", "cable": "10m"}}

    def background(self) -> list[Settings]:
        hosts = [host for host in self.hosts if host != self.idle]
        entries: list[Settings] = [{"kind": "poisson", "hosts": hosts, "load": round(self.draw.uniform(0.08, 0.25), 2),
                                    "duration": "500us", "sizes": self.draw.choice(["16KB", "32KB", "64KB", "128KB"])}]
        if self.draw.random() < 0.5:
            entries.append({"kind": "collective", "op": "allreduce", "algorithm": "ring", "ranks": hosts,
                            "size": "256KB"})
        return entries

    def host(self) -> str:
        return self.draw.choice(self.hosts)

    def others(self, host: str, count: int) -> list[str]:
        return self.draw.sample([other for other in self.hosts if other != host], count)

    def flow(self, source: str, target: str, size: str = "2MB", **more: object) -> None:
        self.traffic.append({"kind": "flow", "from": source, "to": target, "size": size, **more})

    def incast(self, target: str, also: str = "") -> None:
        senders = {*self.others(target, self.draw.randint(4, 7)), *([also] if also else [])}
        self.traffic.append({"kind": "incast", "from": sorted(senders), "to": target, "size": "1MB"})

    def link(self) -> list[str]:
        host = self.host()
        leaf = self.leaf_of(host)
        return self.draw.choice([[host, leaf], [leaf, f"spine{self.draw.randrange(self.spines)}"]])


def dropped(summary: Summary) -> bool:
    return bool(summary["packets"]["dropped"] > 0)


def healthy(trial: Trial) -> None:
    pass


def add_job(trial: Trial, ranks: list[str]) -> None:
    op = trial.draw.choice(["allreduce", "allgather", "alltoall"])
    trial.traffic.append({"name": "job", "kind": "collective", "op": op, "ranks": ranks, "size": "2MB",
                          "qps": trial.draw.choice([1, 2, 4])})


def busy(trial: Trial) -> None:
    """A job sends as fast as it can, and the fabric does not hold it up. A ring leaf by leaf uses one uplink."""
    trial.spines = trial.draw.randint(2, 6)
    add_job(trial, trial.draw.choice([trial.hosts, sorted(trial.hosts, key=trial.leaf_of)]))
    trial.slowdown = (0, 1.1)


def slowed_job(trial: Trial) -> None:
    """Each leaf has as many uplinks as NICs, so only the hash can hold the job up."""
    trial.spines = trial.per_leaf
    add_job(trial, trial.hosts)
    trial.slowdown = (1.5, math.inf)
    trial.places = [f"leaf{leaf}" for leaf in range(trial.leaves)]


def slow_host(trial: Trial) -> None:
    trial.places = [host := trial.host()]
    trial.flow(trial.others(host, 1)[0], host)
    trial.planted["fault"] = [{"kind": "slow-host", "host": host, "speed": f"{trial.draw.randint(10, 50)}G"}]


def pause_storm(trial: Trial) -> None:
    trial.places = [host := trial.host()]
    trial.planted["fault"] = [{"kind": "pause-storm", "host": host, "at": f"{trial.draw.randint(50, 350)}us"}]
    if trial.draw.random() < 0.5:
        trial.planted["switch.deadlock"] = {"detect": "500us", "recover": "500us"}


def incast(trial: Trial) -> None:
    trial.places = [host := trial.host()]
    trial.incast(host)


def deadlock(trial: Trial) -> None:
    trial.leaves, trial.spines, trial.per_leaf = 4, 2, 3
    order = trial.draw.sample(range(4), 4)
    down = [[f"leaf{order[0]}", "spine1"], [f"leaf{order[1]}", "spine0"]]
    trial.planted |= {"down": down, "switch.pfc.pause_at": "60KB", "nic.cc": "none"}
    for pair in (order[:2], order[2:]):
        ranks = trial.under(pair[0]) + trial.under(pair[1])
        trial.traffic.append({"kind": "collective", "op": "alltoall", "ranks": ranks, "size": "3MB", "qps": 2})
    trial.places = [f"leaf{order[2]}", f"leaf{order[3]}"]
    trial.has_acted = lambda summary: bool(summary["status"] == "deadlock")


def wrong_priority(trial: Trial) -> None:
    trial.places = [host := trial.host()]
    trial.flow(host, trial.others(host, 1)[0], priority=0)


def unmapped_dscp(trial: Trial) -> None:
    host = trial.host()
    trial.flow(host, trial.others(host, 1)[0])
    trial.planted["override"] = [{"nodes": host, "nic": {"dscp": {"3": 0}}}]
    trial.places = [host, trial.leaf_of(host)]


def headroom(trial: Trial) -> None:
    trial.incast(host := trial.host())
    trial.places = [trial.leaf_of(host)]
    small = {"pause_at": "60KB", "headroom": f"{trial.draw.randint(2, 10)}KB"}
    trial.planted["override"] = [{"nodes": trial.places[0], "switch": {"pfc": small}}]
    trial.has_acted = dropped


def deaf_nic(trial: Trial) -> None:
    trial.places = [host := trial.host()]
    trial.incast(trial.others(host, 1)[0], also=host)
    trial.planted |= {"override": [{"nodes": host, "nic": {"pfc": {"priorities": []}}}], "switch.pfc.pause_at": "100KB"}
    trial.has_acted = dropped


def ecn_off(trial: Trial) -> None:
    incast(trial)
    trial.planted |= {"switch.ecn.mode": "off", "switch.pfc.pause_at": "200KB"}


def no_cnps(trial: Trial) -> None:
    incast(trial)
    trial.planted["nic.cc"] = "none"  # its packets are marked, and no CNP answers them
    trial.has_acted = lambda summary: bool(summary["packets"]["ecn_marked"] > 0)


def bad_link(trial: Trial) -> None:
    ends = trial.link()
    trial.planted["fault"] = [{"kind": "loss", "link": ends, "probability": round(trial.draw.uniform(0.003, 0.02), 4)}]
    trial.places = [" ".join(ends)]
    trial.has_acted = dropped


def slow_link(trial: Trial) -> None:
    ends = trial.link()
    trial.planted["fault"] = [{"kind": "slow-link", "link": ends, "speed": trial.draw.choice(["25G", "40G", "50G"])}]
    trial.places = [" ".join(ends)]


def collision(trial: Trial) -> None:
    """As many large flows leave one leaf as it has uplinks, so they need not have shared one."""
    senders = trial.under(0)[:trial.spines]
    receivers = trial.draw.sample([host for host in trial.hosts if host not in trial.under(0)], len(senders))
    for sender, receiver in zip(senders, receivers):
        trial.flow(sender, receiver, "3MB", source_port=trial.draw.randrange(49152, 65536))
    trial.places = ["leaf0"]
    # 3 MB take 245 us on a link of their own.
    trial.shows_alone = lambda summary: any(entry["time_us"] > 400 for entry in summary["traffic"].values())


def idle_nic(trial: Trial) -> None:
    trial.idle = trial.host()
    trial.places = [trial.idle]


FAULTS: list[tuple[str, str, Callable[[Trial], None]]] = [
    ("a slow receiver", "slow-host", slow_host),
    ("a pause storm", "pause-storm", pause_storm),
    ("an incast", "incast", incast),
    ("a deadlock", "deadlock-cycle", deadlock),
    ("a NIC sends in priority 0", "lossy-class", wrong_priority),
    ("a NIC's DSCP is lossy at the switch", "lossy-class", unmapped_dscp),
    ("too little headroom", "headroom", headroom),
    ("a NIC ignores pauses", "pfc-mismatch", deaf_nic),
    ("ECN is off", "pfc-before-ecn", ecn_off),
    ("marks get no CNPs", "no-cnps", no_cnps),
    ("a link corrupts frames", "bad-link", bad_link),
    ("a link is slow", "slow-link", slow_link),
    ("flows are hashed together", "imbalance", collision),
    ("hashing slows a collective", "imbalance", slowed_job),
    ("a NIC is idle", "idle-nic", idle_nic),
]
SOUND: list[tuple[str, Callable[[Trial], None]]] = [("nothing", healthy), ("nothing, under a collective", busy)]


@dataclass(frozen=True)
class Bench:
    program: Path
    folder: Path

    def save(self, name: str, settings: Settings) -> None:
        (self.folder / name).write_text("".join(f"{key} = {toml_value(value)}\n" for key, value in settings.items()))

    def ask(self, *words: str) -> Summary:
        done = subprocess.run([self.program, *words, "--json"], cwd=self.folder, capture_output=True, text=True)
        if done.returncode > 1:
            raise SystemExit(f"nodrop {' '.join(words)}: {done.stderr}")
        answer: Summary = json.loads(done.stdout)
        return answer

    def plant(self, plant: Callable[[Trial], None], seed: int) -> Trial:
        """Draws again until the run shows that the fault has acted."""
        draw = random.Random(f"{plant.__name__} {seed}")
        while True:
            trial = Trial(draw, leaves=draw.randint(2, 4), spines=draw.randint(2, 3), per_leaf=4)
            plant(trial)
            design, planted = trial.design(), dict(trial.planted)
            if "switch.deadlock" in planted:
                design["switch.deadlock"] = planted["switch.deadlock"]
            self.save("design.toml", design)
            if isinstance(design["topology"], dict) and "down" in planted:
                design["topology"]["down"] = planted.pop("down")
            run = {**design, **planted, "seed": draw.randrange(10 ** 9), "stop": "2ms", "nic.timeout": "1ms"}
            if trial.shows_alone:
                self.save("run.toml", {**run, "traffic": trial.traffic})
                if not trial.shows_alone(self.ask("run", "run.toml", "--threads=1")):
                    continue
            run["traffic"] = trial.traffic + trial.background()
            self.save("run.toml", run)
            dialects = draw.sample(DIALECTS, draw.randint(1, 2)) + draw.choice([[], [], ["prometheus"]])
            summary = self.ask("run", "run.toml", "--threads=1", "--counters=all.txt", "--dialect", ",".join(dialects))
            if trial.has_acted(summary) and self.is_as_slow_as_meant(trial, run, summary):
                return trial

    def is_as_slow_as_meant(self, trial: Trial, run: Settings, summary: Summary) -> bool:
        """Judges by the job's time, which `diagnose` does not see."""
        if trial.slowdown is None:
            return True
        self.save("ideal.toml", {**run, **trial.cabled([[host, "switch"] for host in trial.hosts])})
        ideal = self.ask("run", "ideal.toml", "--threads=1")["traffic"]["job"]["time_us"]
        least, most = trial.slowdown
        return bool(least <= (summary["traffic"]["job"].get("time_us") or math.inf) / ideal <= most)

    def diagnosed(self, capture: str, *options: str) -> list[Summary]:
        findings = self.ask("diagnose", "design.toml", capture, *options)["findings"]
        return [each for each in findings if each["severity"] != "note"]

    def without_a_tenth(self, draw: random.Random) -> list[Summary]:
        lines = (self.folder / "all.txt").read_text().splitlines(keepends=True)
        owners = [found[1] if (found := PROMPT.match(line)) else "" for line in lines]
        devices = sorted(set(owners) - {""})
        count = int(len(devices) / 10 + draw.random())  # rounded at random, so that the mean is right
        absent, kept, device = draw.sample(devices, count), [], ""
        for line, owner in zip(lines, owners):
            device = owner or device
            if device not in absent:
                kept.append(line)
        (self.folder / "some.txt").write_text("".join(kept))
        return self.diagnosed("some.txt")

    def shows_again(self, trial: Trial, rule: str) -> bool:
        """Runs the scenario that `-o` writes, and diagnoses that run in its turn. A NIC's leaf may stand for it."""
        self.diagnosed("all.txt", "-o", "suspect.toml")
        summary = self.ask("run", "suspect.toml", "--threads=1", "--counters=again.txt")
        if rule == "deadlock-cycle":
            return bool(summary["status"] == "deadlock")
        places = [*trial.places, trial.leaf_of(trial.places[0])] if rule == "lossy-class" else trial.places
        return any(is_right([finding], rule, places) for finding in self.diagnosed("again.txt"))


def is_right(findings: list[Summary], rule: str, places: list[str]) -> bool:
    if not findings or findings[0]["rule"] != rule:
        return False
    named = [set(re.findall(r"[\w.]+", place)) for place in findings[0]["where"][:4]]
    return any(set(place.split()) <= words for place in places for words in named)


def shares(marks: list[list[bool]]) -> list[str]:
    columns = [[row[column] for row in marks if column < len(row)] for column in range(3)]
    return [f"{100 * sum(column) / len(column):.1f}%" if column else "" for column in columns]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--fabrics", type=int, default=500, help="for each row")
    parser.add_argument("--posed", type=int, default=20, help="of those, the ones whose `-o` scenario is run")
    parser.add_argument("--first-seed", type=int, default=10_000, help="the rules were worked out on lower seeds")
    parser.add_argument("--only", help="some rows, by their functions' names, with commas")
    parser.add_argument("--misses", action="store_true", help="print each wrong answer")
    parser.add_argument("--update", action="store_true", help="write the table into docs/validation.md")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.fabrics)

    def is_chosen(plant: Callable[[Trial], None]) -> bool:
        return options.only is None or plant.__name__ in options.only.split(",")

    def trials(plant: Callable[[Trial], None]) -> Iterator[tuple[int, Trial, list[list[Summary]]]]:
        for seed in seeds:
            trial = bench.plant(plant, seed)
            yield seed, trial, [bench.diagnosed("all.txt"), bench.without_a_tenth(trial.draw)]

    def note_miss(plant: Callable[[Trial], None], seed: int, marks: list[bool], answers: list[list[Summary]]) -> None:
        if options.misses and not all(marks):
            firsts = [[(each["severity"], each["rule"], each["where"][0]) for each in answer[:1]] for answer in answers]
            print(plant.__name__, seed, marks, *firsts, flush=True)

    rows: list[list[object]] = []
    every: list[list[bool]] = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.program, Path(folder))
        for name, rule, plant in (fault for fault in FAULTS if is_chosen(fault[2])):
            for seed, trial, answers in trials(plant):
                marks = [is_right(answer, rule, trial.places) for answer in answers]
                if seed - seeds.start < options.posed:
                    marks.append(bench.shows_again(trial, rule))
                note_miss(plant, seed, marks, answers)
                every.append(marks)
            rows.append([name, f"`{rule}`", len(seeds), *shares(every[-len(seeds):])])
        rows.append(["**all faults**", "right", len(every), *shares(every)])
        for name, plant in (each for each in SOUND if is_chosen(each[1])):
            gravest = []
            for seed, _, answers in trials(plant):
                gravest.append([answer[0]["severity"] if answer else "" for answer in answers])
                note_miss(plant, seed, [not answer for answer in answers], answers)
            for words, severity in (("an error", "error"), ("a warning", "warning")):
                rows.append([name, words, len(seeds), *shares([[each == severity for each in row] for row in gravest])])
    text = table(["planted", "first finding", "fabrics", *COLUMNS], rows)
    print(text, end="")
    if options.update:
        update_page("accuracy", text)


if __name__ == "__main__":
    main()
