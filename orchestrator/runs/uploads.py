"""The folders that runs start in: archives that belong to one user, and are named by their SHA-256.

An archive arrives and leaves in pieces, so the service never holds a whole one in memory, nor unpacks it.
"""

import hashlib
import re
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, exists, func, select

from orchestrator.accounts import users
from orchestrator.context import Context
from orchestrator.db.tables.runs import runs
from orchestrator.db.tables.uploads import UploadRow, upload_pieces, uploads
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Invalid
from tpuyard.models.uploads import LARGEST_UPLOAD, PIECE, PieceQuery, Upload

MOST_PER_OWNER = 2 * 2**30
TIME_TO_SUBMIT = timedelta(minutes=10)  # an archive is safe for this long, so that a run can name it


def receive(context: Context, actor: Actor, digest: str, place: PieceQuery, data: bytes) -> Upload:
    """Stores a piece if it is the next one, and says which is wanted now. Any call can be repeated."""
    _check(digest, place, data)
    with context.transaction() as tx:
        users.get(tx.connection, actor.name, lock=True)  # one at a time, so that their total holds
        upload = _find(tx, actor.name, digest) or _begin(tx, actor.name, digest, place.size)
        if upload.size != place.size:
            raise Invalid({"size": f"the upload of this digest was begun with a size of {upload.size}"})
        upload.used_at = tx.now
        if data and place.offset == upload.received:
            tx.flush()
            piece = {"upload_id": upload.id, "start": place.offset, "data": data}
            tx.connection.execute(upload_pieces.insert(), piece)
            upload.received += len(data)
    if upload.received == upload.size and not upload.verified:
        _verify(context, upload)
    return Upload(digest=digest, size=upload.size, received=upload.received)


def require(tx: Transaction, owner: str, digest: str) -> None:
    """Refuses a run whose owner has not uploaded this archive. Otherwise its retention starts afresh."""
    renew = uploads.update().filter_by(owner=owner, digest=digest, verified=True).values(used_at=tx.now)
    if not tx.connection.execute(renew).rowcount:
        raise Invalid({"workdir": f"{owner} has no complete upload with the digest {digest[:64]}"})


def piece(connection: Connection, owner: str, digest: str, offset: int) -> bytes:
    """The archive from that offset to the end of its piece. Nothing at the archive's end."""
    start = offset - offset % PIECE
    wanted = select(upload_pieces.c.data).filter_by(start=start).join(uploads)
    data = connection.scalar(wanted.where(uploads.c.owner == owner, uploads.c.digest == digest)) or b""
    return data[offset - start :]


def unused_since(moment: datetime) -> ColumnElement[bool]:
    """Selects the archives that nobody has sent or named since then, and that no run may still need."""
    named = exists().where(
        runs.c.owner == uploads.c.owner, runs.c.workdir == uploads.c.digest, ~runs.c.closed
    )
    return (uploads.c.used_at < moment) & ~named


def _check(digest: str, place: PieceQuery, data: bytes) -> None:
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise Invalid({"digest": "must be the archive's SHA-256, in lower-case hex"})
    if place.size > LARGEST_UPLOAD:
        raise Invalid({"size": f"an upload may have at most {LARGEST_UPLOAD // 2**20} MiB"})
    if data and len(data) != min(PIECE, place.size - place.offset):
        raise Invalid({"body": f"must be {PIECE} bytes of the archive, or all that remain if that is less"})


def _find(tx: Transaction, owner: str, digest: str) -> UploadRow | None:
    return tx.session.scalar(select(UploadRow).filter_by(owner=owner, digest=digest).with_for_update())


def _begin(tx: Transaction, owner: str, digest: str, size: int) -> UploadRow:
    _make_room(tx, owner, size)
    upload = UploadRow(
        id=tx.new_id("upl"), owner=owner, digest=digest, size=size, received=0, verified=False, used_at=tx.now
    )
    tx.session.add(upload)
    return upload


def _make_room(tx: Transaction, owner: str, size: int) -> None:
    """Removes the owner's least recently used archives, until one more of that size fits."""
    owned = uploads.c.owner == owner
    spare = (
        select(uploads.c.id).where(owned, unused_since(tx.now - TIME_TO_SUBMIT)).order_by(uploads.c.used_at)
    )
    while (tx.connection.scalar(select(func.sum(uploads.c.size)).where(owned)) or 0) + size > MOST_PER_OWNER:
        if not (oldest := tx.connection.scalar(spare.limit(1).with_for_update())):
            raise Conflict(
                f"The folders that {owner} has just uploaded, or that their runs still need, would take more "
                f"than {MOST_PER_OWNER // 2**30} GiB. Upload less, or wait until some runs have ended."
            )
        tx.connection.execute(uploads.delete().filter_by(id=oldest))


def _verify(context: Context, upload: UploadRow) -> None:
    """Reads the archive outside any transaction, since writers would have to wait meanwhile."""
    found = hashlib.sha256()
    with context.database.read() as connection:
        for offset in range(0, upload.size, PIECE):
            found.update(piece(connection, upload.owner, upload.digest, offset))
    intact = found.hexdigest() == upload.digest
    with context.database.write() as connection:
        change = uploads.update().values(verified=True) if intact else uploads.delete()
        connection.execute(change.where(uploads.c.id == upload.id))
    if not intact:
        raise Invalid({"digest": f"what arrived has the SHA-256 {found.hexdigest()}, so it was discarded"})
