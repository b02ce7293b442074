"""Compaction, expiry and ALTER in processes of their own, racing with writers and killed at random."""

import itertools
import multiprocessing
import os
import random
import signal
import sqlite3
import time

import pytest

from harness.extension import Database, literal

KILLS = 20
COMMITS_PER_KILL = 3
ROWS_PER_BATCH = 6
ANY_AGE = "older_than=2200-01-01"
# A statement may lose a race, or be reading a snapshot that expiry has just freed. Either way it changes nothing.
LOST_RACE = ("another writer", "No such file")
processes = multiprocessing.get_context("forkserver")


def open_table(location, definition=""):
    db = Database()
    db.run(f"CREATE VIRTUAL TABLE t USING iceberg({literal(str(location))}{definition})")
    return db


def succeeds(db, sql, *parameters):
    try:
        db.run(sql, *parameters)
    except sqlite3.OperationalError as error:
        if not any(cause in str(error) for cause in LOST_RACE):
            raise
        return False
    return True


def write(location, first, log_path, stop):
    """Adds each batch, then deletes its odd rows, and logs the batch."""
    db = open_table(location)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    rows = ", ".join(f"(?1, {n}, {n // 2})" for n in range(ROWS_PER_BATCH))
    for batch in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(first)):
        for sql in (f"INSERT INTO t (batch, n, part) VALUES {rows}", "DELETE FROM t WHERE batch = ? AND n % 2"):
            while not succeeds(db, sql, batch):
                pass
        os.write(log, b"%d\n" % batch)
        time.sleep(0.03)


def maintain(location, calls):
    db = open_table(location)
    for function, *arguments in itertools.cycle(calls):
        succeeds(db, f"SELECT iceberg_{function}('t'{', ?' * len(arguments)})", *arguments)
        time.sleep(0.05)


@pytest.mark.parametrize(("version", "mode"), [(2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")])
def test_no_row_is_lost_or_revived(tmp_path, version, mode):
    location, log = tmp_path / "t", tmp_path / "acknowledged"
    log.touch()
    db = open_table(
        location,
        f", batch long, n int, part int, PARTITIONED BY (part), 'format-version'='{version}', "
        f"'write.delete.mode'='{mode}'",
    )
    jobs = [
        [("compact",), ("compact", "where=part = 1"), ("compact", "rewrite_all=true")],
        [("expire_snapshots", ANY_AGE, "retain_last=8"), ("remove_orphans",)],
    ]
    chance, stop = random.Random(version), processes.Event()
    started = []

    def start(target, *arguments):
        started.append(processes.Process(target=target, args=(location, *arguments)))
        started[-1].start()
        return started[-1]

    try:
        writers = [start(write, n * 10**6, log, stop) for n in range(2)]
        running = [start(maintain, calls) for calls in jobs]
        for kill in range(1, KILLS + 1):
            while len(log.read_bytes().split()) < kill * COMMITS_PER_KILL:
                assert all(process.exitcode in (None, -signal.SIGKILL) for process in started)
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.03))
            victim = chance.randrange(len(jobs))
            running[victim].kill()
            running[victim] = start(maintain, jobs[victim])
        stop.set()
        for writer in writers:
            writer.join()
    finally:
        for process in started:
            process.kill()
            process.join()

    expected = sorted((int(batch), n) for batch in log.read_bytes().split() for n in range(0, ROWS_PER_BATCH, 2))
    assert db.run("SELECT batch, n FROM t ORDER BY batch, n").rows == expected
    assert db.run("SELECT * FROM iceberg_check('t')").rows == [("ok",)]

    # What the killed processes left behind can all be freed.
    for function, *arguments in (("compact",), ("expire_snapshots", ANY_AGE), ("remove_orphans", ANY_AGE)):
        db.call(f"iceberg_{function}", "t", *arguments)
    on_disk = sorted(str(path) for path in (location / "data").rglob("*") if path.is_file())
    assert [(path,) for path in on_disk] == db.run("SELECT file_path FROM t$files ORDER BY 1").rows
    assert db.run("SELECT batch, n FROM t ORDER BY batch, n").rows == expected


def add_columns(location, names):
    db = open_table(location)
    for name in names:
        db.call("iceberg_alter", "t", f"ADD COLUMN {name} int")


def test_racing_alters_all_apply(tmp_path):
    db = open_table(tmp_path / "t", ", id long")
    groups = [[f"c{worker}_{n}" for n in range(20)] for worker in range(3)]
    workers = [processes.Process(target=add_columns, args=(tmp_path / "t", names)) for names in groups]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    fields = dict(db.run("SELECT field_id, path FROM iceberg_schema('t')").rows)
    assert sorted(fields.values()) == sorted(["id", *itertools.chain(*groups)])
