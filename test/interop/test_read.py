"""The peers write the matrix; the extension reads what the reference implementation reads."""

import itertools

import pytest

from harness import checks, histories, samples
from harness.definition import current_schema
from harness.matrix import CELLS
from harness.schema import fields_by_path, kind
from harness.values import NESTED, to_sqlite

HISTORIES = list(itertools.product([histories.by_spark, histories.by_java], CELLS))


@pytest.fixture(scope="module", params=HISTORIES, ids=lambda pair: f"{pair[0].__name__}-{pair[1]}")
def history(request):
    return request.param


@pytest.fixture(scope="module")
def cell(history):
    return history[1]


@pytest.fixture(scope="module")
def reference(spark, history):
    write, cell = history
    return write(spark, f"db.{write.__name__}_v{cell.version}_{cell.file_format}", cell)


@pytest.fixture
def ours(reference, db):
    return db.open(reference.location)


def test_the_peer_wrote_what_the_cell_is_meant_to_cover(reference, history):
    write, cell = history
    files = reference.metadata_table("all_files").rows
    kinds = {(0, cell.file_format)}
    if cell.version > 1:
        kinds.add((1, "puffin" if cell.version == 3 else cell.file_format))
        kinds |= {(2, cell.file_format)} if write is histories.by_java else set()
    assert {(file["content"], file["file_format"].lower()) for file in files} == kinds
    assert len({file["spec_id"] for file in files}) >= 3
    assert reference.metadata()["format-version"] == cell.version
    assert len(reference.rows().rows) > 40


def test_current_rows_and_hidden_columns(ours, reference, cell):
    checks.assert_we_read(ours.rows(hidden=cell.hidden_columns), reference.rows(hidden=cell.hidden_columns))


def test_every_snapshot_with_todays_columns(ours, reference):
    checks.assert_every_snapshot(ours, reference)


def test_every_snapshot_with_its_own_columns_and_exact_decimals(reference, db):
    for snapshot in reference.snapshot_ids():
        result = db.open(reference.location, snapshot=snapshot, decimal="text").rows()
        checks.assert_we_read(result, reference.rows(snapshot, own_columns=True), snapshot, decimal_text=True)


def test_refs_and_times_name_the_same_snapshots(ours, reference):
    versions = {ref["name"]: ref["snapshot_id"] for ref in reference.metadata_table("refs").rows}
    versions |= {row["made_current_at"]: row["snapshot_id"] for row in reference.metadata_table("history").rows}
    for version, snapshot in versions.items():
        checks.assert_we_read(ours.rows(version), reference.rows(snapshot), version)


def test_pruning_changes_no_answer(ours, reference, db):
    columns = {name: type_ for name, type_ in reference.rows().columns.items() if kind(type_) not in NESTED}
    questions = [(f"{name} {test}",) for name in columns for test in ("IS NULL", "IS NOT NULL")]
    for name, type_ in columns.items():
        for value, operator in zip(samples.pool(type_) * 2, itertools.cycle(["=", "<", "=", ">=", "!=", ">", "<="])):
            questions.append((f"{name} {operator} ?", to_sqlite(type_, value)))
    pruned = {question: ours.ids_where(*question) for question in questions}
    db.call("iceberg_config", "pushdown", 0)
    assert any(pruned.values())
    assert pruned == {question: ours.ids_where(*question) for question in questions}


@pytest.mark.parametrize("table", checks.METADATA_TABLES)
def test_metadata_table(ours, reference, table):
    checks.assert_metadata_table(ours, reference, table)


def test_metadata_tables_of_older_snapshots(ours, reference):
    for snapshot, table in itertools.product(reference.snapshot_ids()[::3], checks.VERSIONED_METADATA_TABLES):
        checks.assert_metadata_table(ours, reference, table, snapshot)


@pytest.mark.parametrize("table", ["snapshots", "files"])
def test_companion(ours, reference, table):
    checks.assert_metadata_rows(ours.companion(table), reference.metadata_table(table), f"${table}")


def test_properties(ours, reference):
    assert dict(ours.metadata_table("properties").rows) == reference.metadata()["properties"]


def test_schema(ours, reference):
    listed = {path: (id_, type_, required) for id_, path, type_, required, *_ in ours.metadata_table("schema").rows}
    for path, field in fields_by_path(current_schema(reference.metadata())).items():
        id_, type_, required = listed[path]
        assert (id_, kind(type_), required) == (field["id"], kind(field["type"]), field["required"]), path


def _ancestry(reference):
    """The snapshots of the main branch, oldest first."""
    snapshots = {row["snapshot_id"]: row for row in reference.metadata_table("snapshots").rows}
    line = [snapshots[reference.current_snapshot_id()]]
    while line[0]["parent_id"] is not None:
        line.insert(0, snapshots[line[0]["parent_id"]])
    return line


def test_changes_lead_from_each_snapshot_to_the_next(ours, reference):
    """Spark's change log refuses delete files, so the reference here is the difference between two snapshots."""
    line = _ancestry(reference)
    columns = reference.rows().columns
    states = [checks.tally(columns, reference.rows(commit["snapshot_id"]).as_sqlite()) for commit in line]
    changes = ours.changes(line[0]["snapshot_id"], line[-1]["snapshot_id"]).rows
    for commit, (before, after) in zip(line[1:], itertools.pairwise(states), strict=True):
        own = [row for row in changes if row[-2] == commit["snapshot_id"]]
        inserted, deleted = (
            checks.tally(columns, [row[:-3] for row in own if row[-3] == change]) for change in ("INSERT", "DELETE")
        )
        checks.assert_same_tally(list(columns), inserted, after - before, f"inserted by {commit['operation']}")
        checks.assert_same_tally(list(columns), deleted, before - after, f"deleted by {commit['operation']}")

    # Ordinals count commits from zero, and leave out compactions.
    counted = [commit["snapshot_id"] for commit in line[1:] if commit["operation"] != "replace"]
    assert {row[-2:] for row in changes} == {(snapshot, n) for n, snapshot in enumerate(counted)}
    assert {row[-3] for row in changes} <= {"INSERT", "DELETE"}
