"""Writers in processes of their own: killed at random, out of disk space, or kept waiting by a reader."""

import multiprocessing
import os
import random
import resource
import signal
import sqlite3
import threading
import time
from collections import Counter

import pytest

from harness.extension import Database, literal

WRITERS = 4
ROWS_PER_COMMIT = 6
KILLS = 30
COMMITS_PER_KILL = 5
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["pytest", "harness.extension"])


def open_table(location, definition="", path=":memory:"):
    db = Database(path)
    db.run(f"CREATE VIRTUAL TABLE IF NOT EXISTS t USING iceberg({literal(str(location))}{definition})")
    return db


def files_below(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def write_forever(location, writer, log_path, counts):
    """Each commit adds a batch of rows over three partitions. If `counts`, it also increments the shared row."""
    db = open_table(location)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    for batch in range(writer * 10**6, (writer + 1) * 10**6):
        try:
            with db.transaction():
                for n in range(ROWS_PER_COMMIT):
                    db.run("INSERT INTO t VALUES (?, ?, ?)", batch, n % 3, int(counts))
                if counts:
                    db.run("UPDATE t SET counted = counted + 1 WHERE part = -1")
        except sqlite3.OperationalError as error:
            # Only the increments can conflict: an append has to get through.
            if not counts or "another writer" not in str(error):
                raise
        else:
            os.write(log, b"%d\n" % batch)


@pytest.mark.parametrize(("version", "mode"), [(2, "copy-on-write"), (3, "merge-on-read")])
def test_killed_writers_lose_repeat_and_tear_no_commit(tmp_path, version, mode):
    location, log = tmp_path / "t", tmp_path / "acknowledged"
    log.touch()
    db = open_table(
        location,
        f", batch long, part int, counted int, PARTITIONED BY (part), 'format-version'='{version}', "
        f"'write.update.mode'='{mode}', 'commit.manifest.min-count-to-merge'='10'",
    )
    db.run("INSERT INTO t VALUES (NULL, -1, 0)")
    chance = random.Random(version)
    started = []

    def start():
        started.append(processes.Process(target=write_forever, args=(location, len(started), log, len(started) % 2)))
        started[-1].start()
        return started[-1]

    try:
        running = [start() for _ in range(WRITERS)]
        for kill in range(1, KILLS + 1):
            while len(log.read_bytes().split()) < kill * COMMITS_PER_KILL:
                assert all(writer.exitcode in (None, -signal.SIGKILL) for writer in started)
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.03))
            victim = chance.randrange(WRITERS)
            running[victim].kill()
            running[victim] = start()
    finally:
        for writer in started:
            writer.kill()
            writer.join()

    rows = db.run("SELECT batch, counted FROM t WHERE part >= 0").rows
    batches = Counter(batch for batch, _ in rows)
    assert set(batches.values()) == {ROWS_PER_COMMIT}
    assert {int(batch) for batch in log.read_bytes().split()} <= set(batches)
    increments = sum(counted for _, counted in rows) // ROWS_PER_COMMIT
    assert db.run("SELECT counted FROM t WHERE part = -1").rows == [(increments,)]
    assert db.run("SELECT count(*) FROM t$snapshots").rows == [(len(batches) + 1,)]


def write_until_it_fits(location):
    """Raises the limit on file sizes step by step, so that each of the commit's files in turn is the one to fail."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    db = open_table(location)
    files, rows = files_below(location), db.run("SELECT * FROM t").rows
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    failed = set()
    for limit in range(0, 1 << 20, 100):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, hard))
        try:
            db.run("UPDATE t SET id = id + 10 WHERE id > 2")
            break
        except sqlite3.OperationalError as error:
            failed.update(kind for kind in (".parquet", ".avro", ".json") if kind in str(error))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
        assert (files_below(location), db.run("SELECT * FROM t").rows) == (files, rows)
    assert failed == {".parquet", ".avro", ".json"}


def test_a_full_disk_leaves_the_table_as_it_was(tmp_path):
    db = open_table(tmp_path / "t", f", id long, PARTITIONED BY (bucket(2, id)), 'comment'='{'long ' * 2000}'")
    db.run("INSERT INTO t VALUES (1), (2), (3), (4)")
    writer = processes.Process(target=write_until_it_fits, args=(tmp_path / "t",))
    writer.start()
    writer.join()
    assert writer.exitcode == 0
    assert db.run("SELECT id FROM t ORDER BY id").rows == [(1,), (2,), (13,), (14,)]


def test_a_commit_waits_for_a_reader_and_happens_once(tmp_path):
    db = open_table(tmp_path / "t", ", id long", tmp_path / "host.db")
    reader = sqlite3.connect(tmp_path / "host.db", isolation_level=None, check_same_thread=False)
    reader.executescript("BEGIN; SELECT * FROM sqlite_master")
    db.run("PRAGMA busy_timeout = 0")
    db.run("BEGIN")
    db.run("INSERT INTO t VALUES (1)")
    with pytest.raises(sqlite3.OperationalError, match="locked"):
        db.run("COMMIT")
    assert open_table(tmp_path / "t").run("SELECT * FROM t").rows == []

    db.run("PRAGMA busy_timeout = 60000")
    threading.Timer(0.1, reader.close).start()
    db.run("COMMIT")
    assert db.run("SELECT id, (SELECT count(*) FROM t$snapshots) FROM t").rows == [(1, 1)]
