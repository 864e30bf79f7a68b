"""Keeps records in SQLite, one row each, so that a save costs only what changed."""

import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from emulator.records import LateCall, Node, Operation, Part, Queued, Record, Script, Serial, Task, UsedName


class StateFile:
    def __init__(self, path: str | Path) -> None:
        kinds = (Node, Queued, Operation, Part, LateCall, Script, Serial, Task, UsedName)
        self._codecs: dict[str, TypeAdapter[Any]] = {kind.__name__: TypeAdapter(kind) for kind in kinds}
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
            self._db.executescript(
                # Without waiting for the disk, a commit to the log still outlives the process.
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                "CREATE TABLE IF NOT EXISTS records (name TEXT PRIMARY KEY, kind TEXT, json BLOB)"
            )
        except sqlite3.Error as error:
            raise ValueError(f"{path} cannot be used as a state file: {error}") from None

    def read(self) -> Iterator[Record]:
        for kind, json in self._db.execute("SELECT kind, json FROM records ORDER BY name"):
            yield self._codecs[kind].validate_json(json)

    def write(self, changes: Mapping[str, Record | None]) -> None:
        with self._db:
            for name, record in changes.items():
                if record is None:
                    self._db.execute("DELETE FROM records WHERE name = ?", (name,))
                else:
                    kind = type(record).__name__
                    row = (name, kind, self._codecs[kind].dump_json(record))
                    self._db.execute("REPLACE INTO records VALUES (?, ?, ?)", row)

    def close(self) -> None:
        self._db.close()
