"""Parses each list of arguments on standard input as gcloud would, and runs none. Takes gcloud's folder."""

import json
import sys

sys.path[:0] = [f"{sys.argv[1]}/lib/third_party", f"{sys.argv[1]}/lib"]

from googlecloudsdk import gcloud_main  # noqa: E402

parser, refused = gcloud_main.CreateCLI([]).top_element._parser, []
for arguments in json.load(sys.stdin):
    try:
        parser.parse_args(arguments)
    except (SystemExit, Exception):
        refused.append(arguments)
print(json.dumps(refused))
