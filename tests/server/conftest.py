import shutil

import pandas
import pytest

import lact
from tests.support import MARKUP


@pytest.fixture
def labelled_run(linked_run, tmp_path):
    run = shutil.copytree(linked_run, tmp_path / "run")
    lact.update_graph(
        run, labels=pandas.DataFrame({"id": ["town0", "country0"], "label": ["São Tomé", MARKUP]})
    )
    return run
