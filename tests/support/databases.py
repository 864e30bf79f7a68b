"""Fresh databases of either kind. A migrated one is a copy of a template, which is quick."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from orchestrator.db.database import Database
from orchestrator.db.installation import migrate


def migrate_at(url):
    database = Database(url)
    migrate(database)
    database.engine.dispose()


class SqliteDatabases:
    def __init__(self, folder):
        self.folder, self.template = folder, folder / "template.db"
        migrate_at(f"sqlite:///{self.template}")

    @contextmanager
    def empty(self):
        with TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as folder:
            yield f"sqlite:///{Path(folder, 'tpuyard.db')}"

    @contextmanager
    def migrated(self):
        with self.empty() as url:
            shutil.copy(self.template, url.removeprefix("sqlite:///"))
            yield url


class PostgresDatabases:
    def __init__(self, server):
        self.server, self.template = server, server.create_database()
        migrate_at(server.url(self.template))

    @contextmanager
    def empty(self, template="template0"):
        name = self.server.create_database(template)
        try:
            yield self.server.url(name)
        finally:
            self.server.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def migrated(self):
        return self.empty(self.template)
