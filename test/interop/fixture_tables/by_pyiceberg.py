"""Tables that PyIceberg writes. Their metadata files have a catalog's names, and there is no version hint."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.transforms import parse_transform

from harness.pyiceberg_peer import PyIcebergTable, sql_catalog

from . import LEAN


def _create(spark, name, arrow_schema):
    catalog = sql_catalog(spark.warehouse / "catalog.db", spark.warehouse)
    catalog.create_namespace_if_not_exists("db")
    return catalog.create_table(f"db.{name}", arrow_schema, spark.location(f"db.{name}").as_uri(), properties=LEAN)


def name_mapped(spark):
    def write(name, rows):
        path = spark.location("db.name_mapped") / "data" / f"{name}.parquet"
        path.parent.mkdir(exist_ok=True)
        pq.write_table(pa.Table.from_pylist(rows), path)
        return path.as_uri()

    first = [
        {"id": 1, "name": "Ada", "home": {"city": "Oslo", "zip": 150}, "tags": ["a", "b"]},
        {"id": 2, "name": None, "home": None, "tags": []},
    ]
    table = _create(spark, "name_mapped", pa.Table.from_pylist(first).schema)
    reordered = [{"home": {"zip": 15001, "city": "Lima"}, "name": "Bo", "id": 3}]
    table.add_files([write("plain", first), write("reordered", reordered)])
    with table.update_schema() as update:
        update.rename_column("name", "full_name")
    table.append(pa.Table.from_pylist([{"id": 4, "full_name": "Cy", "tags": ["c"]}], table.schema().as_arrow()))
    return PyIcebergTable(table)


def transforms(spark):
    def row(number):
        group = number % 4
        return {
            "id": number,
            "word": ["iceberg", "ice", "éclair", None][group],
            "amount": [Decimal("10.65"), Decimal("-0.01"), Decimal("10.50"), None][group],
            "born": [date(2024, 2, 29), date(1969, 12, 31), date(1970, 1, 1), None][group],
            "seen_at": [
                datetime(2024, 3, 1, 10, number, tzinfo=UTC),
                datetime(1969, 12, 31, 23, 59, number, tzinfo=UTC),
                datetime(1970, 1, 1, 0, number, tzinfo=UTC),
                None,
            ][group],
            "ignored": f"value {number}",
        }

    rows = pa.Table.from_pylist([row(n) for n in range(40)])
    table = _create(spark, "transforms", rows.schema)
    with table.update_spec() as update:
        update.add_field("id", parse_transform("bucket[3]"), "id_bucket")
        update.add_field("word", parse_transform("truncate[2]"), "word_trunc")
        update.add_field("amount", parse_transform("truncate[50]"), "amount_trunc")
        update.add_field("born", parse_transform("year"), "born_year")
        update.add_field("seen_at", parse_transform("hour"), "seen_at_hour")
        update.add_field("ignored", parse_transform("void"), "ignored_null")
    table.append(rows)
    return PyIcebergTable(table)
