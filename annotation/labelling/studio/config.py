"""What Label Studio's screen is given, and what it sends back."""

from collections.abc import Sequence
from xml.sax.saxutils import quoteattr

from annotation.db.tables import Offer, Study
from learners.errors import CommandError
from learners.messages import Message

NONE = "-"
"""The choice "none of these". No topic's key can look like it."""
CONTEXT = 2000
"""How many characters of the note are shown on each side of the phrase."""

NONE_OF_THESE = Message("screen.none", "None of these")
_PROMPT = Message("screen.prompt", "Which topics is the highlighted phrase about?")
_NOTE_PROMPT = Message("screen.note_prompt", "Which topics does this note document?")
_PRACTICE_PROMPT = Message(
    "screen.practice_prompt",
    "Practice, which does not count: which topics is the highlighted phrase about?",
)


def label_config(topic_keys: Sequence[str]) -> str:
    """Users' words come in with each task, since the configuration would expand a `$` in them."""
    choices = "".join(
        f'<Choice value="$choice_{position}" alias={quoteattr(key)}/>'
        for position, key in enumerate([*topic_keys, NONE])
    )
    return f"""<View><View className="wr-stage">
      <View className="wr-note">
        <View className="wr-before"><Text name="before" value="$before"/></View>
        <View className="wr-phrase"><Text name="phrase" value="$phrase"/></View>
        <View className="wr-after"><Text name="after" value="$after"/></View>
      </View>
      <View className="wr-offer"><Text name="offer" value="$offer"/></View>
      <View className="wr-prompt"><Text name="prompt" value="$prompt"/></View>
      <View className="wr-choices">
        <Choices name="topics" toName="phrase" choice="multiple" required="true">{choices}</Choices>
      </View>
    </View></View>"""


def task_data(study: Study, offer: Offer) -> dict[str, str]:
    """The phrase in its note, and nothing that tells whose it is or why it was chosen."""
    labels = [*(topic.label for topic in study.topics), NONE_OF_THESE]
    choices = {f"choice_{position}": label for position, label in enumerate(labels)}
    if (phrase := offer.phrase) is None:
        assert offer.note is not None
        whole = {"before": "", "phrase": offer.note.text or "", "after": ""}
        return {**whole, "offer": offer.key, "prompt": _NOTE_PROMPT, **choices}
    assert phrase.note is not None
    note, start, end = phrase.note.text, phrase.start, phrase.end
    assert note is not None
    assert start is not None
    assert end is not None
    return {
        "before": note[:start] if start <= CONTEXT else f"…{note[start - CONTEXT : start]}",
        "phrase": phrase.text,
        "after": note[end:] if len(note) <= end + CONTEXT else f"{note[end : end + CONTEXT]}…",
        "offer": offer.key,
        "prompt": _PRACTICE_PROMPT if phrase.use == "practice" else _PROMPT,
        **choices,
    }


def read_ticks(result: object) -> list[str]:
    """The topics in an annotation's result, which Label Studio itself does not check."""
    match result:
        case [{"from_name": "topics", "value": {"choices": [_, *_] as choices}}] if all(
            isinstance(choice, str) for choice in choices
        ):
            if choices == [NONE]:
                return []
            if NONE not in choices:
                return list(choices)
    raise CommandError('An answer is one or more topics, or "none of these" alone.')
