"""Rewrites test/fixtures/tables, or only the tables named. See test/fixtures/README.md."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from fixture_tables import by_java, by_pyiceberg, by_spark, pushdown
from harness.schema import type_sql
from harness.spark import Spark
from harness.values import real_json

# Every table records this as its location, so it must say nothing about the machine.
WAREHOUSE = Path("/tmp/warehouse")
FIXTURES = Path(__file__).resolve().parent.parent / "fixtures" / "tables"
BUILDERS = {
    build.__name__: build
    for build in [
        by_spark.trips,
        by_spark.logs_2008,
        by_spark.evolved,
        by_spark.position_deletes,
        by_spark.mixed_formats,
        by_spark.v3_features,
        by_java.all_types,
        by_java.orc_types,
        by_java.avro_types,
        by_java.equality_deletes,
        by_pyiceberg.name_mapped,
        by_pyiceberg.transforms,
        pushdown.pushdown_parquet,
        pushdown.pushdown_orc,
        pushdown.pushdown_avro,
    ]
}


def cell_json(value):
    if isinstance(value, bytes):
        return f'{{"hex":"{value.hex()}"}}'
    return real_json(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def answer_files(name, table):
    """The expected answers for a table, as file name to text."""
    answer = table.rows()
    stem = "pushdown" if name.startswith("pushdown_") else name
    columns = [[column, type_sql(type_)] for column, type_ in answer.columns.items()]
    files = {f"{stem}.columns.json": json.dumps(columns) + "\n", f"{stem}.rows.jsonl": rows_text(answer)}
    if table.metadata()["format-version"] >= 3:
        lineage = ["_row_id", "_last_updated_sequence_number"]
        files[f"{stem}.lineage.jsonl"] = rows_text(table.rows(hidden=lineage).select(["id", *lineage]))
    return files


def rows_text(answer):
    rows = sorted(answer.as_sqlite(), key=lambda row: (row[0], repr(row)))
    return "".join("[" + ",".join(map(cell_json, row)) + "]\n" for row in rows)


def publish(spark, names):
    written = {}
    for name in names:
        print(name, flush=True)
        for file_name, text in answer_files(name, BUILDERS[name](spark)).items():
            if written.setdefault(file_name, text) != text:
                raise SystemExit(f"{name} does not hold the same rows as the other copies in {file_name}")
            (FIXTURES / file_name).write_text(text, encoding="utf-8")
        shutil.rmtree(FIXTURES / name, ignore_errors=True)
        shutil.copytree(spark.location(f"db.{name}"), FIXTURES / name, ignore=shutil.ignore_patterns("*.crc"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(BUILDERS))
    names = parser.parse_args().tables or list(BUILDERS)
    if unknown := set(names) - set(BUILDERS):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    if WAREHOUSE.exists():
        parser.error(f"{WAREHOUSE} is in the way")
    FIXTURES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        spark = Spark(WAREHOUSE, scratch)
        WAREHOUSE.mkdir()
        try:
            publish(spark, names)
        finally:
            spark.stop()
            shutil.rmtree(WAREHOUSE)


if __name__ == "__main__":
    main()
