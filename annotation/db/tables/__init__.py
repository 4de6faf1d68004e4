"""The database's tables, which are the only record of a study."""

from annotation.db.tables.base import (
    DEFAULT_PANEL,
    LARGEST_PANEL,
    Base,
    Imported,
    Kind,
    Role,
    new_key,
    now,
)
from annotation.db.tables.checks import Check, CheckDraw, DrawnNote, Stratum
from annotation.db.tables.corpus import Diagnosis, KeptCell, Note, Patient, Phrase
from annotation.db.tables.guesses import Decision, Doubt, Original, Verdict
from annotation.db.tables.labelling import (
    Answer,
    Offer,
    OldProject,
    Seat,
    Sending,
    Sent,
    SentPhrase,
    Unsure,
)
from annotation.db.tables.learning import (
    Candidate,
    Encoding,
    Prediction,
    ScoredPart,
    Scoring,
    Training,
)
from annotation.db.tables.people import (
    ApiToken,
    Departure,
    Invitation,
    Member,
    Receipt,
    SignIn,
    User,
)
from annotation.db.tables.records import (
    BlobPart,
    Deletion,
    Event,
    Forgotten,
    FormerLead,
    Import,
    Release,
    Removal,
    Snapshot,
    Upload,
)
from annotation.db.tables.studies import Change, Guideline, Origin, Study, Topic, Word
