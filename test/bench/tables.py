"""Writes Iceberg tables with PyIceberg and PyArrow, and the same rows into native SQLite tables."""

import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import parquet_file_to_data_file, schema_to_pyarrow
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.table.snapshots import Operation
from pyiceberg.table.update.snapshot import _FastAppendFiles
from pyiceberg.typedef import Record

# Iceberg's Java writer ends a page at 20,000 rows and writes page indexes.
PARQUET_LAYOUT = {
    "compression": "zstd",
    "max_rows_per_page": 20_000,
    "write_page_index": True,
    "store_decimal_as_integer": True,
    "store_schema": False,
}


class Warehouse:
    """A folder that holds each table in a folder of its name, and native.db."""

    def __init__(self, folder):
        self.folder = folder
        self.catalog = SqlCatalog("bench", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri())
        self.catalog.create_namespace("bench")

    def create(self, name, schema, partition=None):
        """`partition` is a column and its transform."""
        table = self.catalog.create_table(f"bench.{name}", schema, (self.folder / name).as_uri())
        (self.folder / name / "data").mkdir()
        if partition:
            with table.update_spec() as spec:
                spec.add_field(*partition)
        return table

    def insert_native(self, name, rows, key=()):
        columns = [f"{field.name} {native_type(field.type)}" for field in rows.schema]
        columns += [f"PRIMARY KEY ({', '.join(key)})"] if key else []
        db = sqlite3.connect(self.folder / "native.db")
        db.execute(f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(columns)})")
        for batch in rows.to_batches(max_chunksize=50_000):
            values = zip(*map(native_values, batch.columns), strict=True)
            db.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * batch.num_columns)})", values)
        db.commit()
        db.close()

    def analyze_native(self):
        sqlite3.connect(self.folder / "native.db").executescript("ANALYZE").connection.close()


def native_type(kind):
    if pa.types.is_integer(kind):
        return "INTEGER"
    return "REAL" if pa.types.is_floating(kind) or pa.types.is_decimal(kind) else "TEXT"


def native_values(column):
    """The values as the extension shows them. A null number becomes NaN, which SQLite stores as NULL."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("s"))
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_numpy(zero_copy_only=False).tolist()


def data_path(table, name):
    return f"{table.location()}/data/{name}.parquet"


def write_parquet(table, name, rows):
    """Returns the file's size."""
    with table.io.new_output(data_path(table, name)).create() as output:
        pq.write_table(rows, output, **PARQUET_LAYOUT)
        return output.tell()


def write_data(table, name, rows):
    write_parquet(table, name, rows.cast(schema_to_pyarrow(table.schema())))
    return parquet_file_to_data_file(table.io, table.metadata, data_path(table, name))


def describe_file(table, name, **fields):
    defaults = {"content": DataFileContent.DATA, "file_format": FileFormat.PARQUET, "partition": Record()}
    file = DataFile.from_args(**(defaults | fields), file_path=data_path(table, name))
    file.spec_id = table.spec().spec_id
    return file


def write_deletes(table, name, columns, **fields):
    """`columns` holds a field id and the values for each column's name."""
    arrays = {column: pa.array(values) for column, (_, values) in columns.items()}
    schema = pa.schema(
        pa.field(column, arrays[column].type, False, {"PARQUET:field_id": str(field_id)})
        for column, (field_id, _) in columns.items()
    )
    rows = pa.table(arrays, schema)
    size = write_parquet(table, name, rows)
    return describe_file(table, name, record_count=len(rows), file_size_in_bytes=size, **fields)


class DeleteManifestWriter(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


class AddDeletes(_FastAppendFiles):
    """PyIceberg commits no delete files by itself."""

    def new_manifest_writer(self, spec):
        return DeleteManifestWriter(spec, self.schema(), self.new_manifest_output(), self.snapshot_id, "deflate")


def commit(table, files):
    """Adds data files, or delete files, in one snapshot."""
    is_data = files[0].content == DataFileContent.DATA
    producer, operation = (_FastAppendFiles, Operation.APPEND) if is_data else (AddDeletes, Operation.DELETE)
    with table.transaction() as transaction, producer(operation, transaction, table.io) as snapshot:
        for file in files:
            snapshot.append_data_file(file)
