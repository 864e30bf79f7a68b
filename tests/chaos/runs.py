"""Two sweeps that last through the faults, and what their commands recorded against what the logs say."""

from collections import Counter, defaultdict

from tests.chaos.cluster import ZONES
from tests.chaos.hosts import PREFIX

LINES, RUN_SECONDS = 40, 20  # about
# In every other run, worker 0 fails its first try half way, and so the other workers are stopped.
COMMAND = f"""
exec 2> /dev/null
trap 'stopped=1' TERM
record() {{ echo "$1 $TPUYARD_RUN $TPUYARD_TRY $TPUYARD_RANK $printed $PWD" >> "$RECORD"; }}
printed=0 last={LINES}
if (( TPUYARD_INDEX % 2 && TPUYARD_TRY == 1 && TPUYARD_RANK == 0 )); then last={LINES // 2}; fi
record start
while (( printed < last && ! stopped )); do echo "line $((++printed))"; sleep 0.25; done
record end
(( printed == {LINES} ))
"""
HOSTS = {"pod": 4, "one": 1}


def sweeps(record, seconds):
    """The requests. `record` is the file in which each host's command notes its start and its end."""
    count = int(seconds // RUN_SECONDS)
    usual = {"command": COMMAND, "env": {"RECORD": str(record)}, "retries": 1, "zones": ZONES, "ttl": "1h"}
    return [
        usual | {"name": f"{PREFIX}pod", "accelerator_type": "v6e-16", "count": count, "parallel": 1},
        usual | {"name": f"{PREFIX}one", "accelerator_type": "v6e-8", "count": 2 * count, "parallel": 2},
    ]


def read_log(api, run_id):
    """The run as it is now, and the chunks of its log."""
    chunks, page = [], {"cursor": 0, "more": True}
    while page["more"]:
        page = api.get(f"/runs/{run_id}/log", params={"cursor": page["cursor"]}).raise_for_status().json()
        chunks += page["items"]
    return page["run"], chunks


def violations(record, logs):
    """`record` is the text of that file, and `logs` has `read_log`'s answer for each accepted run."""
    found, starts, printed, under_way = [], Counter(), {}, {}
    for line in record.splitlines():
        what, name, number, rank, count, home = line.split(maxsplit=5)
        this = name, int(number), int(rank)
        if what == "end":
            printed[this] = int(count)
            under_way.pop(this, None)
            continue
        starts[this] += 1
        for other, other_home in under_way.items():
            if other_home == home or (other[0] == name and other[1] != this[1]):
                found.append(f"Run twice at once: {_words(this)} began during {_words(other)}")
        under_way[this] = home
    found += [f"Started twice: {_words(this)}" for this, count in starts.items() if count > 1]

    logged = defaultdict(str)
    for run, chunks in logs:
        name, tries = run["name"], 1 + run["index"] % 2
        ranks = range(HOSTS[name.split("-")[1]])
        if (run["state"], run["tries"]) != ("succeeded", tries):
            found.append(f"Lost: {name} is {run['state']} after {run['tries']} tries. {run['message']}")
        elif any(printed.get((name, tries, rank)) != LINES for rank in ranks):
            found.append(f"Untrue: {name} succeeded, and did not finish on every host")
        for chunk in chunks:
            if chunk["worker"] is not None:
                logged[name, chunk["try"], chunk["worker"]] += chunk["text"]
    for this in sorted(printed.keys() | logged.keys()):
        if logged[this] != "".join(f"line {n + 1}\n" for n in range(printed.get(this, 0))):
            found.append(f"Wrong log: {_words(this)} printed {printed.get(this)} lines, not {logged[this]!r}")
    return found


def _words(this):
    return "{}, try {}, worker {}".format(*this)
