"""Opening the gradebook, and upgrading one that is new, nbgrader's alone, or of glkit 0.1."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sql
from nbgrader import api, dbutil

from gl.errors import Refusal
from gl.files import open_to_group
from gl.gradebook import held
from gl.gradebook import tables as t

# Without these, finding one student's grades reads those of the whole class.
_INDEXED = (t.grades.c.notebook_id, t.comments.c.notebook_id, t.submitted_notebooks.c.assignment_id)
_SECONDS_TO_WAIT = 60


class Database:
    """Each use has a connection of its own, so threads can share it. Errors become refusals."""

    def __init__(self, url: str) -> None:
        with _refusing():
            patience = {"timeout": _SECONDS_TO_WAIT} if url.startswith("sqlite") else {}
            self._engine = sql.create_engine(url, connect_args=patience, poolclass=sql.NullPool)
        is_sqlite = self._engine.dialect.name == "sqlite"
        self._file = Path(self._engine.url.database or "") if is_sqlite else None
        self._is_current = False

    @contextmanager
    def reading(self) -> Iterator[sql.Connection]:
        """The gradebook at one moment. A file that needs upgrading is upgraded in a copy."""
        with _refusing():
            if self._file and not (self._file.exists() and self._has_every_table()):
                with _copy_in_memory(self._file) as db:
                    _upgrade(db)
                    yield db
                return
        with self.connection() as db:
            if self._file:
                db.exec_driver_sql("BEGIN")
            yield db

    @contextmanager
    def connection(self) -> Iterator[sql.Connection]:
        """A connection for several transactions."""
        with _refusing(), self._engine.connect() as db:
            if not self._has_every_table():
                _upgrade(db)
                if self._file:
                    open_to_group(self._file)
            yield db

    def _has_every_table(self) -> bool:
        if not self._is_current:
            self._is_current = set(t.ours.tables) <= set(
                sql.inspect(self._engine).get_table_names()
            )
        return self._is_current


@contextmanager
def transaction(db: sql.Connection) -> Iterator[None]:
    """All or nothing, and no mark from formgrader can come between a read and a write."""
    db.rollback()
    with db.begin():
        if db.dialect.name == "sqlite":
            db.exec_driver_sql("BEGIN IMMEDIATE")
        yield


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (sql.exc.DatabaseError, sql.exc.ArgumentError, sqlite3.DatabaseError) as error:
        raise Refusal(
            f"The gradebook cannot be used: {getattr(error, 'orig', error)}. What it already "
            "holds is unchanged; put that right and run the same command again."
        ) from error


@contextmanager
def _copy_in_memory(file: Path) -> Iterator[sql.Connection]:
    with closing(sqlite3.connect(":memory:")) as copy:
        if file.exists():
            with closing(sqlite3.connect(file, timeout=_SECONDS_TO_WAIT)) as original:
                original.backup(copy)
        with sql.create_engine("sqlite://", creator=lambda: copy).connect() as db:
            yield db


def _upgrade(db: sql.Connection) -> None:
    """Add what is missing in one transaction, so that a kill leaves the gradebook as it was."""
    with transaction(db):
        existing = sql.inspect(db).get_table_names()
        if not existing:
            _stamp(db)
        _require_current_nbgrader(db, existing)
        api.Base.metadata.create_all(db)
        t.ours.create_all(db)
        if held.FIRST_TABLE in existing:
            held.upgrade(db)
        if db.dialect.name in ("sqlite", "postgresql"):
            for column in _INDEXED:
                table = column.table.name
                db.exec_driver_sql(
                    f'CREATE INDEX IF NOT EXISTS glkit_{table} ON "{table}" ({column.name})'
                )


def _require_current_nbgrader(db: sql.Connection, existing: list[str]) -> None:
    """Tables that we added to an older nbgrader's would make its own upgrade fail."""
    inspector = sql.inspect(db)
    for name, table in api.Base.metadata.tables.items():
        if name in existing:
            columns = {column["name"] for column in inspector.get_columns(name)}
            if not columns >= set(table.columns.keys()):
                raise Refusal(
                    "The gradebook is from an older nbgrader; run `nbgrader db upgrade`, which "
                    "keeps a backup, and then the same command again."
                )


def _stamp(db: sql.Connection) -> None:
    """Record the schema's version for `nbgrader db upgrade`."""
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory

    MigrationContext.configure(db).stamp(ScriptDirectory(dbutil.ALEMBIC_DIR), "head")
