"""Writing, evolving and maintaining on S3 and HDFS and through catalogs, with Spark as the judge and as a rival."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import checks, samples
from harness.extension import Database
from harness.lakes import FolderOnS3, RestOnS3, SqlOnS3, WarehouseOnHdfs
from harness.matrix import FORMATS, MERGE_ON_READ, Cell
from harness.plain_files import write_hive_folder
from harness.values import Rows

COLUMNS = {"id": "long", "c_bool": "boolean", "c_dec38": "decimal(38, 10)", "c_string": "string"}
CELLS = [Cell(1, "avro"), Cell(2, "orc", MERGE_ON_READ), Cell(3, "parquet", MERGE_ON_READ)]
ANY_AGE = "older_than=2999-01-01"
CATALOGS = ["hdfs_warehouse", "rest_on_s3", "sql_on_s3"]


@pytest.fixture(scope="module")
def s3_folder(spark, s3, rest):
    return FolderOnS3(spark, s3, rest)


@pytest.fixture(scope="module")
def hdfs_warehouse(spark, hdfs):
    return WarehouseOnHdfs(spark, hdfs)


@pytest.fixture(scope="module")
def rest_on_s3(spark, s3, rest):
    return RestOnS3(spark, s3, rest)


@pytest.fixture(scope="module")
def sql_on_s3(spark, s3, tmp_path_factory):
    return SqlOnS3(spark, s3, tmp_path_factory.mktemp("sql") / "catalog.db")


@pytest.fixture(params=["s3_folder", *CATALOGS])
def lake(request):
    return request.getfixturevalue(request.param)


def seed(lake, db, name, cell):
    """Returns the table and its rows after each commit. The partition values make awkward paths."""
    table = lake.create(db, name, COLUMNS, ["truncate(3, c_string)"], cell.properties)
    first, second = (samples.repeating(COLUMNS, range(start, start + 8)) for start in (0, 8))
    table.insert(first)
    table.insert(second)
    table.delete([1, 9])
    kept = first.plus(second).without([1, 9])
    table.update([2, 10], "c_string", "string", "a/b c+%é?#")
    changed = [row | {"c_string": "a/b c+%é?#"} if row["id"] in (2, 10) else row for row in kept.rows]
    return table, [first, first.plus(second), kept, Rows(COLUMNS, changed)]


def assert_sound(table, reference, expected):
    checks.assert_both_read(table, reference, expected)
    assert [row[0] for row in table.metadata_table("check").rows] == ["ok"]


@pytest.mark.parametrize("cell", CELLS, ids=str)
def test_write_travel_and_maintain(db, lake, name, cell):
    table, history = seed(lake, db, name, cell)
    reference = lake.reference(name)
    snapshots = reference.snapshot_ids()
    for snapshot, rows in zip(snapshots, history, strict=True):
        checks.assert_we_read(table.rows(snapshot), rows, snapshot)
    assert_sound(table, reference, history[-1])

    table.call("rollback", snapshots[2])
    checks.assert_we_read(table.rows(), history[2])
    table.maintain("compact", "rewrite_all=true")
    before = lake.stored(name)
    table.maintain("expire_snapshots", ANY_AGE, "dry_run=true")
    assert lake.stored(name) == before
    table.maintain("expire_snapshots", ANY_AGE, "retain_last=1")
    reference = lake.reference(name)
    assert len(reference.snapshot_ids()) == 1
    needed = lake.stored(name)
    assert {path for path in needed if "/data/" in path} == set(reference.metadata_table("files").column("file_path"))

    for orphan in ("data/lost.parquet", "metadata/lost-m0.avro"):
        lake.storage.put(f"{lake.folder(name)}/{orphan}", b"left by a writer that failed")
    table.maintain("remove_orphans")
    assert len(lake.stored(name) - needed) == 2
    table.maintain("remove_orphans", ANY_AGE)
    assert lake.stored(name) == needed
    assert_sound(table, reference, history[2])


def test_evolve_and_publish_a_branch(db, lake, name):
    table = lake.create(db, name, {"id": "long", "n": "int", "gone": "string"}, [], {"format-version": 1})
    db.run(f"INSERT INTO {table.name} VALUES (1, 10, 'x')")
    for clause in [
        "SET TBLPROPERTIES ('format-version'='2', 'owner'='me')",
        "ADD COLUMN city string",
        "RENAME COLUMN n TO total",
        "ALTER COLUMN total TYPE long",
        "DROP COLUMN gone",
        "ADD PARTITION FIELD city",
        "WRITE ORDERED BY total DESC",
        "SET TBLPROPERTIES ('format-version'='3')",
        "CREATE TAG old",
        "CREATE BRANCH audit",
    ]:
        table.call("alter", clause)
    columns = {"id": "long", "total": "long", "city": "string"}
    old, new = Rows(columns, [{"id": 1, "total": 10}]), Rows(columns, [{"id": 2, "total": 2**40, "city": "Oslo"}])
    lake.open(db, name, ref="audit").insert(new)
    checks.assert_we_read(table.rows(), old)
    table.call("fast_forward", "main", "audit")
    table.call("alter", "DROP BRANCH audit")
    checks.assert_we_read(table.rows("old"), old)

    reference = lake.reference(name)
    assert_sound(table, reference, old.plus(new))
    metadata = reference.metadata()
    assert (metadata["format-version"], metadata["properties"]["owner"]) == (3, "me")
    assert (metadata["default-spec-id"], metadata["default-sort-order-id"]) == (1, 1)
    assert set(metadata["refs"]) == {"main", "old"}


def test_add_files_and_check(db, lake, name, tmp_path):
    expected = Rows({"id": "long", "label": "string", "city": "string"}, [])
    table = lake.create(db, name, expected.columns, ["city"])
    for number, file_format in enumerate(FORMATS):
        expected.rows += write_hive_folder(tmp_path / file_format, file_format, first_id=10 * number).rows
        table.maintain("add_files", lake.storage.upload(tmp_path / file_format, f"plain/{name}/{file_format}"))
    assert_sound(table, lake.reference(name), expected)

    lake.storage.put(f"plain/{name}/avro/city=Oslo/part-0.avro", b"damaged")
    assert "city=Oslo/part-0.avro" in json.dumps(table.metadata_table("check").rows)


@pytest.mark.parametrize("lake", CATALOGS, indirect=True)
def test_spark_carries_on_and_hands_back(spark, db, lake, name):
    table, history = seed(lake, db, name, CELLS[-1])
    reference = lake.reference(name)
    spark.run(f"DELETE FROM {reference.name} WHERE id IN (0, 8)")
    table.delete([3])
    assert_sound(table, reference, history[-1].without([0, 3, 8]))
    db.call("iceberg_drop", lake.kind, name, "purge=true")
    assert not spark.session.catalog.tableExists(reference.name)


def test_no_row_is_lost_when_spark_commits_at_the_same_time(spark, db, rest_on_s3, name):
    patience = {"commit.retry.num-retries": 1000, "commit.retry.min-wait-ms": 1, "commit.retry.max-wait-ms": 50}
    table = rest_on_s3.create(db, name, {"id": "long"}, [], patience)
    reference = rest_on_s3.reference(name)
    spark_ids, own_ids = range(-6, 0), []

    def insert_until(done):
        with closing(Database()) as own:
            target = rest_on_s3.open(own, name)
            while not own_ids or not done.wait(0.05 + len(own_ids) / 500):
                own.run(f"INSERT INTO {target.name} VALUES (?)", len(own_ids))
                own_ids.append(len(own_ids))

    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(insert_until, done)
        try:
            spark.run(*(f"INSERT INTO {reference.name} VALUES ({number})" for number in spark_ids))
        finally:
            done.set()
        writer.result()
    assert_sound(table, reference, Rows({"id": "long"}, [{"id": number} for number in [*spark_ids, *own_ids]]))
