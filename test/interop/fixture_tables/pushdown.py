"""One table in three formats, laid out so that a wrong pruning decision at any level loses a row."""

import math
import random
from datetime import datetime, timedelta

from harness import samples
from harness.reference import Table
from harness.schema import parse_term

from . import LEAN

COLUMNS = {"id": "int", **samples.SPARK_PRIMITIVES, **samples.JAVA_PRIMITIVES}
del COLUMNS["c_dec18"]

PREFIX = "shared/prefix/16"
STRINGS = [
    *["apple", "Apple", "APPLE", "apple ", "apple  ", " apple", "applesauce", "banana", "Banana", "zebra", "Zebra"],
    *["", " ", "5", "05", "5.0", "5 ", "-1", "1e2", "100", "42abc", "a%b", "a_b", "a*b", "[a]", "2024-03-01"],
    *["é", "É", "éclair", "日本語", "\uffff", "🧊", "🧊" * 17, "\U0010ffff" * 17],
    *[PREFIX[:-1], PREFIX, PREFIX + "a", PREFIX + "b", PREFIX + "B", PREFIX + "zz", PREFIX.upper() + "a"],
]
ANCHORS = [datetime(1969, 12, 31, 23), datetime(1970, 1, 1), datetime(2024, 2, 29, 23), datetime(1955, 11, 5, 6)]

# Each spec gets one commit. Its rows vary freely except in the source columns, which take one of a few tuples.
SPECS = [
    {
        "c_bool": [True, False, None],
        "c_string": ["Apple", "05", "apple "],
        "month(c_date)": [("1969-12-01", "1969-12-31"), ("2024-02-01", "2024-02-29"), None],
        "day(c_ts)": [("1969-12-31 00:00:00", "1969-12-31 23:59:58.999999"), "1970-01-01 00:00:00", None],
        "c_double": [math.nan, -0.0, 1.5],
        "void(c_int)": None,
    },
    {"bucket(3, c_long)": None, "year(c_date)": [("1969-01-01", "1969-12-31"), ("1970-01-01", "1970-12-31")]},
    {
        "truncate(10, c_int)": [(-10, -1), (0, 5, 9), (2**31 - 1, 2**31 - 8), None],
        "truncate(2, c_string)": [("apple", "apple ", "applesauce"), ("Apple", "Apricot"), ("éclair", "éc"), "5"],
        "truncate(50, c_dec9)": [("-0.50", "-0.01"), ("10.50", "10.99"), None, ("0.00", "0.49")],
        "truncate(1, c_binary)": [("00", "0001"), ("ff", "ff" * 20), "", None],
        "hour(c_tstz)": [
            ("1969-12-31 23:00:00", "1969-12-31 23:59:58.999999"),
            ("1970-01-01 00:00:00", "1970-01-01 00:59:59.999999"),
            ("2024-02-29 23:00:00", "2024-02-29 23:59:59.999999"),
            None,
        ],
    },
    {
        "bucket(4, c_string)": ["apple", "APPLE", "5", PREFIX + "a"],
        "bucket(4, c_uuid)": samples.pool("uuid")[:4],
        "bucket(4, c_dec9)": ["14.20", "-0.01", "5.00", None],
        "bucket(4, c_ts)": samples.pool("timestamp")[:4],
        "bucket(4, c_date)": samples.pool("date")[:4],
        "bucket(4, c_time)": samples.pool("time")[:4],
        "bucket(4, c_binary)": samples.pool("binary")[:4],
        "month(c_tstz)": [("1969-12-01 00:00:00", "1969-12-31 23:59:59"), "1970-01-31 23:59:59.999999"] * 2,
    },
]
BLOOM_COLUMNS = ["c_long", "c_double", "c_dec9", "c_string", "c_uuid"]
PROPERTIES = {
    **LEAN,
    "write.parquet.row-group-size-bytes": 1,
    "write.parquet.page-row-limit": 40,
    "write.parquet.bloom-filter-max-bytes": 128,
    **{f"write.parquet.bloom-filter-enabled.column.{name}": "true" for name in BLOOM_COLUMNS},
    "write.orc.bloom.filter.columns": ",".join(BLOOM_COLUMNS),
    "write.orc.vectorized.batch-size": 20,
    "orc.rows.between.memory.checks": 20,
    "orc.row.index.stride": 1000,  # The least that ORC allows.
}


def _ordinary(rng, type_, drift):
    """A value near `drift`, so that neighbouring rows make narrow bounds."""
    near = drift + rng.randrange(3)
    instant = ANCHORS[drift // 8 % len(ANCHORS)] + timedelta(minutes=20 * (near % 10))
    match type_:
        case "int" | "long":
            return near
        case "float" | "double":
            return near / 4
        case "decimal(9, 2)":
            return samples.decimal_text(near * 25, 2)
        case "decimal(38, 10)":
            return samples.decimal_text(near * 10**9, 10)
        case "decimal(20, 0)":
            return str(near)
        case "date":
            return str(instant.date() + timedelta(days=near % 10))
        case "time":
            return str(instant.time())
        case "timestamp" | "timestamptz":
            return str(instant)
        case "string":
            return STRINGS[near % len(STRINGS)]
    pool = samples.pool(type_)
    return pool[(drift + rng.randrange(2)) % len(pool)]


def _row(rng, number):
    """Rows come in runs of 40, a page. In a run, a column is ordinary, has gaps, is awkward, or is all NULL or NaN."""
    run = number // 40
    row = {"id": number}
    for name, type_ in list(COLUMNS.items())[1:]:
        mood = random.Random(f"{name} {run}").choices(["ordinary", "gaps", "awkward", "missing"], [10, 4, 3, 3])[0]
        missing = math.nan if type_ in ("float", "double") and run % 2 else None
        if mood == "missing" or (mood == "gaps" and rng.random() < 0.3):
            row[name] = missing
        elif mood == "awkward" and rng.random() < 0.5:
            row[name] = rng.choice(samples.pool(type_))
        else:
            row[name] = _ordinary(rng, type_, run - 20)
    return row


def _confine(rng, rows, spec):
    """Gives each run of rows one of the spec's tuples."""
    for at, row in enumerate(rows):
        for term, choices in spec.items():
            if choices:
                choice = choices[at * len(choices) // len(rows)]
                row[parse_term(term)[1]] = rng.choice(choice) if isinstance(choice, tuple) else choice
    return rows


def _pushdown(spark, file_format):
    def row_groups(parquet_rows, orc_rows):
        checks = {f"write.parquet.row-group-check-{end}-record-count": parquet_rows for end in ("min", "max")}
        return {**checks, "orc.stripe.row.count": orc_rows}

    rng = random.Random(7)
    rows = [_row(rng, number) for number in range(2000)]
    properties = {**PROPERTIES, **row_groups(200, 60), "write.format.default": file_format}
    table = Table.create(spark, f"db.pushdown_{file_format}", COLUMNS, list(SPECS[0]), properties)
    for n, spec in enumerate(SPECS):
        if n:
            table.repartition(spec)
        table.append(_confine(rng, rows[n * 200 : n * 200 + 200], spec))
    table.repartition([])
    table.set_properties(row_groups(200, 1100))
    table.append(rows[800:])
    table.delete_positions([0, 1, 66, *range(805, 2000, 97), *range(1200, 1240), 1799, 1800, 1999])
    return table


def pushdown_parquet(spark):
    return _pushdown(spark, "parquet")


def pushdown_orc(spark):
    return _pushdown(spark, "orc")


def pushdown_avro(spark):
    return _pushdown(spark, "avro")
