"""The extension under test, through nothing but its SQL."""

import itertools
import json
import os
import sqlite3
from contextlib import contextmanager
from typing import NamedTuple

from .schema import type_sql
from .values import to_sqlite


class Result(NamedTuple):
    names: list
    rows: list

    def dicts(self):
        return [dict(zip(self.names, row, strict=True)) for row in self.rows]


def literal(value):
    return str(value) if isinstance(value, int) else "'" + str(value).replace("'", "''") + "'"


def _marks(values):
    return ", ".join("?" * len(values))


class Database:
    def __init__(self, path=":memory:"):
        self._numbers = itertools.count()
        self._connection = sqlite3.connect(path, isolation_level=None)
        self._connection.enable_load_extension(True)
        self._connection.load_extension(os.environ["ICEBERG_EXTENSION"])

    def close(self):
        self._connection.close()

    def interrupt(self):
        self._connection.interrupt()

    def run(self, sql, *parameters):
        cursor = self._connection.execute(sql, parameters)
        return Result([column[0] for column in cursor.description or ()], cursor.fetchall())

    def call(self, function, *arguments):
        return self.run(f"SELECT {function}({_marks(arguments)})", *arguments).rows[0][0]

    @contextmanager
    def transaction(self):
        self.run("BEGIN")
        with self._connection:
            yield

    def configure(self, settings):
        for key, value in settings.items():
            self.call("iceberg_config", key, str(value))

    def define_catalog(self, name, uri, options):
        self.call("iceberg_catalog", name, uri, *(f"{key}={value}" for key, value in options.items()))

    def open(self, location, **options):
        return self._declare(location, [], options)

    def create(self, location, columns, partition_by=(), properties=None, ordered_by=(), **options):
        """The column `id` is the primary key."""
        arguments = [f"{name} {type_sql(t)}{' NOT NULL' if name == 'id' else ''}" for name, t in columns.items()]
        clauses = {"PRIMARY KEY": ["id"], "PARTITIONED BY": partition_by, "ORDERED BY": ordered_by}
        arguments += [f"{clause} ({', '.join(terms)})" for clause, terms in clauses.items() if terms]
        arguments += [f"{literal(key)}={literal(str(value))}" for key, value in (properties or {}).items()]
        return self._declare(location, arguments, options)

    def _declare(self, location, arguments, options):
        arguments += [f"{key}={literal(value)}" for key, value in options.items()]
        name = f"t{next(self._numbers)}"
        self.run(f"CREATE VIRTUAL TABLE {name} USING iceberg({', '.join([literal(location), *arguments])})")
        return VirtualTable(self, name)


class VirtualTable:
    def __init__(self, db, name):
        self.db = db
        self.name = name

    def rows(self, version=None, hidden=()):
        return self._select(["*", *hidden], self.name, version)

    def changes(self, start, end):
        return self._select(["*", "_change_type", "_commit_snapshot_id", "_change_ordinal"], self.name, start, end)

    def ids_where(self, condition, *parameters):
        return sorted(row[0] for row in self.db.run(f"SELECT id FROM {self.name} WHERE {condition}", *parameters).rows)

    def companion(self, name, version=None):
        """`T$snapshots` or `T$files`."""
        return self._select(["*"], f"{self.name}${name}", version)

    def metadata_table(self, name, version=None):
        return self._select(["*"], f"iceberg_{name}", self.name, version)

    def insert(self, rows, verb="INSERT"):
        """Inserts `Rows` with one statement."""
        values = rows.as_sqlite(decimal_text=True)
        tuples = ", ".join(f"({_marks(row)})" for row in values)
        self.db.run(f"{verb} INTO {self.name} ({', '.join(rows.columns)}) VALUES {tuples}", *itertools.chain(*values))

    def update(self, ids, column, type_, value):
        sql = f"UPDATE {self.name} SET {column} = ? WHERE id IN ({_marks(ids)})"
        self.db.run(sql, to_sqlite(type_, value, decimal_text=True), *ids)

    def delete(self, ids):
        self.db.run(f"DELETE FROM {self.name} WHERE id IN ({_marks(ids)})", *ids)

    def call(self, function, *arguments):
        """`iceberg_<function>(table, ...)`."""
        return self.db.call(f"iceberg_{function}", self.name, *arguments)

    def maintain(self, function, *arguments):
        report = json.loads(self.call(function, *arguments))
        assert isinstance(report, dict), f"iceberg_{function} returned {report!r}"

    def _select(self, columns, source, *arguments):
        given = [argument for argument in arguments if argument is not None]
        call = f"({_marks(given)})" if given else ""
        return self.db.run(f"SELECT {', '.join(columns)} FROM {source}{call}", *given)
