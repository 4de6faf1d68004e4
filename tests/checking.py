"""Invented dated notes of two wards, and nurses who check them."""

import json
import random
import tempfile
from datetime import date, timedelta
from pathlib import Path

from sqlalchemy import select

from annotation.db.tables import Offer
from annotation.imports import ImportOptions, import_file
from annotation.labelling.answers import save_answer
from annotation.labelling.checks.draw import Spread, draw_checks, plan_draw
from annotation.labelling.checks.serving import next_note
from annotation.labelling.queue import open_offers
from tests.making import by_subject

MARCH = date(2025, 3, 1)


def ward_notes(patients, each=3, first=0):
    """A patient in four is on ward B, where pain is the commoner. The stays span four months."""
    lot = random.Random(first)
    return [
        {
            "patient_id": f"patient-{p}",
            "note_id": f"note-{p}-{n}",
            "written_at": f"{date(2025, 1, 1) + timedelta(p * 37 % 115 + n)} 08:00",
            "ward": "A" if p % 4 else "B",
            "text": f"The mood is noted p{p}n{n}.\n"
            f"The {'pain' if lot.random() < (0.2 if p % 4 else 0.7) else 'meal'} is seen p{p}n{n}.",
        }
        for p in range(first, first + patients)
        for n in range(each)
    ]


def import_notes(session, study, rows):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "notes.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        options = ImportOptions(keep=["ward"], any_language=True)
        return import_file(session, study, "notes", path, options)


def draw(session, study, size, **spread):
    return draw_checks(session, study, plan_draw(session, study, Spread(**spread), size), "lead")


def check_next(session, nurse, count=1, ticks=by_subject, **more):
    """Have a nurse check her next notes, and return their offers."""
    offers = []
    held = select(Offer).filter_by(member_id=nurse.id, state="open")
    while len(offers) < count:
        waiting = session.scalars(held).all()
        more_come = not any(offer.is_check for offer in waiting) and next_note(session, nurse)
        waiting = open_offers(session, nurse, len(waiting) + bool(more_come))
        if not (offer := next((offer for offer in waiting if offer.is_check), None)):
            break
        save_answer(session, offer, ticks(offer.note.text) if callable(ticks) else ticks, **more)
        offers.append(offer)
    return offers
