"""Emptying the outbox. A wake-up names a receiver, and its thread sends whatever waits for that one.

First tries and retries each have a few threads, and one receiver gets only some of those.
So no number of receivers that hang delays the work on TPUs, and no single one delays the others.
"""

import json
from contextlib import ExitStack
from datetime import timedelta

import structlog
from sqlalchemy import select
from standardwebhooks import Webhook

from orchestrator.callbacks.post import Miss, deadline, post
from orchestrator.clock import backoff
from orchestrator.store.changes import fetch
from orchestrator.store.tables.core import callbacks
from orchestrator.store.tables.records import CallbackRecord
from orchestrator.transaction import Transaction, transaction
from orchestrator.yard import Yard

THREADS = 5
THREADS_PER_RECEIVER = 2
PATIENCE = timedelta(days=1)
LONGEST_WAIT = timedelta(hours=1)

log = structlog.get_logger()


def signing_secret(yard: Yard) -> str:
    given = yard.settings.callback_secret
    return given.get_secret_value() if given else yard.installation.callback_secret


def send_callbacks(yard: Yard, receiver: str) -> None:
    _drain(yard, receiver, retries=False)


def retry_callbacks(yard: Yard, receiver: str) -> None:
    _drain(yard, receiver, retries=True)


def _drain(yard: Yard, receiver: str, retries: bool) -> None:
    """Whatever this leaves, for want of a thread or of time, the tick wakes again."""
    pool, until = ("callbacks", retries), yard.clock() + yard.settings.rest_interval
    with ExitStack() as held:
        take = yard.slots.take
        if take((pool, receiver), held, THREADS_PER_RECEIVER) and take(pool, held, THREADS):
            while yard.clock() < until and (callback := _claim(yard, receiver, retries)):
                miss = post(callback.url, callback.body, _headers(yard, callback), yard.settings)
                with transaction(yard) as tx:
                    _settle(tx, callback, miss)


def _claim(yard: Yard, receiver: str, retries: bool) -> CallbackRecord | None:
    """The oldest that may go. Should this process die with it, it is sent again a little later."""
    with yard.database.write() as connection:
        now = yard.clock()
        query = select(callbacks).filter_by(receiver=receiver).where(callbacks.c.send_at <= now)
        query = query.where(callbacks.c.tries > 0 if retries else callbacks.c.tries == 0)
        oldest = (
            query.order_by(callbacks.c.send_at, callbacks.c.id).limit(1).with_for_update(skip_locked=True)
        )
        for callback in fetch(connection, CallbackRecord, oldest):
            callback.tries += 1
            lost_at = now + 2 * deadline(yard.settings)
            claim = {"tries": callback.tries, "send_at": lost_at, "due_at": lost_at}
            connection.execute(callbacks.update().filter_by(id=callback.id), claim)
            return callback
    return None


def _headers(yard: Yard, callback: CallbackRecord) -> dict[str, str]:
    now = yard.clock()
    return {
        "content-type": "application/json",
        "user-agent": "tpuyard",
        "webhook-id": callback.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(signing_secret(yard)).sign(callback.id, now, callback.body),
    }


def _settle(tx: Transaction, callback: CallbackRecord, miss: Miss | None) -> None:
    if not miss:
        tx.connection.execute(callbacks.delete().filter_by(id=callback.id))
    elif miss.final or tx.now >= callback.created_at + PATIENCE:
        _give_up(tx, callback, miss)
    else:
        wait = backoff(callback.tries, tx.settings.poll_interval, LONGEST_WAIT, tx.yard.random)
        again = tx.now + max(wait, min(miss.retry_after, LONGEST_WAIT))
        retry = {"send_at": again, "due_at": again, "error": miss.cause}
        tx.connection.execute(callbacks.update().filter_by(id=callback.id), retry)
        log.info("callback.missed", id=callback.id, tpu_id=callback.tpu_id, cause=miss.cause)


def _give_up(tx: Transaction, callback: CallbackRecord, miss: Miss) -> None:
    timeline = tx.lock(callback.tpu_id) if callback.tpu_id else tx
    if tx.connection.execute(callbacks.delete().filter_by(id=callback.id)).rowcount and timeline:
        setting = "TPUYARD_NOTIFY_URL" if callback.url == tx.settings.notify_url else "callback_url"
        event = json.loads(callback.body)["type"]
        timeline.record("callback.failed", f"Gave up sending {event} to {setting}: {miss.cause}.")
