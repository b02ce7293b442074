"""Tables on S3, HDFS and the web through SQL: their rows, the requests that they cost, and what they may reach."""

import json
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow
import pyarrow.compute
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from harness.extension import Database
from harness.lockstep import await_quiet

FIXTURES = Path(__file__).parent.parent / "fixtures/tables"
LARGE_ROWS = 1_000_000
LARGE_ROW_GROUPS = 40


def sorted_rows(table):
    return sorted(table.rows().rows, key=repr)


@pytest.fixture(scope="module")
def uploaded(s3, tmp_path_factory):
    """Locations on S3 of a table with one large file, of one with 200 small ones, and of a fixture."""
    folder = tmp_path_factory.mktemp("remote")
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=folder.as_uri())
    catalog.create_namespace("db")
    columns = {name: pyarrow.compute.random(LARGE_ROWS, initializer=ord(name)) for name in "abcd"}
    rows = pyarrow.table({"id": range(LARGE_ROWS), **columns})
    properties = {"write.parquet.row-group-limit": str(LARGE_ROWS // LARGE_ROW_GROUPS)}
    large = catalog.create_table("db.large", rows.schema, properties=properties)
    large.append(rows)
    metadata = folder / "db/large/metadata"
    (metadata / Path(large.metadata_location).name).rename(metadata / "v2.metadata.json")
    (metadata / "version-hint.text").write_text("2")
    small = catalog.create_table("db.small", rows.schema)
    with small.update_spec() as spec:
        spec.add_identity("id")
    small.append(rows.slice(0, 200))
    folders = {"large": folder / "db/large", "small": folder / "db/small", "trips": FIXTURES / "trips"}
    locations = {name: s3.upload(path, f"remote/{name}") for name, path in folders.items()}
    return locations | {"large_bytes": sum(path.stat().st_size for path in folders["large"].rglob("*.parquet"))}


@pytest.fixture
def proxy(db, s3, proxy_to):
    proxy = proxy_to(s3.url)
    db.configure(s3.properties | {"s3.endpoint": proxy.url})
    return proxy


@pytest.mark.parametrize("storage", ["s3", "hdfs", "web"])
@pytest.mark.parametrize("fixture", ["mixed_formats", "v3_features"])
def test_fixtures_read_as_they_do_locally(db, request, storage, fixture):
    server = request.getfixturevalue(storage)
    db.configure(server.properties)
    location = server.upload(FIXTURES / fixture, f"fixtures/{fixture}")
    expected = sorted_rows(db.open(FIXTURES / fixture))
    assert sorted_rows(db.open(location)) == expected
    if storage == "hdfs":
        location = server.web_location(f"fixtures/{fixture}")
    elif storage == "web":
        server.honours_ranges = False
    fresh = Database()
    fresh.configure(server.properties)
    assert sorted_rows(fresh.open(location.replace("s3:", "s3a:"))) == expected


def assert_quick_look_up(db, table, proxies, file_bytes):
    """`proxies` are for different servers, which a look-up never asks at the same time."""
    assert [row[0] for row in db.run(f"SELECT * FROM {table.name} WHERE id = 654321").rows] == [654321]
    requests = [request for proxy in proxies for request in proxy.requests]
    assert sum(proxy.round_trips for proxy in proxies) <= 8, [(r.round, r.method, r.path) for r in requests]
    assert sum(request.reply_bytes for request in requests) < file_bytes / 20


def test_a_cold_look_up_is_a_few_round_trips_and_a_sliver_of_the_file(db, proxy, uploaded):
    proxy.count_round_trips()
    assert_quick_look_up(db, db.open(uploaded["large"]), [proxy], uploaded["large_bytes"])


@pytest.mark.parametrize(("file_format", "found_by"), [("orc", "hint"), ("parquet", "listing"), ("parquet", "rest")])
def test_a_cold_look_up_in_our_own_files(db, s3, proxy, proxy_to, request, name, file_format, found_by):
    proxies, source, options = [proxy], s3.location(name), {}
    if found_by == "rest":
        proxies.append(proxy_to(request.getfixturevalue("rest").uri))
        source, options = name, {"catalog": proxies[-1].url}
    with closing(Database()) as writer:
        writer.configure(s3.properties)
        columns = {"id": "long", "city": "string", "a": "long", "b": "double", "c": "string"}
        table = writer.create(source, columns, [], {"write.format.default": file_format}, **options)
        writer.run(f"""
            INSERT INTO {table.name} WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {LARGE_ROWS})
            SELECT i, 'city ' || (i % 50), random(), iif(i % 9, random() / 3.0, NULL), hex(randomblob(16))
            FROM n""")
        (file,) = table.companion("files").dicts()
    if found_by == "listing":
        s3.files.delete_file(f"{s3.bucket}/{name}/metadata/version-hint.text")
    for each in proxies:
        each.clear()
        each.count_round_trips()
    assert_quick_look_up(db, db.open(source, **options), proxies, file["file_size_in_bytes"])


def test_a_folder_without_a_hint_is_followed(db, s3, name):
    with closing(Database()) as writer:
        for connection in (db, writer):
            connection.configure(s3.properties)
        written = writer.create(s3.location(name), {"id": "long"})
        table = db.open(s3.location(name))
        for number in range(1, 5):
            writer.run(f"INSERT INTO {written.name} VALUES (?)", number)
            if number != 3:
                s3.files.delete_file(f"{s3.bucket}/{name}/metadata/version-hint.text")
            assert len(table.rows().rows) == len(table.rows().rows) == number


def test_small_files_are_fetched_once_each_and_concurrently(db, proxy, uploaded):
    proxy.count_round_trips()
    assert len(db.open(uploaded["small"]).rows().rows) == 200
    assert len(proxy.matching(r"\.parquet")) == 200
    assert proxy.round_trips < len(proxy.requests) / 5


def test_a_full_scan_fetches_each_byte_about_once_and_row_groups_concurrently(db, proxy, uploaded):
    db.configure({"threads": 2})
    proxy.count_round_trips()
    table = db.open(uploaded["large"])
    assert db.run(f"SELECT count(a + b + c + d + id) FROM {table.name}").rows == [(LARGE_ROWS,)]
    assert sum(request.reply_bytes for request in proxy.requests) < uploaded["large_bytes"] * 1.1
    assert len(proxy.requests) < 100
    assert proxy.round_trips < LARGE_ROW_GROUPS * 3 / 4


def test_faults_change_no_answer(db, proxy, uploaded):
    db.configure({"http.retries": 6})  # one request may meet them all
    for number, fault in enumerate(["cut", "drop", 429, 500, 503, "cut"]):
        proxy.inject(fault, "GET", skip=number)
    assert sorted_rows(db.open(uploaded["trips"])) == sorted_rows(db.open(FIXTURES / "trips"))


@pytest.mark.parametrize("stalled", ["metadata.json", r"snap-.*\.avro", r"m\d\.avro", r"\.parquet"])
def test_an_interrupt_ends_a_stalled_query(db, proxy, uploaded, stalled):
    db.configure({"http.timeout-ms": 0})
    proxy.inject(lambda request: (db.interrupt(), proxy.stopping.wait()), stalled, times=math.inf)
    with pytest.raises(sqlite3.OperationalError, match="interrupted"):
        db.open(uploaded["trips"]).rows()


def test_the_disk_cache_spares_a_new_connection_every_data_request(s3, proxy, uploaded, tmp_path):
    answers = []
    for _ in range(2):
        await_quiet()
        proxy.clear()
        db = Database()
        db.configure(s3.properties | {"s3.endpoint": proxy.url, "disk-cache.path": tmp_path})
        lookup = db.run(f"SELECT * FROM {db.open(uploaded['large']).name} WHERE id = 7")
        answers.append((lookup, sorted_rows(db.open(uploaded["trips"]))))
        db.close()
    assert answers[0] == answers[1]
    assert not proxy.matching(r"\.parquet|\.avro")


def test_changed_settings_apply_to_an_open_table(db, s3, proxy, uploaded):
    table = db.open(uploaded["trips"])
    db.configure({"s3.secret-access-key": "wrong"})
    with pytest.raises(sqlite3.Error, match="403"):
        table.rows()
    db.configure({"s3.secret-access-key": s3.secret})
    assert table.rows().rows
    await_quiet()  # requests that the refusal cut off may not have been recorded yet
    proxy.clear()
    db.call("iceberg_config", "network", 0)
    with pytest.raises(sqlite3.Error, match="network"):
        table.rows()
    assert not proxy.requests


def test_no_secret_is_shown_or_saved(db, s3, proxy, uploaded):
    table = db.open(uploaded["trips"])
    queries = ["SELECT * FROM sqlite_schema", f"EXPLAIN QUERY PLAN SELECT * FROM {table.name}"]
    queries += [f"SELECT iceberg_config('{key}')" for key in s3.properties]
    shown = repr([db.run(query) for query in queries])
    assert s3.secret not in shown and s3.key not in shown


def with_manifest_list_at(folder, place):
    """A copy of a fixture whose snapshots have their manifest lists elsewhere."""
    shutil.copytree(FIXTURES / "trips/metadata", folder / "metadata")
    for path in folder.glob("metadata/*.metadata.json"):
        metadata = json.loads(path.read_text())
        for snapshot in metadata.get("snapshots", []):
            snapshot["manifest-list"] = f"{place}/metadata/{Path(snapshot['manifest-list']).name}"
        path.write_text(json.dumps(metadata))
    return folder


@pytest.mark.parametrize("scheme", ["s3", "hdfs", "webhdfs", "http"])
def test_a_local_table_does_not_dial_out(db, web, proxy_to, tmp_path, scheme):
    watcher = proxy_to(web.url)
    db.configure({"http.proxy": watcher.url})
    place = "s3://bucket" if scheme == "s3" else web.url.replace("http", scheme)
    with pytest.raises(sqlite3.Error, match="to (allow|reach)"):
        db.open(with_manifest_list_at(tmp_path / "table", place)).rows()
    assert not watcher.requests


def test_a_remote_table_reads_no_local_file(db, web, tmp_path):
    location = web.upload(with_manifest_list_at(tmp_path / "table", FIXTURES / "trips"), "table")
    with pytest.raises(sqlite3.Error, match="local file"):
        db.open(location).rows()
