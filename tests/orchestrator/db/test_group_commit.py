import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event

from orchestrator.db.database import Database
from orchestrator.db.group_commit import once_per_group
from tests.support.servers import wait_for


@pytest.fixture
def database(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/test.db")
    with database.write() as connection:
        connection.exec_driver_sql("CREATE TABLE numbers (n INTEGER)")
    yield database
    database.engine.dispose()


def stored(database):
    with database.read() as connection:
        return sorted(connection.exec_driver_sql("SELECT n FROM numbers").scalars())


def write_at_once(database, numbers):
    """Each thread stores a number, and fails after that if it is negative. Returns what each then reads."""

    def insert(connection, number):
        connection.exec_driver_sql(f"INSERT INTO numbers VALUES ({number})")
        if number < 0:
            raise ValueError(number)
        return number

    def writer(number):
        assert database.write_in_group(lambda connection: insert(connection, number)) == number
        return stored(database)

    with ThreadPoolExecutor(len(numbers)) as threads, database.write():
        outcomes = [threads.submit(writer, number) for number in numbers]
        wait_for(lambda: len(database._group._waiting) == len(numbers))
    return outcomes


def test_writers_that_wait_share_one_commit_and_return_only_after_it(database):
    committers = []
    event.listen(database.engine, "commit", lambda _: committers.append(threading.current_thread()))

    outcomes = write_at_once(database, [1, 2, 3])

    assert [outcome.result() for outcome in outcomes] == [[1, 2, 3]] * 3
    assert len([each for each in committers if each is not threading.current_thread()]) == 1


@pytest.mark.parametrize("numbers", [[-1], [-1, 2, 3], [1, -2, 3], [1, -2, -3]])
def test_a_writer_that_fails_stores_nothing_and_fails_nobody_else(database, numbers):
    outcomes = write_at_once(database, numbers)

    assert [bool(outcome.exception()) for outcome in outcomes] == [number < 0 for number in numbers]
    assert stored(database) == [number for number in numbers if number > 0]


def test_a_shared_read_lasts_no_longer_than_its_group(database):
    reads = []

    @once_per_group
    def count(connection):
        reads.append(1)
        return connection.exec_driver_sql("SELECT count(*) FROM numbers").scalar()

    assert database.write_in_group(lambda connection: (count(connection), count(connection))) == (0, 0)
    assert len(reads) == 1
    with database.write() as connection:
        assert count(connection) == 0
        connection.exec_driver_sql("INSERT INTO numbers VALUES (1)")
        assert count(connection) == 1
    assert database.write_in_group(count) == 1
