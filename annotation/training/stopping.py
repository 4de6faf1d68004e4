"""Whether a topic needs more answers, judged from training phrases alone."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from annotation.agreement.cohen import Kappa, cohen_kappa, count_cells
from annotation.agreement.pairs import shared_answers
from annotation.labelling.answer_matrix import AnswerMatrix
from learners.ranking.inputs import POSITIVE_RANK, Answered, Integers
from learners.ranking.learner import Learner
from learners.ranking.learning_curve import POINTS, CurvePoint, learning_curves, scores_without

FEWEST_PHRASES = 100
FEWEST_OF_EACH = 20
"""Of phrases that most nurses ticked, and of phrases that they did not."""
LEVEL_GAIN = 0.02
"""A curve is level when the second half of the phrases added less average precision than this."""
LEVEL_FROM = 300
"""Before so many phrases, a curve can be level only because the topic's words still do the work."""
STEADY_KAPPA = 0.9
CLOSE_KAPPA = 0.1
WORDS = 15


@dataclass(frozen=True, eq=False)
class Trend:
    """The costly figures, by topic. They are measured once after each full search."""

    searched: Answered
    curves: list[list[CurvePoint]]
    stability: list[float | None]


@dataclass(frozen=True)
class Advice:
    verdict: Literal["go_on", "can_stop", "cannot_tell"]
    text: str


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


def measure_trend(learner: Learner, interrupted: Callable[[], bool]) -> Trend | None:
    """Stability is κ between the model and itself before the newest phrases, on all drawn."""
    if interrupted() or (curves := learning_curves(learner, interrupted)) is None:
        return None
    rows = learner.answered.rows
    newest = rows[-min(max(len(rows) // 10, 30), len(rows) // 2) :]
    now, before = (
        (scores_without(learner, left_out)[learner.drawn] >= _tick_at(learner)).T
        for left_out in (rows[:0], newest)
    )
    stability = [_kappa(a, b).kappa for a, b in zip(now, before, strict=True)]
    return Trend(learner.search.answered, curves, stability)


def report(
    learner: Learner,
    trend: Trend | None,
    rows: Integers,
    given: AnswerMatrix,
    *,
    run_out: bool,
) -> dict[str, dict[str, Any]]:
    """`rows` holds each answer's row of the corpus. `run_out` says that no new phrase is left."""
    sample, positive = learner.sample, learner.answered.positive
    kept = np.isin(rows, sample.rows)
    places, given = sample.places_of(rows[kept]), given.take(kept)
    predicted = learner.held_out >= _tick_at(learner)
    words = learner.weightiest_words(WORDS)
    topics = {}
    for t, topic in enumerate(learner.topics):
        asked = given.asked[:, t]
        answers = places[asked], given.members[asked], given.ticks[asked, t]
        model_kappa, nurse_kappa = agreement(predicted[:, t], *answers)
        curve, stability = (trend.curves[t], trend.stability[t]) if trend else ([], None)
        counts = int(learner.answered.phrases[t]), int(positive[:, t].sum())
        advice = advise(*counts, curve, stability, model_kappa, nurse_kappa, run_out=run_out)
        topics[topic] = {
            "advice": asdict(advice),
            "curve": [asdict(point) for point in curve],
            "stability": stability,
            "model_kappa": model_kappa,
            "nurse_kappa": nurse_kappa,
            "words": [list(pair) for pair in words[t]],
        }
    return topics


def agreement(
    predicted: NDArray[np.bool_], places: Integers, nurses: Integers, ticks: NDArray[np.bool_]
) -> tuple[float | None, float | None]:
    """The mean of Cohen's κ between the model and a nurse, and between two nurses.

    Both are taken on the phrases that each pair of nurses shares, and weighted by their number.
    Where no two share any, the model is compared with each nurse on her own phrases.
    """
    order = np.lexsort((nurses, places))
    model, nurses, ticks = predicted[places[order]], nurses[order], ticks[order]
    pairs = shared_answers(places[order], nurses).values()
    between = [_kappa(ticks[a], ticks[b]) for a, b in pairs]
    shared = [rows for pair in pairs for rows in pair]
    own = shared or [np.flatnonzero(nurses == nurse) for nurse in np.unique(nurses)]
    with_model = [_kappa(model[rows], ticks[rows]) for rows in own]
    return _mean(with_model), _mean(between)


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
        "The training phrases have run out: import more notes." if run_out else "Keep labelling."
    )
    if reason := _why_too_early(phrases, positives):
        return Advice("cannot_tell", f"{reason} {go_on}")
    gain = gain_of([point.average_precision for point in curve])
    if gain is None or stability is None:
        return Advice("cannot_tell", f"The model's progress has not been measured yet. {go_on}")
    level, steady = gain.level, stability >= STEADY_KAPPA
    sentences = [
        "Doubling the answered phrases brought little or nothing."
        if level
        else "The model is still improving: doubling the answered phrases raised its average "
        f"precision by {gain.added:.3f}.",
        "The newest answers hardly changed which phrases it picks out."
        if steady
        else "The newest answers still changed which phrases it picks out.",
    ]
    behind = False
    if model_kappa is not None and nurse_kappa is not None:
        ahead_by = round(round(model_kappa, 2) - round(nurse_kappa, 2), 2)
        behind = ahead_by < -CLOSE_KAPPA
        sentences.append(
            f"It agrees with a nurse {'less well than' if behind else 'about as well as'} "
            f"the nurses agree with each other (κ {model_kappa:z.2f} against {nurse_kappa:z.2f})."
            if ahead_by <= CLOSE_KAPPA
            else f"It agrees with a nurse better than the nurses agree with each other "
            f"(κ {model_kappa:z.2f} against {nurse_kappa:z.2f})."
        )
    else:
        sentences.append("There is no agreement between nurses to compare it with yet.")
    if not (level and steady):
        return Advice("go_on", " ".join([go_on, *sentences]))
    if phrases < LEVEL_FROM and gain.whole < 1 - LEVEL_GAIN:
        early = f"Under {LEVEL_FROM} phrases, a model that has stood still often improves again."
        return Advice("cannot_tell", " ".join([go_on, *sentences, early]))
    if behind:
        sentences.append("To close that gap, try more example words or other patients' notes.")
    return Advice("can_stop", " ".join(["More answers are unlikely to help much.", *sentences]))


def _why_too_early(phrases: int, positives: int) -> str | None:
    if positives < FEWEST_OF_EACH:
        return (
            f"Too few training phrases are about this topic to tell: {positives}, "
            f"where {FEWEST_OF_EACH} are needed."
        )
    if phrases - positives < FEWEST_OF_EACH:
        return (
            f"Too few training phrases are about something else to tell: {phrases - positives}, "
            f"where {FEWEST_OF_EACH} are needed."
        )
    if phrases < FEWEST_PHRASES:
        return (
            f"Too few training phrases are answered to tell: {phrases}, "
            f"where {FEWEST_PHRASES} are needed."
        )
    return None


def _tick_at(learner: Learner) -> NDArray[np.floating[Any]]:
    """The model ticks a topic where it expects most nurses to."""
    return learner.thresholds[:, POSITIVE_RANK - 1]


def _kappa(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> Kappa:
    return cohen_kappa(count_cells(a, b))


def _mean(figures: list[Kappa]) -> float | None:
    defined = [(figure.kappa, figure.n) for figure in figures if figure.kappa is not None]
    return sum(k * n for k, n in defined) / sum(n for _, n in defined) if defined else None
