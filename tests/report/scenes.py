"""Pieces of scenario text, to be joined with +."""

import json

PFC_ONLY = ("nic.cc=none", "switch.ecn.mode=off", "switch.pfc.pause_at=100KB")


def table(header, **keys):
    return header + "\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def star(hosts):
    return table("[topology]", kind="star", hosts=hosts, speed="100G")


def leaf_spine(leaves, spines, hosts_per_leaf):
    return table("[topology]", kind="leaf-spine", leaves=leaves, spines=spines, hosts_per_leaf=hosts_per_leaf,
                 speed="100G")


def custom(hosts, links):
    listed = ", ".join(f"{{ ends = {json.dumps(ends)} }}" for ends in links)
    return table("[topology]", kind="custom", hosts=hosts, speed="100G") + f"links = [{listed}]\n"


def traffic(kind, **keys):
    return table("[[traffic]]", kind=kind, **keys)


def flow(sender, receiver, size, **keys):
    return traffic("flow", **{"from": sender}, to=receiver, size=size, **keys)


def fault(kind, **keys):
    return table("[[fault]]", kind=kind, **keys)


def flags(*settings):
    return [part for setting in settings for part in ("--set", setting)]
