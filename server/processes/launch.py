"""How Label Studio and a worker are started."""

import os
import socket

from server.home import Home
from server.jobs import Queue
from server.processes import TOKEN_VARIABLE
from server.processes.supervisor import Child

# The command that names an encoder downloads it. A worker uses what is on its machine.
OFFLINE = {"HF_HUB_OFFLINE": "1", "TRANSFORMERS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def studio_child(home: Home, listener: socket.socket, token: str) -> Child:
    return Child(
        "Label Studio",
        "server.processes.studio",
        [str(listener.fileno()), str(home.studio)],
        home.log("label-studio"),
        {TOKEN_VARIABLE: token, "TMPDIR": str(home.scratch)},
        [listener.fileno()],
    )


def worker_child(home: Home, queue: Queue) -> Child:
    # BLAS would take every core, and its idle threads spin. One is left for nurses' screens.
    spare = str(max(1, (os.cpu_count() or 1) - 1))
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", spare)}
    return Child(
        f"The {queue} worker",
        "server.processes.worker",
        [queue],
        home.log(f"{queue}-worker"),
        {**home.settings.as_environment(), **OFFLINE, **threads, "WARDRANK_HOME": str(home.path)},
    )
