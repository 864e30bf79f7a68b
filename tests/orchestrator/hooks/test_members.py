"""The member that a hook gets when it names no user."""

from tests.support.hooks import HOOK, Hooked, whole


def test_a_hook_without_a_user_is_bound_by_the_limits_of_members(api):
    assert api.call("PUT", "/defaults", {"max_chips": 16}).status_code == 200
    hook = Hooked(api, fields={"accelerator_type": "tpu"})

    refused = hook.post({"run": 1, "status": "started", "tpu": "v6e-256"})

    assert (refused.status_code, "chips" in refused.json["detail"]) == (422, True)
    assert hook.start(2, tpu="v6e-8")["tpu"]["owner"] == "hook-train"
    assert api.get("/users/hook-train").json["role"] == "member"


def test_a_hook_does_not_take_over_somebody_of_that_name(api):
    api.user("hook-train")
    refused = api.post("/hooks", whole(HOOK))
    assert (refused.status_code, "already a user hook-train" in refused.json["detail"]) == (409, True)
    assert api.post("/hooks", whole(HOOK | {"user": "hook-train"})).status_code == 201


def test_a_hook_made_again_gets_its_member_back_with_the_limits(hook, api):
    api.patch("/users/hook-train", {"max_chips": 4})
    api.delete("/hooks/train")
    assert Hooked(api).post({"run": 1, "status": "started"}).status_code == 422


def test_a_hook_made_again_gets_neither_an_admin_nor_a_namesake(hook, api):
    api.delete("/hooks/train")
    api.patch("/users/hook-train", {"role": "admin"})
    assert api.post("/hooks", whole(HOOK)).status_code == 409

    api.delete("/users/hook-train")
    api.user("hook-train")
    assert api.post("/hooks", whole(HOOK)).status_code == 409


def test_clearing_the_user_gives_a_hook_its_own(api):
    Hooked(api, user="admin")
    assert api.patch("/hooks/train", {"enabled": False}).json["user"] == "admin"
    assert api.patch("/hooks/train", {"user": None}).json["user"] == "hook-train"


def test_a_refused_hook_leaves_no_member(api):
    assert api.post("/hooks", whole(HOOK | {"sender": "standard", "secret": "!"})).status_code == 422
    assert api.get("/users/hook-train").status_code == 404
