"""`make chaos`: real processes on PostgreSQL and Redis, under load and under faults."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from random import Random

from tests.chaos import runs, verdict
from tests.chaos.cluster import Cluster
from tests.chaos.faults import FAULTS
from tests.chaos.users import Users
from tests.support.servers import wait_for

CALM_SECONDS = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tpus", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=250, help="over which the requests arrive")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random, began = Random(options.seed), time.monotonic()

    with ExitStack() as stack:
        cluster = Cluster(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        outsiders = cluster.create_outsiders()
        users = stack.enter_context(Users(cluster, options.tpus, options.seconds, Random(options.seed)))
        print(f"{'Fault':46} {'Under way':>9} {'Recovered in':>13}")
        for count, (name, fault) in enumerate(cycle(FAULTS.items())):
            if count >= len(FAULTS) and users.have_asked():
                break
            time.sleep(CALM_SECONDS)
            under_way = cluster.under_way()
            fault(cluster, random)
            print(f"{name:46} {under_way:9} {cluster.time_to_recover():11.1f} s", flush=True)

        users.finish()
        wait_for(lambda: verdict.has_settled(cluster), 300, "every TPU to settle")
        violations = verdict.violations(cluster, users)
        violations += runs.violations(cluster.record.read_text(), users.logs())
        users.delete_the_rest()
        wait_for(lambda: not cluster.count("ended_at IS NULL"), 300, "every TPU to end")
        violations += verdict.leftovers(cluster, outsiders)
        warnings = Counter(verdict.gist(line) for line in cluster.logs if line["level"] != "info")

    print("\nLogged:", *(f"{count:6}  {text}" for text, count in warnings.most_common(15)), sep="\n")
    asked = f"{len(users.accepted)} TPUs and {len(users.run_ids)} runs"
    print(f"\n{asked} in {time.monotonic() - began:.0f} s. Replies: {dict(users.replies)}")
    print(*violations[:50] or ["Nothing was lost, doubled, leaked or wrongly deleted."], sep="\n")
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
