"""Each fault returns at the moment that its cause is gone."""

import signal
import time

DOWN_SECONDS = 5
PAST_A_LEASE = 15


def pause(processes, seconds):
    for each in processes:
        each.process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    for each in processes:
        each.process.send_signal(signal.SIGCONT)


def crash(server):
    server.kill()
    time.sleep(DOWN_SECONDS)
    server.start()


def kill_in_mid_call(cluster, victims):
    """For a moment Google is slow to answer, so that the workers die with calls under way."""
    for method in ("*Node", "*Instance", "*Group", "*Template", "*Policy"):
        cluster.emulator.cloud.inject(action="delay", method=method, seconds=0.5, times=None)
    time.sleep(1)
    cluster.kill_and_start(victims, DOWN_SECONDS)
    cluster.emulator.cloud.clear_faults()


def lose_replies(cluster, _):
    cluster.emulator.cloud.inject(action="drop_reply", method="Create*", times=20)
    cluster.emulator.cloud.inject(action="drop_reply", method="Delete*", times=20)
    time.sleep(DOWN_SECONDS)
    cluster.emulator.cloud.clear_faults()


FAULTS = {
    "kill -9 a worker": lambda c, random: kill_in_mid_call(c, random.sample(c.workers, 1)),
    "kill -9 a web process": lambda c, random: c.kill_and_start(random.sample(c.webs, 1), DOWN_SECONDS),
    "kill -9 both schedulers": lambda c, _: c.kill_and_start(c.schedulers, DOWN_SECONDS),
    "SIGSTOP two workers past their leases": lambda c, random: pause(
        random.sample(c.workers, 2), PAST_A_LEASE
    ),
    "SIGSTOP Redis": lambda c, _: pause([c.redis], DOWN_SECONDS),
    "flush Redis": lambda c, _: c.redis.client.flushall(),
    "kill -9 Redis, which comes back empty": lambda c, _: crash(c.redis),
    "crash PostgreSQL": lambda c, _: crash(c.postgres),
    "lose Google's replies to creates and deletes": lose_replies,
    "kill -9 all seven processes": lambda c, _: kill_in_mid_call(c, c.processes),
}
