"""What is written by hand for each field of a request. The form's boxes are in web/pages/test_ask.py."""

from pathlib import Path

import pytest

from tpuyard.cli import main
from tpuyard.fields import AlternativeFields, ChangeFields, RequestFields
from tpuyard.models.request import Alternative, TpuChange, TpuRequest

FIELDS = set(TpuRequest.model_fields)


@pytest.mark.parametrize(
    "keywords, fields",
    [
        (RequestFields, FIELDS - {"name", "accelerator_type"}),  # those two are positional
        (AlternativeFields, set(Alternative.model_fields)),
        (ChangeFields, set(TpuChange.model_fields)),
    ],
)
def test_each_field_is_a_keyword(keywords, fields):
    assert keywords.__optional_keys__ == fields, f"see {keywords.__name__} in client/tpuyard/fields.py"


def test_each_field_has_a_flag():
    flags = {param.name for param in main.commands["create"].params}
    # gcloud's flags fill the parts of `node`.
    assert FIELDS - flags == {"node"}, "add it to request_options in client/tpuyard/cli/request.py"


def test_each_field_is_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/requests.md").read_text()
    assert {name for name in FIELDS if f"`{name}`" not in page} == set(), "list it in docs/requests.md"
