"""Emptying the outbox. A wake-up names a receiver, and its thread sends whatever waits for that one.

Each receiver has threads of its own, for first tries and for retries, so one that hangs delays nothing else.
"""

import json
from datetime import timedelta
from functools import partial

import structlog
from sqlalchemy import select
from standardwebhooks import Webhook

from orchestrator.accounts import audit, notices
from orchestrator.callbacks.post import Miss, deadline, post
from orchestrator.context import Context
from orchestrator.db.changes import fetch
from orchestrator.db.tables.core import callbacks
from orchestrator.db.tables.records import CallbackRecord
from orchestrator.model.clock import backoff
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work

THREADS_PER_RECEIVER = 2
GIVE_UP_AFTER = timedelta(days=1)
LONGEST_WAIT = timedelta(hours=1)

log = structlog.get_logger()


def signing_secret(context: Context) -> str:
    given = context.settings.callback_secret
    return given.get_secret_value() if given else context.installation.callback_secret


def send_callbacks(context: Context, receiver: str) -> None:
    _start(context, receiver, retries=False)


def retry_callbacks(context: Context, receiver: str) -> None:
    _start(context, receiver, retries=True)


def _start(context: Context, receiver: str, retries: bool) -> None:
    drain = partial(_drain, context, receiver, retries)
    context.background.start(("callbacks", receiver, retries), drain, THREADS_PER_RECEIVER)


def _drain(context: Context, receiver: str, retries: bool) -> None:
    """Sends the receiver's callbacks for a limited time. The tick wakes any that are left."""
    until = context.clock() + context.settings.timings.wakeup_retry
    while context.clock() < until and (callback := _claim(context, receiver, retries)):
        miss = post(callback.url, callback.body, _headers(context, callback), context.settings)
        with unit_of_work(context) as tx:
            _settle(tx, callback, miss)


def _claim(context: Context, receiver: str, retries: bool) -> CallbackRecord | None:
    """Takes the oldest that is due. Should this process die with it, it is sent again a little later."""
    with context.database.write() as connection:
        now = context.clock()
        query = select(callbacks).filter_by(receiver=receiver).where(callbacks.c.send_at <= now)
        query = query.where(callbacks.c.tries > 0 if retries else callbacks.c.tries == 0)
        oldest = (
            query.order_by(callbacks.c.send_at, callbacks.c.id).limit(1).with_for_update(skip_locked=True)
        )
        for callback in fetch(connection, CallbackRecord, oldest):
            callback.tries += 1
            lost_at = now + 2 * deadline(context.settings)
            claim = {"tries": callback.tries, "send_at": lost_at, "due_at": lost_at}
            connection.execute(callbacks.update().filter_by(id=callback.id), claim)
            return callback
    return None


def _headers(context: Context, callback: CallbackRecord) -> dict[str, str]:
    now = context.clock()
    return {
        "content-type": "application/json",
        "user-agent": "tpuyard",
        "webhook-id": callback.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(signing_secret(context)).sign(callback.id, now, callback.body),
    }


def _settle(tx: UnitOfWork, callback: CallbackRecord, miss: Miss | None) -> None:
    if not miss:
        tx.connection.execute(callbacks.delete().filter_by(id=callback.id))
    elif miss.final or tx.now >= callback.created_at + GIVE_UP_AFTER:
        _give_up(tx, callback, miss)
    else:
        wait = backoff(callback.tries, tx.settings.poll_interval, LONGEST_WAIT, tx.random)
        again = tx.now + max(wait, min(miss.retry_after, LONGEST_WAIT))
        retry = {"send_at": again, "due_at": again, "error": miss.cause}
        tx.connection.execute(callbacks.update().filter_by(id=callback.id), retry)
        log.info("callback.missed", id=callback.id, tpu_id=callback.tpu_id, cause=miss.cause)


def _give_up(tx: UnitOfWork, callback: CallbackRecord, miss: Miss) -> None:
    snapshot = tx.lock(callback.tpu_id) if callback.tpu_id else None
    if not tx.connection.execute(callbacks.delete().filter_by(id=callback.id)).rowcount:
        return
    if callback.url == tx.settings.notify_url:
        setting = "TPUYARD_NOTIFY_URL"
    elif user := notices.user_at(tx.connection, callback.url):
        setting = f"{user}'s notify_url"
    else:
        setting = "callback_url"
    message = f"Gave up sending {json.loads(callback.body)['type']} to {setting}: {miss.cause}."
    if snapshot:
        tx.record(snapshot, "callback.failed", message)
    else:
        audit.record(tx, "callback.failed", message)
