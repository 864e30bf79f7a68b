"""Records by name, in an order that pages can resume from."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from typing import Generic, TypeVar

from emulator.errors import known
from emulator.names import Name
from emulator.records import Record

R = TypeVar("R", bound=Record)


class Table(Generic[R]):
    def __init__(self) -> None:
        self.by_name: dict[str, R] = {}
        self._names: list[str] = []

    def __iter__(self) -> Iterator[R]:
        return iter([self.by_name[name] for name in self._names])

    def add(self, record: R) -> None:
        self.by_name[record.name] = record
        insort(self._names, record.name)

    def remove(self, name: str) -> None:
        del self.by_name[name]
        del self._names[bisect_left(self._names, name)]

    def find(self, name: Name | str) -> R:
        if record := self.by_name.get(str(name)):
            return record
        raise known("not_found", name=name)

    def refuse_taken(self, name: Name | str) -> None:
        if str(name) in self.by_name:
            raise known("already_exists", name=name)

    def under(self, prefix: str, after: str, limit: int) -> list[R]:
        """The first `limit` records whose names start with `prefix` and come after `after`."""
        start = bisect_left(self._names, max(prefix, after + "\0"))
        end = bisect_left(self._names, prefix + "\x7f")
        return [self.by_name[name] for name in self._names[start : min(end, start + limit)]]
