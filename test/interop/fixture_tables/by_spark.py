"""Tables that Spark SQL writes."""

import random
from datetime import date, datetime, timedelta

from harness import matrix, samples
from harness.reference import Table, properties_sql, stage

from . import LEAN

MERGE_ON_READ = matrix.row_level_mode(matrix.MERGE_ON_READ)
ZONES = ["Airport", "Harbour", "Midtown", "Old Town", "Riverside", "Station", "University", "West End"]


def create(spark, name, definition, properties=None):
    pairs = properties_sql({**LEAN, **(properties or {})})
    spark.run(f"CREATE TABLE db.{name} {definition} TBLPROPERTIES ({pairs})")
    return Table(spark, f"db.{name}")


def _trip(rng, number, pickup):
    distance = round(rng.lognormvariate(1.2, 0.9), 1)
    payment = rng.choice(["card", "card", "card", "cash", "app"])
    cents = 300 + round(distance * 250)
    return {
        "trip_id": number,
        "pickup_at": str(pickup),
        "zone": rng.choice(ZONES),
        "passengers": rng.choice([1, 1, 1, 1, 2, 2, 3, 4, None]),
        "distance_km": distance,
        "fare": samples.decimal_text(cents, 2),
        "payment": payment,
    }


def trips(spark):
    rng = random.Random(2024)
    minutes = sorted(rng.sample(range(182 * 24 * 60), 2100))
    rows = [_trip(rng, n + 1, datetime(2024, 1, 1) + timedelta(minutes=at)) for n, at in enumerate(minutes)]
    columns = {
        "trip_id": "long",
        "pickup_at": "timestamp",
        "zone": "string",
        "passengers": "int",
        "distance_km": "double",
        "fare": "decimal(9, 2)",
        "payment": "string",
    }
    source = stage(spark, columns, rows)
    table = create(
        spark,
        "trips",
        """(trip_id bigint, pickup_at timestamp_ntz, zone string, passengers int, distance_km double,
            fare decimal(9, 2), payment string) PARTITIONED BY (months(pickup_at))""",
    )
    spark.run(
        f"INSERT INTO db.trips SELECT * FROM {source} WHERE month(pickup_at) <= 2",
        f"INSERT INTO db.trips SELECT * FROM {source} WHERE month(pickup_at) = 3",
        "ALTER TABLE db.trips CREATE TAG audit",
        f"INSERT INTO db.trips SELECT * FROM {source} WHERE month(pickup_at) > 3",
        "ALTER TABLE db.trips CREATE BRANCH staging",
        "DELETE FROM db.trips WHERE month(pickup_at) = 6 AND passengers IS NULL",
        """INSERT INTO db.trips.branch_staging
           VALUES (2101, TIMESTAMP_NTZ '2024-07-01 00:05:00', 'Airport', 2, 41.5, 106.75, 'card')""",
    )
    return table


def logs_2008(spark):
    def entries(days):
        times = [f"{day} {time}" for day in days for time in ("00:00:00", "12:30:00", "23:59:59.999999")]
        levels = ["INFO", "WARN", "ERROR", "INFO"]
        return ", ".join(f"(TIMESTAMP '{at}', '{levels[n % 4]}', 'event at {at}')" for n, at in enumerate(times))

    months = [day for m in (9, 10, 11, 12) for day in (date(2008, m, 1), date(2008, m, 15), date(2008, m, 30))]
    definition = "(event_time timestamp, level string, message string) PARTITIONED BY (months(event_time))"
    table = create(spark, "logs_2008", definition)
    spark.run(
        f"INSERT INTO db.logs_2008 VALUES {entries([*months, date(2008, 12, 31)])}",
        "ALTER TABLE db.logs_2008 REPLACE PARTITION FIELD months(event_time) WITH days(event_time)",
        f"INSERT INTO db.logs_2008 VALUES {entries(date(2009, 1, day) for day in range(1, 7))}",
    )
    return table


def evolved(spark):
    table = create(
        spark,
        "evolved",
        """(id int, name string, score float, price decimal(5, 2), note string,
            home struct<street: string, zip: int, floor: int>,
            visits array<struct<page: string, ms: int>>, stock map<string, struct<count: int>>)""",
    )
    alter = "ALTER TABLE db.evolved"
    spark.run(
        """INSERT INTO db.evolved VALUES
           (1, 'Ada', 0.1, 999.99, 'old note', ('Elm St', 1000, 3), array(('home', 12), ('cart', 2147483647)),
            map('bolts', struct(7))),
           (2, 'Bo', NULL, -0.01, 'old note', NULL, array(), NULL)""",
        f"{alter} ADD COLUMNS (city string, home.country string, visits.element.ok boolean, stock.value.unit string)",
        f"{alter} DROP COLUMNS note, home.floor",
        f"{alter} RENAME COLUMN name TO full_name",
        f"{alter} RENAME COLUMN home.zip TO postcode",
        """INSERT INTO db.evolved VALUES
           (3, 'Cy', 2.5, 10.00, ('Oak St', 2000, 'NO'), array(('home', 5, true)), map('nuts', (9, 'box')), 'Oslo')""",
        f"{alter} ADD COLUMNS (note string, name string, home.floor int)",
        f"{alter} ALTER COLUMN id TYPE bigint",
        f"{alter} ALTER COLUMN score TYPE double",
        f"{alter} ALTER COLUMN price TYPE decimal(20, 2)",
        f"{alter} ALTER COLUMN home.postcode TYPE bigint",
        f"{alter} ALTER COLUMN visits.element.ms TYPE bigint",
        f"{alter} ALTER COLUMN stock.value.count TYPE bigint",
        f"{alter} ALTER COLUMN city AFTER id",
        f"{alter} ALTER COLUMN home.country FIRST",
        """INSERT INTO db.evolved VALUES
           (5000000000, 'Lima', 'Di', 0.1, 123456789012.34, ('PE', 'Ash St', 9000000000, 8),
            array(('cart', 4000000000, false)), map('pins', (6000000000, 'bag')), 'new note', 'new name')""",
    )
    return table


def _numbers(first, end):
    return f"SELECT id, if(id % 2 = 0, 'even', 'odd'), concat('row ', id) FROM range({first}, {end})"


def position_deletes(spark):
    definition = "(id bigint, parity string, label string) PARTITIONED BY (parity)"
    table = create(spark, "position_deletes", definition, {**MERGE_ON_READ, "write.delete.granularity": "partition"})
    spark.run(
        f"INSERT INTO db.position_deletes {_numbers(0, 30)}",
        f"INSERT INTO db.position_deletes {_numbers(30, 60)}",
        "DELETE FROM db.position_deletes WHERE id % 7 = 0 OR id = 59",
    )
    table.set_properties({"write.delete.granularity": "file"})
    spark.run("UPDATE db.position_deletes SET label = 'updated' WHERE id IN (1, 2, 32)")
    return table


def mixed_formats(spark):
    table = create(spark, "mixed_formats", "(id bigint, parity string, label string)", MERGE_ON_READ)
    for n, file_format in enumerate(["parquet", "orc", "avro"]):
        table.set_properties({"write.format.default": file_format})
        spark.run(f"INSERT INTO db.mixed_formats {_numbers(n * 10, n * 10 + 10)}")
    for doomed, file_format in [(3, "orc"), (14, "avro"), (25, "parquet")]:
        table.set_properties({"write.delete.format.default": file_format})
        spark.run(f"DELETE FROM db.mixed_formats WHERE id = {doomed}")
    return table


def v3_features(spark):
    """Spark writes until the nanosecond columns arrive; it cannot open the table after that."""
    properties = {**MERGE_ON_READ, "format-version": 3}
    table = create(spark, "v3_features", "(id bigint, label string, payload variant)", properties)
    columns = {"id": "long", "label": "string", "payload": "variant"}
    source = stage(spark, columns, [{**row, "label": f"row {row['id']}"} for row in samples.rows(columns, range(24))])
    spark.run(f"INSERT INTO db.v3_features SELECT * FROM {source} WHERE id < 16")
    table.set_properties({"write.parquet.shred-variants": "true"})
    spark.run(f"INSERT INTO db.v3_features SELECT * FROM {source} WHERE id IN (16, 17, 23)")
    table.set_properties({"write.parquet.shred-variants": "false"})
    spark.run(
        "DELETE FROM db.v3_features WHERE id IN (0, 9)",
        "UPDATE db.v3_features SET label = 'updated' WHERE id IN (3, 10)",
    )
    table.add_column("region", "string", default="unassigned")
    table.add_column("priority", "int", default=5)
    table.add_column("nothing", "unknown")
    for name, type_ in samples.NANOSECONDS.items():
        table.add_column(name, type_)
    table.append(samples.rows(table.rows().columns, range(24, 31)))
    return table
