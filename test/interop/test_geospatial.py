"""Geometry and geography, apart from the matrix: the reference's `files` table fails on their bounds."""

import pytest

from harness import checks, samples
from harness.matrix import CELLS
from harness.reference import Table

SHAPES = samples.repeating({"id": "long", "c_geometry": "geometry", "c_geography": "geography"}, range(8))

pytestmark = pytest.mark.parametrize("cell", [cell for cell in CELLS if cell.has_v3_values], ids=str)


def test_we_read_shapes(spark, db, name, cell):
    reference = Table.create(spark, name, SHAPES.columns, properties=cell.properties)
    reference.append(SHAPES.rows)
    checks.assert_we_read(db.open(reference.location).rows(), SHAPES)


def test_the_reference_reads_our_shapes(spark, db, name, cell):
    db.create(spark.location(name), SHAPES.columns, properties=cell.properties).insert(SHAPES)
    checks.assert_peer_read(Table(spark, name).rows(), SHAPES)
