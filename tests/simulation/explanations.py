"""A TPU always says what it waits for, and passes on what Google said when a call or an operation failed."""

import re
from collections import defaultdict

from tests.simulation.broken import EXPLAINED, require


class Explanations:
    def __init__(self):
        self.timelines = defaultdict(list)  # the messages of each TPU's events
        self._owed = defaultdict(list)

    def owe(self, tpu, call, message):
        words = re.sub(r" ?\[EID: \w+\]", "", message)
        if words not in tpu["message"]:
            self._owed[tpu["id"]].append((words, call))

    def after_commit(self, tpu):
        require(tpu["message"], EXPLAINED, tpu, "has no message")
        require(tpu["reason"] or tpu["state"] in ("ready", "stopped"), EXPLAINED, tpu, "has no reason")
        if tpu["reason"] in ("accepted", "paced", "retrying", "no_capacity") and not tpu["ending"]:
            require(tpu["next_try_at"], EXPLAINED, tpu, "does not say when the next try is")
        if owed := self._owed.get(tpu["id"]):
            owed[:] = [(words, call) for words, call in owed if words not in tpu["message"]]

    def audit(self, tpu):
        for words, call in self._owed[tpu["id"]]:
            told = any(words in message for message in self.timelines[tpu["id"]])
            require(
                told or not call.was_heard(), EXPLAINED, tpu, f"never says that {call.method} met: {words}"
            )
