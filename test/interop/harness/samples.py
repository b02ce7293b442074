"""Columns of every type and awkward values for them, in wire form."""

import math
import struct as binary

from .schema import kind, list_of, map_of, members, precision_and_scale, struct
from .values import Rows

# What Spark SQL can declare, read and write.
SPARK_PRIMITIVES = {
    "c_bool": "boolean",
    "c_int": "int",
    "c_long": "long",
    "c_float": "float",
    "c_double": "double",
    "c_dec9": "decimal(9, 2)",
    "c_dec18": "decimal(18, 0)",
    "c_dec38": "decimal(38, 10)",
    "c_date": "date",
    "c_ts": "timestamp",
    "c_tstz": "timestamptz",
    "c_string": "string",
    "c_binary": "binary",
}
SPARK_NESTED = {
    "c_struct": struct(n="int", s="string", inner=struct(f="float", day="date")),
    "c_list": list_of("double"),
    "c_map": map_of("string", "decimal(38, 10)"),
    "c_deep": map_of("int", list_of(struct(ok="boolean", at="timestamptz", raw="binary"))),
}
# What takes Iceberg's Java API.
JAVA_PRIMITIVES = {"c_time": "time", "c_uuid": "uuid", "c_fixed": "fixed[4]", "c_dec20": "decimal(20, 0)"}
JAVA_NESTED = {
    "c_matrix": list_of(list_of("long")),
    "c_by_struct": map_of(struct(x="int", y="string"), "time"),
    "c_by_bool": map_of("boolean", struct(u="uuid", f="fixed[4]")),
}
NANOSECONDS = {"c_ts_ns": "timestamp_ns", "c_tstz_ns": "timestamptz_ns"}


def float32(value):
    return binary.unpack("f", binary.pack("f", value))[0]


# ORC cannot store a fraction of the last second before 1970, so the instant just before it is a second earlier.
_TIMESTAMPS = [
    "2024-03-01 10:00:00",
    "2024-02-29 23:59:59.999999",
    "1970-01-01 00:00:00",
    "1969-12-31 23:59:58.999999",
    "1969-12-31 23:59:59",
    "1900-01-01 00:00:00.000001",
    "0001-01-01 00:00:00",
    "9999-12-31 23:59:59.999999",
    "2021-03-14 02:30:00.250000",
]
_NANOSECONDS = [
    "2024-03-01 10:00:00.123456789",
    "2024-03-01 10:00:00",
    "1970-01-01 00:00:00.000000001",
    "1969-12-31 23:59:58.999999999",
    "1677-09-22 00:00:00.000000001",
    "2262-04-11 23:47:16.854775807",
]
_POINTS = [binary.pack("<BIdd", 1, 1, x, y).hex() for x, y in [(10.75, 59.91), (-77.04, -12.05), (0, 0)]]
_SPECIAL = [0.0, -0.0, math.nan, math.inf, -math.inf]
_POOLS = {
    "boolean": [True, False],
    "int": [1, 0, -1, 42, -1000, 2**31 - 1, -(2**31)],
    "long": [1, 0, -1, 2**31, 2**53 + 1, -123456789012, 2**63 - 1, -(2**63)],
    "float": [1.5, float32(0.1), *_SPECIAL, float32(3.4028234e38), float32(-3.4028234e38), float32(1e-45)],
    "double": [1.5, 0.1, *_SPECIAL, 1.7976931348623157e308, -1.7976931348623157e308, 5e-324, 1 / 3],
    "date": ["2024-03-01", "2024-02-29", "1970-01-01", "1969-12-31", "1582-10-10", "0001-01-01", "9999-12-31"],
    "time": ["10:00:00", "10:00:00.250000", "00:00:00", "00:00:00.000001", "23:59:59.999999"],
    "timestamp": _TIMESTAMPS,
    "timestamptz": _TIMESTAMPS[1:] + _TIMESTAMPS[:1],
    "timestamp_ns": _NANOSECONDS,
    "timestamptz_ns": _NANOSECONDS[::-1],
    "string": [
        "iceberg",
        "",
        "Zürich",
        "日本語のテキスト",
        "🧊" * 17,
        "quote \" and \\ and '",
        "line\nbreak\ttab",
        "a/b=c%2F ../x",
        "a prefix longer than any bound: " + "z" * 40,
        "042",
    ],
    "uuid": [
        "f79c3e09-677c-4bbd-a479-3f349cb785e7",
        "00000000-0000-0000-0000-000000000000",
        "ffffffff-ffff-ffff-ffff-ffffffffffff",
        "7fffffff-ffff-ffff-8000-000000000000",
        "80000000-0000-0000-7fff-ffffffffffff",
    ],
    "fixed": ["00010203", "00000000", "ffffffff", "7f800000"],
    "binary": ["cafe", "", "00", "ff" * 20, "000102030405060708090a0b0c0d0e0f1011", "616263"],
    "variant": [
        '{"device":"a1","reading":21.5,"tags":["x","y"]}',
        '{"device":"b2","reading":"n/a","nested":{"ok":true,"none":null}}',
        "[1,-70000,9007199254740993,[],{}]",
        '"text that is longer than the sixty-three bytes of a short string: é"',
        "null",
        "false",
        "42",
    ],
    "geometry": _POINTS,
    "geography": _POINTS,
    "unknown": [None],
}


def pool(type_):
    """The awkward values of a primitive type."""
    if kind(type_) != "decimal":
        return _POOLS[kind(type_)]
    precision, scale = precision_and_scale(type_)
    largest = 10**precision - 1
    return [decimal_text(unscaled, scale) for unscaled in (1420, 0, -1, 128, -129, largest, -largest)]


def decimal_text(unscaled, scale):
    whole, fraction = divmod(abs(unscaled), 10**scale)
    return ("-" if unscaled < 0 else "") + str(whole) + (f".{fraction:0{scale}}" if scale else "")


def value(type_, n):
    """The nth value of a type's cycle, which includes NULL and, in collections, emptiness."""
    match kind(type_):
        case "struct":
            fields = enumerate(members(type_).items())
            return None if n % 7 == 5 else {name: value(member, n + i) for i, (name, member) in fields}
        case "list":
            return None if n % 5 == 4 else [value(type_["element"], n + i) for i in range((n + 2) % 4)]
        case "map":
            keys = {repr(key): key for i in range((n + 2) % 4) if (key := value(type_["key"], n + i)) is not None}
            pairs = [[key, value(type_["value"], n + i)] for i, key in enumerate(keys.values())]
            return None if n % 6 == 3 else pairs
    cycle = [*pool(type_), None]
    return cycle[n % len(cycle)]


def rows(columns, ids):
    """A row for each id. Any twelve consecutive ids hold every awkward value of every primitive column."""
    return [{name: n if name == "id" else value(type_, n) for name, type_ in columns.items()} for n in ids]


def repeating(columns, ids):
    """Ids twelve apart get the same values, so that even a fine partition holds several rows."""
    return Rows(columns, [{**rows(columns, [n % 12])[0], "id": n} for n in ids])
