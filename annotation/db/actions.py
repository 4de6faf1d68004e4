"""What the audit trail records. The codes are stored, so they never change. The words may."""

from learners.messages import Message

BY_CODE: dict[str, Message] = {}

COMMAND_LINE = Message("actor.command_line", "command line")
"""The actor of what is done in a terminal. Its English is what is stored."""


def _action(message: Message) -> Message:
    return BY_CODE.setdefault(message.code, message)


A_SNAPSHOT_FAILED = _action(Message("audit.a_snapshot_failed", "A snapshot failed"))
ASKED_FOR_A_PREDICTION = _action(Message("audit.asked_for_a_prediction", "Asked for a prediction"))
ASKED_FOR_A_SNAPSHOT = _action(Message("audit.asked_for_a_snapshot", "Asked for a snapshot"))
BACKED_UP = _action(Message("audit.backed_up", "Backed up"))
CANCELLED_A_LINK = _action(Message("audit.cancelled_a_link", "Cancelled a link"))
CANCELLED_A_SNAPSHOT = _action(Message("audit.cancelled_a_snapshot", "Cancelled a snapshot"))
CHANGED_A_VOCABULARY = _action(Message("audit.changed_a_vocabulary", "Changed a vocabulary"))
CHANGED_THE_GUIDELINE = _action(Message("audit.changed_the_guideline", "Changed the guideline"))
CHANGED_THE_PANEL_OR_THE_PLAN = _action(
    Message("audit.changed_the_panel_or_the_plan", "Changed the panel or the plan")
)
CHANGED_THE_RANKERS_RECIPE = _action(
    Message("audit.changed_the_rankers_recipe", "Changed the ranker's recipe")
)
CHANGED_THE_SIZES = _action(Message("audit.changed_the_sizes", "Changed the sizes"))
CHANGED_THE_STUDYS_STATE = _action(
    Message("audit.changed_the_studys_state", "Changed the study's state")
)
CHANGED_THE_TOPICS = _action(Message("audit.changed_the_topics", "Changed the topics"))
COPIED_THE_TOPICS_AND_GUIDELINE = _action(
    Message("audit.copied_the_topics_and_guideline", "Copied the topics and guideline")
)
CREATED_AN_API_TOKEN = _action(Message("audit.created_an_api_token", "Created an API token"))
CREATED_THE_STUDY = _action(Message("audit.created_the_study", "Created the study"))
DOWNLOADED = _action(Message("audit.downloaded", "Downloaded"))
DOWNLOADED_FIGURES = _action(Message("audit.downloaded_figures", "Downloaded figures"))
ENTERED_CODES = _action(Message("audit.entered_codes", "Entered codes"))
EXPORTED = _action(Message("audit.exported", "Exported"))
FORGOT_A_PATIENT = _action(Message("audit.forgot_a_patient", "Forgot a patient"))
GAVE_A_ROLE = _action(Message("audit.gave_a_role", "Gave a role"))
HID_GUESSES = _action(Message("audit.hid_guesses", "Hid guesses"))
HID_NEW_PATIENTS_IDS = _action(Message("audit.hid_new_patients_ids", "Hid new patients' ids"))
INVITED = _action(Message("audit.invited", "Invited"))
LEFT_AN_OFFERED_WORD = _action(Message("audit.left_an_offered_word", "Left an offered word"))
LET_A_FORGOTTEN_PATIENT_IN_AGAIN = _action(
    Message("audit.let_a_forgotten_patient_in_again", "Let a forgotten patient in again")
)
LISTED_NAMES_TO_MASK = _action(Message("audit.listed_names_to_mask", "Listed names to mask"))
MADE_A_PASSWORD_LINK = _action(Message("audit.made_a_password_link", "Made a password link"))
OPENED_DISAGREEMENTS = _action(Message("audit.opened_disagreements", "Opened disagreements"))
REDACTED = _action(Message("audit.redacted", "Redacted"))
RELEASED_A_SNAPSHOT = _action(Message("audit.released_a_snapshot", "Released a snapshot"))
RESTORED = _action(Message("audit.restored", "Restored"))
REVOKED_AN_API_TOKEN = _action(Message("audit.revoked_an_api_token", "Revoked an API token"))
RULED = _action(Message("audit.ruled", "Ruled"))
SEARCHED_THE_NOTES = _action(Message("audit.searched_the_notes", "Searched the notes"))
SENT_PHRASES_TO_THE_NURSES = _action(
    Message("audit.sent_phrases_to_the_nurses", "Sent phrases to the nurses")
)
SET_A_NEW_PASSWORD = _action(Message("audit.set_a_new_password", "Set a new password"))
SETTLED_A_SKIP = _action(Message("audit.settled_a_skip", "Settled a skip"))
SIGNED_IN = _action(Message("audit.signed_in", "Signed in"))
SIGNED_OUT = _action(Message("audit.signed_out", "Signed out"))
TOOK_A_ROLE_AWAY = _action(Message("audit.took_a_role_away", "Took a role away"))
TOOK_PHRASES_BACK = _action(Message("audit.took_phrases_back", "Took phrases back"))
UNDID_LEAVING_A_WORD = _action(Message("audit.undid_leaving_a_word", "Undid leaving a word"))
VIEWED_A_PATIENT = _action(Message("audit.viewed_a_patient", "Viewed a patient"))
VIEWED_HIDDEN_WORDS = _action(Message("audit.viewed_hidden_words", "Viewed hidden words"))
WITHDREW_A_SNAPSHOT = _action(Message("audit.withdrew_a_snapshot", "Withdrew a snapshot"))

SENT = {
    "notes": _action(Message("audit.sent_a_file_of_notes", "Sent a file of notes")),
    "labels": _action(Message("audit.sent_a_file_of_labels", "Sent a file of labels")),
    "diagnoses": _action(Message("audit.sent_a_file_of_diagnoses", "Sent a file of diagnoses")),
}
REFUSED = {
    "notes": _action(Message("audit.had_a_file_of_notes_refused", "Had a file of notes refused")),
    "labels": _action(
        Message("audit.had_a_file_of_labels_refused", "Had a file of labels refused")
    ),
    "diagnoses": _action(
        Message("audit.had_a_file_of_diagnoses_refused", "Had a file of diagnoses refused")
    ),
}
DISCARDED = {
    "notes": _action(Message("audit.discarded_a_file_of_notes", "Discarded a file of notes")),
    "labels": _action(Message("audit.discarded_a_file_of_labels", "Discarded a file of labels")),
    "diagnoses": _action(
        Message("audit.discarded_a_file_of_diagnoses", "Discarded a file of diagnoses")
    ),
}
IMPORTED = {
    "notes": _action(Message("audit.imported_notes", "Imported notes")),
    "labels": _action(Message("audit.imported_labels", "Imported labels")),
    "diagnoses": _action(Message("audit.imported_diagnoses", "Imported diagnoses")),
    "MIMIC-III": _action(Message("audit.imported_mimic_iii", "Imported MIMIC-III")),
}
UNDID = {
    "notes": _action(Message("audit.undid_an_import_of_notes", "Undid an import of notes")),
    "labels": _action(Message("audit.undid_an_import_of_labels", "Undid an import of labels")),
    "diagnoses": _action(
        Message("audit.undid_an_import_of_diagnoses", "Undid an import of diagnoses")
    ),
    "MIMIC-III": _action(
        Message("audit.undid_an_import_of_mimic_iii", "Undid an import of MIMIC-III")
    ),
}
DECIDED = {
    "confirmed": _action(Message("audit.confirmed_guesses", "Confirmed guesses")),
    "restored": _action(Message("audit.restored_guesses", "Restored guesses")),
    "left": _action(Message("audit.left_doubtful_words", "Left doubtful words")),
}

COPIES = (EXPORTED, DOWNLOADED, BACKED_UP)
"""Those that put a copy of patient text out of our reach."""
