"""When the service was down, and what its clock read."""

from datetime import timedelta


class Uptime:
    def __init__(self, simulation):
        self.simulation = simulation
        self.down_until = self.web_down_until = simulation.now
        self.behind = timedelta(0)  # the service's clock, of Google's
        self._outages, self._steps = [], []

    def go_down(self, seconds, whole):
        now = self.simulation.now
        self._outages.append((now, now + seconds, whole))
        self.web_down_until = now + seconds
        if whole:
            self.down_until = now + seconds

    def step_back(self, seconds):
        self._steps.append((self.simulation.now, seconds))
        self.behind += timedelta(seconds=seconds)

    def outages(self, of_web=True):
        """The start and end of each so far that the service's own clock shows to be downtime."""
        simulation = self.simulation
        downtime = simulation.settings.timings.downtime.total_seconds()
        for start, end, whole in self._outages:
            end = min(end, simulation.now)
            hidden = sum(step for at, step in self._steps if start - downtime <= at <= end + simulation.poll)
            if (whole or of_web) and end - start - hidden > downtime + simulation.slack:
                yield start, end

    def up_since(self):
        return max((end for _, end in self.outages()), default=0)

    def up_for(self, since, of_web=True):
        lost = sum(max(0, end - max(start, since)) for start, end in self.outages(of_web))
        return self.simulation.now - since - lost
