"""Once the faults stop, the service must come to agree with the cloud, and then fall quiet."""

from collections import Counter

from tests.simulation.broken import NO_LEAK, SETTLES, SINGLE, STORED, Broken, require
from tests.simulation.truth import is_node, names_of, on_compute, short, tpu_in, zone_of

_RESTLESS = """SELECT name FROM tpus WHERE due_at IS NOT NULL AND (ended_at IS NOT NULL OR coalesce(
    expires_at, report_seconds, nullif(waits, '[]'), json_extract(request, '$.heartbeat_timeout'),
    json_extract(request, '$.idle_timeout'), json_extract(request, '$.command'), next_switch) IS NULL)"""


def disagreement(simulation):
    """The first way in which the database and the cloud still differ, or in which work is still open."""
    promises, states, rows = simulation.promises, simulation.truth.states, simulation.database.rows
    ownership = simulation.ownership
    ownership.look()
    if simulation.requests_open:
        return Broken(SETTLES, "a request has no answer")
    if problem := simulation.limits.stuck():
        return problem
    if problem := simulation.has_address and simulation.runs.unfinished():
        return problem
    waiting = simulation.limits.waiting()
    for tpu in promises.tpus.values():
        if not tpu["ended_at"] and tpu["state"] not in ("ready", "stopped") and tpu not in waiting:
            return Broken(SETTLES, f"{tpu['name']} is still {tpu['state']}: {tpu['message']}", tpu["name"])
    for attempt in ownership.attempts.values():
        if attempt["phase"] == "closed":
            continue
        tpu, nodes = (
            promises.tpus[attempt["tpu_id"]],
            [each for each in names_of(attempt) if is_node(each)],
        )
        found = [states[name].lower() for name in nodes if ownership.holder(name) is attempt]
        if attempt["phase"] != "live" or found != [tpu["state"]] * len(nodes):
            what = f"{tpu['name']} is {tpu['state']}, and {attempt['phase']} {attempt['name']} is {found}"
            return Broken(SETTLES, what, tpu["name"])
    for name in ownership.ours(states):
        if (attempt := ownership.holder(name))["phase"] != "live":
            return Broken(NO_LEAK, f"{short(name)} is left", promises.tpus[attempt["tpu_id"]]["name"])
    for kind, name in rows(
        "SELECT kind, name FROM jobs JOIN tpus t ON t.id = tpu_id WHERE jobs.ended_at IS NULL"
    ):
        if not any(tpu["name"] == name for tpu in waiting):
            return Broken(STORED, f"the {kind} job of {name} never ends", name)
    for (name,) in rows(_RESTLESS):
        return Broken(SETTLES, f"{name} has nothing to wait for, and keeps wanting a worker", name)
    return next((problem for _, problem in simulation.backstop.problems()), None)


def unwatched(simulation, names, since):
    for name in simulation.ownership.ours(names):
        if simulation.wire.read_at[zone_of(name)] < since:
            return Broken(SETTLES, f"{short(name)} is no longer watched", tpu_in(name))
    return None


def leftover(simulation):
    """As `disagreement`, when every TPU has been deleted."""
    if problem := disagreement(simulation):
        return problem
    for tpu in simulation.promises.tpus.values():
        if not tpu["ended_at"]:
            return Broken(STORED, f"{tpu['name']} was never deleted", tpu["name"])
    open_rows = "SELECT verb, t.name FROM operations JOIN tpus t ON t.id = tpu_id WHERE NOT done"
    for verb, name in simulation.database.rows(open_rows):
        return Broken(SETTLES, f"the row of a {verb} operation of {name} stays open", name)
    return simulation.backstop.leftover()


def unknown_stray(simulation):
    """As `leftover`. What remains in the cloud is not ours, and the sweep must show exactly that."""
    if problem := leftover(simulation):
        return problem
    cloud = simulation.cloud
    there = {each.name for each in cloud.queued_resources()}
    there |= {node.name for node in cloud.nodes() if not node.queued_resource}
    there |= _groups_with_parts(simulation).keys()
    for name in sorted(there ^ {name for (name,) in simulation.database.rows("SELECT name FROM strays")}):
        return Broken(NO_LEAK, f"the list of strays is wrong about {short(name)}", short(name))
    return None


def _groups_with_parts(simulation):
    """Each group whose template or policy exists, with the attempt that last had its name."""
    ids, ownership = {part.rpartition("/")[2] for part in simulation.cloud.parts()}, simulation.ownership
    named = ownership.named_by.items()
    return {
        name: ownership.attempts[id]
        for name, id in named
        if on_compute(name) and name.rpartition("/")[2] in ids
    }


def audit(simulation):
    """What can be counted only at the end."""
    promises, rows = simulation.promises, simulation.database.rows
    for name, attempt in _groups_with_parts(simulation).items():
        if attempt["outcome"] != "released" and name not in simulation.truth.states:
            raise Broken(NO_LEAK, f"the template or policy of {short(name)} is left", tpu_in(name))
    simulation.limits.check_usage()
    jobs = {id for (id,) in rows("SELECT id FROM jobs")}
    counts = rows(
        """SELECT tpu_id, sum(type = 'tpu.ready') AS ready, sum(type = 'tpu.preempted') AS preempted,
        sum(type IN ('tpu.deleted', 'tpu.failed', 'tpu.released')) AS ends
        FROM events WHERE tpu_id IS NOT NULL GROUP BY tpu_id"""
    )
    for told in counts:
        tpu = promises.tpus[told["tpu_id"]]
        require(jobs.issuperset(simulation.truth.stories[tpu["id"]].jobs), STORED, tpu, "lost a job")
        simulation.explanations.audit(tpu)
        once = told["ends"] == 1 and told["ready"] <= told["preempted"] + 1
        require(once, SINGLE, tpu, f"has too many or too few events: {dict(told)}")
    for (name,) in rows("SELECT name FROM tpus WHERE claims != '[]' OR id IN (SELECT tpu_id FROM waits)"):
        raise Broken(SETTLES, f"{name} has ended, and still holds chips or a place on a waitlist", name)
    wipes = Counter(id for (id,) in rows("SELECT tpu_id FROM jobs WHERE kind IN ('reset', 'reimage')"))
    for name, count in simulation.truth.wiped.items():
        asked = sum(wipes[id] for id, names in promises.names.items() if name in names)
        if count > asked:
            raise Broken(SINGLE, f"{short(name)} was reset or reimaged {count} times, for {asked} jobs")
