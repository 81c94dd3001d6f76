"""Throwaway PostgreSQL, PgBouncer and Redis servers on loopback."""

import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest


def lacking(what):
    if os.environ.get("GEOCONTRACT_TEST_SERVERS") == "required":
        pytest.fail(f"{what} is required here and is not installed")
    pytest.skip(f"{what} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(ready, seconds=30):
    deadline = time.monotonic() + seconds
    while not ready():
        assert time.monotonic() < deadline, "what was waited for never happened"
        time.sleep(0.05)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def postgres_programs():
    for control in sorted(Path("/usr/share/postgresql").glob("*/extension/postgis.control")):
        programs = Path("/usr/lib/postgresql") / control.parts[-3] / "bin"
        if (programs / "initdb").exists():
            return programs
    return lacking("PostGIS (Debian's postgresql-15-postgis-3)")


class Postgres:
    """A cluster in the C locale, or a streaming replica of `primary`."""

    def __init__(self, primary=None):
        self.programs = postgres_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="geocontract-pg-"))
        self.port = free_port()
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        if primary:
            self._run("pg_basebackup", "-D", "data", "-R", "-c", "fast", "-d", primary.url())
        else:
            self._run("initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def start(self):
        settings = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", settings, "-w", "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    @contextmanager
    def frozen(self):
        """Its sockets stay open and nothing answers, as on a host that hangs."""
        main = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        others = execute(self.url(), "SELECT pid FROM pg_stat_activity")

        def send(number):
            for pid in [main, *(pid for (pid,) in others)]:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def database(self):
        """The URL of a new database with PostGIS in it."""
        name = f"test_{uuid.uuid4().hex[:8]}"
        execute(self.url(), f"CREATE DATABASE {name} TEMPLATE {self._template} STRATEGY FILE_COPY")
        return self.url(name)

    def drop_databases(self):
        made = "SELECT datname FROM pg_database WHERE datname !~ '^(postgres|with_|template)'"
        for (name,) in execute(self.url(), made):
            execute(self.url(), f'DROP DATABASE "{name}" WITH (FORCE)')

    @cached_property
    def _template(self):
        """Copying a database is far quicker than installing PostGIS in it."""
        execute(self.url(), "CREATE DATABASE with_postgis")
        execute(self.url("with_postgis"), "CREATE EXTENSION postgis")
        return "with_postgis"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)


def execute(url, statement, parameters=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


class PgBouncer:
    """In transaction mode, with two server connections for all the clients of a database."""

    def __init__(self, postgres):
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        self.port, self._behind = free_port(), postgres.port
        users, settings = postgres.folder / "users", postgres.folder / "pgbouncer.ini"
        users.write_text('"postgres" ""\n"reader" ""\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {users}\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        command = [program or lacking("pgbouncer"), "--quiet", settings]
        self._process = subprocess.Popen(command, user=postgres.user)
        wait_until(lambda: listens(self.port))

    def url(self, direct):
        """The same database through the pooler, which knows the roles postgres and reader."""
        return direct.replace(f":{self._behind}/", f":{self.port}/")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()


class Relay:
    """Passes one connection on to a database, and counts the times that its client is answered."""

    def __init__(self, url):
        self._listener, self._behind = socket.create_server(("127.0.0.1", 0)), urlsplit(url).port
        self.url = url.replace(f":{self._behind}/", f":{self._listener.getsockname()[1]}/")
        self.round_trips = 0
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        client, _ = self._listener.accept()
        with client, socket.create_connection(("127.0.0.1", self._behind)) as server:
            last = server
            while data := (sender := select.select([client, server], [], [])[0][0]).recv(65536):
                self.round_trips += sender is server and last is client
                (client if (last := sender) is server else server).sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.close()


class Redis:
    def __init__(self):
        self._program = shutil.which("redis-server") or lacking("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [self._program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: listens(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
