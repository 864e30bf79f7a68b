"""Choosing the zone of a TPU's next attempt, or the line in which it waits for one."""

from collections.abc import Callable
from datetime import datetime

from orchestrator.clock import LONG_AGO
from orchestrator.lifecycle.attempts import end_outage
from orchestrator.lifecycle.create import Create, max_wait, new_attempt, rule_out
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.placement import capacity, lines
from orchestrator.placement import pace as pacing
from orchestrator.placement import zones as zone_checks
from orchestrator.store.tables.records import Phase
from orchestrator.transaction import Transaction


def place(tx: Transaction, s: Snapshot, zones: list[str], may_call: Callable[[str], bool]) -> Create | None:
    connection, tpu, now, settings = tx.connection, s.tpu, s.now, s.settings
    tx.share_news()
    # A request for a project is accepted before we have its list of zones, so they are checked here too.
    if tpu.setbacks and (ruled_out := zone_checks.unknown(connection, tpu.project, zones)):
        rule_out(s, ruled_out)
        s.needs_worker = True
        return None
    pace = pacing.lock(connection, tpu.project, now, settings)
    line = capacity.line_of(tpu)
    memories = capacity.recall(connection, line)
    out = {zone: memory for zone, memory in memories.items() if capacity.is_out(memory, now, settings)}

    tokens, wanted = pacing.tokens(pace, now, settings), s.in_phase(Phase.WANTED)
    if tpu.outage_since and not wanted and any(each.seen_at > tpu.outage_since for each in out.values()):
        end_outage(s)  # Google has answered another's probe

    # While creates are scarce, a race spends them where others have just had luck, and then waits to see.
    promising = set()
    if wanted and tokens < 2:
        promising = {zone for zone in memories if capacity.is_promising(memories[zone], now, settings)}
    if any(
        each.zone in promising and not s.reached(each.created_at + settings.rest_interval) for each in wanted
    ):
        return None

    def rank(zone: str) -> tuple[bool, bool, datetime]:
        return zone in out, zone not in promising, tpu.setbacks[zone].at if zone in tpu.setbacks else LONG_AGO

    def is_open(zone: str) -> bool:
        if zone not in out or tpu.request.queued:  # waiting at Google is the point of a queued request
            return True
        return out[zone].retry_at <= now and not lines.has_older(connection, tpu, line, zone)

    zone = next(filter(is_open, sorted(zones, key=rank)), None)
    if zone and (paced := lines.pace_line(connection, s, tokens)):
        lines.join(tpu, paced, [], pacing.next_token_at(pace, now, settings))
        s.reached(now + settings.longest_retry)
        return None

    # The wait starts here, so that neither our downtime nor our pace uses it up.
    if not tpu.wait_until:
        tpu.wait_until = now + max_wait(tpu.request)
        if not tpu.warned:  # a replacement's owner is still owed the downtime since their warning
            s.take_downtime()
    s.reached(tpu.wait_until)
    if not zone:
        soonest = min((out[zone] for zone in zones), key=lambda memory: memory.retry_at)
        tpu.last_answer = tpu.last_answer or f"{soonest.zone}: {soonest.message}"
        lines.join(tpu, line, zones, soonest.retry_at)
        s.reached(now + settings.longest_retry)
        return None
    if not may_call(zone):
        return None

    pacing.spend(connection, pace, now, settings)
    attempt = new_attempt(s, zone)
    if zone not in memories:
        tx.watch_zone(tpu.project, zone)
    if zone in out and not tpu.request.queued:
        attempt.probe_until = capacity.start_probe(connection, out[zone], now, settings)
    return Create(attempt)
