"""Choosing a topic's likeliest phrases, when a lead has asked for them."""

import numpy as np

from annotation.db.database import Database
from annotation.db.tables import Study
from annotation.labelling.sendings import being_chosen, store_choice, waiting_phrases
from annotation.training.ranker_cache import Memory
from learners.ranking.inputs import Integers


def choose_likeliest(database: Database, study: Study, memory: Memory) -> None:
    """In a large study, they wait until the sweep has seen every note."""
    if memory.unread.unseen:
        return
    with database.read() as session:
        requests, topics = being_chosen(session, study), session.get_one(Study, study.id).topic_keys
        # If the topics have changed since this run began, another is due.
        if not requests or topics != study.topic_keys:
            return
        taken = [*memory.opened.tolist(), *waiting_phrases(session, study)]
    for request in requests:
        phrases = _likeliest(memory, request.topic, np.array(taken, int), request.size)
        with database.write() as session:
            store_choice(session, study, request.id, phrases)
        taken += phrases


def _likeliest(memory: Memory, topic: str | None, taken: Integers, count: int) -> list[int]:
    """The best first, and no wording twice. None if the ranker has nothing to go by."""
    learner = memory.learner
    if topic not in learner.topics:
        return []
    t = learner.topics.index(topic)
    if not (learner.corpus.has_examples[t] or learner.answered.varies[t]):
        return []
    order, bounds = learner.corpus.by_wording
    runs = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    is_taken = np.isin(memory.phrases[order], taken)
    # A wording that was answered before the topic was added has yet to be asked about it.
    not_asked = np.isin(order, learner.answered.rows[~learner.answered.asked[:, t]])
    fresh = ~is_taken & ~np.isin(runs, runs[is_taken & ~not_asked])
    rows, runs = order[fresh], runs[fresh]
    best = np.argsort(-learner.scores()[rows, t], kind="stable")
    firsts = np.sort(np.unique(runs[best], return_index=True)[1])[:count]
    chosen: list[int] = memory.phrases[rows[best[firsts]]].tolist()
    return chosen
