"""Values in three forms, and the conversions between them.

wire       What the peers read and write, lossless: bool, int, float (NaN too); decimals, dates, times and UUIDs
           as their SQL text; bytes as hex; a struct as a dict; a list; a map as a list of [key, value] pairs; a
           variant as JSON text.
SQLite     What the extension returns for it.
canonical  A SQLite value made hashable and strict: storage class and the sign of zero count, while JSON text
           counts by what it parses to, since the digits of a double and the order of a map are free.
"""

import json
import math
from dataclasses import dataclass
from decimal import Decimal

from .schema import kind, members, precision_and_scale

NESTED = ("struct", "list", "map", "variant")
BYTES = ("fixed", "binary", "geometry", "geography")
FLOATS = ("float", "double")


@dataclass
class Rows:
    """A peer's answer: columns (name to type) and wire rows (name to value)."""

    columns: dict
    rows: list

    @classmethod
    def from_json(cls, text):
        answer = json.loads(text)
        return cls(members(answer["schema"]), answer["rows"])

    def column(self, name):
        return [row[name] for row in self.rows]

    def select(self, names):
        return Rows({name: self.columns[name] for name in names}, [{n: row[n] for n in names} for row in self.rows])

    def where(self, keep):
        return Rows(self.columns, [row for row in self.rows if keep(row)])

    def plus(self, other):
        return Rows(self.columns, self.rows + other.rows)

    def without(self, ids):
        return self.where(lambda row: row["id"] not in ids)

    def updated(self, ids, **values):
        return Rows(self.columns, [{**row, **values} if row["id"] in ids else row for row in self.rows])

    def without_nan(self):
        """What these rows become on their way through SQLite, which has no NaN."""
        return Rows(self.columns, json.loads(json.dumps(self.rows), parse_constant=_nan_to_none))

    def as_sqlite(self, decimal_text=False):
        return [
            tuple(to_sqlite(type_, row.get(name), decimal_text) for name, type_ in self.columns.items())
            for row in self.rows
        ]


def _nan_to_none(constant):
    return None if constant == "NaN" else float(constant)


def exact(type_, value):
    """A wire value made hashable, losing only the order of maps."""
    if value is None:
        return None
    match kind(type_):
        case "struct":
            return tuple((name, exact(member, value.get(name))) for name, member in members(type_).items())
        case "list":
            return tuple(exact(type_["element"], element) for element in value)
        case "map":
            return tuple(sorted(((exact(type_["key"], k), exact(type_["value"], v)) for k, v in value), key=repr))
    return canonical(type_, value)


def to_sqlite(type_, value, decimal_text=False):
    name = kind(type_)
    if value is None:
        return None
    if name == "boolean":
        return int(value)
    if name in FLOATS:
        return None if math.isnan(value) else value
    if name == "decimal" and not decimal_text:
        fits = precision_and_scale(type_)[1] == 0 and -(2**63) <= int(value) < 2**63
        return int(value) if fits else float(value)
    if name in BYTES:
        return bytes.fromhex(value)
    return to_json(type_, value) if name in NESTED else value


def to_json(type_, value):
    if value is None:
        return "null"
    match kind(type_):
        case "struct":
            return _object((name, to_json(member, value.get(name))) for name, member in members(type_).items())
        case "list":
            return "[" + ",".join(to_json(type_["element"], element) for element in value) + "]"
        case "map":
            return _object((_key_text(type_["key"], k), to_json(type_["value"], v)) for k, v in value)
        case "decimal" | "variant":
            return value
        case "float" | "double":
            return real_json(value)
    return json.dumps(value, ensure_ascii=False)


def real_json(value):
    if math.isinf(value):
        return "9e999" if value > 0 else "-9e999"
    return "null" if math.isnan(value) else repr(value)


def _object(pairs):
    return "{" + ",".join(f"{json.dumps(key, ensure_ascii=False)}:{text}" for key, text in pairs) + "}"


def _key_text(type_, key):
    return key if isinstance(key, str) else to_json(type_, key)


class _Number(str):
    """A JSON number, as it was written."""


class _Object(tuple):
    """A JSON object's pairs, in order."""


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def parse_json(text):
    return json.loads(text, parse_int=_Number, parse_float=_Number, parse_constant=_refuse, object_pairs_hook=_Object)


def canonical(type_, value):
    if isinstance(value, str) and kind(type_) in NESTED:
        return ("json", _canonical_json(type_, parse_json(value)))
    return ("real", repr(value)) if isinstance(value, float) else value


def _canonical_json(type_, node):
    """`type_` is None where the schema says nothing: in a variant, or under a member that should not be there."""
    name = kind(type_) if type_ else None
    if isinstance(node, _Object):
        if name == "struct":
            return ("struct", *((key, _canonical_json(members(type_).get(key), v)) for key, v in node))
        key_type, value_type = (type_["key"], type_["value"]) if name == "map" else ("string", None)
        pairs = [(canonical(key_type, key), _canonical_json(value_type, v)) for key, v in node]
        return ("object", *sorted(pairs, key=repr))
    if isinstance(node, list):
        return ("list", *(_canonical_json(type_["element"] if name == "list" else None, v) for v in node))
    if isinstance(node, _Number):
        if name in FLOATS:
            return ("real", repr(float(node)))
        return ("number", Decimal(node) if name in (None, "variant") else str(node))
    return ("boolean", node) if isinstance(node, bool) else node
