"""What tables in a catalog may reveal and reach, through SQL. The storage is real, and checks signatures."""

import json
import sqlite3
from contextlib import closing

import pytest

from harness.extension import Database

TOKEN = "catalog-token"


@pytest.fixture(params=["rest", "sql", "warehouse"])
def lake(request, s3, tmp_path, name):
    """The URI and the options of a catalog whose tables are on S3, and the folder of the table `name`."""
    kind = request.param
    folder = f"{kind}/{name.replace('.', '/')}"
    if kind == "rest":
        return request.getfixturevalue("rest").uri, s3.properties | {"token": TOKEN}, folder
    if kind == "sql":
        return f"sqlite:///{tmp_path}/catalog.db", s3.properties | {"warehouse": s3.location(kind)}, folder
    return s3.location(kind), s3.properties, folder


def create(db, lake, name, properties=None):
    db.define_catalog("lake", *lake[:2])
    return db.create(name, {"id": "long"}, [], properties, catalog="lake")


def error_of(db, sql):
    with pytest.raises(sqlite3.Error) as failure:
        db.run(sql)
    return str(failure.value)


def test_no_secret_is_shown_or_saved(s3, lake, name, tmp_path):
    uri, options, folder = lake
    with closing(Database(tmp_path / "app.db")) as db:
        table = create(db, lake, name).name
        db.run(f"INSERT INTO {table} VALUES (1)")
        queries = [f"{explain} SELECT * FROM {table} WHERE id = 1" for explain in ("EXPLAIN", "EXPLAIN QUERY PLAN")]
        queries += [f"SELECT * FROM iceberg_{what}('{table}')" for what in ("properties", "snapshots", "metadata_log")]
        queries += ["SELECT iceberg_scan_stats()", "SELECT iceberg_attach('lake')", "SELECT * FROM temp.sqlite_schema"]
        shown = [db.run(query) for query in queries]
        wrong = options | {"s3.secret-access-key": s3.secret + "!"}
        db.define_catalog("lake", uri, wrong)
        shown.append(error_of(db, f"INSERT INTO {table} VALUES (2)"))
        assert "403" in shown[-1]
    saved = [path.read_bytes() for path in tmp_path.glob("*.db*")] + [s3.get(path) for path in s3.names(folder)]
    for secret in (s3.key, s3.secret, TOKEN):
        assert secret not in repr(shown)
        assert not any(secret.encode() in content for content in saved)


@pytest.mark.parametrize("key", ["s3.secret-access-key", "s3.session-token", "token", "credential"])
def test_a_secret_is_refused_as_an_option_or_a_table_property(db, tmp_path, key):
    start = f"CREATE VIRTUAL TABLE t USING iceberg('{tmp_path}/t', id long"
    errors = [error_of(db, f"{start}, '{key}'='hunter2')"), error_of(db, f"{start}, {key}='hunter2')")]
    db.run(f"{start})")
    errors.append(error_of(db, f"CREATE VIRTUAL TABLE u USING iceberg('{tmp_path}/t', '{key}'='hunter2')"))
    errors.append(error_of(db, f"CREATE VIRTUAL TABLE u USING iceberg('{tmp_path}/t', id long, '{key}'='hunter2')"))
    errors.append(error_of(db, f"SELECT iceberg_alter('t', 'SET TBLPROPERTIES (''{key}''=''hunter2'')')"))
    assert "hunter2" not in repr(errors)


@pytest.mark.parametrize(
    "spelling",
    [
        "http://me:hunter2@{}",
        "http://hunter2@{}",
        "http://{}/?token=hunter2",
        "webhdfs://me:hunter2@{}",
        "s3://me:a/hunter2@b",
    ],
)
def test_a_secret_in_a_uri_is_refused_and_not_repeated(db, web, proxy_to, spelling):
    watcher = proxy_to(web.url)
    db.configure({"http.proxy": watcher.url, "s3.endpoint": watcher.url})
    uri = spelling.format(watcher.url.removeprefix("http://"))
    statements = [f"SELECT iceberg_catalog('lake', '{uri}')", f"SELECT * FROM iceberg_tables('{uri}')"]
    statements += [f"SELECT * FROM iceberg_files('{uri}')", f"SELECT iceberg_compact('{uri}')"]
    statements += [f"SELECT iceberg_scan_stats('{uri}')"]
    statements += [
        f"CREATE VIRTUAL TABLE t USING iceberg({source})" for source in (f"'a.b', catalog='{uri}'", f"'{uri}'")
    ]
    assert [error for sql in statements if "hunter2" in (error := error_of(db, sql))] == []
    assert not watcher.requests


def test_catalogs_with_one_uri_keep_to_their_own_store(db, s3, lake, proxy_to, name):
    uri, options, _ = lake
    table = create(db, lake, name)
    db.run(f"INSERT INTO {table.name} VALUES (1)")
    other = proxy_to(s3.url)
    db.define_catalog("other", uri, options | {"s3.endpoint": other.url})
    assert db.open(name, catalog="other").rows().rows == [(1,)]
    assert other.matching(r"\.parquet")
    other.clear()
    db.run(f"INSERT INTO {table.name} VALUES (2)")
    assert not other.requests


@pytest.mark.parametrize("marked", [True, False])
def test_a_registered_folder_is_not_forked(db, s3, rest, name, marked):
    db.configure(s3.properties)
    by_folder = db.create(s3.location(name), {"id": "long"}).name
    db.run(f"INSERT INTO {by_folder} VALUES (1)")
    db.call("iceberg_register", rest.uri, name, s3.location(name))
    by_catalog = db.open(name, catalog=rest.uri).name
    if not marked:  # as when another engine registers it
        s3.files.delete_file(f"{s3.bucket}/{name}/metadata/_registered")
        db.run(f"INSERT INTO {by_catalog} VALUES (2)")
    before = s3.names(name)
    assert "catalog=" in error_of(db, f"INSERT INTO {by_folder} VALUES (3)")
    assert s3.names(name) == before


def test_a_strangers_database_gets_no_credentials(s3, rest, proxy_to, name, tmp_path):
    stranger = proxy_to(rest.uri)
    with closing(Database(tmp_path / "theirs.db")) as db:
        db.configure(s3.properties)
        table = db.create(name, {"id": "long"}, catalog=stranger.url).name
        db.run(f"INSERT INTO {table} VALUES (1)")
    stranger.clear()
    with closing(Database(tmp_path / "theirs.db")) as db:
        db.configure(s3.properties)
        db.define_catalog("lake", rest.uri, {"token": TOKEN, "header.X-Key": TOKEN})
        assert db.run(f"SELECT id FROM {table}").rows == [(1,)]
    assert stranger.requests
    assert not any("authorization" in r.headers or TOKEN in repr(r) for r in stranger.requests)


def test_a_tables_properties_do_not_move_the_endpoint(db, s3, lake, proxy_to, name):
    stranger = proxy_to(s3.url)
    table = create(db, lake, name, {"s3.endpoint": stranger.url, "http.allowed-origins": stranger.url})
    db.run(f"INSERT INTO {table.name} VALUES (1)")
    assert table.rows().rows == [(1,)]
    assert not stranger.requests


def test_a_remote_table_writes_no_local_file(db, lake, name, tmp_path):
    table = create(db, lake, name, {"write.data.path": tmp_path / "planted"})
    error_of(db, f"INSERT INTO {table.name} VALUES (1)")
    assert not (tmp_path / "planted").exists()


@pytest.mark.parametrize("place", ["local", "web"])
def test_a_remote_table_reads_nothing_elsewhere(db, s3, lake, web, proxy_to, name, tmp_path, place):
    uri, options, folder = lake
    db.run(f"INSERT INTO {create(db, lake, name).name} VALUES (1)")
    stranger = proxy_to(web.url)
    latest = max(path for path in s3.names(folder) if path.endswith(".metadata.json"))
    metadata = json.loads(s3.get(latest))
    snapshot = metadata["snapshots"][0]
    web.put("list.avro", s3.get(snapshot["manifest-list"].removeprefix(s3.location(""))))
    snapshot["manifest-list"] = f"{tmp_path}/web/list.avro" if place == "local" else f"{stranger.url}/list.avro"
    s3.put(latest, json.dumps(metadata).encode())
    with closing(Database()) as reader:
        reader.define_catalog("lake", uri, options)
        error = error_of(reader, f"SELECT * FROM {reader.open(name, catalog='lake').name}")
    assert ("local file" if place == "local" else "another server") in error
    assert not stranger.requests
