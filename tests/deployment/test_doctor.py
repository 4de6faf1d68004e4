import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from annotation.db.database import Database
from learners import devices
from server.jobs import close_queue, open_queue
from server.run import doctor
from tests.daemons import PASSWORD
from tests.making import make_study
from tests.running import eventually


@pytest.fixture(autouse=True)
def sound_machine(monkeypatch):
    """The findings must not depend on the GPU and the disk of the machine that runs the tests."""
    monkeypatch.setattr(devices, "choose_device", lambda _: devices.Device("cuda"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**11))


@pytest.fixture
def fault_in(wardrank):
    """What `doctor` says of a part's fault, with its remedy."""

    def fault_in(part):
        result = wardrank("doctor", fails=True)
        assert part in result.stderr
        assert PASSWORD not in result.output
        lines = result.stdout.splitlines()
        (at,) = (n for n, line in enumerate(lines) if line.startswith(f"fault  {part}"))
        return " ".join(lines[at : at + 2])

    return fault_in


def test_a_running_server_is_healthy(server):
    def verdicts():
        return {finding.part: finding.verdict for finding in doctor.examine(server.home)}

    eventually(lambda: set(verdicts().values()) == {"ok"})
    assert list(verdicts()) == [
        *("Database", "Server", "Label Studio", "Queue ranker", "Queue study", "Queue icd"),
        *("GPU", "Disk", "Folder"),
    ]


@pytest.mark.sqlite
def test_before_the_first_start_nothing_is_a_fault_and_nothing_is_made(home, wardrank):
    home.path.rmdir()
    assert "`wardrank serve` makes it" in wardrank("doctor").stdout
    assert not home.path.exists()


def test_a_newer_database(database, fault_in):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert "Install the newer version" in fault_in("Database")


@pytest.mark.sqlite
@pytest.mark.parametrize("table", [None, "phrases"])
def test_a_damaged_database(home, fault_in, table):
    with closing(Database(home.database)) as database, database.write() as session:
        make_study(session)
        page = session.scalar(text(f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'"))
    with home.database.open("r+b") as file:
        file.seek(4096 * ((page or 1) - 1))
        file.write(b"\xff" * 4096)
    assert "`wardrank restore` into a new folder" in fault_in("Database")


def test_postgresql_and_redis_that_do_not_answer(fault_in, monkeypatch, closed_port):
    place = f"me:{PASSWORD}@127.0.0.1:{closed_port}"
    monkeypatch.setenv("WARDRANK_DATABASE_URL", f"postgresql://{place}/w")
    monkeypatch.setenv("WARDRANK_REDIS_URL", f"redis://{place}")
    assert "Check that PostgreSQL runs" in fault_in("Database")
    assert "Check that Redis runs" in fault_in("Queue ranker")


@pytest.mark.services
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("SET default_transaction_read_only = on", "not a standby"),
        ("OWNER TO postgres", "Make the user the database's owner"),
    ],
)
def test_a_postgresql_that_cannot_be_written(home, postgres, fault_in, change, said):
    postgres.administer(f"ALTER DATABASE {home.settings.database_url.rpartition('/')[2]} {change}")
    assert said in fault_in("Database")


@pytest.mark.services
def test_a_shared_queue_with_no_worker(fault_in):
    assert "Start `wardrank worker --queue icd`" in fault_in("Queue icd")


@pytest.mark.sqlite
def test_a_server_that_was_killed_and_its_silent_workers(home, fault_in, closed_port):
    home.address.write_text(f"http://127.0.0.1:{closed_port}")
    queue = open_queue(home, "ranker")
    queue.put("worker", 0.0)
    close_queue(queue)
    assert "Start `wardrank serve` again" in fault_in("Server")
    assert str(home.log("ranker-worker")) in fault_in("Queue ranker")
    home.jobs.write_bytes(b"\xff" * 4096)
    assert f"delete {home.jobs}" in fault_in("Queue ranker")


def test_another_version_of_label_studio(fault_in, monkeypatch):
    monkeypatch.setattr(doctor, "version", lambda _: "1.0")
    assert "pip install label-studio==" in fault_in("Label Studio")


def test_a_label_studio_that_does_not_answer(fault_in, monkeypatch, closed_port):
    monkeypatch.setenv("WARDRANK_STUDIO_URL", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("WARDRANK_STUDIO_TOKEN", PASSWORD)
    assert "Start it, or correct WARDRANK_STUDIO_URL" in fault_in("Label Studio")


@pytest.mark.services
def test_a_label_studio_that_refuses_the_token_or_lets_anyone_in(cluster, fault_in, monkeypatch):
    monkeypatch.setenv("WARDRANK_STUDIO_URL", cluster.studio.url)
    monkeypatch.setenv("WARDRANK_STUDIO_TOKEN", PASSWORD)
    assert "It refuses WARDRANK_STUDIO_TOKEN" in fault_in("Label Studio")
    monkeypatch.setenv("WARDRANK_STUDIO_TOKEN", cluster.settings.studio_token)
    monkeypatch.setattr(doctor.Studio, "lets_anyone_sign_up", lambda _: True)
    assert "DISABLE_SIGNUP_WITHOUT_LINK=true" in fault_in("Label Studio")


@pytest.mark.sqlite
def test_no_gpu_is_a_fault_only_where_there_is_a_driver(wardrank, fault_in, monkeypatch):
    monkeypatch.setattr(devices, "choose_device", lambda _: devices.Device("cpu", "Using the CPU."))
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert "note   GPU" in wardrank("doctor").stdout
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert "install a build of torch for its CUDA" in fault_in("GPU")


def test_a_disk_that_is_nearly_full(fault_in, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    assert "Make 1.0 GB free" in fault_in("Disk")


def test_a_data_folder_that_others_can_enter(home, fault_in):
    home.path.chmod(0o755)
    assert f"chmod 700 {home.path}" in fault_in("Folder")
