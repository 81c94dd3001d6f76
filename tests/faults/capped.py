"""Runs the command line in a process that cannot take the machine down with it."""

import os
import subprocess
import sys

MEMORY_BYTES = 2**29
CPU_SECONDS = 60

_LAUNCHER = f"""
import resource, sys
file_bytes = int(sys.argv.pop(1))
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_BYTES}, {MEMORY_BYTES}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
from geocontract.cli import main
main()
"""


def capped(*arguments, file_bytes=2**26, **streams):
    command = [sys.executable, "-B", "-c", _LAUNCHER, str(file_bytes), *map(str, arguments)]
    # OpenBLAS reserves memory for every core, which would count against the cap.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    ran = subprocess.run(
        command, env=environment, capture_output=True, check=False, timeout=180, **streams
    )
    assert b"Traceback" not in ran.stderr, ran.stderr[-2000:]
    return ran
