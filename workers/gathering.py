"""A message or a transaction costs much the same for one TPU as for many, so a burst should share them."""

import time

SECONDS_EACH = 0.015
LONGEST_SECONDS = 0.06


def gather(last_batch: int) -> None:
    """Pauses so that the next batch fills: the larger the last one, the longer. A lone TPU never waits."""
    time.sleep(min(SECONDS_EACH * (last_batch - 1), LONGEST_SECONDS))
