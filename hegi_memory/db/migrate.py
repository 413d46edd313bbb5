"""Which schema a database has, and bringing it up to date."""

from pathlib import Path
from typing import Literal

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from hegi_memory.db.database import Database
from hegi_memory.errors import HegiError, SchemaError

SchemaState = Literal["empty", "current", "older", "newer"]


def scripts() -> Path:
    """A wheel carries the migrations inside the package; a checkout has them at its top."""
    packaged = Path(__file__).with_name("migrations")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "migrations"


def revisions() -> list[str]:
    """Read from the file names, because importing Alembic takes longer than most commands."""
    return sorted(path.name.partition("_")[0] for path in scripts().glob("versions/[0-9]*.py"))


def table_names(conn: Connection) -> set[str]:
    return set(conn.exec_driver_sql("SELECT name FROM sqlite_master WHERE type='table'").scalars())


def revision_of(conn: Connection) -> str | None:
    if "alembic_version" not in table_names(conn):
        return None
    return conn.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def state_of(conn: Connection) -> SchemaState:
    """A database with only HEGI's tables is `older`."""
    revision, known = revision_of(conn), revisions()
    if revision is None:
        return "older" if table_names(conn) else "empty"
    if revision not in known:
        return "newer"
    return "current" if revision == known[-1] else "older"


def inspect(path: Path, *, dry: bool = False) -> SchemaState:
    """Without changing a byte, as opening it for writing would."""
    if not path.exists():
        return "empty"
    try:
        with Database(path, readonly=True, dry=dry).read() as conn:
            return state_of(conn)
    except DatabaseError as error:
        raise HegiError(f"{path} cannot be read: {error.orig}") from None


def require_usable(path: Path, *, dry: bool = False) -> SchemaState:
    state = inspect(path, dry=dry)
    if state == "older":
        raise SchemaError(f"{path} is from an earlier release; run `hegi migrate --apply`")
    if state == "newer":
        raise SchemaError(f"{path} is from a newer release; upgrade hegi-memory")
    return state


def upgrade(conn: Connection, to: str = "head") -> None:
    """Run the missing migrations inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(scripts()).replace("%", "%%"))
    command.upgrade(config, to)
