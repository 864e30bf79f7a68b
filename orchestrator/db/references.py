"""How a TPU is named in an address or a command."""

import re

from sqlalchemy import Connection, bindparam, select

from orchestrator.db.tables import core
from orchestrator.db.tables.runs import runs
from orchestrator.model.errors import NotFound

_ID_BY_NAME = (
    select(core.tpus.c.id)
    .where(core.tpus.c.name == bindparam("name"))
    .order_by(core.tpus.c.id.desc())
    .limit(1)
)
_LIVE_ID_BY_NAME = _ID_BY_NAME.where(core.tpus.c.ended_at.is_(None))


def tpu_id(connection: Connection, ref: str) -> str:
    """The id for `ref`, which is an id or a name. A name stands for its newest TPU."""
    ref = ref.strip().lower()
    if re.fullmatch("tpu_[0-9a-f]+", ref):
        return ref
    if re.fullmatch("[a-z0-9-]+", ref):
        for query in (_LIVE_ID_BY_NAME, _ID_BY_NAME):
            if found := connection.scalar(query, {"name": ref}):
                return str(found)
        if connection.scalar(select(runs.c.id).where(runs.c.name == ref).limit(1)):
            raise NotFound(f"There is no TPU {ref!r}, but there is such a run: see `tpuyard runs {ref}`.")
    raise NotFound(f"There is no TPU {ref[:80]!r}.")
