"""The cases of the command line. They run in this process, so `startup` is timed apart."""

from tests.support.lab import ZONE

COMMANDS = [
    *["ssh-keys", "ssh-config"],
    *["ls", "ls --json", "ls --mine", "ls --all --limit 100", "ls --all --label run=run-0"],
    *["show {live}", "events {live}", "attempts {live}", "guest-attributes {live}", "jobs", "job {job}"],
    *["logs {with_command}", "wait {live}", "heartbeat {live}", "ssh {live} --dry-run"],
    *[
        "runs",
        "runs --all",
        "cancel {run} --yes",
        "secrets ls",
        "secrets set TOKEN",
        "secrets rm {secret} --yes",
    ],
    *["budgets", "spend --by owner,month"],
    *["capacity", "spend", "audit", "alarms", "whoami", "callback-secret", "service-identity", "zones"],
    *(f"{kind} --zone {ZONE}" for kind in ("accelerator-types", "runtime-versions", "tensorflow-versions")),
    f"reservations --zone {ZONE}",
    f"create {{new}} --accelerator-type v6e-8 --zone {ZONE} --ttl 1h --no-wait",
    f"run --name {{new}} --accelerator-type v6e-8 --zone {ZONE} --ttl 1h --detach -- true",
    "rm {tpu} --yes --no-wait",
    "extend {tpu} --by 1h",
    "update {tpu} --labels a=b --no-wait",
    "release {tpu} --yes",
    *(
        f"{verb} {{tpu}} --no-wait"
        for verb in ("stop", "start", "perform-maintenance", "simulate-maintenance")
    ),
    "reset {queued} --no-wait",
    "reimage {v1} --version 2.12.0 --no-wait",
    *["strays ls", "strays sweep", "strays adopt {stray} --ttl 1h", "strays rm --dead --yes --no-wait"],
    *["users ls", "users show user-1", "users create {new}", "users update {user} --max-chips 8"],
    *["tokens ls", "tokens show {token}", "tokens create {new}", "tokens update {token} {new}"],
    *["offers ls", "offers show {main_offer}", "offers create --project {new}"],
    *["offers update {main_offer} --price 2", "defaults show", "defaults set -"],
    *["hooks ls", "hooks show token", "hooks deliveries token", "hooks try token -", "hooks rotate {hook}"],
    *["hooks create {new} --file -", "hooks update {hook} --key id"],
    *["cleanup-rules ls", "cleanup-rules show nightly", "cleanup-rules preview {rule}"],
    *["cleanup-rules run {rule} --yes", "cleanup-rules update nightly --timezone UTC"],
    "cleanup-rules create {new} --cron '0 0 1 1 *' --action stop --owner user-1",
    *(f"{kind}s rm {{{kind}}} --yes" for kind in ("user", "token", "offer", "hook")),
    "cleanup-rules rm {rule} --yes",
    *["notify --off", "move --from {leaver} --to admin --yes"],
    *["export", "apply --file -"],
]

EXCUSED = {
    **dict.fromkeys(["demo", "up", "web", "worker", "scheduler", "emulator"], "runs until it is stopped"),
    **dict.fromkeys(["backup", "restore", "resume", "migrate"], "rare upkeep, of the whole database"),
    **dict.fromkeys(["login", "logout", "completion", "admin-token"], "sets up this machine, once"),
    "doctor": "its time is Google's",
}
