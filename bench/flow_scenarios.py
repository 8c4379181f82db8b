"""Seeded scenarios for comparing the engines. Each takes the packet engine a fraction of a second."""

import random
from collections.abc import Mapping, Sequence

from measure import Settings

ALGORITHMS = {"allreduce": ["auto", "ring", "ring", "tree", "halving-doubling", "hierarchical", "direct", "in-network"],
              "allgather": ["ring", "halving-doubling"], "reduce-scatter": ["ring"], "alltoall": ["auto"],
              "broadcast": ["ring", "tree"], "gather": ["auto"]}
UNUSUAL: Mapping[str, Sequence[object]] = {
    "switch.model": ["trident3", "tomahawk5", "spectrum4"], "switch.buffer": ["8MB"],
    "switch.pfc.pause_at": ["100KB", "500KB"], "switch.pfc.mode": ["credit", "off"], "switch.ecn.max": ["100KB"],
    "switch.ecn.mode": ["dynamic", "off"], "switch.ecn.mark": ["enqueue"], "switch.forwarding": ["cut-through"],
    "switch.cnp.fast": [True], "switch.viq": [True], "switch.balance.weighting": ["speed"],
    "nic.rdma_mtu": ["1KiB"], "nic.window": ["256KB"], "nic.pcie_speed": ["80G"], "nic.model": ["connectx-7"],
    "nic.dcqcn.preset": ["paper", "connectx"], "nic.feedback": ["ack"],
}


class Draw:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.seed = seed
        self.hosts: list[int] = []
        self.uplinks: list[list[str]] = []

    def some(self, options: Mapping[str, Sequence[object]], chance: float) -> Settings:
        return {key: self.dice.choice(values) for key, values in options.items() if self.dice.random() < chance}

    def topology(self) -> Settings:
        leaves, spines, each = self.dice.choice([2, 4, 8]), self.dice.choice([1, 2, 4]), self.dice.choice([2, 4])
        leaf_spine: Settings = {"kind": "leaf-spine", "leaves": leaves, "spines": spines, "hosts_per_leaf": each}
        kinds: list[tuple[Settings, int]] = [
            (leaf_spine, leaves * each), (leaf_spine, leaves * each), ({**leaf_spine, "planes": 2}, leaves * each),
            ({"kind": "star", "hosts": 8}, 8), ({"kind": "fat-tree", "k": 4}, 16),
            ({"kind": "rail", "servers": 4, "gpus_per_server": 4, "hosts_per_leaf": 2}, 16)]
        table, hosts = self.dice.choice(kinds)
        self.hosts = list(range(hosts))
        if table["kind"] != "star":
            table = table | self.some({"uplink_cable": ["200m"], "uplink_speed": ["200G"]}, 0.1)
            if spines > 1 and "planes" not in table and table["kind"] != "rail":
                self.uplinks = [["leaf0", "spine0"], ["leaf1", "spine1"]]
        return table | {"speed": self.dice.choice(["100G", "200G", "400G", "400G", "800G"])}

    def traffic(self, name: str) -> Settings:
        ranks = self.dice.sample(self.hosts, min(len(self.hosts), self.dice.choice([4, 8, 16])))
        megabytes = self.dice.choice([1, 4, 16, 32])
        op = self.dice.choice([*ALGORITHMS, "allreduce", "allreduce", "alltoall"])
        repeat = self.dice.choice([1, 1, 3, 32 // megabytes])
        collective: Settings = {"kind": "collective", "op": op, "size": f"{megabytes}MB", "ranks": ranks,
                                "algorithm": self.dice.choice(ALGORITHMS[op]), "repeat": repeat}
        training: Settings = {
            "kind": "training", "ranks": ranks, "layers": 4, "hidden": 256, "sequence": 512, "micro_batches": 4,
            "compute": self.dice.choice(["1ms", "5ms"]), "iterations": self.dice.choice([2, 6]),
            "pp": self.dice.choice([1, 2, 4]), **self.some({"sharding": ["optimizer", "full"], "jitter": [0.05]}, 0.3)}
        kinds: list[Settings] = [
            collective, collective, collective, training, training,
            {"kind": "permutation", "hosts": ranks, "size": f"{2 * megabytes}MB"},
            {"kind": "incast", "from": ranks[1:8], "to": ranks[0], "size": f"{megabytes}MB"},
            {"kind": "poisson", "hosts": ranks, "load": 0.4, "duration": "1ms", "sizes": "500KB"},
            {"kind": "request", "from": ranks[0], "to": ranks[1:], "size": "100KB", "repeat": 20},
            {"kind": "storage", "from": ranks[1:], "to": ranks[0], "operations": 100, "block": "64KiB"}]
        return {"name": name, **self.dice.choice(kinds), **self.some({"qps": [2, 4], "start": ["500us"]}, 0.1)}

    def fault(self) -> Settings:
        faults: list[Settings] = [{"kind": "slow-host", "host": self.dice.choice(self.hosts), "speed": "50G"}]
        for link in self.uplinks[:1]:
            faults += [{"kind": "slow-link", "link": link, "speed": "50G"}, {"kind": "link-down", "link": link},
                       {"kind": "loss", "link": link, "probability": 0.001}]
        return {**self.dice.choice(faults), "at": self.dice.choice(["0us", "300us"]),
                **self.some({"duration": ["1ms"]}, 0.3)}

    def scenario(self) -> Settings:
        keys: Settings = {"seed": self.seed, "topology": self.topology()}
        keys |= self.some(UNUSUAL, self.dice.choice([0, 0, 0.06]))
        keys |= self.some({"nic.cc": ["none", "none", "none", "dctcp", "timely", "hpcc", "qcn"]}, 0.3)
        keys |= self.some({"switch.balance.mode": [
            "flow", "flowlet", "path-aware", "cluster", "spray", "adaptive", "cell"]}, 0.35)
        if keys.get("switch.balance.mode") in ("spray", "adaptive"):
            keys["nic.recovery"] = "selective"
        keys["traffic"] = [self.traffic(name) for name in "ab"[:self.dice.choice([1, 1, 2])]]
        if self.dice.random() < 0.15:
            keys |= {"fault": [self.fault()], "nic.timeout": "1ms", "routing.converge": "2ms"}
        return keys

    def long_scenario(self) -> Settings:
        """A job of many small calls, which the flow engine replays, beside something that comes and goes."""
        keys: Settings = {"seed": self.seed, "topology": self.topology()}
        keys |= self.dice.choice([{}, {}, {"nic.cc": "none"}, {"nic.dcqcn.preset": "connectx"}])

        def calls(name: str, repeat: int) -> Settings:
            op = self.dice.choice(["allreduce", "allgather", "alltoall", "gather"])
            return {"name": name, "kind": "collective", "op": op, "size": self.dice.choice(["128KB", "1MB"]),
                    "ranks": self.dice.sample(self.hosts, self.dice.choice([2, 4])), "repeat": repeat}

        pipeline: Settings = {
            "name": "a", "kind": "training", "ranks": self.dice.sample(self.hosts, 4), "layers": 4, "hidden": 128,
            "sequence": 256, "micro_batches": 4, "compute": "200us", "iterations": 50,
            "pp": self.dice.choice([1, 2, 4])}
        ranks = self.dice.sample(self.hosts, min(len(self.hosts), 8))
        visitors: list[Settings] = [
            {"kind": "incast", "from": ranks[1:], "to": ranks[0], "size": "16MB"},
            {"kind": "permutation", "hosts": ranks, "size": "64MB"}, calls("b", 100),
            {"kind": "collective", "op": "gather", "ranks": ranks, "size": "32MB", "repeat": 5},
            {"kind": "poisson", "hosts": ranks, "load": 0.6, "duration": "2ms", "sizes": "2MB"}]
        visitor = self.dice.choice(visitors) | {"name": "b", "start": self.dice.choice(["0us", "2ms"])}
        return keys | {"traffic": [self.dice.choice([calls("a", 600), calls("a", 600), pipeline]), visitor]}
