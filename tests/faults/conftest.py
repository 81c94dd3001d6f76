import pytest

import datasets
import support
from faults.scene import wells


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    spec = datasets.spec_of({"wells": wells()})
    return support.generate(spec, tmp_path_factory.mktemp("wells") / "generated")


@pytest.fixture(scope="session")
def toolset(tools):
    return support.load(tools)


@pytest.fixture
def data(request, tmp_path):
    return datasets.store("files", {"wells": wells()}, tmp_path / "data", request)
