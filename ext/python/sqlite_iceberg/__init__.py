"""Apache Iceberg tables in SQLite.

connection = sqlite3.connect(":memory:")
sqlite_iceberg.load(connection)
connection.execute("CREATE VIRTUAL TABLE trips USING iceberg('warehouse/nyc/trips')")
"""

from __future__ import annotations

import sqlite3
from pathlib import Path

__all__ = ["load", "loadable_path"]


def loadable_path() -> str:
    """The extension's file, for another driver or for the sqlite3 shell's `.load`."""
    return str(Path(__file__).resolve().parent / "lib" / "iceberg.so")


def load(connection: sqlite3.Connection) -> None:
    """Loads the extension into a connection, and leaves the loading of extensions turned off."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            "this Python's sqlite3 cannot load extensions: use Debian's or conda-forge's Python, "
            "or build one with --enable-loadable-sqlite-extensions"
        )
    connection.enable_load_extension(True)
    try:
        connection.load_extension(loadable_path())
    finally:
        connection.enable_load_extension(False)
