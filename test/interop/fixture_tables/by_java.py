"""Tables that Iceberg's Java writers make, since Spark SQL has no time, uuid, fixed or equality deletes."""

from harness import samples
from harness.reference import Table
from harness.schema import struct

from . import LEAN

EVERY_V2_TYPE = {
    "id": "int",
    **samples.SPARK_PRIMITIVES,
    **samples.JAVA_PRIMITIVES,
    **samples.SPARK_NESTED,
    **samples.JAVA_NESTED,
}


def _types(spark, name, file_format):
    table = Table.create(spark, f"db.{name}", EVERY_V2_TYPE, properties={**LEAN, "write.format.default": file_format})
    table.append([*samples.rows(EVERY_V2_TYPE, range(24)), {"id": 24}])
    return table


def all_types(spark):
    return _types(spark, "all_types", "parquet")


def orc_types(spark):
    return _types(spark, "orc_types", "orc")


def avro_types(spark):
    return _types(spark, "avro_types", "avro")


def equality_deletes(spark):
    def row(number, label):
        colour = ["red", "green", None][number % 3]
        return {"id": number, "colour": colour, "size": number % 4, "box": {"code": number % 10}, "label": label}

    columns = {"id": "long", "colour": "string", "size": "int", "box": struct(code="int"), "label": "string"}
    table = Table.create(spark, "db.equality_deletes", columns, properties=LEAN)
    table.append([row(n, "first") for n in range(30)])
    table.delete_equal(["id"], [{"id": 1}, {"id": 4}, {"id": 99}], added=[row(4, "upserted")])
    table.delete_equal(["colour", "size"], [{"colour": None, "size": 2}, {"colour": "red", "size": 0}])
    table.delete_equal(["box.code"], [{"box": {"code": 7}}])
    table.append([row(n, "added again") for n in (1, 2, 7)])
    table.delete_positions([29])
    return table
