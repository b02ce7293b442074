"""Tables with an eventful past, written by the peers for the extension to read."""

from . import samples
from .matrix import MERGE_ON_READ, SPARK_SPECS, row_level_mode
from .reference import Table, properties_sql, stage


def _repartition_sql(table, old, new):
    alter = f"ALTER TABLE {table}"
    return [f"{alter} DROP PARTITION FIELD {t}" for t in old] + [f"{alter} ADD PARTITION FIELD {t}" for t in new]


def by_spark(spark, name, cell):
    """Three specs, a sort order, schema changes, row changes in both modes, refs and a compaction."""
    source = stage(spark, cell.spark_sql_columns, samples.repeating(cell.spark_sql_columns, range(72)).rows)
    alter = f"ALTER TABLE {name}"
    first, second, third = SPARK_SPECS
    spark.run(
        f"""CREATE TABLE {name} PARTITIONED BY ({", ".join(first)}) TBLPROPERTIES ({properties_sql(cell.properties)})
            AS SELECT * FROM {source} WHERE id < 24""",
        f"{alter} CREATE TAG created RETAIN 3650 DAYS",
        f"UPDATE {name} SET c_double = 2.5, c_string = 'rewritten' WHERE id IN (1, 14)",
        *_repartition_sql(name, first, second),
        f"{alter} WRITE ORDERED BY c_long DESC NULLS LAST, id",
        f"INSERT INTO {name} SELECT * FROM {source} WHERE id >= 24 AND id < 48",
        f"DELETE FROM {name} WHERE id IN (2, 27, 39)",
        *_repartition_sql(name, second, third),
        f"{alter} CREATE BRANCH side WITH SNAPSHOT RETENTION 2 SNAPSHOTS",
        f"INSERT INTO {name}.branch_side SELECT * FROM {source} WHERE id = 71",
        f"{alter} RENAME COLUMN c_struct.s TO renamed",
        f"{alter} RENAME COLUMN c_map TO c_prices",
        f"{alter} DROP COLUMN c_dec18",
        f"{alter} ADD COLUMNS (c_dec18 string, c_struct.inner.added int)",
        f"{alter} ALTER COLUMN c_int TYPE bigint",
        f"{alter} ALTER COLUMN c_float TYPE double",
        f"{alter} ALTER COLUMN c_struct.n TYPE bigint",
        f"{alter} ALTER COLUMN c_list AFTER id",
        f"{alter} WRITE ORDERED BY c_string",
    )
    table = Table(spark, name)
    if cell.version > 1:
        table.set_properties(row_level_mode(MERGE_ON_READ))
    spark.run(
        f"""MERGE INTO {name} t USING (SELECT * FROM {source} WHERE id IN (4, 5, 28) OR id BETWEEN 48 AND 70) s
            ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET c_dec18 = 'merged', c_int = 5000000000
            WHEN NOT MATCHED THEN INSERT (id, c_date, c_dec38, c_tstz, c_dec9, c_long, c_string, c_ts)
                VALUES (s.id, s.c_date, s.c_dec38, s.c_tstz, s.c_dec9, s.c_long, s.c_string, s.c_ts)""",
        f"DELETE FROM {name} WHERE id IN (6, 16, 31, 50)",
        f"""CALL system.rewrite_data_files(table => '{name}', where => 'id < 24',
                                           options => map('rewrite-all', 'true'))""",
    )
    return table


def by_java(spark, name, cell):
    """Every type, the remaining transforms, equality deletes, defaults and a rollback."""
    columns = cell.all_columns
    first, *later = cell.java_specs
    table = Table.create(spark, name, columns, first, cell.properties)
    table.append(samples.repeating(columns, range(24)).rows)
    for n, spec in enumerate(later, 1):
        table.repartition(spec)
        table.append(samples.repeating(columns, range(24 * n, 24 * n + 24)).rows)
    if cell.version > 1:
        latest = 24 * len(later)
        table.delete_positions([0, 25])
        table.delete_positions([12, 7])
        table.delete_equal(["id"], samples.repeating(columns, [latest + 2, latest + 3]).rows)
    table.repartition([])
    table.append(samples.repeating(columns, range(100, 112)).rows)
    if cell.version > 1:
        # Java compares uuid bounds as signed numbers, and would then skip this delete for some files that it hits.
        table.set_properties({"write.metadata.metrics.column.c_uuid": "counts"})
        keys = ["c_string", "c_date", "c_dec9", "c_tstz", "c_uuid"]
        table.delete_equal(keys, samples.repeating(columns, [5, 10]).rows, samples.repeating(columns, [125]).rows)
    if cell.has_v3_values:
        table.add_column("d_string", "string", default="unset")
        table.add_column("d_long", "long", default=7)
        table.add_column("d_double", "double", default=0.5)
    kept = table.current_snapshot_id()
    table.append(samples.repeating(columns, [200]).rows)
    table.load().manageSnapshots().rollbackTo(kept).commit()
    table.append(samples.repeating(columns, [201]).rows)
    return table
