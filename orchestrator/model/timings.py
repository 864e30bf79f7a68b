"""Every duration that scheduling depends on, by name."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self


@dataclass(frozen=True)
class Timings:
    # Our own timings. These follow the poll interval and the call timeout.
    tick: timedelta
    """How late anything that falls due can start."""
    poll: timedelta
    """How often a zone is read while a change there is near."""
    quick_poll: timedelta
    """The same, while one read serves many TPUs."""
    rest_poll: timedelta
    """How often hardware is read while no change is expected."""
    report_poll: timedelta
    """How often the hosts' reports are read."""
    first_retry: timedelta
    longest_retry: timedelta
    longest_zone_retry: timedelta
    """The longest wait before a zone that could not be read is tried again."""
    wakeup_retry: timedelta
    """How long after a wake-up the tick sends it again, in case it was lost."""
    downtime: timedelta
    """A silence of one of our own parts that is longer than this counts as downtime."""
    backstop_trouble: timedelta
    """How long calls to Cloud Tasks may fail before an alarm is raised."""
    call_timeout: timedelta
    lease: timedelta
    """How long one worker has the right to call Google for a TPU."""
    landing_window: timedelta
    """How long after it was sent an unanswered create may still make something."""
    before_offer_ends: timedelta
    """How long before an offer's end the deletion of its TPUs begins, so that they are off it in time."""
    overtaking: timedelta = timedelta(minutes=10)
    """How long small requests may overtake the head of a waitlist, before chips are saved for it."""

    # Google's timings. These do not shrink when we poll more often.
    refusal: timedelta = timedelta(seconds=30)
    """How long a zone usually takes to say that it has no capacity."""
    slowest_refusal: timedelta = timedelta(minutes=15)
    queue_refusal: timedelta = timedelta(minutes=1)
    """How long we make plain creates after Google's queue has refused a request."""
    prompt_queue: timedelta = timedelta(seconds=10)
    """A queue that says within this whether it has capacity is worth waiting for."""
    queue_settling: timedelta = timedelta(seconds=30)
    """A request that is still in Google's queue after this may be there for hours."""
    build: timedelta = timedelta(minutes=5)
    """How long a slow build takes."""
    build_grace: timedelta = timedelta(hours=3)
    """How long past `max_wait` we wait for a build that has begun, or for Google to answer at all."""
    deletion: timedelta = timedelta(minutes=5)
    """How long a delete gets before it is sent again."""
    leftovers: timedelta = timedelta(hours=1)
    """How long after a resource the backstop deletes its parts. While in use, that would fail unseen."""
    stuck_deletion: timedelta = timedelta(minutes=15)
    repair: timedelta = timedelta(minutes=30)
    """How long Google gets to bring back hardware that it has ended."""
    healthy_life: timedelta = timedelta(minutes=10)
    """Hardware that is taken back sooner than this speaks against its zone."""
    capacity_memory: timedelta = timedelta(minutes=5)
    """How long a zone's last answer says anything about its next."""

    # Hosts' timings.
    host_heard: timedelta = timedelta(minutes=1)
    """How often a host's sign of life is noted. One that misses three of these is silent."""
    host_stop: timedelta = timedelta(minutes=1)
    """How long the hosts of a run that has ended get to stop its command."""
    host_join: timedelta = timedelta(minutes=10)
    """How long a host of ready hardware gets to call us, also after a reboot."""
    host_silence: timedelta = timedelta(minutes=30)
    """How long one host of a run may be silent while others are heard."""

    @classmethod
    def of(cls, poll: timedelta, call_timeout: timedelta) -> Self:
        return cls(
            tick=min(poll / 2, timedelta(seconds=0.5)),
            poll=poll,
            quick_poll=poll / 4,
            rest_poll=5 * poll,
            report_poll=15 * poll,
            first_retry=poll,
            longest_retry=150 * poll,
            longest_zone_retry=15 * poll,
            wakeup_retry=5 * poll,
            downtime=max(5 * poll, timedelta(seconds=2)),
            backstop_trouble=30 * poll,
            call_timeout=call_timeout,
            lease=2 * call_timeout,
            landing_window=10 * call_timeout,
            before_offer_ends=2 * poll,
        )
