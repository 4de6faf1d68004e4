"""The paragraph that says, for a paper, how a topic's shares were estimated."""

from importlib.metadata import version

from annotation.db.tables import Study
from annotation.findings.evidence import Trust
from annotation.findings.question import Finding
from annotation.findings.withholding import FEWEST_PATIENTS
from learners.messages import Message, joined
from learners.shares import UNSCORED, Estimate

LEFT_OUT = Message(
    "methods.left_out",
    "The shares leave out the notes for which no check stands, such as those imported later.",
)
_UNSCORED_NOTES = Message(
    "methods.unscored_notes", "The newest notes had no scores yet, and were left out."
)
UNTRAINED = {
    "words": Message(
        "methods.words",
        "The ranker went by the topic's words alone, with no answers to learn from.",
    ),
    "nothing": UNSCORED,
}


def methods_paragraph(study: Study, topic: str, found: Finding, trust: Trust) -> Message:
    return joined(
        [
            Message("methods.simulated", "The checks are simulated.") if trust.is_simulated else "",
            Message(
                "methods.scored",
                "Wardrank {version} cut each note into phrases, and a ranker scored them for the "
                "topic “{topic}”.",
                version=version("wardrank"),
                topic=study.topic_labels[topic],
            ),
            UNTRAINED.get(trust.basis, ""),
            Message("methods.present", "Only what was present counted, and denials did not.")
            if topic in study.present_keys
            else Message("methods.mentions", "Every mention counted, also a denial."),
            Message("methods.patients", "A patient counted if any of their notes documented it.")
            if found.question.of == "patients"
            else "",
            *(_checks(trust) if trust.checked else [_UNCHECKED]),
            LEFT_OUT if found.leaves_out else "",
            _UNSCORED_NOTES if trust.has_unscored else "",
            Message(
                "methods.withheld",
                "Groups of fewer than {patients} patients were withheld, as were any from which "
                "such a group could be worked out.",
                patients=FEWEST_PATIENTS,
            ),
        ]
    )


_UNCHECKED = Message(
    "methods.unchecked",
    "No note has been checked by a nurse, so the shares are only the model's guess.",
)


def _checks(trust: Trust) -> list[str]:
    figures = {
        Message("methods.kappa", "Cohen's κ between two readers of a note"): trust.kappa,
        Message("methods.sensitivity", "The ranker's sensitivity on notes"): trust.sensitivity,
        Message("methods.ppv", "The ranker's positive predictive value on notes"): trust.ppv,
    }
    return [
        Message(
            "methods.checked",
            "Nurses, blind to the ranker, read a probability sample of whole notes (n = "
            "{checked:,}, of which {twice:,} twice). Each group's share was estimated from its "
            "notes' best scores and corrected by its own checked notes, which were weighted by "
            "the inverse of their chance (prediction-powered inference). The 95% intervals take "
            "patients as the independent units. A difference between periods or groups is "
            "unadjusted.",
            checked=trust.checked,
            twice=trust.read_twice,
        ),
        *(_figure(name, each) for name, each in figures.items() if each.value is not None),
    ]


def _figure(name: Message, estimate: Estimate) -> Message:
    if estimate.low is None:
        return Message("methods.figure", "{name} was {value:.2f}.", name=name, value=estimate.value)
    return Message(
        "methods.figure_within",
        "{name} was {value:.2f} (95% interval {low:.2f} to {high:.2f}).",
        name=name,
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
    )
