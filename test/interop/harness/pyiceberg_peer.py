"""PyIceberg as a writer and a reader."""

import json
import uuid
from datetime import date, datetime, time
from decimal import Decimal

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

from .schema import kind, members
from .values import Rows


def sql_catalog(database, warehouse, name="local"):
    return SqlCatalog(name, uri=f"sqlite:///{database}", warehouse=warehouse.as_uri())


class PyIcebergTable:
    """Answers like `reference.Table`, for a pyiceberg.table.Table."""

    def __init__(self, table):
        self._table = table

    @classmethod
    def open(cls, metadata_file):
        return cls(StaticTable.from_metadata(str(metadata_file)))

    def metadata(self):
        return json.loads(self._table.metadata.model_dump_json())

    def rows(self, row_filter="true"):
        schema = json.loads(self._table.schema().model_dump_json())
        rows = self._table.scan(row_filter).to_arrow().to_pylist()
        return Rows(members(schema), [_to_wire(schema, row) for row in rows])


def _to_wire(type_, value):
    if value is None:
        return None
    match kind(type_), value:
        case "struct", _:
            return {name: _to_wire(member, value[name]) for name, member in members(type_).items()}
        case "list", _:
            return [_to_wire(type_["element"], element) for element in value]
        case "map", _:
            return [[_to_wire(type_["key"], k), _to_wire(type_["value"], v)] for k, v in value]
        case "uuid", bytes():
            return str(uuid.UUID(bytes=value))
        case _, bytes():
            return value.hex()
        case _, Decimal():
            return format(value, "f")
        case _, datetime():
            return str(value.replace(tzinfo=None))
        case _, date() | time() | uuid.UUID():
            return str(value)
    return value
