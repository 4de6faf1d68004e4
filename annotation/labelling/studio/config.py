"""What Label Studio's editor is given: its configuration, and each task's data."""

from collections.abc import Collection, Sequence
from xml.sax.saxutils import quoteattr

from annotation.db.tables import Offer, Study
from learners.messages import Message, counted

CONTEXT = 2000
"""How many characters of the note are shown on each side of the phrase."""

_NONE = Message("screen.none", "None of these")
_PROMPT = Message("screen.prompt", "Which topics is the highlighted phrase about?")
_NOTE_PROMPT = Message("screen.note_prompt", "Which topics does this note document?")
_PRACTICE_PROMPT = Message(
    "screen.practice_prompt",
    "Practice, which does not count: which topics is the highlighted phrase about?",
)


def label_config(topics_html: Sequence[str]) -> str:
    """Lay the editor out with a choice for each topic, and a last one for none of them.

    Their plain names come with each task, since the configuration would expand a `$` in them.
    """
    choices = "".join(
        f'<Choice value="$choice_{position}" alias="{position}" html={quoteattr(html)}/>'
        for position, html in enumerate([*topics_html, ""])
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
        <Choices name="topics" toName="phrase" choice="multiple">{choices}</Choices>
      </View>
    </View></View>"""


def task_data(study: Study, offer: Offer, settled: Collection[str] = ()) -> dict[str, str]:
    """Give the phrase in its note, and nothing that tells whose it is or why it was chosen.

    If some topics are `settled`, the question names the others.
    """
    prompt, none = _question(study, offer, settled)
    labels = [*(topic.label for topic in study.topics), none]
    choices = {f"choice_{position}": label for position, label in enumerate(labels)}
    if (phrase := offer.phrase) is None:
        assert offer.note is not None
        whole = {"before": "", "phrase": offer.note.text or "", "after": ""}
        return {**whole, "offer": offer.key, "prompt": prompt, **choices}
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
        "prompt": prompt,
        **choices,
    }


def _question(study: Study, offer: Offer, settled: Collection[str]) -> tuple[Message, Message]:
    """Give the prompt, and the name of the choice that says no."""
    # In the correction of a check, it is the new topics that are settled.
    if not settled or (offer.is_check and study.topic_keys[0] not in settled):
        if offer.phrase is None:
            return _NOTE_PROMPT, _NONE
        return _PRACTICE_PROMPT if offer.phrase.use == "practice" else _PROMPT, _NONE
    new = [topic.label for topic in study.topics if topic.key not in settled]
    of_phrase = counted(
        "screen.follow_up",
        "New topic: {topics}. Is the highlighted phrase about it? Your other ticks stand.",
        "New topics: {topics}. Which is the highlighted phrase about? Your other ticks stand.",
        len(new),
        topics=", ".join(new),
    )
    of_note = counted(
        "screen.note_again",
        "New topic: {topics}. Does this note document it? Your other ticks stand.",
        "New topics: {topics}. Which does this note document? Your other ticks stand.",
        len(new),
        topics=", ".join(new),
    )
    no = counted("screen.no_new", "Not about the new topic", "About no new topic", len(new))
    return of_phrase if offer.phrase else of_note, no
