"""Commits to a REST catalog and by conditional PUT while the network misbehaves: nothing is lost or repeated."""

import math
import sqlite3

import pytest

from harness.extension import Database

ENDLESS = {"times": math.inf}
UNKNOWN = "may or may not have happened, and no file was deleted"


class Route:
    """The table `t`, with one row, whose commits match `commit` at `proxy`."""

    def __init__(self, db, s3, proxy, folder, commit, declare):
        self.proxy, self.commit, self.folder = proxy, commit, folder
        self._db, self._s3, self._declare = db, s3, declare
        declare(db, proxy.url, ", id long")
        db.run("INSERT INTO t VALUES (1)")
        db.configure({"http.retries": 2})
        proxy.clear()

    def stored(self):
        return self._s3.names(self.folder)

    def other_connection(self):
        other = Database()
        self._declare(other, self.proxy.upstream, "")
        return other

    def assert_holds(self, ids):
        """One snapshot and one data file for each row, as both this connection and a new one see it."""
        self.proxy.clear()
        for db in (self._db, self.other_connection()):
            assert db.run("SELECT id FROM t ORDER BY id").rows == [(number,) for number in ids]
            assert db.run("SELECT count(*) FROM t$snapshots").rows == [(len(ids),)]
            assert db.run("SELECT * FROM iceberg_check('t')").rows == [("ok",)]
        assert sum(name.endswith(".parquet") for name in self.stored()) == len(ids)


@pytest.fixture
def on_s3(db, s3, proxy_to, name):
    def declare(connection, url, columns):
        connection.configure(s3.properties | {"s3.endpoint": url})
        connection.run(f"CREATE VIRTUAL TABLE t USING iceberg('{s3.location(name)}'{columns})")

    return Route(db, s3, proxy_to(s3.url), name, r"PUT .*/v\d+\.metadata\.json", declare)


@pytest.fixture
def on_rest(db, s3, rest, proxy_to, name):
    def declare(connection, url, columns):
        connection.define_catalog("lake", url, s3.properties)
        connection.run(f"CREATE VIRTUAL TABLE t USING iceberg('{name}', catalog='lake'{columns})")

    return Route(db, s3, proxy_to(rest.uri), f"rest/{name.replace('.', '/')}", "POST", declare)


@pytest.fixture(params=["on_s3", "on_rest"])
def route(request):
    return request.getfixturevalue(request.param)


def insert(db, number=2):
    db.run("INSERT INTO t VALUES (?)", number)


def rounds(route, faults):
    """Each fault with the id of a new row. After the last, the table has to hold each of those once."""
    for number, fault in enumerate(faults, start=2):
        route.proxy.clear()
        yield number, fault
    route.assert_holds(range(1, len(faults) + 2))


def test_a_commit_outlives_a_fault(db, route):
    for number, fault in rounds(route, [409, 429, "lose", "lose-as-500", "cut"]):
        route.proxy.inject(fault, route.commit)
        insert(db, number)
        assert route.proxy.matching(route.commit), fault


def test_a_commit_is_repeated_when_the_server_asks(db, on_rest):
    throttled = {"x-amzn-ErrorType": "ThrottlingException:http://internal/"}
    for number, (status, headers) in rounds(on_rest, [(503, {"Retry-After": "0"}), (400, throttled)]):
        on_rest.proxy.inject(status, on_rest.commit, headers=headers)
        insert(db, number)


def test_a_commit_that_took_effect_before_a_503_is_not_made_twice(db, on_rest):
    on_rest.proxy.inject(503, on_rest.commit, headers={"Retry-After": "0"})
    on_rest.proxy.inject(on_rest.proxy.deliver, on_rest.commit)
    insert(db)
    on_rest.assert_holds([1, 2])


def test_a_conditional_put_is_repeated(db, on_s3):
    for number, fault in rounds(on_s3, [500, 502, 503, 504, "drop", "stall"]):
        # Other requests may time out too on a busy machine, and are repeated like this one.
        db.configure({"http.timeout-ms": 500, "http.retries": 10} if fault == "stall" else {})
        on_s3.proxy.inject(fault, on_s3.commit)
        insert(db, number)
        assert len(on_s3.proxy.matching(on_s3.commit)) >= 2, fault


def test_an_unknown_outcome_keeps_the_files_for_a_request_that_arrives_late(db, route):
    db.configure({"http.retries": 1})
    for number, fault in rounds(route, [408, 500, 502, 503, 504, "drop"]):
        route.proxy.inject(fault, route.commit, **ENDLESS)
        with pytest.raises(sqlite3.Error, match=UNKNOWN):
            insert(db, number)
        assert db.run("SELECT count(*), max(id) FROM t").rows == [(number - 1, number - 1)], fault
        assert route.proxy.deliver(route.proxy.matching(route.commit)[0]) == 200, fault


@pytest.mark.parametrize("ending", ["time-out", "interrupt"])
def test_a_stalled_commit_has_an_unknown_outcome(db, route, ending):
    def stall(_request):
        if ending == "interrupt":
            db.interrupt()
        route.proxy.stopping.wait()
        raise ConnectionAbortedError

    db.configure({"http.retries": 0, "http.timeout-ms": 3000 if ending == "time-out" else 0})
    route.proxy.inject(stall, route.commit)
    with pytest.raises(sqlite3.Error, match=UNKNOWN):
        insert(db)
    db.configure({"http.timeout-ms": 30000})
    assert route.proxy.deliver(route.proxy.matching(route.commit)[0]) == 200
    route.assert_holds([1, 2])


def test_a_lost_reply_and_then_an_outage(db, route):
    def go_down(request):
        route.proxy.deliver(request)
        route.proxy.inject("drop", **ENDLESS)
        raise ConnectionAbortedError

    route.proxy.inject(go_down, route.commit)
    with pytest.raises(sqlite3.Error, match=UNKNOWN):
        insert(db)
    route.assert_holds([1, 2])


def test_a_lost_reply_when_another_writer_has_built_on_the_commit(db, route):
    def overtake(request):
        route.proxy.deliver(request)
        insert(route.other_connection(), 3)
        raise ConnectionAbortedError

    route.proxy.inject(overtake, route.commit)
    insert(db)
    route.assert_holds([1, 2, 3])


def test_another_writer_commits_first(db, route):
    route.proxy.inject(lambda _: insert(route.other_connection(), 3), route.commit)
    insert(db)
    assert route.proxy.matching(route.commit)[0].status in (409, 412)
    route.assert_holds([1, 2, 3])


@pytest.mark.parametrize("status", [403, 429])
def test_a_refused_commit_leaves_nothing_behind(db, route, status):
    before = route.stored()
    route.proxy.inject(status, route.commit, **ENDLESS)
    with pytest.raises(sqlite3.Error, match=str(status)):
        insert(db)
    assert route.stored() == before
    route.assert_holds([1])


def test_every_other_request_meets_a_fault(db, route):
    for number, fault in rounds(route, [429, 503, "drop", "cut"]):
        for method in ("GET", "HEAD", r"PUT .*\.parquet", r"PUT .*\.avro", "PUT .*version-hint"):
            route.proxy.inject(fault, method)
        insert(db, number)
