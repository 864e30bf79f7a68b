"""Members, their limits and the offers, and the promise that these hold and that everybody gets a turn."""

import json
from collections import Counter
from fnmatch import fnmatchcase

from emulator.catalogue import ACCELERATORS
from orchestrator.accounts import users
from orchestrator.limits import offers
from orchestrator.model.actor import Actor
from tests.simulation.broken import WITHIN_LIMITS, Broken
from tests.simulation.truth import short, tpu_in, zone_of
from tests.support.lab import ADMIN
from tpuyard.models.people import NewOffer, NewUser, Role

MEMBERS = ("ada", "bob", "eve")
GRANT = "us-east5-*"

_OPEN = "SELECT owner, claims FROM tpus WHERE claims != '[]'"
_KINDS = ("reserved", "held", "spare")


class Limits:
    def __init__(self, simulation):
        self.simulation, self.random, self.truth = simulation, simulation.random, simulation.truth
        self.of_member, self.of_offer = {}, {}  # max_chips, by name and by the offer's zones
        self.owners = {}  # by the TPU's name
        self._chips = {}  # of each life of a member's

    def plan(self, size):
        """In half of the runs only the admin asks."""
        random, prepare, unit = self.random, self.simulation.prepare, 8 * (1 + size // 12)
        if random.random() < 0.5:
            return
        for name in MEMBERS[: 1 + size // 3]:
            most = self.of_member[name] = unit * random.choice([1, 2, 4, 100])
            prepare(users.create, NewUser(name=name, role=Role.MEMBER, max_chips=most, max_ttl="never"))
        for zones in (GRANT, "*"):
            self.of_offer[zones] = random.choice([None, unit, 2 * unit, 4 * unit])
            prepare(offers.create, NewOffer(zone=zones, max_chips=self.of_offer[zones]))

    def asker(self, name):
        """Who asks for the TPU of that name."""
        if not self.of_member or self.random.random() < 0.1:
            return ADMIN
        self.owners[name] = self.random.choice(list(self.of_member))
        return Actor(self.owners[name], Role.MEMBER)

    def could_fit(self, name, zone, chips):
        limits = (
            [self.of_member[self.owners[name]], self.of_offer[_offer_in(zone)]] if name in self.owners else []
        )
        return all(most is None or chips <= most for most in limits)

    def born(self, life):
        """With what we have just made, the members' hardware at Google is still within every limit."""
        if not (owner := self.owners.get(tpu_in(life.name))):
            return
        found = (*self.truth.cloud.queued_resources(), *self.truth.cloud.nodes())
        if not (made := next((each for each in found if each.name == life.name), None)):
            return
        self._chips[life] = ACCELERATORS[made.type].chips * len(getattr(made, "nodes", [made]))
        counted = [each for each in dict.fromkeys(self.truth.lives.values()) if self._counts(each)]
        of_owner = [each for each in counted if self.owners[tpu_in(each.name)] == owner]
        of_offer = [each for each in counted if _offer(each) == _offer(life)]
        for lives, most, whose in [
            (of_owner, self.of_member[owner], owner),
            (of_offer, self.of_offer[_offer(life)], f"the offer of {_offer(life)}"),
        ]:
            if most is not None and (chips := sum(map(self._chips.get, lives))) > most:
                names = ", ".join(short(each.name) for each in lives)
                what = f"{whose} has {chips} chips at Google, past its limit of {most}: {names}"
                raise Broken(WITHIN_LIMITS, what, tpu_in(life.name))

    def _counts(self, life):
        """Not what was released, nor a create that landed after its window."""
        ownership = self.simulation.ownership
        ours = life in self._chips and life.owner == life.maker and ownership.ours([life.name])
        return ours and ownership.attempts[life.owner]["phase"] != "closed"

    def check_usage(self):
        """The table that limits go by is the sum of the TPUs' claims."""
        rows, sums = self.simulation.database.rows, Counter()
        for owner, claims in rows(_OPEN):
            for claim in json.loads(claims):
                sums[owner, *claim["pool"], claim["kind"]] += claim["chips"]
        for row in rows("SELECT * FROM usage"):
            for kind in _KINDS:
                sums[*row[:5], kind] -= row[kind]
        if wrong := {key: chips for key, chips in sums.items() if chips}:
            raise Broken(WITHIN_LIMITS, f"the usage table differs from the claims by {wrong}")

    def waiting(self):
        tpus = self.simulation.promises.tpus.values()
        return [tpu for tpu in tpus if (tpu["state"], tpu["reason"]) == ("pending", "limit")]

    def stuck(self):
        """Somebody may wait at a limit only while there is hardware that could be in their way."""
        if not self.simulation.ownership.ours(self.truth.states):
            for tpu in self.waiting():
                return Broken(WITHIN_LIMITS, f"{tpu['name']} never gets its turn", tpu["name"])
        return None


def _offer(life):
    return _offer_in(zone_of(life.name))


def _offer_in(zone):
    return GRANT if fnmatchcase(zone, GRANT) else "*"
