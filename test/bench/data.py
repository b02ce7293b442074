"""The data sets, seeded and kept between runs. Each function returns the folder of one."""

import functools
import shutil
import sys

import numpy as np
import pyarrow as pa
from pyiceberg.conversions import to_bytes
from pyiceberg.manifest import DataFileContent
from pyiceberg.transforms import IdentityTransform, MonthTransform
from pyiceberg.typedef import Record
from pyiceberg.types import LongType
from tables import Warehouse, commit, describe_file, write_data, write_deletes

VERSION = 1  # raise it when a generator changes
MONTHS = np.arange("2025-01", "2026-02", dtype="datetime64[M]").astype("datetime64[s]").astype("int64")
PAGES = [f"/articles/{number:05}" for number in range(25_000)]
FILE_PATH_FIELD, POSITION_FIELD = 2147483546, 2147483545
ROWS_PER_LISTED_FILE = 1000
FILES_PER_MANIFEST = 500
LISTED_KEY = 123_456


def cached(generate):
    """Turns generate(warehouse, size) into a function of the cache folder and the size."""

    @functools.wraps(generate)
    def folder_of(cache, size):
        folder = cache / f"data-{VERSION}" / f"{generate.__name__}-{size}"
        if not (folder / "complete").exists():
            print(f"  DATA    {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            generate(Warehouse(folder), size)
            (folder / "complete").touch()
        return folder

    return folder_of


def month_of_requests(month, count):
    """A web server's log, in which `id` and `served_at` rise and nothing else has an order."""
    random = np.random.default_rng(month)

    def choice(values, shares=None):
        return pa.array(values).take(random.choice(len(values), count, p=shares))

    seconds = np.sort(random.integers(MONTHS[month], MONTHS[month + 1], count))
    size = random.lognormal(9, 1.2, count).astype("int64")
    return pa.table(
        {
            "id": np.arange(month * count, (month + 1) * count),
            "served_at": seconds.astype("datetime64[s]").astype("datetime64[us]"),
            "region": choice(["africa", "americas", "asia", "europe", "oceania"]),
            "method": choice(["GET", "POST", "PUT", "DELETE"], [0.8, 0.15, 0.04, 0.01]),
            "page": choice(PAGES),
            "status": choice(pa.array([200, 304, 404, 500], pa.int32()), [0.85, 0.1, 0.04, 0.01]),
            "server": random.integers(0, 300, count, dtype="int32"),
            "hops": pa.array(random.integers(1, 9, count, dtype="int32"), mask=random.random(count) < 0.05),
            "bytes": size,
            "latency": random.gamma(2, 20, count).round(1),
            "cost": (size / 1e5).round(3),
            "visitor": random.integers(0, 1 << 40, count),
        }
    )


def year_of_requests(warehouse, name, rows):
    """Commits a month at a time, and yields the table, the month's rows and their file."""
    table = warehouse.create(name, month_of_requests(0, 1).schema, ("served_at", MonthTransform()))
    for month in range(12):
        batch = month_of_requests(month, rows // 12)
        file = write_data(table, month, batch)
        commit(table, [file])
        yield table, batch, file


@cached
def requests(warehouse, rows):
    for _, batch, _ in year_of_requests(warehouse, "requests", rows):
        warehouse.insert_native("requests", batch)


def position_deletes(table, batch, file, positions):
    bounds = {FILE_PATH_FIELD: file.file_path.encode()}
    columns = {"file_path": (FILE_PATH_FIELD, [file.file_path] * len(positions)), "pos": (POSITION_FIELD, positions)}
    return columns, {"content": DataFileContent.POSITION_DELETES, "lower_bounds": bounds, "upper_bounds": bounds}


def equality_deletes(table, batch, file, positions):
    field = table.schema().find_field("id").field_id
    columns = {"id": (field, batch["id"].to_numpy()[positions])}
    return columns, {"content": DataFileContent.EQUALITY_DELETES, "equality_ids": [field]}


@cached
def deletes(warehouse, rows):
    """The requests twice, with the same random tenth of each file deleted in two ways."""
    for name, describe in ("by_position", position_deletes), ("by_equality", equality_deletes):
        random, files = np.random.default_rng(0), []
        for table, batch, file in year_of_requests(warehouse, name, rows):
            positions = np.sort(random.choice(len(batch), len(batch) // 10, replace=False))
            columns, fields = describe(table, batch, file, positions)
            files.append(write_deletes(table, f"deletes-{len(files)}", columns, partition=file.partition, **fields))
        commit(table, files)


def listed_file(table, random, tenant, block):
    """The file of one block of ids. Only the one that holds LISTED_KEY is written."""
    lowest = [block * ROWS_PER_LISTED_FILE, tenant, *random.integers(0, 1 << 30, 10).tolist()]
    steps = [1, 0] + [1] * 10
    name = random.bytes(16).hex()
    if block == LISTED_KEY // ROWS_PER_LISTED_FILE:
        columns = [low + step * np.arange(ROWS_PER_LISTED_FILE) for low, step in zip(lowest, steps, strict=True)]
        return write_data(table, name, pa.table(columns, table.schema().column_names))
    highest = [low + step * (ROWS_PER_LISTED_FILE - 1) for low, step in zip(lowest, steps, strict=True)]
    fields = range(1, len(lowest) + 1)
    return describe_file(
        table,
        name,
        partition=Record(tenant),
        record_count=ROWS_PER_LISTED_FILE,
        file_size_in_bytes=40_000,
        column_sizes=dict(enumerate(random.integers(2000, 4000, len(fields)).tolist(), 1)),
        value_counts=dict.fromkeys(fields, ROWS_PER_LISTED_FILE),
        null_value_counts=dict.fromkeys(fields, 0),
        lower_bounds={field: to_bytes(LongType(), low) for field, low in enumerate(lowest, 1)},
        upper_bounds={field: to_bytes(LongType(), high) for field, high in enumerate(highest, 1)},
    )


@cached
def listed(warehouse, files):
    """Many files, with ids dealt out over the partitions so that a search by id has to read every manifest."""
    names = ["id", "tenant", *(f"reading_{number}" for number in range(10))]
    table = warehouse.create("listed", pa.schema((name, pa.int64()) for name in names), ("tenant", IdentityTransform()))
    random = np.random.default_rng(0)
    for tenant, blocks in enumerate(np.array_split(random.permutation(files), max(files // FILES_PER_MANIFEST, 1))):
        commit(table, [listed_file(table, random, tenant, block) for block in blocks.tolist()])
