"""What a check raises."""

STORED, SINGLE, NO_LEAK, NO_WRONG_DELETE, EXPLAINED, ONE_RUN, WITHIN_LIMITS, SETTLES = (
    "Accepted means stored",
    "No duplicates",
    "No leaks",
    "No wrong deletes",
    "Always an explanation",
    "A run runs once at a time, and its log outlives the hardware",
    "Limits hold, and nobody starves",
    "Everything settles",
)


class Broken(BaseException):
    """Not an `Exception`, so that the service cannot swallow it."""

    def __init__(self, promise, what, about=""):
        super().__init__(f"{promise}: {what}")
        self.about = about


def require(condition, promise, tpu, what):
    if not condition:
        raise Broken(promise, f"{tpu['name']} {what}", tpu["name"])
