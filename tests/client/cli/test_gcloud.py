"""A line that was written for gcloud works, or is told what to use."""

import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.lab import ZONE
from tests.support.programs import need
from tpuyard.cli.getting import create

WHERE = f"--zone {ZONE} --ttl 4h --no-wait"
WANTED = f"--accelerator-type v6e-8 {WHERE}"
DISK = f"projects/demo/zones/{ZONE}/disks/data"


def flags_in(part, library):
    if isinstance(part, dict) and "_REF_" in part:
        module, _, key = part["_REF_"].partition(":")
        flags = yaml.load((library / f"{module.replace('.', '/')}.yaml").read_text(), yaml.BaseLoader)
        yield f"--{flags[key]['arg_name']}"
    elif isinstance(part, dict | list):
        for each in part.values() if isinstance(part, dict) else part:
            yield from flags_in(each, library)


@pytest.mark.parametrize("command", ["tpu_vm", "queued_resources"])
def test_every_flag_of_the_installed_gcloud_is_known(command):
    program = need("gcloud", "see https://cloud.google.com/sdk/docs/install")
    library = Path(shutil.which(program)).resolve().parents[1] / "lib"
    tracks = yaml.load((library / f"surface/compute/tpus/{command}/create.yaml").read_text(), yaml.BaseLoader)
    theirs = set(flags_in([track["arguments"]["params"] for track in tracks], library))
    assert "--data-disk" in theirs
    assert theirs - {name for each in create.params for name in each.opts} == set()


def test_flags_become_fields_of_googles_node(cli):
    file = "node: {networkConfig: {canIpForward: true}, cidrBlock: 10.0.0.0/29}"
    flags = (
        f"--data-disk source={DISK},mode=read-only --data-disk source={DISK}2 --scopes a,b --queue-count 4"
        " --range 10.1.0.0/29 --shielded-secure-boot --autocheckpoint-enabled --quiet"
        " --boot-disk confidential-compute=True,kms-key=projects/demo/key"
    )
    assert cli(f"create bert {WANTED} {flags} -f - --json", input=file)["request"]["node"] == {
        "data_disks": [{"source_disk": DISK, "mode": "READ_ONLY"}, {"source_disk": f"{DISK}2"}],
        "service_account": {"scope": ["a", "b"]},
        "network_config": {"can_ip_forward": True, "queue_count": 4},
        "cidr_block": "10.1.0.0/29",
        "shielded_instance_config": {"enable_secure_boot": True},
        "autocheckpoint_enabled": True,
        "boot_disk_config": {
            "enable_confidential_compute": True,
            "customer_encryption_key": {"kms_key_name": "projects/demo/key"},
        },
    }


@pytest.mark.parametrize(
    "flags, fields",
    [
        (f"{WHERE} --type v4 --topology 2x2x2", {"accelerator_type": "v4-16"}),
        (f"{WHERE} --type v5e --topology 2X4", {"accelerator_type": "v5litepod-8"}),
        (f"{WANTED} --topology 2x4", {"node": {"accelerator_config": {"type": "V6E", "topology": "2x4"}}}),
        (f"{WANTED} --best-effort", {"provisioning_model": "preemptible", "queued": True}),
        (f"{WANTED} --provisioning-model STANDARD", {"provisioning_model": "on_demand"}),
        (f"{WANTED} --provisioning-model SPOT --spot", {"provisioning_model": "spot"}),
        (f"{WANTED} --valid-until-duration 6h", {"max_wait": "6h"}),
        (
            f"{WANTED} --network-config network=a,external-ips=true --network-config subnetwork=b",
            {
                "node": {
                    "network_configs": [{"network": "a", "enable_external_ips": True}, {"subnetwork": "b"}]
                }
            },
        ),
    ],
)
def test_gclouds_words_are_understood(cli, flags, fields):
    assert cli(f"create bert {flags} --json")["request"].items() >= fields.items()


@pytest.mark.parametrize(
    "flags, advice",
    [
        ("--node-id bert", "--queued"),
        ("--max-run-duration=4h", "--ttl"),
        ("--guaranteed", "--reserved"),
        ("--format json", "--json"),
        ("--reservation-host-project other", "--reservation projects/"),
        ("--provisioning-model reservation-bound", "--reservation"),
        ("--type v4", "--topology"),
        ("--topology big", "2x4"),
        ("--data-disk mode=read-only", "source="),
        ("--data-disk source=a,mode=rw", "read-write"),
        ("--data-disk source=a,size=1", "source, mode"),
        ("--boot-disk confidential-compute=true", "kms-key"),
    ],
)
def test_a_refusal_says_what_to_use(cli, flags, advice):
    assert advice in cli(f"create bert {WANTED} {flags}", status=2).stderr
