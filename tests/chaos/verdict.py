"""Holds what the users were told against the database and against the emulator's own history."""

import re
from collections import Counter, defaultdict

from tests.chaos.hosts import PREFIX
from tests.chaos.users import DELETED, EXPIRED, KEPT

OUTCOMES = {KEPT: ("ready", None), EXPIRED: ("deleted", "expired"), DELETED: ("deleted", "requested")}


def has_settled(cluster):
    busy = cluster.count("ended_at IS NULL AND NOT (state = 'ready' AND name LIKE %s)", f"{KEPT}-%")
    return not busy and not cluster.query("SELECT 1 FROM runs WHERE ended_at IS NULL")


def tpu_of(node):
    return node.rpartition("/")[2].rpartition("-")[0]


def violations(cluster, users):
    rows = cluster.query(f"SELECT id, state, reason, expires_at FROM tpus WHERE name !~ '^{PREFIX}'")
    stored = {row[0]: row[1:] for row in rows}
    built, deleting_at = defaultdict(list), {}
    for event in cluster.emulator.cloud.history():
        if event["what"] == "CREATING":
            built[tpu_of(event["name"])].append(event["name"])
        elif event["what"] == "DELETING":
            deleting_at.setdefault(tpu_of(event["name"]), event["time"])
    running = Counter(tpu_of(node["name"]) for node in cluster.emulator.cloud.nodes())

    found = [f"Doubled: {id} answers no request" for id in stored.keys() - users.accepted.values()]
    for name, id in users.accepted.items():
        fate = name.partition("-")[0]
        state, reason, expires_at = stored.get(id, ("missing", None, None))
        if (state, reason) != OUTCOMES[fate] or (fate != DELETED and not built[name]):
            found.append(f"Lost: {name} is {state} ({reason}), and got {built[name]}")
        elif len(built[name]) > 1:
            found.append(f"Doubled: {name} got {built[name]}")
        elif running[name] > (fate == KEPT):
            found.append(f"Leaked: {name} is {state}, and its node is still there")
        elif (fate == KEPT and name in deleting_at) or (
            fate == EXPIRED and deleting_at[name] < expires_at.timestamp()
        ):
            found.append(f"Wrongly deleted: {name}")
    return found


def leftovers(cluster, outsiders):
    nodes = {node["name"] for node in cluster.emulator.cloud.nodes()}
    crashes = Counter(f"{line['event']}\n{line['exception']}" for line in cluster.logs if "exception" in line)
    return [
        *(f"Leaked: {name}" for name in nodes - outsiders),
        *(f"Leaked: {name}" for name in cluster.emulator.cloud.parts()),
        *(f"Wrongly deleted: {name}" for name in outsiders - nodes),
        *(
            f"A process exited: {each.command}"
            for each in cluster.processes
            if each.process.poll() is not None
        ),
        *(f"Logged {count} times: {text}" for text, count in crashes.items()),
    ]


def gist(line):
    return re.sub(r"\d+", "N", " ".join(f"{line['event']} {line.get('error', '')}".split()))[:130]
