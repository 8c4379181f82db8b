#!/usr/bin/env python3
"""Plots an incast's longest queue against its number of senders, for three congestion controls, into sweep.png."""

import matplotlib.pyplot as plt
import pandas

import nodrop

scenario = nodrop.Scenario({
    "topology": {"kind": "star", "hosts": 33, "speed": "100G"},
    "traffic": [{"kind": "incast", "from": "1-2", "to": 0, "size": "4MB"}],
})
senders = {f"1-{count}": count for count in (2, 4, 8, 16, 32)}
sweep = scenario.sweep({"nic.cc": ["none", "dcqcn", "hpcc"], "traffic.0.from": list(senders)})

runs = pandas.DataFrame(sweep.runs)
runs["senders"] = runs["traffic.0.from"].map(senders)
runs["queue_mb"] = runs["queue.peak_bytes"] / 1e6
table = runs.pivot(index="senders", columns="nic.cc", values="queue_mb")
print(table)
table.plot(marker="o", ylabel="longest queue, MB")
plt.savefig("sweep.png")
