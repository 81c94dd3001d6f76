"""A database that stops, hangs, fills up, locks its doors or changes under a runner."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

import datasets
from faults.scene import ask, assert_failed, assert_right, load, logged, wells
from geocontract.backends.postgis.pool import POOL_SIZE
from servers import Postgres, execute, wait_until

pytestmark = pytest.mark.slow

OURS = "FROM pg_stat_activity WHERE application_name = 'geocontract'"


@pytest.fixture(scope="module")
def primary():
    """Not the shared cluster, since these tests stop it."""
    with Postgres() as cluster:
        execute(cluster.url(), "CREATE EXTENSION postgis")
        yield cluster


@pytest.fixture
def admin(primary):
    execute(primary.url(), "DROP TABLE IF EXISTS wells, staged")
    datasets.write_table(primary.url(), "wells", wells())
    return primary.url()


@pytest.fixture
def role(admin):
    name = f"reader_{uuid.uuid4().hex[:8]}"
    execute(admin, f"CREATE ROLE {name} LOGIN; GRANT SELECT ON wells TO {name}")
    return name


@pytest.fixture
def url(primary, role):
    return primary.url(user=f"{role}:hunter2")


@contextmanager
def in_transaction(url, statements="LOCK wells"):
    with psycopg.connect(url) as connection:
        connection.execute(statements)
        yield


def blocked(admin):
    return execute(admin, f"SELECT count(*) {OURS} AND wait_event_type = 'Lock'")[0][0]


def test_stopped_and_restarted_under_load(toolset, primary, url, tmp_path):
    with toolset.connect(url, log=tmp_path / "log") as runner:
        with load(runner) as answers:
            primary.stop()
            try:
                answers.wait_for(20)
                assert_failed(ask(runner), "unavailable", "cannot be reached")
            finally:
                primary.start()
            assert_right(ask(runner))
            answers.wait_for(20)
        assert_right(ask(runner))
    for answer in answers:
        if answer["status"] == "ok":
            assert_right(answer)
        else:
            assert_failed(answer, "unavailable")
    assert len(logged(tmp_path / "log")) == len(answers) + 3


def test_a_restart_between_calls_goes_unnoticed(toolset, primary, admin, url):
    with toolset.connect(url) as runner, ThreadPoolExecutor(POOL_SIZE) as pool:
        assert_right(ask(runner))
        with in_transaction(admin):
            held = [pool.submit(ask, runner) for _ in range(POOL_SIZE)]
            wait_until(lambda: blocked(admin) == POOL_SIZE)
        for call in held:
            assert_right(call.result())
        primary.stop()
        primary.start()
        assert_right(ask(runner))


def test_a_query_whose_connection_is_cut_is_run_again(toolset, admin, url):
    with toolset.connect(url) as runner, ThreadPoolExecutor(1) as pool:
        with in_transaction(admin):
            call = pool.submit(ask, runner)
            wait_until(lambda: blocked(admin))
            execute(admin, f"SELECT pg_terminate_backend(pid, 5000) {OURS}")
        assert_right(call.result())


def test_a_server_that_hangs(toolset, primary, url):
    with toolset.connect(url, timeout=1.5) as runner, ThreadPoolExecutor(1) as pool:
        assert_right(ask(runner))
        with primary.frozen():
            assert_failed(pool.submit(ask, runner).result(20), "unavailable")
        assert_right(ask(runner))


def test_a_query_past_its_timeout_is_stopped_on_the_server(toolset, admin, url):
    with toolset.connect(url, timeout=1.5) as runner:
        assert_right(ask(runner))
        with in_transaction(admin):
            assert_failed(ask(runner), "timeout", "1.5 s")
            assert blocked(admin) == 0
        assert_right(ask(runner))


def test_calls_queue_for_an_exhausted_pool(toolset, admin, url):
    with toolset.connect(url, timeout=30) as runner, ThreadPoolExecutor(3 * POOL_SIZE) as pool:
        assert_right(ask(runner))
        with in_transaction(admin):
            calls = [pool.submit(ask, runner) for _ in range(3 * POOL_SIZE)]
            wait_until(lambda: blocked(admin) == POOL_SIZE)
        for call in calls:
            assert_right(call.result())
        assert execute(admin, f"SELECT count(*) {OURS}") == [(POOL_SIZE,)]


def test_a_call_that_never_gets_a_connection_says_so(toolset, admin, url):
    with toolset.connect(url, timeout=30) as runner, ThreadPoolExecutor(POOL_SIZE) as pool:
        assert_right(ask(runner))
        with in_transaction(admin):
            calls = [pool.submit(ask, runner) for _ in range(POOL_SIZE)]
            wait_until(lambda: blocked(admin) == POOL_SIZE)
            # Only a call with less time than those ahead of it is sure to run out first.
            runner._executor.timeout_s = 0.2
            assert_failed(ask(runner), "unavailable", "came free")
            runner._executor.timeout_s = 30
        for answer in [*(call.result() for call in calls), ask(runner)]:
            assert_right(answer)


def test_a_server_with_few_connections_to_give(toolset, admin, role, url):
    execute(admin, f"ALTER ROLE {role} CONNECTION LIMIT 0")
    with toolset.connect(url) as runner:
        assert_failed(ask(runner), "unavailable")
        execute(admin, f"ALTER ROLE {role} CONNECTION LIMIT 1")
        assert_right(ask(runner))
        with load(runner) as answers:
            answers.wait_for(30)
    for answer in answers:
        assert_right(answer)


@pytest.mark.parametrize("warm", [True, False], ids=["in use", "before first use"])
@pytest.mark.parametrize(
    ("harm", "cure", "code", "saying"),
    [
        ("REVOKE SELECT ON wells FROM {role}", "GRANT SELECT ON wells TO {role}", "denied", "read"),
        (
            "REVOKE SELECT ON wells FROM {role}; GRANT SELECT (fid, geom) ON wells TO {role}",
            "GRANT SELECT (name, depth) ON wells TO {role}",
            "denied",
            "read",
        ),
        (
            f"ALTER ROLE {{role}} NOLOGIN; COMMIT; SELECT pg_terminate_backend(pid, 5000) {OURS}",
            "ALTER ROLE {role} LOGIN",
            "denied",
            "login",
        ),
        (
            "ALTER TABLE wells DROP depth",
            "ALTER TABLE wells ADD depth int",
            "data_mismatch",
            "depth",
        ),
        (
            "ALTER TABLE wells ALTER depth TYPE text",
            "ALTER TABLE wells ALTER depth TYPE int USING depth::int",
            "data_mismatch",
            "depth",
        ),
        (
            "ALTER TABLE wells ALTER geom TYPE geometry USING ST_Transform(geom, 3857)",
            "ALTER TABLE wells ALTER geom TYPE geometry USING ST_Transform(geom, 32633)",
            "data_mismatch",
            "3857",
        ),
        (
            "ALTER TABLE wells RENAME TO staged",
            "ALTER TABLE staged RENAME TO wells",
            "data_mismatch",
            "does not exist",
        ),
    ],
    ids=["rights", "column rights", "login", "dropped", "retyped", "reprojected", "renamed"],
)
def test_a_change_and_its_undoing(toolset, admin, role, url, warm, harm, cure, code, saying):
    with toolset.connect(url) as runner:
        # Often enough for the driver to prepare the statement.
        for _ in range(8 * warm):
            assert_right(ask(runner))
        execute(admin, harm.format(role=role))
        assert_failed(ask(runner), code, saying)
        execute(admin, cure.format(role=role))
        assert_right(ask(runner))


@pytest.mark.parametrize("kind", ["int", "numeric"])
def test_a_harmless_change_of_type_goes_unnoticed(toolset, admin, url, kind):
    with toolset.connect(url) as runner:
        for _ in range(8):
            assert_right(ask(runner))
        execute(admin, f"ALTER TABLE wells ALTER depth TYPE {kind}, ALTER fid TYPE int")
        assert_right(ask(runner))


@pytest.mark.parametrize(
    "reload",
    [
        "TRUNCATE wells; INSERT INTO wells TABLE staged",
        """DROP TABLE wells; CREATE TABLE wells (LIKE staged INCLUDING ALL);
        INSERT INTO wells TABLE staged""",
    ],
    ids=["truncated", "made anew"],
)
def test_a_call_that_waits_for_a_reload_does_not_find_the_table_empty(toolset, admin, reload):
    datasets.write_table(admin, "staged", wells("new"))
    with toolset.connect(admin) as runner, ThreadPoolExecutor(1) as pool:
        assert_right(ask(runner))
        with in_transaction(admin, reload):
            call = pool.submit(ask, runner)
            wait_until(lambda: blocked(admin))
        assert_right(call.result(), "new")


@pytest.fixture
def pair(primary, url, role):
    """A streaming replica, and a URL that names both servers."""
    with Postgres(primary) as replica:
        hosts = f"127.0.0.1:{primary.port},127.0.0.1:{replica.port}"
        yield replica, f"postgresql://{role}@{hosts}/postgres"


def spread(runner, *servers):
    """Each new connection goes to either server, so some are cut until both have one."""

    def both_serve():
        with ThreadPoolExecutor(POOL_SIZE) as pool:
            list(pool.map(ask, [runner] * 4 * POOL_SIZE))
        if all(map(serves, servers)):
            return True
        for server in servers:
            execute(server.url(), f"SELECT pg_terminate_backend(pid, 5000) {OURS}")
        return False

    wait_until(both_serve)


def serves(server):
    return execute(server.url(), f"SELECT count(*) {OURS}")[0][0] > 0


def test_either_of_two_servers_is_killed_and_calls_go_on(toolset, primary, admin, pair):
    replica, both = pair
    streaming = "SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'"
    wait_until(lambda: execute(admin, streaming))
    with toolset.connect(both) as runner:
        spread(runner, primary, replica)
        with load(runner) as answers:
            for server in (replica, primary):
                server.stop()
                try:
                    answers.wait_for(40)
                finally:
                    server.start()
        for answer in answers:
            assert_right(answer)

        replica.stop()
        primary.stop()
        try:
            assert_failed(ask(runner), "unavailable")
        finally:
            primary.start()
        assert_right(ask(runner))


def test_one_of_two_servers_hangs_and_calls_go_on(toolset, primary, pair):
    replica, both = pair
    with (
        toolset.connect(f"{both}?connect_timeout=2", timeout=4) as runner,
        ThreadPoolExecutor(1) as pool,
    ):
        spread(runner, primary, replica)
        with replica.frozen():
            for _ in range(POOL_SIZE + 1):
                assert_right(pool.submit(ask, runner).result(20))


def test_a_replica_notices_a_commit_that_leaves_its_snapshot_the_same(
    toolset, primary, admin, pair
):
    replica, _ = pair

    def replayed():
        ((sent,),) = execute(admin, "SELECT pg_current_wal_insert_lsn()::text")
        wait_until(
            lambda: execute(replica.url(), "SELECT pg_last_wal_replay_lsn() >= %s", [sent])[0][0]
        )

    with (
        toolset.connect(replica.url()) as runner,
        in_transaction(admin, "SELECT txid_current()"),
    ):
        with in_transaction(admin, "INSERT INTO wells (fid) VALUES (0)"):
            execute(admin, "UPDATE wells SET depth = depth WHERE fid = 1")
            replayed()
            assert ask(runner)["notes"] == []
        replayed()
        assert "has 1 in all" in ask(runner)["notes"][0]["message"]
