import tracemalloc
from hashlib import sha256
from random import Random

import pytest

from orchestrator.model.errors import Invalid
from orchestrator.ops.backup import back_up
from orchestrator.runs import uploads
from tests.support.web import refused
from tpuyard.models.uploads import LARGEST_UPLOAD, PIECE

ARCHIVE = Random(0).randbytes(PIECE + 10)
DIGEST = sha256(ARCHIVE).hexdigest()


def send(api, offset, digest=DIGEST, size=None, data=None):
    data = ARCHIVE[offset : offset + PIECE] if data is None else data
    return api.put(f"/uploads/{digest}?size={size or len(ARCHIVE)}&offset={offset}", data=data)


def require(lab, owner, digest=DIGEST):
    with lab.context.transaction() as tx:
        uploads.require(tx, owner, digest)


def test_pieces_may_be_repeated_and_an_archive_is_its_owners_alone(lab, api):
    assert [send(api.member, offset).json["received"] for offset in (PIECE, 0, 0)] == [0, PIECE, PIECE]
    with pytest.raises(Invalid):
        require(lab, "member")
    assert [send(api.member, offset).json["received"] for offset in (PIECE, 0)] == [len(ARCHIVE)] * 2
    require(lab, "member")
    with lab.context.database.read() as connection:
        pieces = [uploads.piece(connection, "member", DIGEST, offset) for offset in (3, PIECE, len(ARCHIVE))]
        assert pieces == [ARCHIVE[3:PIECE], ARCHIVE[PIECE:], b""]
        assert uploads.piece(connection, "admin", DIGEST, 0) == b""
    assert send(api, 0, data=b"").json["received"] == 0
    with pytest.raises(Invalid):
        require(lab, "admin")


def test_an_archive_that_does_not_match_its_digest_is_discarded(api):
    send(api, 0)
    assert "discarded" in refused(send(api, PIECE, data=b"0123456789"), 422)
    assert send(api, 0, data=b"").json["received"] == 0


def test_bad_pieces_are_refused_at_once(api):
    assert "100 MiB" in refused(send(api, 0, size=LARGEST_UPLOAD + 1), 422)
    assert "SHA-256" in refused(send(api, 0, digest="abc"), 422)
    assert "bytes of the archive" in refused(send(api, 0, data=b"short"), 422)


def test_a_backup_copies_archives_without_holding_them_in_memory(lab, api, tmp_path):
    archive = bytes(40 * PIECE)
    digest = sha256(archive).hexdigest()
    for offset in range(0, len(archive), PIECE):
        send(api, offset, digest, len(archive), archive[:PIECE])
    tracemalloc.start()
    back_up(lab.context.database, tmp_path / "backup")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(archive) < (tmp_path / "backup").stat().st_size
