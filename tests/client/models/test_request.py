from datetime import timedelta

import pytest
from pydantic import ValidationError

from tpuyard.models.fields import field_errors, format_duration, parse_duration
from tpuyard.models.request import TpuChange, TpuRequest

GOOD = {"name": "bert-7", "accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "4h"}


def test_case_and_space_do_not_matter():
    typed = {"name": " Bert-7 ", "accelerator_type": "V6E-8\n", "zones": [" US-east5-B", "us-east5-b"]}
    assert TpuRequest(**typed, ttl=" 4H", provisioning_model="On-Demand") == TpuRequest(**GOOD)


@pytest.mark.parametrize(
    ("text", "seconds"), [("0.2s", 0.2), ("90m", 5400), ("1h30m", 5400), ("2d", 172_800), ("4 hours", 14_400)]
)
def test_durations(text, seconds):
    assert (
        parse_duration(text)
        == parse_duration(format_duration(parse_duration(text)))
        == timedelta(seconds=seconds)
    )


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("ttl", ttl) for ttl in (4, "4", "-1h", "1:30", "0s", "4000d", "9" * 400 + "h", "", None, True)),
        *(("name", name) for name in ("7up", "a" * 41, "a_b", "é", "a\nb")),
        *(("zones", zones) for zones in ([], "us-east5-b", ["us east5"], ["us-east5-b/../x"], ["-"])),
        *(("labels", labels) for labels in ({"v": "1.5"}, {"Team": "x"}, {"tpuyard-owner": "x"})),
        ("description", "a\0b"),
        ("node", {"a": ["\ud800"]}),
        ("callback_url", "file:///etc/passwd"),
        ("reservation", "grant"),
        ("colour", "blue"),
    ],
)
def test_a_bad_field_is_named(field, value):
    with pytest.raises(ValidationError) as refusal:
        TpuRequest(**GOOD | {field: value})
    assert [name.split(".")[0] for name in field_errors(refusal.value)] == [field]


def test_slices_imply_queued():
    assert TpuRequest(**GOOD, slices=2).queued


def test_a_v1_node_cannot_have_what_v1_lacks():
    with pytest.raises(ValidationError, match="cannot have command, spot"):
        TpuRequest(**GOOD, tensorflow_version="2.12.0", command="true", provisioning_model="spot")


@pytest.mark.parametrize("field", ["ttl", "max_wait", "keep_on_failure"])
@pytest.mark.parametrize("text", ["1M", "6 M", "2d 1M"])
def test_a_capital_m_may_be_months(field, text):
    with pytest.raises(ValidationError, match="minutes or months"):
        TpuRequest(**GOOD | {field: text})


@pytest.mark.parametrize("text", ["1H30M", "90 Minutes", "90MIN", "89M60S"])
def test_capitals_that_can_only_be_minutes_are_read(text):
    assert parse_duration(TpuRequest(**GOOD | {"ttl": text}).ttl) == timedelta(minutes=90)


def test_scripts_in_metadata_get_unix_line_ends():
    typed = {
        "startup-script": "a\r\n",
        "shutdown-script": "\ufeffb\r\n",
        "job": "#!/bin/sh\r\n",
        "csv": "c\r\n",
    }
    sent = {"startup-script": "a\n", "shutdown-script": "b\n", "job": "#!/bin/sh\n", "csv": "c\r\n"}
    assert TpuRequest(**GOOD, metadata=typed).metadata == TpuChange(metadata=typed).metadata == sent
