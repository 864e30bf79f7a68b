from sqlalchemy import select

from orchestrator.db.tables.core import operations


def due_times(connection):
    return connection.scalars(select(operations.c.due_at)).all()


def test_an_operation_that_was_made_due_as_it_closed_comes_to_rest(lab):
    lab.ready()
    lab.run_until(lambda: lab.jobs()[0].operations[0].done)
    with lab.context.database.write() as connection:
        connection.execute(operations.update().values(due_at=lab.clock.now))

    lab.step()
    assert lab.read(due_times) == [None]
