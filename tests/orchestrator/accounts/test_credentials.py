import pytest

from orchestrator.accounts import sessions, tokens, users
from orchestrator.model.actor import Actor
from orchestrator.model.errors import CannotStart, Invalid
from orchestrator.tpus.unit_of_work import unit_of_work
from tpuyard.models.people import NewToken, NewUser, Role, UserChange

ADA = Actor("ada@lab.example", Role.MEMBER)


def within(lab, function, *args):
    with unit_of_work(lab.context) as tx:
        return function(tx, *args)


def holder(lab, kind, secret):
    return lab.read(kind.authenticate, secret, lab.clock())


def test_the_starting_token_replaces_the_one_before(lab):
    assert not tokens.admin_has_token(lab.context)
    tokens.ensure_admin(lab.context, "first")
    session = within(lab, sessions.start_with_token, "first")
    made = lab.do(tokens.issue, NewToken(name="ci")).token
    tokens.ensure_admin(lab.context, "first\n")
    assert tokens.admin_has_token(lab.context)
    assert holder(lab, sessions, session) == Actor("admin", Role.ADMIN)

    tokens.ensure_admin(lab.context, "second")
    assert [bool(holder(lab, tokens, each)) for each in ("first", "second", made)] == [False, True, True]
    assert holder(lab, sessions, session) is None
    with pytest.raises(CannotStart):
        tokens.ensure_admin(lab.context, " ")


def test_only_a_new_starting_token_undoes_a_demotion(lab):
    tokens.ensure_admin(lab.context, "first")
    lab.do(users.create, NewUser(name="root", role="admin"))
    lab.do(users.change, "admin", UserChange(role="viewer"))
    for token, role in (("first", Role.VIEWER), ("second", Role.ADMIN)):
        tokens.ensure_admin(lab.context, token)
        assert holder(lab, tokens, token).role == role


def test_a_verified_address_finds_or_makes_its_user(lab):
    assert within(lab, users.for_address, "Ada@Lab.example") == ADA
    lab.do(users.change, ADA.name, UserChange(role="viewer"))
    assert within(lab, users.for_address, ADA.name).role == Role.VIEWER
    with pytest.raises(Invalid):
        within(lab, users.for_address, "admin")


def test_a_session_ends_by_sign_out_age_or_removal(lab):
    lab.do(users.create, NewUser(name=ADA.name))
    old = within(lab, sessions.start_for, ADA)
    lab.clock.now += sessions.LIFETIME
    assert holder(lab, sessions, old) is None

    left, kept = (within(lab, sessions.start_for, ADA) for _ in range(2))
    within(lab, sessions.end, left)
    assert (holder(lab, sessions, left), holder(lab, sessions, kept)) == (None, ADA)
    assert holder(lab, tokens, kept) is None

    lab.do(users.remove, ADA.name)
    lab.do(users.create, NewUser(name=ADA.name))
    assert holder(lab, sessions, kept) is None


def test_a_session_ends_with_its_token(lab):
    lab.do(users.create, NewUser(name=ADA.name))
    revoked, brief = (lab.do(tokens.issue, NewToken(name="x", ttl="1h"), actor=ADA) for _ in range(2))
    first, second = (within(lab, sessions.start_with_token, each.token) for each in (revoked, brief))
    lab.do(tokens.revoke, revoked.id)
    assert (holder(lab, sessions, first), holder(lab, sessions, second)) == (None, ADA)
    lab.outage("1h")
    assert holder(lab, sessions, second) is None
    assert within(lab, sessions.start_with_token, brief.token) is None
