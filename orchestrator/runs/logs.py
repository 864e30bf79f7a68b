"""The logs of runs. A host's output in one try is a stream, which arrives by offset and is kept in chunks.

A run's chunks are numbered in the order of their arrival, so one number says how far a reader has got.
"""

import codecs
from typing import Any

from sqlalchemy import Connection, Update, bindparam, select

from orchestrator.db.database import insert_if_new
from orchestrator.db.paging import Query
from orchestrator.db.tables.logs import log_chunks, log_streams, logs
from orchestrator.db.transaction import Transaction
from tpuyard.models.logs import LogChunk, LogPage, LogQuery

KEPT_START = 2 * 2**20
KEPT_END = 6 * 2**20
CUT_STEP = 2**19  # a stream may grow by this much between two cuts
CHUNK = 2**16
PAGE_BYTES = 2**19
SCREEN_BYTES = 2**16
PAGE_CHUNKS = 1000

CUT = (
    f"The log is cut here. It keeps the first {KEPT_START // 2**20} MiB "
    f"and the last {KEPT_END // 2**20} MiB of each host's output."
)
GAP = "Some of this host's output is missing here: it did not reach the service."

# Every host reports several times a second, so these statements are built once.
_IS_STREAM = (
    (log_streams.c.run_id == bindparam("run"))
    & (log_streams.c.try_number == bindparam("attempt"))
    & (log_streams.c.rank == bindparam("host"))
)
_READ_STREAM = select(log_streams).where(_IS_STREAM).with_for_update()
_WRITE_STREAM = log_streams.update().where(_IS_STREAM)
_TAKE_NUMBERS: Update = (
    logs.update()
    .where(logs.c.id == bindparam("run"))
    .values(chunks=logs.c.chunks + bindparam("count"))
    .returning(logs.c.chunks)
)
_ADD_CHUNKS = log_chunks.insert()


def append(tx: Transaction, run_id: str, try_number: int, rank: int, offset: int, data: bytes) -> int:
    """Stores what is new in `data`, which begins at `offset`. Returns the size of the stream so far."""
    connection = tx.connection
    place = {"run_id": run_id, "try_number": try_number, "rank": rank}
    key = {"run": run_id, "attempt": try_number, "host": rank}
    if not (stream := connection.execute(_READ_STREAM, key).first()):
        insert_if_new(connection, logs, {"id": run_id, "chunks": 0})
        insert_if_new(
            connection, log_streams, place | {"received": 0, "split_character": b"", "cut_until": 0}
        )
        stream = connection.execute(_READ_STREAM, key).one()
    received = offset + len(data)
    if received <= stream.received:
        return int(stream.received)

    chunks = []
    if offset > stream.received:
        chunks.append(place | {"start": stream.received, "note": True, "data": GAP.encode()})
    else:
        data = stream.split_character + data[stream.received - offset :]
    while whole := _whole_characters(data[:CHUNK]):
        chunks.append(place | {"start": received - len(data), "note": False, "data": data[:whole]})
        data = data[whole:]
    _add(connection, run_id, chunks)

    cut_until = stream.cut_until
    if received - max(cut_until, KEPT_START) > KEPT_END + CUT_STEP:
        cut_until = received - KEPT_END
        _cut(connection, place, cut_until)
    progress = {"received": received, "split_character": data, "cut_until": cut_until}
    connection.execute(_WRITE_STREAM, key | progress)
    return received


def note(tx: Transaction, run_id: str, try_number: int, text: str) -> None:
    """Adds a sentence of ours about the whole run."""
    insert_if_new(tx.connection, logs, {"id": run_id, "chunks": 0})
    place = {"run_id": run_id, "try_number": try_number, "rank": None, "start": 0}
    _add(tx.connection, run_id, [place | {"note": True, "data": text.encode()}])


def read(connection: Connection, run_id: str, wanted: LogQuery) -> LogPage:
    """The chunks after the cursor, as many as a page holds."""
    latest = connection.scalar(select(logs.c.chunks).filter_by(id=run_id)) or 0
    number = log_chunks.c.number
    query = _chunks(run_id, wanted).where(number > wanted.cursor, number <= latest).order_by(number)
    chunks, more = _page(connection, query, PAGE_BYTES)
    return LogPage(items=list(chunks.values()), cursor=max(chunks) if more else latest, more=more)


def read_back(connection: Connection, run_id: str, wanted: LogQuery) -> tuple[dict[int, LogChunk], bool]:
    """A screenful of chunks before the cursor, or before the end, and whether more come before them."""
    query = _chunks(run_id, wanted).order_by(log_chunks.c.number.desc())
    if wanted.cursor:
        query = query.where(log_chunks.c.number < wanted.cursor)
    chunks, more = _page(connection, query, SCREEN_BYTES)
    return dict(reversed(chunks.items())), more


def tail(connection: Connection, run_id: str, try_number: int, rank: int, size: int = 16 * 1024) -> str:
    """The last `size` bytes of one host's output."""
    output = select(log_chunks.c.data).filter_by(run_id=run_id, try_number=try_number, rank=rank, note=False)
    end = b""
    with connection.scalars(
        output.order_by(log_chunks.c.number.desc()).execution_options(yield_per=16)
    ) as rows:
        for data in rows:
            if len(end := data + end) >= size:
                break
    return end[-size:].decode(errors="replace")


def _chunks(run_id: str, wanted: LogQuery) -> Query:
    query = select(log_chunks).filter_by(run_id=run_id)
    if wanted.try_number is not None:
        query = query.filter_by(try_number=wanted.try_number)
    if wanted.worker is not None:
        query = query.where((log_chunks.c.rank == wanted.worker) | log_chunks.c.rank.is_(None))
    return query


def _page(connection: Connection, query: Query, room: int) -> tuple[dict[int, LogChunk], bool]:
    """The first chunks by their numbers, up to about `room` bytes, and whether the query has more."""
    chunks: dict[int, LogChunk] = {}
    with connection.execute(query.limit(PAGE_CHUNKS + 1).execution_options(yield_per=64)) as rows:
        for row in rows:
            if room <= 0 or len(chunks) == PAGE_CHUNKS:
                return chunks, True
            text = row.data.decode(errors="replace")
            chunks[row.number] = LogChunk(
                try_number=row.try_number, worker=row.rank, text=text, note=row.note
            )
            room -= len(row.data)
    return chunks, False


def _whole_characters(data: bytes) -> int:
    """The length of `data` without a last character of which it has only the start."""
    return codecs.utf_8_decode(data, "replace", False)[1]


def _add(connection: Connection, run_id: str, chunks: list[dict[str, Any]]) -> None:
    if chunks:
        last = connection.execute(_TAKE_NUMBERS, {"run": run_id, "count": len(chunks)}).scalar_one()
        numbered = enumerate(chunks, last - len(chunks) + 1)
        connection.execute(_ADD_CHUNKS, [chunk | {"number": number} for number, chunk in numbered])


def _cut(connection: Connection, place: dict[str, Any], until: int) -> None:
    """Removes the middle of a stream.

    The last chunk that goes becomes the note, so exactly the readers who have missed something get to see it.
    """
    middle = select(log_chunks.c.number).filter_by(**place)
    middle = middle.where(log_chunks.c.start >= KEPT_START, log_chunks.c.start <= until - CHUNK)
    if last := connection.scalar(middle.order_by(log_chunks.c.number.desc()).limit(1)):
        earlier = (log_chunks.c.start >= KEPT_START) & (log_chunks.c.number < last)
        connection.execute(log_chunks.delete().filter_by(**place).where(earlier))
        marker = log_chunks.update().filter_by(run_id=place["run_id"], number=last)
        connection.execute(marker.values(note=True, data=CUT.encode()))
