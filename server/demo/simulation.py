"""Three simulated nurses, who tick a topic when a phrase holds one of its cue words."""

import random
import tomllib
from pathlib import Path

from sqlalchemy.orm import Session

from annotation.db.tables import Member, Study
from annotation.labelling.answers import save_answer, skip
from annotation.labelling.queue import open_offers

PHRASES = 160
BREADTHS = (0.2, 0.5, 0.8)
"""How often each of them ticks a borderline phrase."""
SLIPS = 0.04
SKIPS = 0.01


def simulate_nurses(session: Session, study: Study, cue_file: Path) -> None:
    cues = tomllib.loads(cue_file.read_text("utf-8"))[study.language]
    for number, breadth in enumerate(BREADTHS, start=1):
        nurse = Member(study_id=study.id, name=f"simulated-{number}", role="nurse", simulated=True)
        session.add(nurse)
        session.flush()
        for offer in open_offers(session, nurse, PHRASES):
            if random.random() < SKIPS:
                skip(offer)
                continue
            text = offer.phrase.text.lower()
            ticks = [
                topic
                for topic in study.topic_keys
                if random.random() < _chance(text, cues[topic], breadth)
            ]
            save_answer(session, offer, ticks)


def _chance(text: str, cues: dict[str, list[str]], breadth: float) -> float:
    if any(cue in text for cue in cues["clear"]):
        return 1 - SLIPS
    return breadth if any(cue in text for cue in cues["borderline"]) else 0.0
