// The extension from better-sqlite3, which brings its own SQLite: node node_check.js EXTENSION, in an empty folder.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const Database = require('better-sqlite3');

const db = new Database(':memory:');
db.loadExtension(process.argv[2]);
db.exec(fs.readFileSync(`${__dirname}/formats.sql`, 'utf8'));
assert.equal(db.prepare('SELECT * FROM answer').pluck().get(), 'PARQUET AVRO ORC');

// A transaction is one snapshot, and JavaScript's numbers, which bind as REAL, fit a long.
let written;
db.function('report', { varargs: true }, (operation, files, total, bytes, rows) => { written = rows; });
db.exec("SELECT iceberg_hook('progress', 'report')");
const insert = db.prepare('INSERT INTO p (id) VALUES (?)');
db.transaction((ids) => ids.forEach((id) => insert.run(id)))([3, 4, 2n ** 62n + 1n]);
assert.equal(written, 3);
assert.equal(db.prepare('SELECT max(id) FROM p').pluck().safeIntegers().get(), 2n ** 62n + 1n);

// A snapshot id needs all its 64 bits.
const ids = db.prepare('SELECT snapshot_id FROM p$snapshots').pluck().safeIntegers().all();
assert.deepEqual(ids.map((id) => db.prepare('SELECT count(*) FROM p(?)').pluck().get(id)), [2, 5]);

// better-sqlite3 runs in SQLite's defensive mode.
db.exec("SELECT iceberg_alter('p', 'ADD COLUMN note string')");
assert.deepEqual(db.prepare('SELECT * FROM p').columns().map((column) => column.name), ['id', 'at', 'note']);
assert.throws(() => insert.run(1.5), /id/);
db.close();
