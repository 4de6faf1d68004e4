import socket

import pytest

from tests.conftest import shared_parts
from tests.deployment.cluster import run_cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, request):
    """It has no worker until a test starts one."""
    with (
        shared_parts(request, 2) as parts,
        run_cluster(tmp_path_factory.mktemp("cluster"), parts) as cluster,
    ):
        yield cluster


@pytest.fixture
def closed_port():
    """Ours, so that nothing answers there."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
