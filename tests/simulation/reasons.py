"""Whether the reason for which a TPU ends, or gives up its hardware, is true."""

from emulator.catalogue import ACCELERATORS
from tests.simulation.faults import INTERRUPTIBLE, SMALL_QUOTA
from tests.simulation.truth import on_compute, region_of, tpu_in, variants_of, zone_of
from tpuyard.models.fields import parse_duration

HOUR = 3600
# The emulator's errors, by how far each rules a request out.
IN_ZONE = {"type_not_in_zone", "no_reservation", "unheard_of", "alpha_refused"}
IN_REGION, IN_PROJECT = {"bad_subnetwork"}, {"iam"}
CREDENTIALS, AWAY = {"unauthenticated", "token_refresh"}, {"unavailable", "timeout"}


class Reasons:
    def __init__(self, simulation, tpu, request, names):
        self.simulation, self.truth, self.uptime = simulation, simulation.truth, simulation.uptime
        self.request, self.names, self.story = request, names, simulation.truth.stories[tpu["id"]]
        self.tpu_id = tpu["id"]
        self.variants = variants_of(request)
        self.models = {each["provisioning_model"] for each in self.variants}
        self.timeline = simulation.explanations.timelines[tpu["id"]]
        self.slack, self.now = simulation.slack, simulation.now + simulation.slack
        self.downtime = simulation.settings.timings.downtime.total_seconds()

    def holds(self, reason):
        request, story, truth = self.request, self.story, self.truth
        ready_at = story.adopted_at or min(filter(None, map(truth.first_ready.get, self.names)), default=None)
        max_wait = max_wait_of(request)
        cases = {case for _, case in story.errors}
        match reason:
            case "requested" | "finished" | "command_failed" if (
                request["command"] and self.simulation.has_address and not story.deletion_asked
            ):
                return self.simulation.runs.is_done_with(self.tpu_id)  # how each run ended is checked apart
            case "requested" | "released":
                return story.deletion_asked or story.run in self.simulation.admins.finished_runs
            case "expired" if story.backstop_ran or self.now >= self.simulation.backstop.due_at(self.tpu_id):
                return True
            case "expired":
                return self._run_is_over() or (
                    self.now >= (story.reused_at or ready_at + story.extended_by) + seconds(request["ttl"])
                    and self._could_extend()
                )
            case "abandoned":
                since = max(ready_at, story.heartbeat_at, self.uptime.up_since())
                return self.now >= since + seconds(request["heartbeat_timeout"])
            case "command_failed" if any("Nothing was heard from" in each for each in self.timeline):
                return "nothing, on one host" in story.hosts_said or reason in story.hosts_said
            case "idle" | "finished" | "command_failed":
                return reason in story.hosts_said
            case "preempted":
                return self.was_lost(self.names)
            case "deleted_outside":
                return any(name in truth.deleted_outside for name in self.names)
            case "no_capacity":
                only_outages = cases and cases <= CREDENTIALS and not any(map(truth.births.get, self.names))
                return (
                    self.uptime.up_for(story.asked_at, of_web=False) + self.slack >= max_wait
                    and not only_outages
                )
            case "limit":
                is_bound = tpu_in(request["name"]) in self.simulation.limits.owners
                return is_bound and self.uptime.up_for(story.asked_at, of_web=False) + self.slack >= max_wait
            case "never_ready":
                return self.now >= story.asked_at + max_wait + 3 * HOUR
            case "unauthenticated" | "google_unavailable":
                errors = CREDENTIALS if reason == "unauthenticated" else AWAY
                met = bool(story.met & errors)
                return met and self.now >= story.asked_at + max_wait + 3 * HOUR
            case "rejected":
                return bool(cases & IN_PROJECT) or all(
                    self._ruled_out(each, zone) for each in self.variants for zone in each["zones"]
                )
            case "cleanup_rule":
                return self.simulation.admins.rule_covers(request)
        return False

    def was_lost(self, names):
        """Google took one of them, or a person did and the service could only presume that it was Google."""
        interruptible = bool(self.models & {*INTERRUPTIBLE, "flex_start"})
        patience = 0 if interruptible or any("/queuedResources/" in name for name in names) else HOUR / 2
        presumed = interruptible and any("presumed" in message for message in self.timeline)
        for name in names:
            patience = 0 if on_compute(name) else patience
            first, last = self.truth.terminated.get(name, (None, None))
            if name in self.truth.died or (first and min(last, self.now) + self.slack >= first + patience):
                return True
            if presumed and name in self.truth.deleted_outside and self._had_no_evidence(name):
                return True
        return False

    def _had_no_evidence(self, name):
        """The emulator keeps an operation for each delete, for a day."""
        deleted_at = self.truth.deleted_outside[name]
        return (
            self.simulation.wire.operations_failed_at[zone_of(name)] >= deleted_at
            or self.now > deleted_at + 24 * HOUR
        )

    def _run_is_over(self):
        """Google counts a flex-start run from its nodes' birth, by a clock that may be a minute ahead."""
        born = min(filter(None, map(self.truth.first_built.get, self.names)), default=self.now)
        run = (
            min(seconds(self.request["ttl"]), 600) if self.story.adopted_at else seconds(self.request["ttl"])
        )
        return "flex_start" in self.models and self.now + 60 >= born + run

    def _could_extend(self):
        """A warning may be late by a moment that does not count as downtime, and no more."""
        lead = min(HOUR / 2, seconds(self.request["ttl"]) / 2)
        lead -= min(lead / 2, self.downtime)
        warned_at, is_up = self.story.warned_at, self.uptime.up_since() < self.simulation.now
        return warned_at and is_up and self.uptime.up_for(warned_at) + self.slack >= lead

    def _ruled_out(self, variant, zone):
        accelerator, slices = ACCELERATORS[variant["accelerator_type"]], variant["slices"]
        if not self.simulation.limits.could_fit(tpu_in(variant["name"]), zone, accelerator.chips * slices):
            return True
        cores = accelerator.cores * slices
        if cores > SMALL_QUOTA and (zone, "quota") in self.story.errors:
            return True
        for where, case in self.story.errors:
            if (case in IN_ZONE and where == zone) or (
                case in IN_REGION and region_of(where) == region_of(zone)
            ):
                return True
        homes = {region_of(zone_of(name)) for name in self.names if name in self.truth.first_ready}
        return self.request["on_preemption"] == "recreate_in_region" and bool(homes - {region_of(zone)})


def max_wait_of(request):
    return seconds(request["max_wait"] or ("24h" if request["queued"] else "1h"))


def seconds(duration):
    return parse_duration(duration).total_seconds()
