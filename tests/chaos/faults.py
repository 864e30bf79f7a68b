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


def kill_agents(cluster, random):
    """Several times, so as to meet them at different points of a try."""
    for _ in range(4):
        time.sleep(random.uniform(1, 3))
        cluster.hosts.kill_agents()


def kill_everything(cluster, _):
    cluster.hosts.kill_agents()
    kill_in_mid_call(cluster, cluster.processes)


FAULTS = {
    "kill -9 a worker": lambda c, random: kill_in_mid_call(c, random.sample(c.workers, 1)),
    "kill -9 the web process that hosts call": lambda c, _: c.kill_and_start(c.webs[:1], DOWN_SECONDS),
    "kill -9 every agent": kill_agents,
    "kill -9 both schedulers": lambda c, _: c.kill_and_start(c.schedulers, DOWN_SECONDS),
    "SIGSTOP two workers past their leases": lambda c, random: pause(
        random.sample(c.workers, 2), PAST_A_LEASE
    ),
    "SIGSTOP Redis": lambda c, _: pause([c.redis], DOWN_SECONDS),
    "flush Redis": lambda c, _: c.redis.client.flushall(),
    "kill -9 Redis, which comes back empty": lambda c, _: crash(c.redis),
    "crash PostgreSQL": lambda c, _: crash(c.postgres),
    "lose Google's replies to creates and deletes": lose_replies,
    "kill -9 all seven processes and the agents": kill_everything,
}
