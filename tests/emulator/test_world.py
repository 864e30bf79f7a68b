import math
from pathlib import Path

import pytest

from emulator.catalogue import ACCELERATORS
from emulator.cloud import Cloud
from emulator.inprocess import InProcessChannel
from emulator.world import World
from tests.support.emulated import client_on, node_spec
from tests.support.examples import examples


def states_after(world, seconds, zones):
    clock = [0]
    cloud = Cloud(world, lambda: clock[0])
    for index, zone in enumerate(zones):
        parent = f"projects/any-{index}/locations/{zone}"
        client_on(InProcessChannel(cloud)).create_node(
            parent=parent, node_id="n", node=node_spec("v5litepod-8")
        )
    clock[0] = seconds
    return [(node.zone, node.state) for node in cloud.nodes()]


def test_the_default_world_builds_anything_anywhere_in_two_to_five_seconds():
    zones = ["us-west4-a", "us-south1-ai1b", "africa-south1-a"]
    assert states_after(World(), 1.99, zones) == [(zone, "CREATING") for zone in zones]
    assert states_after(World(), 5, zones) == [(zone, "READY") for zone in zones]


def test_the_demo_world_has_an_empty_zone():
    demo = World.load(Path(__file__).parents[2] / "emulator/demo.toml")
    assert states_after(demo, 5, ["us-west4-a", "us-east1-c"]) == [("us-east1-c", "READY")]


def test_the_manuals_world_loads_even_as_saved_on_windows(tmp_path):
    [text] = examples("emulator.md", "toml")
    (tmp_path / "world.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert World.load(tmp_path / "world.toml").rules[0].build_seconds == (60, 180)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sead = 1", "sead: Extra"),
        ("[[rules]]\n[[rules]]\ncapacity = -1", "rules.1.capacity"),
        ("[[rules]]\ntype = 'v5e-8'", "rules.0.type: .* v5litepod"),
        ("[[rules]]\nzone = 'us-east5'", "rules.0.zone: .* us-east5-b"),
        ("[[rules]]\nbuild_seconds = [5, 2]", "rules.0.build_seconds: .* shorter"),
        ("[[rules]]\nbuild_seconds = nan", "rules.0.build_seconds"),
        ("seed = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, text, words):
    (tmp_path / "world.toml").write_text(text)
    with pytest.raises(ValueError, match=rf"world\.toml: .*({words})"):
        World.load(tmp_path / "world.toml")


def test_each_types_topology_has_its_chips():
    for each in ACCELERATORS.values():
        assert math.prod(map(int, each.topology.split("x"))) == each.chips
    shapes = {
        name: (ACCELERATORS[name].chips, ACCELERATORS[name].workers)
        for name in ("v5p-128", "v6e-8", "v6e-16")
    }
    assert shapes == {"v5p-128": (64, 16), "v6e-8": (8, 1), "v6e-16": (16, 4)}
