from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.faults.screens import Screen
from tests.making import invented_notes, stored_answers
from tests.running import Server, Visitor, eventually


def test_a_backup_made_while_they_label_lets_them_go_on_elsewhere(
    server, served, visit, home, database, wardrank, tmp_path
):
    study = server.study(served, notes=invented_notes(40, 40))
    resting = visit(f"{study.name}-a")
    answered = resting.next_task().json()
    resting.save(answered, "pain")
    waiting = resting.next_task().json()["data"]["phrase"]
    busy = Screen(server, study, "b", seed=0)
    with ThreadPoolExecutor(1) as threads:
        shift = threads.submit(busy.work)
        try:
            earlier = eventually(lambda: len(busy.acknowledged))
            server.run("backup", tmp_path / "backup")
        finally:
            busy.finishing = True
        shift.result()
    assert [answer for answer in busy.acknowledged if answer.failed_at] == []

    wardrank("restore", tmp_path / "backup")
    kept = stored_answers(database, study, "b")
    assert len(kept) > earlier
    assert kept == {a.phrase: list(a.ticks) for a in busy.acknowledged[: len(kept)]}
    assert not home.studio.exists()
    with closing(Server(home)) as restored, closing(Visitor(restored, f"{study.name}-a")) as nurse:
        task = nurse.next_task().json()
        assert task["data"]["phrase"] == waiting
        assert nurse.save(task, "breathing").json()["answered"] == 2
    expected = {answered["data"]["phrase"]: ["pain"], waiting: ["breathing"]}
    assert stored_answers(database, study, "a") == expected
