"""Each maintenance operation, done once by the extension and once by Spark. Both must read the outcome."""

import csv
import os
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harness import checks, samples
from harness.matrix import FORMATS, MERGE_ON_READ, Cell
from harness.plain_files import write_hive_folder
from harness.reference import Table
from harness.values import Rows

COLUMNS = {"id": "long", "c_bool": "boolean", "c_double": "double", "c_dec38": "decimal(38, 10)", "c_string": "string"}
V2_PARQUET = Cell(2, "parquet", MERGE_ON_READ)
V3_PARQUET = Cell(3, "parquet", MERGE_ON_READ)
SOME_CELLS = [Cell(1, "avro"), Cell(2, "orc", MERGE_ON_READ), V3_PARQUET]

either_engine = pytest.mark.parametrize("engine", ["sqlite", "spark"])


def seed(spark, name, cell):
    """Three appends to three partitions, then deletes where the version has them."""
    table = Table.create(spark, name, COLUMNS, ["c_bool"], cell.properties)
    for first in (0, 12, 24):
        table.append(samples.repeating(COLUMNS, range(first, first + 12)).rows)
    if cell.version > 1:
        table.delete_positions([1, 14, 15])
    return table


def local_path(location):
    return Path(location.removeprefix("file:"))


def files_on_disk(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.suffix != ".crc"}


def content_files(reference):
    return {local_path(path) for path in reference.metadata_table("files").column("file_path")}


@either_engine
def test_rollback_and_forward(spark, db, name, engine):
    reference = seed(spark, name, V3_PARQUET)
    ours = db.open(reference.location)
    first, *_, last = reference.snapshot_ids()
    for snapshot in (first, last):
        if engine == "sqlite":
            ours.call("rollback", snapshot)
        else:
            spark.run(f"CALL system.set_current_snapshot('{name}', {snapshot})")
        assert reference.current_snapshot_id() == snapshot
        checks.assert_both_read(ours, reference, reference.rows(snapshot))
        checks.assert_metadata_tables(ours, reference)


@either_engine
def test_write_audit_publish(spark, db, name, engine):
    reference = seed(spark, name, V2_PARQUET)
    ours = db.open(reference.location)
    before = reference.rows()
    added = Rows(COLUMNS, [{"id": 50}])
    if engine == "sqlite":
        ours.call("alter", "CREATE BRANCH audit")
        branch = db.open(reference.location, ref="audit")
        branch.insert(added)
        branch.delete([2])
    else:
        spark.run(
            f"ALTER TABLE {name} CREATE BRANCH audit",
            f"INSERT INTO {name}.branch_audit VALUES (50, NULL, NULL, NULL, NULL)",
            f"DELETE FROM {name}.branch_audit WHERE id = 2",
        )
    after = before.plus(added).without([2])
    checks.assert_both_read(ours, reference, before)
    checks.assert_we_read(ours.rows("audit"), after)
    checks.assert_peer_read(spark.query(f"SELECT * FROM {name} VERSION AS OF 'audit'"), after)

    if engine == "sqlite":
        ours.call("fast_forward", "main", "audit")
    else:
        spark.run(f"CALL system.fast_forward('{name}', 'main', 'audit')")
    checks.assert_both_read(ours, reference, after)
    checks.assert_metadata_tables(ours, reference)


@either_engine
@pytest.mark.parametrize("cell", SOME_CELLS, ids=str)
def test_compact(spark, db, name, engine, cell):
    reference = seed(spark, name, cell)
    if cell.version > 1:
        reference.delete_equal(["id"], samples.repeating(COLUMNS, [4, 29]).rows)
    reference.repartition(["bucket(2, id)"])
    ours = db.open(reference.location)
    lineage = ["_row_id", "_last_updated_sequence_number"] if cell.version == 3 else []
    expected, with_lineage = reference.rows(), reference.rows(hidden=lineage)
    before = reference.current_snapshot_id()

    if engine == "sqlite":
        ours.maintain("compact")
        assert set(reference.metadata_table("files").column("content")) == {0}
        assert reference.audit() == []
    else:
        spark.run(
            f"CALL system.rewrite_data_files(table => '{name}', options => map('rewrite-all', 'true'))",
            f"CALL system.rewrite_manifests('{name}')",
        )
    data = reference.metadata_table("files").where(lambda file: file["content"] == 0)
    assert data.column("spec_id") == [reference.metadata()["default-spec-id"]] * 2
    assert reference.metadata_table("snapshots").column("operation")[-1] == "replace"
    checks.assert_both_read(ours, reference, expected)
    checks.assert_peer_read(reference.rows(hidden=lineage), with_lineage, "row lineage")
    checks.assert_metadata_tables(ours, reference)
    assert ours.changes(before, reference.current_snapshot_id()).rows == []


@either_engine
def test_expire_snapshots(spark, db, name, engine):
    reference = seed(spark, name, V2_PARQUET)
    first = reference.snapshot_ids()[0]
    reference.load().manageSnapshots().createTag("kept", first).commit()
    reference.load().newDelete().deleteFromRowFilter(
        reference.iceberg.expressions.Expressions.isNull("c_bool")
    ).commit()
    ours = db.open(reference.location)
    expected, tagged = reference.rows(), reference.rows(first)
    still_needed = {local_path(path) for path in reference.metadata_table("files", first).column("file_path")}
    still_needed |= content_files(reference)
    assert still_needed < files_on_disk(reference.location / "data")
    last = reference.current_snapshot_id()

    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
    if engine == "sqlite":
        ours.maintain("expire_snapshots", f"older_than={now}", "retain_last=1")
    else:
        spark.run(f"CALL system.expire_snapshots(table => '{name}', older_than => TIMESTAMP '{now}', retain_last => 1)")
    assert reference.snapshot_ids() == [first, last]
    assert files_on_disk(reference.location / "data") == still_needed
    checks.assert_both_read(ours, reference, expected)
    checks.assert_peer_read(spark.query(f"SELECT * FROM {name} VERSION AS OF 'kept'"), tagged)
    checks.assert_every_snapshot(ours, reference)
    checks.assert_metadata_tables(ours, reference)


@either_engine
def test_remove_orphans(spark, db, name, engine):
    reference = seed(spark, name, V3_PARQUET)
    spark.run(f"CALL system.compute_table_stats(table => '{name}', columns => array('id'))")
    ours = db.open(reference.location)
    expected = reference.rows()
    referenced = files_on_disk(reference.location)

    for orphan in ("data/lost.parquet", "metadata/lost-m0.avro"):
        (reference.location / orphan).write_bytes(b"left by a writer that failed")
    week_ago = time.time() - 7 * 86400
    for path in files_on_disk(reference.location):
        os.utime(path, (week_ago, week_ago))
    recent = reference.location / "data" / "in-flight.parquet"
    recent.write_bytes(b"not committed yet")

    if engine == "sqlite":
        ours.maintain("remove_orphans")
    else:
        spark.run(f"CALL system.remove_orphan_files(table => '{name}')")
    assert files_on_disk(reference.location) == referenced | {recent}
    checks.assert_both_read(ours, reference, expected)
    checks.assert_every_snapshot(ours, reference)


@either_engine
@pytest.mark.parametrize("file_format", FORMATS)
def test_add_files(spark, db, name, tmp_path, engine, file_format):
    expected = write_hive_folder(tmp_path, file_format)
    spark.run(f"CREATE TABLE {name} (id bigint, label string, city string) PARTITIONED BY (city)")
    reference = Table(spark, name)
    ours = db.open(reference.location)

    if engine == "sqlite":
        ours.maintain("add_files", str(tmp_path))
    else:
        spark.run(f"CALL system.add_files('{name}', '`{file_format}`.`{tmp_path}`')")
    assert content_files(reference) == files_on_disk(tmp_path)
    checks.assert_both_read(ours, reference, expected)
    checks.assert_peer_read(spark.query(f"SELECT * FROM {name} WHERE id = 3"), expected.where(lambda r: r["id"] == 3))
    checks.assert_metadata_tables(ours, reference)


def relocate_with_spark(spark, source, target):
    plan = spark.query(f"CALL system.rewrite_table_path('{source.name}', '{source.location}', '{target.location}')")
    with local_path(plan.rows[0]["file_list_location"]).open() as listing:
        for origin, destination in csv.reader(listing):
            local_path(destination).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(local_path(origin), local_path(destination))
    shutil.rmtree(source.location)


@either_engine
@pytest.mark.parametrize("cell", [*SOME_CELLS, V2_PARQUET], ids=str)
def test_relocate(spark, db, name, engine, cell):
    source, target = seed(spark, name, cell), Table(spark, f"{name}_moved")
    history = {snapshot: source.rows(snapshot) for snapshot in source.snapshot_ids()}
    expected = source.rows()

    if engine == "sqlite":
        source.location.rename(target.location)
        db.open(target.location).maintain("relocate")
    else:
        relocate_with_spark(spark, source, target)
    ours = db.open(target.location)
    assert local_path(target.metadata()["location"]) == target.location
    checks.assert_both_read(ours, target, expected)
    for snapshot, rows in history.items():
        checks.assert_peer_read(target.rows(snapshot), rows, snapshot)
        checks.assert_we_read(ours.rows(snapshot), rows, snapshot)
    assert not source.location.exists()
