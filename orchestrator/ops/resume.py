"""Going on after a restore: look at Google, say what would follow, and then let the held TPUs continue."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, select

from orchestrator.accounts import audit
from orchestrator.backends import kinds
from orchestrator.cleanup_rules import matching
from orchestrator.context import Context
from orchestrator.db.installation import restored_at
from orchestrator.db.tables.cleanup import rules, strays
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.installation import installation
from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.db.tables.runs import RunRecord
from orchestrator.lifecycle.actions import ACTIONS
from orchestrator.lifecycle.decide import decide
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Want
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.errors import CannotStart
from orchestrator.model.failure import CloudError
from orchestrator.model.resource import ATTEMPT_LABEL, INSTALLATION_LABEL, Condition, Found, Observation
from orchestrator.ops.catch_up import catch_up, may_seek_hardware
from orchestrator.placement import zones
from orchestrator.runs import restored
from orchestrator.strays import ownership
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work
from tpuyard.models.fields import format_duration
from tpuyard.models.tpus import JobState, State


@dataclass
class CloudView:
    """What Google has in the zones of the held TPUs."""

    observations: dict[str, Observation] = field(default_factory=dict)  # by attempt
    labelled: list[Found] = field(default_factory=list)  # whatever bears this installation's label
    unread: dict[tuple[str, str], str] = field(default_factory=dict)  # Google's words, by project and zone


class Preview(NamedTuple):
    found: list[str]
    """What happened after the backup."""
    risks: list[str]
    """What would be deleted or bought on the word of the backup alone."""


def look_at_google(context: Context) -> CloudView:
    here: dict[tuple[str, str, str], list[AttemptRecord]] = {}
    with context.database.read() as connection:
        for snapshot in _held(UnitOfWork(context, connection)):
            for place in _places(snapshot):
                here.setdefault(place, []).extend(
                    a for a in snapshot.open_attempts if (a.api, a.project, a.zone) == place
                )
    view = CloudView()
    for (api, project, zone), open_attempts in sorted(here.items()):
        try:
            _read_zone(context, view, api, project, zone, open_attempts)
        except CloudError as error:
            if open_attempts:
                raise CannotStart(
                    f"{zone} of {project} could not be read, so nothing was changed. {error} "
                    "If that zone is lost to you for good, release or delete its TPUs first."
                ) from None
            view.unread[project, zone] = str(error)
    return view


def preview(context: Context, view: CloudView, rerun: bool = False) -> Preview:
    """Runs the lifecycle's own rules on snapshots that are never saved."""
    with context.database.read() as connection:
        tx = UnitOfWork(context, connection)
        held, later, ruled = _held(tx), _made_later(connection, view), _deleting_rules(tx)
        taken_up = [_unhold(snapshot, view, later)[0] for snapshot in held]
        doubtful = restored.in_doubt(connection, held, restored_at(connection) or LONG_AGO)
        if not rerun:
            restored.end_bare_tpus(tx, held)
    shown = Preview([], list(_risks_of_runs(doubtful, rerun)))
    for snapshot, taken in zip(held, taken_up, strict=True):
        name = f"{snapshot.tpu.name} ({snapshot.tpu.owner})"
        if snapshot.tpu.state == State.RELEASED:
            shown.found.append(f"{name} was released, and is left alone.")
            continue
        shown.found.extend(f"{name} got {found.address.name}, and takes it up." for found in taken)
        for attempt in snapshot.open_attempts:
            snapshot.just_read = attempt.id
            decide(snapshot)
        decide(snapshot)
        shown.risks.extend(f"{name} {risk}" for risk in _risks(snapshot, view, ruled[snapshot.tpu.id]))
    shown.found.extend(
        [
            f"{kinds.path(found.address)} was made. It is a stray, with no ttl, until you adopt it."
            for group in later.values()
            for found in group
        ]
    )
    return shown


def resume(context: Context, view: CloudView, actor: object, rerun: bool = False) -> int | None:
    """Lets the held TPUs go on, and returns how many. None if nothing was restored.

    Runs that may have run since the backup are ended, unless `rerun` lets them go on.
    """
    with unit_of_work(context) as tx:
        if not (since := restored_at(tx.connection)):
            return None
        tx.connection.execute(installation.update().values(restored_at=None))
        held = _held(tx)
        later = _made_later(tx.connection, view)
        for snapshot in held:
            taken, wants = _unhold(snapshot, view, later)
            tx.apply(snapshot, wants)
            for address, _ in taken:
                zones.watch(tx.connection, kinds.KINDS[address.kind].api, address.project, address.zone)
                tx.connection.execute(strays.delete().filter_by(name=kinds.path(address)))
            for job in snapshot.open_jobs:  # a second stop or reset would end whatever runs there now
                if job.kind in ACTIONS and job.kind != "update" and job.created_at < since:
                    snapshot.finish_job(job, JobState.CANCELLED, "It may have been done after the backup.")
            if not snapshot.tpu.ending:
                lost = "Any extension, protection or other change since the backup must be made again."
                tx.record(snapshot, "tpu.resumed", f"Resumed after a restore. {lost}")
            snapshot.tpu.due_at = tx.now
        if not rerun:
            restored.end_runs(tx, restored.in_doubt(tx.connection, held, since))
            restored.end_bare_tpus(tx, held)
        audit.record(
            tx, "installation.resumed", f"Resumed after a restore. TPUs that were held: {len(held)}.", actor
        )
    return len(held)


def _places(snapshot: Snapshot) -> list[tuple[str, str, str]]:
    return list(dict.fromkeys((each.api, each.project, each.zone) for each in snapshot.tpu.candidates))


def _held(tx: UnitOfWork) -> list[Snapshot]:
    return tx.lock_all(tx.connection.scalars(select(tpus.c.id).where(tpus.c.held).order_by(tpus.c.id)).all())


def _read_zone(
    context: Context, view: CloudView, api: str, project: str, zone: str, open_attempts: list[AttemptRecord]
) -> None:
    backend = context.backends[api]
    listed = dict(backend.list_zone(project, zone))
    for attempt in open_attempts:
        resource = listed.get(attempt.address)  # only a get proves an absence
        view.observations[attempt.id] = (
            Observation(resource, digest="") if resource else backend.get(attempt.address)
        )
    view.labelled += [
        found
        for found in map(Found._make, listed.items())
        if found.resource.labels.get(INSTALLATION_LABEL) == context.installation.id
        and ATTEMPT_LABEL in found.resource.labels
    ]


def _made_later(connection: Connection, view: CloudView) -> dict[str, list[Found]]:
    """What bears the id of an attempt that the backup lacks, by the name of the TPU that it was made for."""
    ids = {found.resource.labels[ATTEMPT_LABEL] for found in view.labelled}
    known = set(connection.scalars(select(attempts.c.id).where(attempts.c.id.in_(ids))))
    places = {(address.project, address.zone) for address, _ in view.labelled}
    holders = {place: ownership.name_holders(connection, *place) for place in places}
    later = defaultdict(list)
    # Oldest first, since any other with the same attempt's label is somebody's copy.
    for found in sorted(view.labelled, key=lambda found: found.resource.created_at):
        address, attempt_id = found.address, found.resource.labels[ATTEMPT_LABEL]
        if attempt_id not in known and ownership.key(address) not in holders[address.project, address.zone]:
            later[address.name.rpartition("-")[0]].append(found)
        known.add(attempt_id)
    return later


def _unhold(
    snapshot: Snapshot, view: CloudView, later: dict[str, list[Found]]
) -> tuple[list[Found], list[Want]]:
    """Returns what the TPU has taken up, which leaves `later`, and its events."""
    # The backup knows of no later extension or heartbeat, so every owner gets a whole warning again.
    snapshot.tpu.held, snapshot.tpu.warned, snapshot.tpu.heartbeat_at = False, False, None
    made_for_it = later.get(snapshot.tpu.name, [])
    taken, wants = catch_up(snapshot, view.observations, made_for_it)
    for found in taken:
        made_for_it.remove(found)
    return taken, wants


def _deleting_rules(tx: UnitOfWork) -> dict[str, list[str]]:
    """For each TPU, the rules that would delete it at their next run."""
    names = defaultdict(list)
    for rule in tx.connection.execute(select(rules).filter_by(action="delete").order_by(rules.c.id)).all():
        matched = matching.matched_tpus(tx.connection, rule.match, max(rule.next_run_at, tx.now))
        for tpu_id in tx.connection.scalars(matched.with_only_columns(tpus.c.id)):
            names[tpu_id].append(rule.id)
    return names


def _risks_of_runs(doubtful: list[RunRecord], rerun: bool) -> Iterator[str]:
    fate = "will run, perhaps again" if rerun else "will fail as `restored`, unless you pass --rerun"
    for (owner, name, sweep), count in Counter(
        (r.owner, r.sweep or r.name, r.sweep) for r in doubtful
    ).items():
        which = f"{count} of the sweep {name}'s runs" if sweep else f"The run {name}"
        yield f"{which} ({owner}) may have run since the backup, and {fate}."


def _risks(snapshot: Snapshot, view: CloudView, rule_names: list[str]) -> Iterator[str]:
    tpu = snapshot.tpu
    for attempt in snapshot.in_phase(Phase.REMOVING):
        if (resource := attempt.resource) and resource.condition != Condition.LEAVING:
            why = tpu.ending_message or attempt.message or tpu.last_answer or ""
            yield f"has {attempt.name} ({resource.state}) deleted at once. {why}".strip()
    if tpu.ending:
        return
    if tpu.warned and tpu.expires_at:
        yield f"is warned, and deleted in {format_duration(tpu.expires_at - snapshot.now)}."
    if rule_names and not tpu.request.protected:
        yield f"is deleted at the next run of cleanup rule {', '.join(rule_names)}."
    if may_seek_hardware(snapshot) and not any(
        attempt.resource for attempt in snapshot.in_phase(Phase.WANTED)
    ):
        yield "asks Google for hardware, though it may have been served or deleted since."
        for _, project, zone in _places(snapshot):
            if error := view.unread.get((project, zone)):
                yield f"may have hardware in {zone}, which could not be read. {error}"
