"""A table as Iceberg's Java library sees it. Nothing here starts a Spark job."""

import json
import re

from py4j.java_collections import ListConverter, MapConverter

from . import schema
from .values import Rows


class Table:
    """Loaded afresh for every call, so it always sees the latest commit of any engine."""

    def __init__(self, spark, name, location=None):
        """`name` is Spark's name for it. Give `location` for a folder or metadata file outside the warehouse."""
        self.spark = spark
        self.name = name
        self.location = location or spark.location(name)
        self.iceberg = spark.jvm.org.apache.iceberg
        self._answers = {}
        self._helpers = spark.jvm.interop
        self._gateway = spark.jvm._gateway_client
        self._tables = self.iceberg.hadoop.HadoopTables(spark.session._jsc.hadoopConfiguration())

    @classmethod
    def create(cls, spark, name, columns, partition_by=(), properties=None):
        table = cls(spark, name)
        java_schema = table.iceberg.SchemaParser.fromJson(json.dumps(schema.with_ids(columns)))
        fields = [
            {"name": _field_name(term), "transform": transform, "source-id": java_schema.findField(column).fieldId()}
            for term in partition_by
            for transform, column in [schema.parse_term(term)]
        ]
        spec = table.iceberg.PartitionSpecParser.fromJson(java_schema, json.dumps({"spec-id": 0, "fields": fields}))
        java_properties = MapConverter().convert({k: str(v) for k, v in (properties or {}).items()}, table._gateway)
        table._tables.create(java_schema, spec, java_properties, str(table.location))
        return table

    def load(self):
        """The org.apache.iceberg.Table."""
        return self._tables.load(str(self.location))

    def metadata(self):
        """The current metadata file, as Iceberg parses it and prints it again."""
        return json.loads(self._ask("metadata"))

    def snapshot_ids(self):
        """Every retained snapshot, oldest first."""
        return [snapshot["snapshot-id"] for snapshot in self.metadata()["snapshots"]]

    def current_snapshot_id(self):
        return self.metadata()["current-snapshot-id"]

    def metadata_file(self):
        return self.load().operations().current().metadataFileLocation()

    def rows(self, snapshot=None, own_columns=False, hidden=()):
        return Rows.from_json(self._ask("rows", snapshot and str(snapshot), own_columns, tuple(hidden)))

    def metadata_table(self, name, snapshot=None):
        return Rows.from_json(self._ask("metadataTable", name, snapshot and str(snapshot)))

    def audit(self):
        """Where the manifests' partition values, counts and bounds contradict the current rows."""
        return list(self._helpers.Audit.problems(self.load()))

    def append(self, rows):
        self._helpers.Writes(self.load()).append(json.dumps(rows))

    def delete_equal(self, keys, deleted, added=()):
        self._helpers.Writes(self.load()).deleteEqual(self._list(keys), json.dumps(deleted), json.dumps(added))

    def delete_positions(self, ids):
        self._helpers.Writes(self.load()).deletePositions(json.dumps(list(ids)))

    def set_properties(self, properties):
        update = self.load().updateProperties()
        for key, value in properties.items():
            update.set(key, str(value))
        update.commit()

    def repartition(self, terms):
        """Replaces the whole partition spec."""
        table = self.load()
        update = table.updateSpec()
        for field in table.spec().fields():
            if not field.transform().isVoid():
                update.removeField(field.name())
        for term in terms:
            transform, column = schema.parse_term(term)
            java_transform = self.iceberg.transforms.Transforms.fromString(transform)
            update.addField(_field_name(term), self.iceberg.expressions.Expressions.transform(column, java_transform))
        update.commit()

    def add_column(self, name, type_, default=None):
        """Adds a primitive column. `default` is a string, a double or a 32-bit integer that Iceberg casts to it."""
        literal = None if default is None else self.iceberg.expressions.Expressions.lit(default)
        java_type = self.iceberg.types.Types.fromTypeName(type_)
        self.load().updateSchema().addColumn(None, name, java_type, None, literal).commit()

    def _ask(self, method, *arguments):
        """Each question is put once for each version of the table."""
        table = self.load()
        key = (table.operations().current().metadataFileLocation(), method, arguments)
        if key not in self._answers:
            converted = [self._list(a) if isinstance(a, tuple) else a for a in arguments]
            self._answers[key] = self.spark.ask(method, table, *converted)
        return self._answers[key]

    def _list(self, items):
        return ListConverter().convert(list(items), self._gateway)


def _field_name(term):
    transform, column = schema.parse_term(term)
    return column if transform == "identity" else re.sub(r"\W+", "_", f"{column}_{transform}").rstrip("_")


def properties_sql(properties):
    return ", ".join(f"'{key}'='{value}'" for key, value in properties.items())


def stage(spark, columns, rows):
    """Makes wire rows available to Spark SQL, and returns the name to select them from."""
    folder = spark.location("staged")
    name = f"staged.t{len(list(folder.glob('*')))}"
    Table.create(spark, name, columns, properties={"format-version": 3}).append(rows)
    return name
