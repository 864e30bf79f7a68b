"""gcloud's flags that are no field of a request: those that go into `node`, and those that are refused."""

import math
import re
from typing import Any

import click

from tpuyard.cli.common import Decorator, list_option, options, read_pairs, text_option

_NO_ID = "NAME names the TPU, and Google's ids are made from it. For a queued resource, pass --queued."
_NO_DELAY = "The search starts at once: run the command when it should start."
_NO_LOGIN = "The service calls Google as its own account. To choose who you are, run `tpuyard login`."
_NO_LOG = "`tpuyard events` and `tpuyard jobs` show what Google answered."
_OTHER_HOST = "Pass --reservation {}/ID/locations/ZONE/reservations/-."

_INSTEAD = {
    "--node-id": _NO_ID,
    "--node-prefix": _NO_ID,
    "--guaranteed": "Leave it out for on-demand capacity, or pass --reserved.",
    "--min-duration": "Pass --ttl for how long you need the TPU.",
    "--max-run-duration": "Pass --ttl for how long the TPU may live.",
    "--valid-until-time": "Pass --max-wait, with a duration.",
    "--valid-after-duration": _NO_DELAY,
    "--valid-after-time": _NO_DELAY,
    "--workload-type": "Leave it out: --node-count gets slices of Google's default workload type.",
    "--reservation-host-project": _OTHER_HOST.format("projects"),
    "--reservation-host-folder": _OTHER_HOST.format("folders"),
    "--reservation-host-organization": _OTHER_HOST.format("organizations"),
    "--flags-file": "Pass --file, with the fields of a request.",
    "--billing-project": "Pass --project.",
    **dict.fromkeys(["--format", "--flatten", "--user-output-enabled"], "Pass --json."),
    **dict.fromkeys(["--verbosity", "--log-http", "--trace-token"], _NO_LOG),
    **dict.fromkeys(
        ["--account", "--access-token-file", "--configuration", "--impersonate-service-account"], _NO_LOGIN
    ),
}
_MODELS_INSTEAD = {
    "reservation_bound": "Pass --reservation NAME.",
}
_BOOLEANS = {"true": True, "false": False}
_DISK_MODES = {"read-write": "READ_WRITE", "read-only": "READ_ONLY"}
_COUNTED_IN_CORES = ("v2", "v3", "v4", "v5p")  # two to a chip


def _refused(flag: str, instead: str) -> Decorator:
    def refuse(_: object, __: object, value: str | None) -> None:
        if value is not None:
            raise click.UsageError(f"tpuyard has no {flag}. {instead}")

    return click.option(flag, is_flag=False, flag_value="", hidden=True, expose_value=False, callback=refuse)


def _settings(text: str, *keys: str) -> dict[str, str]:
    pairs = read_pairs([text])
    if not pairs or pairs.keys() - keys:
        raise click.BadParameter(f"its keys are {', '.join(keys)}")
    return pairs


def _choice(pairs: dict[str, str], key: str, choices: dict[str, Any]) -> Any:
    if key not in pairs:
        return None
    if (word := pairs[key].strip().lower().replace("_", "-")) not in choices:
        raise click.BadParameter(f"{key} is {' or '.join(choices)}")
    return choices[word]


def _data_disks(_: object, __: object, texts: tuple[str, ...]) -> list[dict[str, Any]] | None:
    disks = [_settings(text, "source", "mode") for text in texts]
    if not all(disk.get("source") for disk in disks):
        raise click.BadParameter("each disk needs source=DISK")
    return [{"source_disk": d["source"], "mode": _choice(d, "mode", _DISK_MODES)} for d in disks] or None


def _networks(_: object, __: object, texts: tuple[str, ...]) -> list[dict[str, Any]] | None:
    return [
        {
            "network": pairs.get("network"),
            "subnetwork": pairs.get("subnetwork"),
            "enable_external_ips": _choice(pairs, "external-ips", _BOOLEANS),
        }
        for pairs in (_settings(text, "network", "subnetwork", "external-ips") for text in texts)
    ] or None


def _boot_disk(_: object, __: object, text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    pairs = _settings(text, "confidential-compute", "kms-key")
    confidential, key = _choice(pairs, "confidential-compute", _BOOLEANS), pairs.get("kms-key")
    if confidential and not key:
        raise click.BadParameter("confidential-compute needs kms-key")
    return {"enable_confidential_compute": confidential, "customer_encryption_key": {"kms_key_name": key}}


def _node_option(flag: str, path: str, help: str, **how: Any) -> Decorator:
    """A flag that sets the field of `node` at a path such as `network_config.queue_count`."""
    return click.option(flag, "node__" + path.replace(".", "__"), help=help, **how)


gcloud_options = options(
    text_option("--topology", metavar="AxB", help="How the chips are laid out, such as 2x4."),
    text_option("--type", metavar="GENERATION", help="With --topology, in place of --accelerator-type."),
    click.option("--best-effort", is_flag=True, help="The same as --queued --preemptible."),
    _node_option(
        "--data-disk",
        "data_disks",
        "A disk to attach. May be repeated.",
        metavar="source=DISK,mode=MODE",
        multiple=True,
        callback=_data_disks,
    ),
    _node_option(
        "--boot-disk",
        "boot_disk_config",
        "With the keys kms-key and confidential-compute.",
        metavar="KEY=VALUE,...",
        callback=_boot_disk,
    ),
    _node_option(
        "--network-config",
        "network_configs",
        "One of several networks, with the keys network, subnetwork and external-ips.",
        metavar="KEY=VALUE,...",
        multiple=True,
        callback=_networks,
    ),
    _node_option("--range", "cidr_block", "The /29 range of its addresses.", metavar="CIDR"),
    _node_option("--queue-count", "network_config.queue_count", "Network queues.", type=int, metavar="N"),
    list_option("--scopes", "node__service_account__scope", metavar="SCOPE", help="The account's scopes."),
    _node_option(
        "--shielded-secure-boot",
        "shielded_instance_config.enable_secure_boot",
        "Use Secure Boot.",
        is_flag=True,
        default=None,
    ),
    _node_option(
        "--autocheckpoint-enabled",
        "autocheckpoint_enabled",
        "Use Autocheckpoint.",
        is_flag=True,
        default=None,
    ),
    # gcloud's way to ask no questions. None are asked here.
    click.option("--quiet", "-q", is_flag=True, hidden=True, expose_value=False),
    *(_refused(flag, instead) for flag, instead in _INSTEAD.items()),
)


def provisioning_model(word: str) -> str:
    """Our word for gcloud's."""
    model = word.strip().lower().replace("-", "_")
    if model in _MODELS_INSTEAD:
        raise click.UsageError(f"tpuyard has no provisioning model {word}. {_MODELS_INSTEAD[model]}")
    return "on_demand" if model == "standard" else model


def take_node_flags(fields: dict[str, Any], saved: dict[str, Any]) -> None:
    """Replaces the flags for Google's Node with `node`, laid over that of the file."""
    _take_topology(fields, saved)
    for flag in [name for name in fields if name.startswith("node__")]:
        value = fields.pop(flag)
        for name in reversed(flag.split("__")[1:]):
            value = {name: value}
        fields["node"] = _merged(fields.get("node", saved.get("node")), value)


def _take_topology(fields: dict[str, Any], saved: dict[str, Any]) -> None:
    from tpuyard.models.fields import googles_type

    if not fields.keys() & {"type", "topology"}:
        return
    if "topology" not in fields and "-" in fields["type"]:
        raise click.UsageError(
            f"Write --accelerator-type {fields['type']}. As in gcloud, --type needs --topology."
        )
    topology = fields.pop("topology", "").strip().lower()
    if not re.fullmatch(r"[0-9]{1,4}(x[0-9]{1,4}){1,2}", topology):
        raise click.UsageError("Pass a --topology such as 2x4, or only --accelerator-type.")
    if family := googles_type(fields.pop("type", "")):
        size = math.prod(map(int, topology.split("x"))) * (2 if family in _COUNTED_IN_CORES else 1)
        fields.setdefault("accelerator_type", f"{family}-{size}")
    elif named := (saved | fields).get("accelerator_type"):
        family = googles_type(str(named)).partition("-")[0]
    else:
        raise click.UsageError("--topology needs --type or --accelerator-type.")
    fields["node__accelerator_config"] = {"type": family.upper().replace("POD", "_POD"), "topology": topology}


def _merged(under: Any, over: Any) -> Any:
    """`over` wins, except where it is None. As for Google, dataDisks and data_disks are one key."""
    from pydantic.alias_generators import to_snake

    if isinstance(over, list):
        return [_merged(None, item) for item in over]
    if not isinstance(over, dict):
        return over
    merged = {to_snake(key): value for key, value in under.items()} if isinstance(under, dict) else {}
    return merged | {key: _merged(merged.get(key), value) for key, value in over.items() if value is not None}
