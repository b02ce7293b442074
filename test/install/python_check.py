"""The installed wheel, from Python's sqlite3."""

import os
import sqlite3
import tempfile
import threading
import unittest
from pathlib import Path

import sqlite_iceberg

FORMATS = (Path(__file__).resolve().parent / "formats.sql").read_text(encoding="utf-8")


class Wheel(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        self.db = self.connect()
        self.db.execute("CREATE VIRTUAL TABLE t USING iceberg('t', id long NOT NULL, data binary)")

    def connect(self):
        db = sqlite3.connect(":memory:", check_same_thread=False)
        self.addCleanup(db.close)
        sqlite_iceberg.load(db)
        return db

    def test_three_formats(self):
        self.db.executescript(FORMATS)
        self.assertEqual(self.db.execute("SELECT * FROM answer").fetchall(), [("PARQUET AVRO ORC",)])

    def test_executemany_is_one_snapshot_and_a_failure_none(self):
        rows = [(2**63 - 1 - i, bytes([i, 0])) for i in range(100)]
        with self.db:
            self.db.executemany("INSERT INTO t VALUES (?, ?)", rows)
        with self.assertRaisesRegex(sqlite3.DatabaseError, "id"), self.db:
            self.db.executemany("INSERT INTO t VALUES (?, ?)", [(1, b""), (None, b"")])
        self.assertCountEqual(self.db.execute("SELECT * FROM t"), rows)
        self.assertEqual(self.db.execute("SELECT count(*) FROM t$snapshots").fetchone(), (1,))

    def test_progress(self):
        reports = []
        self.db.create_function("report", 6, lambda *report: reports.append(report))
        self.db.execute("SELECT iceberg_hook('progress', 'report')")
        with self.db:
            self.db.execute("INSERT INTO t (id) VALUES (1), (2)")
        operation, files, _, _, rows, finished = reports[-1]
        self.assertEqual((operation, files, rows, finished), ("write", 1, 2, 1))

    def test_a_connection_for_each_thread(self):
        def append(db, number):
            db.execute("CREATE VIRTUAL TABLE t USING iceberg('t')")
            with db:
                db.execute("INSERT INTO t (id) VALUES (?)", (number,))

        threads = [threading.Thread(target=append, args=(self.connect(), i)) for i in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(self.db.execute("SELECT id FROM t ORDER BY id").fetchall(), [(0,), (1,), (2,), (3,)])

    def test_loading_is_off_afterwards(self):
        with self.assertRaisesRegex(sqlite3.OperationalError, "not authorized"):
            self.db.execute("SELECT load_extension('x')")


unittest.main()
