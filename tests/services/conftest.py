import os

import pytest

from services import stub


@pytest.fixture(scope="module", autouse=True)
def env():
    """Variables that last for a module. No proxy stands between a test and its server."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name == "GEOCONTRACT_DATA":
                patch.delenv(name)
        yield patch


@pytest.fixture(scope="module")
def service():
    with stub.running() as server:
        yield server
