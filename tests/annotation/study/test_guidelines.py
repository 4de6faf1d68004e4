from annotation.agreement.pairs import measure_agreement
from annotation.labelling.answers import save_answer
from annotation.labelling.queue import open_offers
from annotation.study.guidelines import TopicText, revise, versions
from tests.making import answer_next, make_study, member


def reword(session, study, text):
    same = {t.key: TopicText(t.label, t.description, ", ".join(t.examples)) for t in study.topics}
    return revise(session, study, text, same, "lead")


def test_each_answer_records_the_guideline_that_was_on_her_screen(session):
    study = make_study(session)
    a, b = member(session, study, "a"), member(session, study, "b")
    answer_next(session, a, 2)
    answer_next(session, b)
    assert not reword(session, study, study.guideline.replace("\n", "\r\n"))
    assert reword(session, study, "Read it twice.")
    save_answer(session, open_offers(session, b)[0], [], guideline_version=1)
    for nurse in (a, b):
        answer_next(session, nurse)
    assert [version.version for version in versions(session, study)] == [1, 2]
    by_version = [measure_agreement(session, study, version=v) for v in (1, 2, None)]
    assert [found.topics["pain"][0].figure.n for found in by_version] == [2, 1, 3]
