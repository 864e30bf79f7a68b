"""Records an installation with work under way, as the release that runs this script stores it.

To make the folder `3882681` again, run this from a checkout of that commit, with its own Python:

    PYTHONPATH=. .venv/bin/python NEWER/tests/upgrade/record.py NEWER/tests/upgrade/3882681
"""

import json
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from emulator.cloud import Cloud
from orchestrator import backup
from tests.support import outsider
from tests.support.hooks import Hooked
from tests.support.lab import OTHER_ZONE, THIRD_ZONE, ZONE, Lab
from tests.support.receiver import Receiver
from tests.support.web import Api

SETTINGS = {"poll_interval": "20s", "callback_allow": "127.0.0.1/32"}
LISTS = "users tokens offers defaults hooks callback-secret cleanup-rules strays capacity alarms"


def ok(reply):
    assert reply.status_code < 300, reply.text
    return reply.json


def set_up(api):
    """People, limits, a rule and hooks."""
    api.user("alice", max_chips=512, max_ttl="30d")
    api.user("victor", "viewer").browser()
    revoked = ok(api.post("/tokens", {"name": "leaked", "user": "alice"}))
    ok(api.delete(f"/tokens/{revoked['id']}"))
    ok(api.post("/tokens", {"name": "laptop", "user": "alice", "ttl": "90d"}))
    ok(api.put("/defaults", {"max_chips": 128, "labels": {"lab": "north"}, "max_wait": "2h"}))
    ok(api.post("/offers", {"accelerator_type": "v6e-*", "max_chips": 1024, "price": 1.25}))
    ok(api.post("/offers", {"accelerator_type": "v*"}))
    rule = {"name": "nightly", "cron": "30 10 * * *", "timezone": "Europe/Berlin", "action": "delete"}
    ok(api.post("/cleanup-rules", rule | {"match": {"labels": {"keep": "no"}}}))
    Hooked(api, name="of-admin")
    hook = Hooked(api, user="alice", fields={"labels.team": "team"})
    return hook, revoked["token"]


def yesterday(lab, api, ask):
    """What has ended, and what has run for a day."""
    ask("ready", labels={"team": "nlp"}, metadata={"note": "naïve\n'损失'"}, description="Two\nlines")
    ask("slices", accelerator_type="v6e-16", slices=2)
    ask("v1", accelerator_type="v3-8", zones=[THIRD_ZONE], tensorflow_version="2.15.0")
    ask("running", command="python train.py", startup_script="pip install jax")
    ask("protected", labels={"keep": "no"}, protected=True)
    ask("replaced", accelerator_type="v5litepod-8", provisioning_model="spot", on_preemption="recreate")
    for name in ("stopped", "deleted", "released", "updating", "stopping", "deleting"):
        ask(name)
    ask("ruled-yesterday", labels={"keep": "no"})
    outsider.make_node(lab, "stray")
    outsider.make_queued(lab, "dead-stray", fails=True)
    adopted = outsider.make_node(lab, "adopted")
    lab.run("2m")
    lab.cloud.inject("fail", "CreateNode", code="INVALID_ARGUMENT", message="Unknown runtime.")
    ask("failed")
    ok(api.post("/strays/adopt", {"name": adopted, "ttl": "3d", "owner": "alice"}))
    ok(api.post("/tpus/ready/extend", {"by": "1d"}))
    ok(api.post("/tpus/stopped/stop"))
    ok(api.post("/tpus/released/release"))
    ok(api.delete("/tpus/deleted"))
    lab.run("30m")
    lab.outage("23h")


def today(lab, api, ask, hook, receiver):
    """Work that waits for time to pass, or for Google."""
    ask("expiring", ttl="20m")
    ask("ruled-today", labels={"keep": "no"})
    hook.start(1, team="vision")
    hook.start(2, team="vision")
    lab.run("8m")
    ask("calling-back", callback_url=f"{receiver.url}/events")
    ask("beating", heartbeat_timeout="10m")
    lab.cloud.configure(type="v5p-8", capacity=0, node_stockout="call")
    ask("no-capacity", accelerator_type="v5p-8", zones=[ZONE, OTHER_ZONE])
    ask("queued", accelerator_type="v5p-8", queued=True)
    for name in ("building", "racing", "replaced"):
        lab.cloud.hold(f"{name}-*")
    ask("building")
    ask("racing", zones=[ZONE, OTHER_ZONE], race=2)
    lab.cloud.preempt(lab.tpu("replaced").nodes[0].name)
    lab.run("3m")
    hook.finish(1)
    lab.run("1m")


def this_second(lab, api, ask):
    """Work in the middle of a step."""
    ok(api.patch("/tpus/updating", {"labels": {"team": "speech"}}))
    ok(api.post("/tpus/stopping/stop"))
    ok(api.delete("/tpus/deleting"))
    lab.work()
    lab.cloud.inject("land_late", "CreateNode", seconds=90)
    ask("unanswered")
    lab.work()

    def die_after_the_call(*args, create=lab.yard.gateway.create):
        create(*args)
        raise SystemExit

    ask("in-flight")
    with patch.object(lab.yard.gateway, "create", die_after_the_call), suppress(SystemExit):
        lab.work()
    lab.cloud.inject("fail", "CreateNode", error="rate_limit")
    ask("slowed")
    lab.work()
    ask("paced")
    lab.work()
    ask("accepted")


def answers(api):
    tpus = api.items("/tpus", all="true")
    paths = [f"/{name}" for name in LISTS.split()] + ["/tpus?all=true", "/tpus?label=team=nlp"]
    paths += ["/jobs", "/audit?limit=500", "/hooks/train/deliveries"]
    paths += [f"/spend?since=2030-01-01&by={by}" for by in ("owner", "day", "label&label=team")]
    paths += [f"/tpus/{tpu['id']}/{part}" for tpu in tpus for part in ("events", "attempts")]
    return [{"path": path, "answer": ok(api.get(path))} for path in paths]


def dump(file):
    with closing(sqlite3.connect(file)) as database:
        return list(database.iterdump())


def record(work, folder, receiver):
    lab = Lab(f"sqlite:///{work / 'tpuyard.db'}", **SETTINGS)
    lab.cloud = Cloud(now=lab.clock.timestamp, state_file=work / "emulator.db")
    lab.yard = lab.open()
    api = Api(lab)
    hook, revoked = set_up(api)

    def ask(name, **fields):
        ok(api.user("alice").ask(key=name, name=name, **{"ttl": "3d"} | fields))

    yesterday(lab, api, ask)
    lab.run("40m")
    today(lab, api, ask, hook, receiver)
    this_second(lab, api, ask)

    backup.back_up(lab.yard.database, work / "backup.db")
    # So one dump serves as both the database and its backup.
    assert sorted(dump(work / "backup.db")) == sorted(dump(work / "tpuyard.db"))
    with closing(sqlite3.connect(work / "emulator.db")) as state:
        records = [
            [name, kind, json.loads(data)] for name, kind, data in state.execute("SELECT * FROM records")
        ]
    tokens = {name: api.user(name).token for name in ("alice", "victor")} | {"revoked": revoked}
    facts = {"now": lab.clock.now.isoformat(), "settings": SETTINGS, "tokens": tokens}

    def write(name, lines):
        text = "".join(f"{line}\n" for line in lines)
        (folder / name).write_text(text.replace(f"127.0.0.1:{receiver.port}", "receiver.invalid"))

    def compact(values):
        return (json.dumps(value, separators=(",", ":")) for value in values)

    write("backup.sql", dump(work / "backup.db"))
    write("emulator.jsonl", compact(records))
    lab.yard.clock = lambda: lab.clock.now
    write("answers.jsonl", compact(answers(api)))
    write("facts.json", [json.dumps(facts, indent=2)])


if __name__ == "__main__":
    with TemporaryDirectory() as work, Receiver(lambda _: 503) as receiver:
        record(Path(work), Path(sys.argv[1]), receiver)
