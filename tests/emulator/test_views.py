import pytest
from google.api_core import exceptions as google

from tests.support.emulated import PARENT, ZONE, Emulated, parent_in


def ids(nodes):
    return [node.name.rpartition("/")[2] for node in nodes]


def test_pages_hold_a_hundred_at_most(api):
    for index in range(201):
        api.create(f"n{index}")
    for size in (0, 1000):
        pages = api.v2.list_nodes({"parent": PARENT, "page_size": size}).pages
        assert [len(page.nodes) for page in pages] == [100, 100, 1]


def test_a_token_misses_and_repeats_nothing_while_nodes_come_and_go():
    api = Emulated(page_size=2)
    for id in "bcdef":
        api.create(id)
    pages = api.v2.list_nodes(parent=PARENT).pages
    assert ids(next(pages).nodes) == ["b", "c"]
    api.cloud.delete("b", at_once=True)
    api.cloud.delete("c", at_once=True)
    api.create("a")
    assert [ids(page.nodes) for page in pages] == [["d", "e"], ["f"]]


def test_a_token_works_only_for_its_own_list():
    api = Emulated(page_size=1)
    api.create("a")
    api.create("b")
    for token in (api.v2.list_nodes(parent=PARENT).next_page_token, "é"):
        with pytest.raises(google.InvalidArgument, match="page token"):
            api.v2.list_nodes({"parent": parent_in("us-east5-a"), "page_token": token})


def test_a_dash_lists_the_projects_zones_and_names_those_it_could_not_reach():
    api = Emulated(page_size=1)
    for id, zone in {"a": "us-east5-a", "b": ZONE, "c": "us-west9-c", "d": "us-west9-c"}.items():
        api.create(id, zone)
    api.cloud.configure(zone=ZONE, access="unreachable")
    pager = api.v2.list_nodes(parent=parent_in("-"))
    assert (ids(pager), pager.unreachable) == (["a", "c", "d"], [ZONE])
    assert not ids(api.v2.list_nodes(parent="projects/other/locations/-"))
    assert api.v2.list_nodes(parent=PARENT).unreachable == [ZONE]
    with pytest.raises(google.ServiceUnavailable):
        api.node("b")


def test_a_forbidden_zone_refuses_with_googles_reason(api):
    api.cloud.configure(zone=ZONE, access="forbidden")
    with pytest.raises(google.PermissionDenied) as refusal:
        api.v2.list_nodes(parent=PARENT)
    assert refusal.value.reason == "LOCATION_POLICY_VIOLATED"


def test_the_catalogue_can_be_filtered_and_ordered(api):
    request = {"parent": PARENT, "filter": 'type="v6e-1*"', "order_by": "name desc"}
    assert [each.type_ for each in api.v2.list_accelerator_types(request)] == ["v6e-16", "v6e-128", "v6e-1"]
