import pytest

from orchestrator.model.errors import Invalid
from orchestrator.tpus import commands
from tests.support.web import refused
from tpuyard.models.request import TpuChange

FULL = "x" * 256 * 1024


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"metadata": {"a": "é" * 140_000}}, "256 KB"),
        ({"metadata": {"a": FULL, "b": FULL}}, "512 KB"),
        ({"metadata": {"a": FULL, "b": FULL[:-100]}, "startup_script": "x" * 100}, "512 KB"),
        ({"metadata": {"startup-script": FULL}, "command": "true"}, "256 KB"),
    ],
)
def test_metadata_that_google_would_refuse_is_refused_at_once(lab, fields, limit):
    with pytest.raises(Invalid, match=limit):
        lab.ask(**fields)
    lab.ask(**fields | {"metadata": {}})
    with pytest.raises(Invalid, match=limit):
        lab.do(commands.change, "bert", TpuChange(metadata=fields["metadata"]))


def test_the_defaults_count_towards_the_limit(api):
    assert "512 KB" in refused(api.put("/defaults", {"metadata": {"a": FULL, "b": FULL}}), 422)
    api.put("/defaults", {"metadata": {"a": FULL}})
    assert "512 KB" in refused(api.ask(metadata={"b": FULL}), 422)
    assert api.ask(metadata={"b": FULL[:-3]}).status_code == 202


def test_the_agent_counts_towards_the_limit_where_every_tpu_gets_it(lab):
    script = {"startup-script": FULL[:-1000]}
    lab.ask(name="without", metadata=script)
    lab.settings.host_url = "https://yard.example.org"
    with pytest.raises(Invalid, match="256 KB"):
        lab.ask(metadata=script)
