"""Users, tokens, offers, defaults, cleanup rules and hooks."""

from itertools import islice
from typing import Any

import click

from tpuyard.cli import output
from tpuyard.cli.common import (
    Group,
    call,
    confirm,
    connect,
    document,
    given,
    items,
    limit_option,
    options,
    pairs_option,
    switch,
    text_option,
    yes_option,
)
from tpuyard.cli.fleet import project_option
from tpuyard.cli.looking import TPU_COLUMNS, as_rows
from tpuyard.cli.resources import resource

new_name = click.argument("name", required=False)
max_chips = click.option("--max-chips", type=int, metavar="N", help="The most chips held at once.")

users = resource(
    "users",
    "user",
    "Manage users, their roles and their limits.",
    "name role max_chips max_ttl budget created_at",
    options(
        text_option("--role", metavar="ROLE", help="viewer, member or admin."),
        max_chips,
        text_option("--max-ttl", metavar="DURATION", help="The longest life of a TPU."),
        click.option("--budget", type=float, metavar="DOLLARS", help="For a calendar month."),
    ),
    new_name,
)

tokens = resource(
    "tokens",
    "token",
    "Manage API tokens. A new one is shown once.",
    "id name user created_at expires_at",
    new_name,
    options(
        text_option("--user", metavar="USER", help="Whose it is. By default, yours."),
        text_option("--ttl", metavar="DURATION", help="How long it works."),
    ),
    key="ID",
)

offers = resource(
    "offers",
    "offer",
    "Manage what members may ask for.",
    "id name project zone type=accelerator_type model=provisioning_model max_chips price until",
    options(
        *(
            text_option(f"--{name}", metavar="PATTERN", help="May hold * and ?.")
            for name in ("project", "zone", "accelerator-type", "provisioning-model")
        ),
        max_chips,
        click.option("--price", type=float, metavar="DOLLARS", help="For a chip-hour."),
        text_option("--name", metavar="NAME", help="For people and reports."),
        text_option("--until", metavar="TIME", help="When it ends, such as 2027-03-31."),
    ),
    options(),
    key="ID",
)

rules = resource(
    "cleanup-rules",
    "cleanup rule",
    "Manage rules that delete or stop TPUs on a schedule.",
    "name action match schedule next_run_at last_run.touched last_run.skipped last_run.failed",
    options(
        text_option("--cron", metavar="CRON", help="Such as '0 22 * * MON-FRI'."),
        text_option("--timezone", metavar="ZONE", help="Such as Europe/Berlin."),
        text_option("--action", metavar="ACTION", help="delete or stop."),
        pairs_option("--label", "--labels", "match__labels", help="TPUs with all of these labels."),
        text_option("--owner", "match__owner", metavar="USER", help="This user's TPUs."),
        text_option("--older-than", "match__older_than", metavar="DURATION", help="TPUs older than this."),
    ),
    new_name,
)


@rules.command()
@click.argument("name")
@output.json_option
def preview(name: str) -> None:
    """List the TPUs that a rule would touch now."""
    output.listing(as_rows(_would_touch(name)), TPU_COLUMNS, "It would touch no TPU now.")


@rules.command()
@options(click.argument("name"), yes_option, output.json_option)
def run(name: str, yes: bool) -> None:
    """Run a rule now."""
    if not yes:
        if tpus := _would_touch(name):
            output.table(as_rows(tpus, table=True), TPU_COLUMNS, err=True)
        confirm(f"Run {name}, which would now touch {len(tpus)}?", yes)
    output.details(call("POST", "cleanup-rules", name, "run"))


def _would_touch(rule: str) -> list[Any]:
    """Also notes the TPUs that the rule would skip."""
    from tpuyard.models.tpus import Tpu
    from tpuyard.replies import parse

    pages = [call("GET", "cleanup-rules", rule, "preview")]
    while pages[-1]["next"]:
        pages.append(call("GET", "cleanup-rules", rule, "preview", cursor=pages[-1]["next"]))
    for page in pages:
        for tpu in page["skipped"]:
            output.note(f"It would skip {tpu['name']}. {tpu['reason']}")
    return [parse(Tpu, tpu) for page in pages for tpu in page["items"]]


def _how_to_call(hook: dict[str, Any]) -> str:
    header = ', with the header "Authorization: Bearer SECRET"' if hook["sender"] == "token" else ""
    once = " The secret is not shown again." if hook.get("secret") else ""
    return f"Have the pipeline POST {connect().api.url}/hooks/{hook['name']}{header}.{once}"


hooks = resource(
    "hooks",
    "hook",
    "Manage the webhooks through which pipelines get TPUs.",
    "name sender user enabled created_at",
    options(
        *(
            text_option(f"--{name}", metavar="JMESPATH", help=help)
            for name, help in {
                "key": "Names the run.",
                "provision-when": "True when the run needs its TPU.",
                "teardown-when": "True when the run is over.",
                "filter": "Every delivery must pass this.",
            }.items()
        ),
        text_option("--user", metavar="USER", help="Who owns its TPUs. By default, a member hook-NAME."),
        switch("enabled", "Whether it starts TPUs."),
    ),
    options(new_name, text_option("--sender", metavar="SENDER", help="Such as token, github or gitlab.")),
    next_step=_how_to_call,
)


@hooks.command("try")
@click.argument("name")
@click.argument("payload", type=click.File("rb"))
@pairs_option("--header", "headers", metavar="NAME=VALUE", split=False, help="A header of the delivery.")
@output.json_option
def try_hook(name: str, payload: Any, headers: dict[str, str] | None) -> None:
    """Say what a hook would do with the PAYLOAD file, without doing it."""
    answer = call("POST", "hooks", name, "try", body={"payload": document(payload), "headers": headers or {}})
    output.details(answer, answer | {"tpu": answer["tpu"] and answer["tpu"]["name"]})
    output.note("Nothing was done. That is how the hook would answer.")
    if answer["outcome"] == "rejected":
        click.get_current_context().exit(1)


@hooks.command()
@click.argument("name")
@text_option("--overlap", metavar="DURATION", help="How long the old secret still works.")
@output.json_option
def rotate(name: str, **fields: str | None) -> None:
    """Give a hook a new secret."""
    output.details(call("POST", "hooks", name, "rotate", body=given(fields)))


@hooks.command()
@click.argument("name")
@text_option("--outcome", metavar="OUTCOME", help="Such as rejected.")
@options(limit_option, output.json_option)
def deliveries(name: str, outcome: str | None, limit: int) -> None:
    """List a hook's deliveries, newest first."""
    found = items("hooks", name, "deliveries", outcome=outcome)
    output.listing(islice(found, limit), "time=at outcome key reason")


defaults = Group("defaults", help="Manage the defaults for requests and limits.")


@defaults.command("show")
@output.json_option
def show_defaults() -> None:
    """Show them."""
    output.details(call("GET", "defaults"))


@defaults.command("set")
@click.argument("file", type=click.File("rb"))
@output.json_option
def set_defaults(file: Any) -> None:
    """Set those that a YAML or JSON file names. Null removes one, and the others stay."""
    output.details(call("PATCH", "defaults", body=document(file)))


@click.command()
@output.json_option
def callback_secret() -> None:
    """Print the key that signs callbacks."""
    answer = call("GET", "callback-secret")
    output.say(answer, answer["secret"])


@click.command()
@options(project_option, output.json_option)
def service_identity(project: str | None) -> None:
    """Make and print a project's TPU service account."""
    answer = call("POST", "service-identity", project=project)
    output.say(answer, answer["email"])


COMMANDS = [users, tokens, offers, defaults, rules, hooks, callback_secret, service_identity]
