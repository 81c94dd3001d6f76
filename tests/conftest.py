import os
import runpy
import signal
import tempfile

import jinja2
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import servers
import support
from geocontract.cli import options

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws on literals in whatever modules are loaded, which differs from run to run.
providers._get_local_constants = providers.Constants

_compile, _compiled = jinja2.Environment.compile, {}


def _compile_once(environment, source, name=None, filename=None):
    """Each command would compile the templates anew, which takes a third of its time."""
    key = source, name, filename, environment.finalize, environment.autoescape
    if key not in _compiled:
        _compiled[key] = _compile(environment, source, name, filename)
    return _compiled[key]


jinja2.Environment.compile = _compile_once


def pytest_configure(config):
    # A background job ignores SIGINT, and so would the processes that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="geocontract-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ[support.RUN_FOLDER] = folder.name


@pytest.fixture(scope="session", autouse=True)
def commands_share_packages():
    """To import a package takes longer than most commands, so an unchanged one is kept."""
    kept = {}

    def load(folder):
        files = sorted(path for path in folder.glob("*") if path.is_file())
        key = folder.resolve(), hash(tuple(path.read_bytes() for path in files))
        return kept.get(key) or kept.setdefault(key, support.load(folder))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(options, "load_toolset", load)
        yield


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """The generated folder of a spec in tests/specs, or of the demo, made once."""
    made = {"demo": support.ROOT / "generated"}

    def package(name):
        if name not in made:
            made[name] = tmp_path_factory.mktemp(name) / "generated"
            support.generate(support.spec_text(name), made[name])
        return made[name]

    return package


@pytest.fixture(scope="session")
def toolsets(packages):
    loaded = {}
    return lambda name: loaded.get(name) or loaded.setdefault(name, support.load(packages(name)))


@pytest.fixture(scope="session")
def cluster():
    with servers.Postgres() as started:
        yield started


@pytest.fixture(scope="module")
def postgres(cluster):
    """A database is far quicker to delete before its files have reached the disk."""
    yield cluster
    cluster.drop_databases()


@pytest.fixture(scope="session")
def pgbouncer(cluster):
    with servers.PgBouncer(cluster) as pooler:
        yield pooler


@pytest.fixture(scope="session")
def build_town():
    return runpy.run_path(str(support.ROOT / "demo/build_town.py"))["build"]


@pytest.fixture(scope="session")
def town(build_town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    build_town(folder)
    return folder
