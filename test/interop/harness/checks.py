"""Comparisons between the extension, the peers and what a test wrote. Row order never counts."""

from collections import Counter

from .values import canonical, exact

# The extension's name for each of Spark's metadata tables, and those of them that take a version.
METADATA_TABLES = {
    **{name: name for name in ("snapshots", "files", "history", "manifests", "partitions", "refs", "entries")},
    "all_files": "all_files",
    "metadata_log": "metadata_log_entries",
}
VERSIONED_METADATA_TABLES = ("files", "manifests", "partitions", "entries")


def tally(columns, sqlite_rows):
    types = list(columns.values())
    return Counter(tuple(canonical(t, value) for t, value in zip(types, row, strict=True)) for row in sqlite_rows)


def _difference(place, actual, expected):
    """Descends to the first part of a nested value that differs."""
    if isinstance(actual, tuple) and isinstance(expected, tuple) and len(actual) == len(expected) > 1:
        n = next(n for n, (a, b) in enumerate(zip(actual, expected, strict=True)) if a != b)
        if n:
            return _difference(f"{place}/{actual[0] if len(actual) == 2 else n - 1}", actual[n], expected[n])
    return f"{place}: got {actual!r}, expected {expected!r}"


def assert_same_tally(names, actual, expected, what):
    """Wide rows are unreadable whole, so a failure shows where a missing row differs from its nearest match."""
    missing, extra = list((expected - actual).elements()), list((actual - expected).elements())
    if not missing and not extra:
        return
    if missing and extra:
        wanted = missing[0]
        nearest = max(extra, key=lambda row: sum(a == b for a, b in zip(row, wanted, strict=True)))
        cells = [_difference(n, a, b) for n, a, b in zip(names, nearest, wanted, strict=True) if a != b]
        example = f"where {names[0]} = {wanted[0]!r}:\n  " + "\n  ".join(cells)
    else:
        example = f"such as {dict(zip(names, (missing or extra)[0], strict=True))}"
    raise AssertionError(f"{what}: {len(missing)} rows missing and {len(extra)} unexpected, {example}")


def assert_we_read(result, expected, what="rows", decimal_text=False):
    """The extension's `Result` against `Rows`."""
    assert result.names == list(expected.columns), what
    wanted = tally(expected.columns, expected.as_sqlite(decimal_text))
    assert_same_tally(result.names, tally(expected.columns, result.rows), wanted, what)


def assert_peer_read(answer, expected, what="rows"):
    """`Rows` against `Rows`, to the last digit, and with NaN apart from NULL."""

    def count(rows):
        return Counter(tuple(exact(t, row.get(name)) for name, t in expected.columns.items()) for row in rows)

    assert list(answer.columns) == list(expected.columns), what
    assert_same_tally(list(expected.columns), count(answer.rows), count(expected.rows), what)


def assert_both_read(ours, reference, expected):
    """The extension and a real Spark job both see `expected` as the current rows."""
    assert_we_read(ours.rows(), expected, "the extension's rows")
    assert_peer_read(reference.spark.query(f"SELECT * FROM {reference.name}"), expected, "Spark's rows")


def assert_every_snapshot(ours, reference):
    snapshots = reference.snapshot_ids()
    assert snapshots
    for snapshot in snapshots:
        assert_we_read(ours.rows(snapshot), reference.rows(snapshot), f"snapshot {snapshot}")


def _by_name(value):
    """A canonical value whose structs ignore member order, and members that are NULL or hold nothing."""
    match value:
        case ("struct", *members):
            present = [(name, kept) for name, member in members if (kept := _by_name(member)) is not None]
            return ("struct", *sorted(present)) if present else None
        case ("json", inner):
            return _by_name(inner)
        case ("list", *elements):
            return ("list", *map(_by_name, elements))
    return value


def assert_metadata_rows(result, expected, what, distinct=False):
    """Spark's columns vary with the table, so the extension may have more of them, and of struct members."""

    def count(rows):
        loosened = [tuple(map(_by_name, row)) for row in tally(expected.columns, rows).elements()]
        return Counter(set(loosened) if distinct else loosened)

    assert set(expected.columns) <= set(result.names), what
    actual = [[row[name] for name in expected.columns] for row in result.dicts()]
    assert_same_tally(list(expected.columns), count(actual), count(expected.as_sqlite()), what)


def assert_metadata_table(ours, reference, name, snapshot=None):
    expected = reference.metadata_table(METADATA_TABLES[name], snapshot)
    # Spark's all_files repeats a file for each manifest that lists it, and documents that it may.
    assert_metadata_rows(ours.metadata_table(name, snapshot), expected, f"iceberg_{name}", distinct=name == "all_files")


def assert_metadata_tables(ours, reference):
    for name in METADATA_TABLES:
        assert_metadata_table(ours, reference, name)
