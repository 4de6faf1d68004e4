"""The database's tables, which are the only record of a study."""

from annotation.tables.base import PLACES, STEERED, Base, Chosen, Kind, Role, Split, new_key, now
from annotation.tables.corpus import Diagnosis, Note, Patient, Phrase
from annotation.tables.encodings import Encoding
from annotation.tables.labelling import Answer, Offer
from annotation.tables.learning import Candidate, Prediction, Training
from annotation.tables.people import ApiToken, Invitation, Member, SignIn, User
from annotation.tables.records import Event, Snapshot, Upload
from annotation.tables.studies import Guideline, Study, Topic
from annotation.tables.studio import Seat, Task

__all__ = [
    "PLACES",
    "STEERED",
    "Answer",
    "ApiToken",
    "Base",
    "Candidate",
    "Chosen",
    "Diagnosis",
    "Encoding",
    "Event",
    "Guideline",
    "Invitation",
    "Kind",
    "Member",
    "Note",
    "Offer",
    "Patient",
    "Phrase",
    "Prediction",
    "Role",
    "Seat",
    "SignIn",
    "Snapshot",
    "Split",
    "Study",
    "Task",
    "Topic",
    "Training",
    "Upload",
    "User",
    "new_key",
    "now",
]
