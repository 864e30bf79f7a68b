from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import inspect
from sqlmodel import SQLModel

from orchestrator.db.database import Database
from orchestrator.db.installation import migrate, open_installation
from orchestrator.model.clock import real_time
from orchestrator.model.errors import CannotStart


@pytest.fixture
def empty(databases):
    with databases.empty() as url:
        database = Database(url)
        yield database
        database.engine.dispose()


def shape(connection):
    """What Alembic does not compare: primary keys, and which rows a partial index covers."""
    found = inspect(connection)
    return {
        table: (
            found.get_pk_constraint(table)["constrained_columns"],
            {
                index["name"]: [str(value) for value in index.get("dialect_options", {}).values()]
                for index in found.get_indexes(table)
            },
        )
        for table in SQLModel.metadata.tables
    }


def test_the_migrations_arrive_at_the_models(empty, databases):
    migrate(empty)
    with databases.empty() as url, Database(url).write() as declared, empty.read() as migrated:
        assert compare_metadata(MigrationContext.configure(migrated), SQLModel.metadata) == []
        SQLModel.metadata.create_all(declared)
        assert shape(migrated) == shape(declared)


def test_a_migration_that_alters_a_table_loses_none_of_its_childrens_rows(lab):
    lab.ask()
    with (
        lab.context.database.migration() as connection,
        Operations(MigrationContext.configure(connection)).batch_alter_table("tpus") as tpus,
    ):
        tpus.alter_column("message", nullable=True)
    assert len(lab.jobs()) == 1


def test_several_may_migrate_at_once(empty):
    with ThreadPoolExecutor() as pool:
        list(pool.map(migrate, [empty] * 3))
    assert open_installation(empty, True, real_time()).emulated


@pytest.mark.parametrize("step", [migrate, lambda database: open_installation(database, True, real_time())])
def test_a_newer_schema_is_refused(empty, step):
    migrate(empty)
    with empty.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(CannotStart, match=r"A newer tpuyard has migrated this database \(to 9999\)"):
        step(empty)
