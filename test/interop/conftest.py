import itertools
import re

import pytest

pytest.register_assert_rewrite("harness.checks")

from harness.extension import Database  # noqa: E402
from harness.spark import Spark  # noqa: E402

_numbers = itertools.count()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    peer = Spark(tmp_path_factory.mktemp("warehouse"), tmp_path_factory.mktemp("spark"))
    yield peer
    peer.stop()


@pytest.fixture
def db():
    database = Database()
    yield database
    database.close()


@pytest.fixture
def name(request):
    """A table name for Spark that no other test uses."""
    return "db." + re.sub(r"\W+", "_", request.node.name)[:60] + str(next(_numbers))
