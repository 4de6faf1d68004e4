"""What the audit trail records."""

import re
from enum import ReprEnum
from typing import Self

from learners.messages import Message

COMMAND_LINE = Message("actor.command_line", "command line")
"""The actor of what is done in a terminal. Its English is what is stored."""


class Action(Message, ReprEnum):
    """A message whose code is made from its name. Codes are stored, so a name never changes."""

    A_SNAPSHOT_FAILED = "A snapshot failed"
    ASKED_FOR_A_PREDICTION = "Asked for a prediction"
    ASKED_FOR_A_SNAPSHOT = "Asked for a snapshot"
    ASKED_FOR_THE_ICD_9_PAGES = "Asked for the ICD-9 pages"
    BACKED_UP = "Backed up"
    APPROVED_AN_EXTRA_COLUMN = "Approved an extra column"
    CANCELLED_A_LINK = "Cancelled a link"
    CANCELLED_A_SNAPSHOT = "Cancelled a snapshot"
    CHANGED_A_DRAW_OF_NOTES = "Changed a draw of notes"
    CHANGED_A_VOCABULARY = "Changed a vocabulary"
    ADOPTED_A_TEST_PLAN = "Adopted a test plan"
    CHANGED_THE_DRAW = "Changed the draw"
    CHANGED_THE_GUIDELINE = "Changed the guideline"
    CHANGED_THE_PANEL_OR_THE_PLAN = "Changed the panel or the plan"
    CHANGED_THE_RANKERS_RECIPE = "Changed the ranker's recipe"
    CHANGED_THE_SIZES = "Changed the sizes"
    CHANGED_THE_STUDYS_STATE = "Changed the study's state"
    CHANGED_THE_TOPICS = "Changed the topics"
    CONFIRMED_GUESSES = "Confirmed guesses"
    COPIED_THE_TOPICS_AND_GUIDELINE = "Copied the topics and guideline"
    CREATED_AN_API_TOKEN = "Created an API token"
    CREATED_THE_STUDY = "Created the study"
    DISCARDED_A_FILE_OF_DIAGNOSES = "Discarded a file of diagnoses"
    DISCARDED_A_FILE_OF_LABELS = "Discarded a file of labels"
    DISCARDED_A_FILE_OF_NOTES = "Discarded a file of notes"
    DOWNLOADED = "Downloaded"
    DOWNLOADED_FIGURES = "Downloaded figures"
    DREW_NOTES_TO_CHECK = "Drew notes to check"
    DREW_TEST_PATIENTS_ANEW = "Drew test patients anew"
    ENTERED_CODES = "Entered codes"
    EXPORTED = "Exported"
    FORGOT_A_PATIENT = "Forgot a patient"
    GAVE_A_ROLE = "Gave a role"
    HAD_A_FILE_OF_DIAGNOSES_REFUSED = "Had a file of diagnoses refused"
    HAD_A_FILE_OF_LABELS_REFUSED = "Had a file of labels refused"
    HAD_A_FILE_OF_NOTES_REFUSED = "Had a file of notes refused"
    HELD_WORDS_BACK = "Held words back"
    HID_GUESSES = "Hid guesses"
    HID_NEW_PATIENTS_IDS = "Hid new patients' ids"
    IMPORTED_DIAGNOSES = "Imported diagnoses"
    IMPORTED_LABELS = "Imported labels"
    IMPORTED_MIMIC_III = "Imported MIMIC-III"
    IMPORTED_NOTES = "Imported notes"
    INVITED = "Invited"
    LEFT_AN_OFFERED_WORD = "Left an offered word"
    LEFT_DOUBTFUL_WORDS = "Left doubtful words"
    LET_A_FORGOTTEN_PATIENT_IN_AGAIN = "Let a forgotten patient in again"
    LISTED_NOTES = "Listed the notes behind a figure"
    LET_WORDS_GO = "Let words go"
    LISTED_NAMES_TO_MASK = "Listed names to mask"
    MADE_A_PASSWORD_LINK = "Made a password link"
    OPENED_DISAGREEMENTS = "Opened disagreements"
    OPENED_MISTAKES = "Opened the ranker's mistakes"
    REDACTED = "Redacted"
    RELEASED_A_SNAPSHOT = "Released a snapshot"
    RESTORED = "Restored"
    RESTORED_GUESSES = "Restored guesses"
    REVOKED_AN_API_TOKEN = "Revoked an API token"
    RULED = "Ruled"
    SEARCHED_THE_NOTES = "Searched the notes"
    SENT_A_FILE_OF_DIAGNOSES = "Sent a file of diagnoses"
    SENT_A_FILE_OF_LABELS = "Sent a file of labels"
    SENT_A_FILE_OF_NOTES = "Sent a file of notes"
    SENT_PHRASES_TO_THE_NURSES = "Sent phrases to the nurses"
    SET_A_NEW_PASSWORD = "Set a new password"
    SETTLED_A_SKIP = "Settled a skip"
    SIGNED_IN = "Signed in"
    SIGNED_OUT = "Signed out"
    TOOK_A_ROLE_AWAY = "Took a role away"
    TOOK_PHRASES_BACK = "Took phrases back"
    UNDID_AN_IMPORT_OF_DIAGNOSES = "Undid an import of diagnoses"
    UNDID_AN_IMPORT_OF_LABELS = "Undid an import of labels"
    UNDID_AN_IMPORT_OF_MIMIC_III = "Undid an import of MIMIC-III"
    UNDID_AN_IMPORT_OF_NOTES = "Undid an import of notes"
    UNDID_LEAVING_A_WORD = "Undid leaving a word"
    VIEWED_A_PATIENT = "Viewed a patient"
    VIEWED_HIDDEN_WORDS = "Viewed hidden words"
    WITHDREW_A_SNAPSHOT = "Withdrew a snapshot"
    WITHHELD_AN_EXTRA_COLUMN = "Withheld an extra column"

    def __new__(cls, english: str) -> Self:
        action = str.__new__(cls, english)
        action._value_ = english
        return action

    def __init__(self, english: str) -> None:
        self.code, self.values = f"audit.{self.name.lower()}", {}

    @classmethod
    def named(cls, words: str) -> Self:
        """Find the action whose name these words spell, as "imported notes" does."""
        return cls[re.sub(r"\W", "_", words).upper()]


BY_CODE = {action.code: action for action in Action}
COPIES = (Action.EXPORTED, Action.DOWNLOADED, Action.BACKED_UP)
"""The actions that put a copy of patient text out of our reach."""
QUOTING = (Action.CHANGED_THE_TOPICS, Action.CREATED_AN_API_TOKEN, Action.REVOKED_AN_API_TOKEN)
"""The actions whose detail repeats what a person wrote, and is masked as that is."""
