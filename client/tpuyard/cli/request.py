"""The flags that make up a request, named as in gcloud."""

from pathlib import Path
from typing import Any

import click

from tpuyard.cli import gcloud
from tpuyard.cli.common import (
    document,
    file_option,
    given,
    list_option,
    options,
    pairs_option,
    read_pairs,
    switch,
    text_option,
)
from tpuyard.errors import YardError

MODELS = ("spot", "preemptible", "reserved")


change_options = options(
    pairs_option("--labels", "--label", "labels", help="Google Cloud labels."),
    pairs_option("--metadata", help="Instance metadata."),
    pairs_option("--metadata-from-file", metavar="KEY=FILE,...", help="Instance metadata, from files."),
    list_option("--tags", metavar="TAG", help="Network tags."),
    text_option("--description", metavar="TEXT", help="Free text."),
    switch("protected", "Cleanup rules skip it."),
    text_option("--on-preemption", metavar="WHAT", help="delete, recreate or recreate_in_region."),
    text_option("--idle-timeout", metavar="DURATION", help="It is idle after this long with no use."),
    text_option("--on-idle", metavar="WHAT", help="delete or stop, when it is idle."),
    text_option("--stop-at", metavar="CRON", help="When to stop it, such as '0 20 * * *'."),
    text_option("--start-at", metavar="CRON", help="When to start it, such as '0 8 * * MON-FRI'."),
    text_option("--timezone", metavar="ZONE", help="That of those times, such as Europe/Berlin."),
    text_option("--callback-url", metavar="URL", help="Gets signed events."),
)

request_options = options(
    list_option("--accelerator-type", metavar="TYPE", help="Such as v6e-8. Further ones are alternatives."),
    list_option(
        "--zone",
        "--zones",
        "--region",
        "zones",
        metavar="ZONE",
        help="Zones, regions or patterns such as 'us-*', in order.",
    ),
    text_option("--ttl", metavar="DURATION", help="Its life from when it is ready, such as 4h, or never."),
    file_option,
    text_option(
        "--version", "--runtime-version", "runtime_version", metavar="VERSION", help="The software image."
    ),
    *(click.option(f"--{model}", is_flag=True, help=f"Use {model} capacity.") for model in MODELS),
    list_option(
        "--provisioning-model",
        metavar="MODEL",
        help="on_demand, flex_start, or one of the three above. Further ones are alternatives.",
    ),
    click.option(
        "--alternative",
        "--alternatives",
        "alternatives",
        multiple=True,
        callback=lambda _, __, texts: [_alternative(text) for text in texts if text] if texts else None,
        metavar="FIELD=VALUE,...",
        help="What else would do, such as provisioning-model=on_demand,after=30m. May be repeated.",
    ),
    text_option("--on-limit", metavar="WHAT", help="refuse or wait, when a limit on chips has no room."),
    text_option("--api", metavar="API", help="tpu, or compute for Compute Engine, which TPU7x implies."),
    text_option("--reservation", metavar="NAME", help="The reservation to draw on."),
    switch("queued", "Ask through a queued resource. By default tpuyard chooses."),
    click.option("--node-count", "--slices", "slices", type=int, metavar="N", help="Slices, for Multislice."),
    click.option("--race", type=int, metavar="N", help="Try this many at once. By default tpuyard chooses."),
    text_option(
        "--max-wait",
        "--valid-until-duration",
        "max_wait",
        metavar="DURATION",
        help="How long to try for capacity.",
    ),
    text_option(
        "--heartbeat-timeout", metavar="DURATION", help="Delete it after this long with no heartbeat."
    ),
    pairs_option(
        "--env", metavar="NAME=VALUE", split=False, help="A variable for the command. May be repeated."
    ),
    list_option(
        "--secret", "secrets", metavar="NAME", help="One of your secrets, as a variable for the command."
    ),
    click.option("--retries", type=int, metavar="N", help="Start a command that fails again, up to N times."),
    text_option("--keep-on-failure", metavar="DURATION", help="How long it stays after its command failed."),
    text_option("--project", metavar="PROJECT", help="The Google Cloud project."),
    change_options,
    text_option("--startup-script", metavar="FILE", help="Runs as root on every host at each boot."),
    text_option("--network", metavar="NAME", help="The VPC network."),
    text_option("--subnetwork", metavar="NAME", help="The subnetwork."),
    switch("internal-ips", "Give the hosts no external addresses."),
    text_option("--service-account", metavar="EMAIL", help="The account that the hosts run as."),
    text_option("--tensorflow-version", metavar="VERSION", help="Makes a TPU Node of the v1 API."),
    gcloud.gcloud_options,
)


def request_from(flags: dict[str, Any]) -> dict[str, Any]:
    """The file's fields and the typed flags. Labels, metadata, env and `node` of both are merged."""
    from tpuyard.models.request import MAP_FIELDS

    fields = given(flags)
    _take_hardware(fields)
    for name, equals, _ in (each.partition("=") for each in fields.get("secrets", [])):
        if equals:
            raise click.UsageError(
                f"--secret takes a name alone. Store its value with `tpuyard secrets set {name}`."
            )
    if "startup_script" in fields:
        fields["startup_script"] = _read(fields["startup_script"])
    for key, path in fields.pop("metadata_from_file", {}).items():
        if key in fields.setdefault("metadata", {}):
            raise click.UsageError(f"The metadata key {key!r} is given twice.")
        fields["metadata"][key] = _read(path)

    saved = document(fields.pop("file", None))
    gcloud.take_node_flags(fields, saved)
    for name in MAP_FIELDS:
        if name in fields and isinstance(saved.get(name), dict):
            fields[name] = saved[name] | fields[name]
    return saved | fields


def _take_hardware(fields: dict[str, Any]) -> None:
    """The first type and model are the request's. Then come every type of that model, and of the next."""
    types, models = list(dict.fromkeys(fields.pop("accelerator_type", []))), _take_models(fields)
    reservation = fields.pop("reservation", None) if "reserved" in models else None
    choices = [
        given(
            {
                "accelerator_type": type or None,
                "provisioning_model": model or None,
                "reservation": reservation if model == "reserved" else None,
            }
        )
        for model in models or [""]
        for type in types or [""]
    ]
    fields |= choices[0]
    if choices[1:]:
        changes = [dict(each.items() - choices[0].items()) for each in choices[1:]]
        fields["alternatives"] = changes + fields.get("alternatives", [])


def _take_models(fields: dict[str, Any]) -> list[str]:
    listed = list(dict.fromkeys(map(gcloud.provisioning_model, fields.pop("provisioning_model", []))))
    flagged = {model for model in MODELS if fields.pop(model, False)}
    if fields.pop("best_effort", False):
        flagged.add("preemptible")
        fields.setdefault("queued", True)
    if flagged and len(models := sorted(flagged.union(listed))) > 1:
        raise click.UsageError(
            f"Choose one provisioning model, not {' and '.join(models)}. "
            "For alternatives, list them in order in --provisioning-model."
        )
    return listed or list(flagged) or (["reserved"] if "reservation" in fields else [])


def _alternative(text: str) -> dict[str, Any]:
    """Its keys may be spelled as flags or as fields."""
    fields: dict[str, Any] = {key.replace("-", "_"): to for key, to in read_pairs([text]).items()}
    if zones := [fields.pop(name) for name in ("zone", "zones") if name in fields]:
        fields["zones"] = ",".join(zones).replace(",", " ").split()
    if "provisioning_model" in fields:
        fields["provisioning_model"] = gcloud.provisioning_model(fields["provisioning_model"])
    return fields


def _read(path: str) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise YardError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise YardError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
