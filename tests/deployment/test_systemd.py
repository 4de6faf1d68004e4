import subprocess

import pytest

from tests.daemons import program
from tests.deployment.cluster import DEPLOY
from tests.running import COMMAND


@pytest.mark.services
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / "wardrank.service"
    shipped = (DEPLOY / unit.name).read_text()
    unit.write_text(shipped.replace("/opt/wardrank/bin/wardrank", str(COMMAND)))
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")
