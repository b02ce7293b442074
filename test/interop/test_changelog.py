"""`T(from, to)` against Spark's own change log, which exists for copy-on-write tables only."""

import pytest

from harness import checks
from harness.reference import Table


@pytest.fixture(scope="module")
def reference(spark):
    spark.run(
        """CREATE TABLE db.changelog PARTITIONED BY (bucket(2, id))
           AS SELECT id, concat('row ', id) AS label FROM range(10)""",
        "INSERT INTO db.changelog VALUES (10, 'twin'), (10, 'twin'), (11, NULL)",
        "UPDATE db.changelog SET label = 'updated' WHERE id IN (3, 11)",
        "CALL system.rewrite_data_files(table => 'db.changelog', options => map('rewrite-all', 'true'))",
        "DELETE FROM db.changelog WHERE id IN (4, 10)",
        "INSERT OVERWRITE db.changelog VALUES (5, 'row 5'), (12, 'alone')",
    )
    return Table(spark, "db.changelog")


@pytest.mark.parametrize(("first", "last"), [(0, 5), (1, 2), (2, 4)])
def test_changes_equal_the_changelog_view(spark, reference, db, first, last):
    snapshots = reference.snapshot_ids()
    start, end = snapshots[first], snapshots[last]
    spark.run(
        f"""CALL system.create_changelog_view(table => 'db.changelog', changelog_view => 'changes',
                options => map('start-snapshot-id', '{start}', 'end-snapshot-id', '{end}'))"""
    )
    expected = spark.query("SELECT id, label, _change_type, _commit_snapshot_id, _change_ordinal FROM changes")
    assert expected.rows
    checks.assert_we_read(db.open(reference.location).changes(start, end), expected)
