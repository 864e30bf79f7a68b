"""The real gcloud, pointed at an emulator and at nothing else."""

import json
import os
import subprocess
from urllib.parse import urlsplit

from tests.support.programs import need


def safe_environment(rest_url, folder):
    """One in which gcloud looks for no credentials. Its settings go in `folder`."""
    (folder / "token").write_text("fake-token")
    emulator = urlsplit(rest_url).netloc
    settings = {
        "CLOUDSDK_CONFIG": str(folder),
        "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE": str(folder / "token"),
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_TPU": f"{rest_url}/",
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE": f"{rest_url}/compute/v1/",
        "CLOUDSDK_CORE_PROJECT": "demo",
        # Each of these two stops a look for a metadata server. Any other look would reach the emulator.
        "CLOUDSDK_METRICS_ENVIRONMENT": "local",
        "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
        "GCE_METADATA_ROOT": emulator,
        "GCE_METADATA_HOST": emulator,
        "GCE_METADATA_IP": emulator,
        "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
        "CLOUDSDK_CORE_DISABLE_PROMPTS": "1",
        "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
        "no_proxy": "127.0.0.1",
    }
    return os.environ | settings


def gcloud_on(rest_url, folder):
    """A function that runs `gcloud WORDS` and gives its output as JSON."""
    program = need("gcloud", "see https://cloud.google.com/sdk/docs/install")
    environment = safe_environment(rest_url, folder)

    def run(words):
        command = [program, *words.split(), "--format=json"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "null")

    return run
