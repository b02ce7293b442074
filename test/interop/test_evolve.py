"""The same ALTER on twin tables, one by each engine: the twins end up alike, and both engines read both."""

import pytest

from harness import checks, samples
from harness.definition import definition
from harness.matrix import FORMATS
from harness.reference import Table
from harness.schema import list_of, map_of, struct

COLUMNS = {
    "id": "int",
    "city": "string",
    "joined": "timestamptz",
    "score": "float",
    "price": "decimal(9, 2)",
    "home": struct(street="string", zip="int"),
    "visits": list_of(struct(page="string", ms="int")),
    "stock": map_of("string", struct(unit="string", count="int")),
}

# {first} is the id of the table's first snapshot.
CHANGES = {
    "add": ["ADD COLUMN email string COMMENT 'where to write' AFTER city", "ADD COLUMN rank bigint FIRST"],
    "add_nested_type": ["ADD COLUMN extra struct<a: array<int>, b: map<string, double>>"],
    "add_inside": ["ADD COLUMNS (home.country string, visits.element.ok boolean, stock.value.weight double)"],
    "drop": ["DROP COLUMN score", "DROP COLUMNS home.street, visits.element.page, stock.value.unit"],
    "drop_and_add": ["DROP COLUMNS price, home.zip", "ADD COLUMNS (price decimal(9, 2), home.zip int)"],
    "rename": [
        "RENAME COLUMN city TO town",
        "RENAME COLUMN score TO rating",
        "RENAME COLUMN price TO score",
        "RENAME COLUMN home.zip TO postcode",
        "RENAME COLUMN visits.element.ms TO millis",
        "RENAME COLUMN stock.value.unit TO measure",
    ],
    "promote": [
        "ALTER COLUMN id TYPE bigint",
        "ALTER COLUMN score TYPE double",
        "ALTER COLUMN price TYPE decimal(30, 2)",
        "ALTER COLUMN home.zip TYPE bigint",
        "ALTER COLUMN visits.element.ms TYPE bigint",
        "ALTER COLUMN stock.value.count TYPE bigint",
    ],
    "reorder": ["ALTER COLUMN price FIRST", "ALTER COLUMN city AFTER home", "ALTER COLUMN home.zip FIRST"],
    "comment_and_nullability": ["ALTER COLUMN home.zip COMMENT 'postal code'", "ALTER COLUMN id DROP NOT NULL"],
    "add_partition_field": ["ADD PARTITION FIELD bucket(4, id)", "ADD PARTITION FIELD truncate(16, home.zip) AS area"],
    "drop_partition_field": ["DROP PARTITION FIELD city"],
    "replace_partition_field": ["REPLACE PARTITION FIELD months(joined) WITH days(joined)"],
    "order": ["WRITE ORDERED BY city DESC NULLS FIRST, bucket(4, id), score"],
    "unorder": ["WRITE ORDERED BY city", "WRITE UNORDERED"],
    "properties": ["SET TBLPROPERTIES ('team'='data', 'temporary'='yes')", "UNSET TBLPROPERTIES ('temporary')"],
    "upgrade": ["SET TBLPROPERTIES ('format-version'='3')"],
    "identifier_fields": ["SET IDENTIFIER FIELDS id"],
    "drop_identifier_fields": ["SET IDENTIFIER FIELDS id", "DROP IDENTIFIER FIELDS id"],
    "tags": ["CREATE TAG latest", "CREATE TAG early AS OF VERSION {first} RETAIN 30 DAYS"],
    "branches": ["CREATE BRANCH work AS OF VERSION {first} RETAIN 7 DAYS WITH SNAPSHOT RETENTION 3 SNAPSHOTS 2 DAYS"],
    "replace_and_drop_refs": [
        "CREATE TAG moved",
        "REPLACE TAG moved AS OF VERSION {first}",
        "CREATE BRANCH gone",
        "DROP BRANCH gone",
    ],
}
# v1 keeps a dropped partition field as a void one, and upgrades by two versions.
ALSO_ON_V1 = ["drop_partition_field", "replace_partition_field", "upgrade"]
CASES = [(change, 2 + n % 2 * (change != "upgrade"), FORMATS[n % 3]) for n, change in enumerate(CHANGES)]
CASES += [(change, 1, "parquet") for change in ALSO_ON_V1]
CASES += [(change, 2, file_format) for change in ("promote", "drop_and_add") for file_format in FORMATS]


def seed(spark, name, version, file_format):
    properties = {"format-version": version, "write.format.default": file_format}
    table = Table.create(spark, name, COLUMNS, ["city", "month(joined)"], properties)
    table.append(samples.repeating(COLUMNS, [0, 2, 4, 12]).rows)
    table.append(samples.repeating(COLUMNS, [1, 5, 10]).rows)
    return table


def clauses(change, table):
    return [clause.format(first=table.snapshot_ids()[0]) for clause in CHANGES[change]]


def comparable(table):
    described = definition(table.metadata())
    # Spark's WRITE ORDERED BY also tells Spark how to shuffle.
    described["properties"].pop("write.distribution-mode", None)
    return described


@pytest.mark.parametrize(("change", "version", "file_format"), sorted(set(CASES)))
def test_alter(spark, db, name, change, version, file_format):
    by_spark, by_us = (seed(spark, f"{name}_{engine}", version, file_format) for engine in ("spark", "sqlite"))
    watching, altering = db.open(by_spark.location), db.open(by_us.location)

    spark.run(*(f"ALTER TABLE {by_spark.name} {clause}" for clause in clauses(change, by_spark)))
    expected = by_spark.rows()
    assert len(expected.rows) == 7
    watching.call("refresh")
    checks.assert_we_read(watching.rows(), expected, "after Spark's ALTER")
    checks.assert_metadata_tables(watching, by_spark)

    for clause in clauses(change, by_us):
        altering.call("alter", clause)
    assert comparable(by_us) == comparable(by_spark)

    added = samples.repeating(expected.columns, [20, 21]).without_nan()
    altering.insert(added)
    altering.delete([12])
    checks.assert_both_read(altering, by_us, expected.plus(added).without([12]))
    checks.assert_every_snapshot(altering, by_us)
    assert by_us.audit() == []


@pytest.mark.parametrize("file_format", ["parquet", "avro"])
def test_spark_sees_our_default_in_old_rows(spark, db, name, file_format):
    """Spark SQL cannot add a column with a default, and cannot read one from ORC."""
    reference = seed(spark, name, 3, file_format)
    ours = db.open(reference.location)
    expected = reference.rows()

    ours.call("alter", "ADD COLUMN tier string DEFAULT 'basic'")
    expected.columns["tier"] = "string"
    added = samples.repeating(expected.columns, [20]).without_nan()
    ours.insert(added)
    checks.assert_both_read(ours, reference, expected.updated(expected.column("id"), tier="basic").plus(added))
