"""Whether a topic needs more answers, as a verdict and the sentences that explain it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from learners.messages import Message, joined
from learners.ranking.evaluation.learning_curve import POINTS, CurvePoint

FEWEST_PHRASES = 100
FEWEST_OF_EACH = 20
"""Of phrases that most nurses ticked, and of phrases that they did not."""
LEVEL_GAIN = 0.02
"""A curve is level when the second half of the phrases added less average precision than this."""
LEVEL_FROM = 300
"""Before so many phrases, a curve can be level only because the topic's words still do the work."""
STEADY_KAPPA = 0.9
CLOSE_KAPPA = 0.1


@dataclass(frozen=True)
class Advice:
    verdict: Literal["go_on", "can_stop", "cannot_tell"]
    text: Message


@dataclass(frozen=True)
class Gain:
    """Average precision with half of the phrases and with all, to the three decimals shown.

    A verdict from more decimals than the lead sees could differ between two equal lines.
    """

    half: float
    whole: float

    @property
    def added(self) -> float:
        return round(self.whole - self.half, 3)

    @property
    def level(self) -> bool:
        return self.added < LEVEL_GAIN


def gain_of(precisions: Sequence[float | None]) -> Gain | None:
    """From a learning curve's average precisions. None unless it has them all."""
    known = [round(precision, 3) for precision in precisions if precision is not None]
    return Gain(known[POINTS // 2 - 1], known[-1]) if len(known) == POINTS else None


def advise(
    phrases: int,
    positives: int,
    curve: Sequence[CurvePoint],
    stability: float | None,
    model_kappa: float | None,
    nurse_kappa: float | None,
    *,
    run_out: bool = False,
) -> Advice:
    go_on = (
        Message("advice.run_out", "The training phrases have run out: import more notes.")
        if run_out
        else Message("advice.go_on", "Keep labelling.")
    )
    if reason := _why_too_early(phrases, positives):
        return Advice("cannot_tell", joined([reason, go_on]))
    gain = gain_of([point.average_precision for point in curve])
    if gain is None or stability is None:
        reason = Message("advice.unmeasured", "The model's progress has not been measured yet.")
        return Advice("cannot_tell", joined([reason, go_on]))
    steady = stability >= STEADY_KAPPA
    comparison, behind = _compare_with_nurses(model_kappa, nurse_kappa)
    if not (gain.level and steady):
        # Only what speaks for going on, so that no sentence contradicts the verdict.
        why = _describe_steadiness(steady) if gain.level else _describe_gain(gain)
        return Advice("go_on", joined([go_on, why, comparison]))
    grounds = [_describe_gain(gain), _describe_steadiness(steady), comparison]
    if phrases < LEVEL_FROM and gain.whole < 1 - LEVEL_GAIN:
        early = Message(
            "advice.early",
            "Under {phrases} phrases, a model that has stood still often improves again.",
            phrases=LEVEL_FROM,
        )
        return Advice("cannot_tell", joined([go_on, early, comparison]))
    if behind:
        grounds.append(
            Message(
                "advice.close_gap",
                "To close that gap, try more example words or other patients' notes.",
            )
        )
    stop = Message("advice.can_stop", "More answers are unlikely to help much.")
    return Advice("can_stop", joined([stop, *grounds]))


def _describe_gain(gain: Gain) -> Message:
    if gain.level:
        return Message("advice.level", "Doubling the answered phrases brought little or nothing.")
    return Message(
        "advice.improving",
        "The model is still improving: doubling the answered phrases raised its average "
        "precision by {gain:.3f}.",
        gain=gain.added,
    )


def _describe_steadiness(steady: bool) -> Message:
    if steady:
        return Message(
            "advice.steady", "The newest answers hardly changed which phrases it picks out."
        )
    return Message(
        "advice.unsteady", "The newest answers still changed which phrases it picks out."
    )


def _compare_with_nurses(model: float | None, nurses: float | None) -> tuple[Message, bool]:
    """How the two κ compare, as they are rounded, and whether the model is behind."""
    if model is None or nurses is None:
        return Message(
            "advice.no_kappa", "There is no agreement between nurses to compare it with yet."
        ), False
    ahead_by = round(round(model, 2) - round(nurses, 2), 2)
    if behind := ahead_by < -CLOSE_KAPPA:
        said = Message(
            "advice.behind",
            "It agrees with a nurse less well than the nurses agree with each other "
            "(κ {model:z.2f} against {nurses:z.2f}).",
            model=model,
            nurses=nurses,
        )
    elif ahead_by <= CLOSE_KAPPA:
        said = Message(
            "advice.close",
            "It agrees with a nurse about as well as the nurses agree with each other "
            "(κ {model:z.2f} against {nurses:z.2f}).",
            model=model,
            nurses=nurses,
        )
    else:
        said = Message(
            "advice.ahead",
            "It agrees with a nurse better than the nurses agree with each other "
            "(κ {model:z.2f} against {nurses:z.2f}).",
            model=model,
            nurses=nurses,
        )
    return said, behind


def _why_too_early(phrases: int, positives: int) -> Message | None:
    if positives < FEWEST_OF_EACH:
        return Message(
            "advice.few_about_it",
            "Too few training phrases are about this topic to tell: {phrases}, "
            "where {needed} are needed.",
            phrases=positives,
            needed=FEWEST_OF_EACH,
        )
    if phrases - positives < FEWEST_OF_EACH:
        return Message(
            "advice.few_about_else",
            "Too few training phrases are about something else to tell: {phrases}, "
            "where {needed} are needed.",
            phrases=phrases - positives,
            needed=FEWEST_OF_EACH,
        )
    if phrases < FEWEST_PHRASES:
        return Message(
            "advice.few_answered",
            "Too few training phrases are answered to tell: {phrases}, where {needed} are needed.",
            phrases=phrases,
            needed=FEWEST_PHRASES,
        )
    return None
