"""Finding the words that a note denies, by cues and their reach, as NegEx does (Chapman 2001).

A cue reaches forward to the end of its clause, and over a list that closes with "or". A cue that
ends its clause, as in "Fever: no" and "kuumetta ei ole", reaches back. One that heads a list, as in
"Denies:", reaches over its items. In doubt a word stands.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from learners.languages import Language
from learners.splitting.lexicon import LEXICONS
from learners.splitting.wrapping import unwrap

_MOST_WORDS = 8
_MOST_IN_AN_ITEM = 4
_MOST_BEFORE = 3
_REACH = 240


@dataclass(frozen=True)
class _Rules:
    cue: re.Pattern[str]
    harmless: re.Pattern[str]
    """From a cue, what denies no finding: "no change in", "not ruled out"."""
    backward: re.Pattern[str]
    """From a cue, all that is left of a clause in which it reaches back."""
    only_backward: re.Pattern[str]
    fronted: re.Pattern[str]
    """Around a cue, a finding that stands before it: "fever was not seen today"."""
    turn: re.Pattern[str]
    """A word that starts another thought."""
    closer: re.Pattern[str]
    """What shows that the commas before it are those of a list."""
    heading: re.Pattern[str]
    """From a cue to its colon, the heading of a list of what is denied."""


def _words(listed: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{listed})\b", re.IGNORECASE)


def _cues(listed: str) -> re.Pattern[str]:
    """`re` finds these several times as fast when it can skip to a first letter."""
    words = listed.split("|")
    firsts = "".join(sorted({word[0] for word in words}))
    rests = "|".join(f"(?<={word[0]}){word[1:]}" for word in words)
    return re.compile(rf"[{firsts}{firsts.upper()}](?<![^\W_].)(?i:{rests})(?!\w)")


_EXCLUDED = "poissuljettu|poissuljetut|poissuljettiin|pois suljettu|suljettu pois|suljettiin pois"
# No word or label stands straight before it.
_OPENS = r"(?<![\w:?] )(?<![:?])"
_RULES: dict[Language, _Rules] = {
    "en": _Rules(
        cue=_cues(
            "no|not|nor|non|none|nil|never|neither|negative|neg|without|w/o|deny|denies|denied|denying|"
            "absent|absence|free|ruled out|didn.t|doesn.t|isn.t|wasn.t|hasn.t|hadn.t"
        ),
        harmless=_words(
            r"not (?:only|(?:yet )?(?:be |been )?(?:ruled? out|excluded?)|\w*(?:lled|ved|ded)\b)|"
            r"(?:no|not|without|nil) (?:\w+ )?(?:chang|improve|respon|relie|increas|decreas|doubt)"
            r"\w*|no\.? ?\d+|negative[ -](?:pressure|balance|fluid)|free (?:fluid|air|flap)|"
            r"(?:(?<=to be )|(?<=should be )|(?<=must be ))ruled out"
        ),
        backward=_words(
            r"no|nil|none|negative|neg|absent|denie[ds]|free|ruled out|"
            r"not (?:present|seen|noted|found|observed|detected|reported|identified)"
        ),
        only_backward=_words(r"(?:negative|neg)\b(?! +for)|free\b(?! of| from)|none"),
        fronted=_words(
            r"(?:\w+ )?\w+(?= (?:is|are|was|were) "
            r"(?:not (?:present|seen|noted|found)|ruled out))"
        ),
        turn=_words(
            "and|but|however|although|though|except|apart|other than|yet|so|with|which|who|when|"
            "while|because|due|since|after|despite|until|reports|complains|c/o|"
            "for(?<!negative for)(?<!neg for)(?<!neg  for)"
        ),
        closer=_words("or|nor"),
        heading=re.compile(
            r"(?:den(?:y|ies|ying)(?: any| the following)?|(?:neg(?:ative)? +for)|"
            rf"no (?:\w+ +|s/s )of|{_OPENS}(?:no|denied|absent|negative|ruled out)) *:",
            re.IGNORECASE,
        ),
    ),
    "fi": _Rules(
        cue=_cues(
            "ei|eikä|eivät|eivätkä|ettei|muttei|ilman|kieltää|kielsi|negatiivinen|neg|" + _EXCLUDED
        ),
        harmless=_words(
            r"ei (?:vain|ainoastaan|pelkästään|(?:\w+ ){0,2}(?:pois ?sulj?\w+|suljettu pois)|"
            r"voi\w* (?:poissulkea|sulkea)|(?:\w+ )?(?:muuto|muuttu|helpot|lievit|hellit|paran|"
            r"vaikutu|vastet|autt|auta)\w*)"
        ),
        backward=_words(
            _EXCLUDED
            + r"|negatiivinen|neg|kieltää|kielsi|ei(?:vät)?(?: (?:ole|ollut|olleet|enää|nyt|juuri|"
            r"juurikaan|lainkaan|ollenkaan|esiinny|esiintynyt|ilmennyt|ilmene|todettu|todeta|"
            r"havaittu|näy|näkynyt|tullut|valita|valittanut))*"
        ),
        only_backward=_words("negatiivinen|neg"),
        # A partitive, as in "kuumetta ei mitattu", but no place or time, as in "yöllä ei".
        fronted=_words(
            r"\w{3,}(?:[uy]st[aä]|[aä](?<!ll.|ss.|st.|lt.)(?<!n.))(?= ei\b)|"
            rf"\w{{4,}}(?= (?:on |oli )?(?:{_EXCLUDED}))"
        ),
        turn=_words(
            "ja|mutta|vaan|paitsi|joten|koska|kun|vaikka|sillä|jos|joka|jota|mikä|että|vain|takia|"
            "vuoksi"
        ),
        closer=_words("tai|eikä"),
        heading=re.compile(
            rf"(?:kieltää|kielsi|{_OPENS}(?:ei(?: ole| todettu)?|{_EXCLUDED})) *:", re.IGNORECASE
        ),
    ),
}

# A form's next label has a capital, or a reply of its own.
_REPLY = r"(?i:yes|no|nil|none|kyllä|ei|on)\b"
_LABEL = rf"[A-ZÅÄÖ]\w*(?: [a-zåäö]+){{0,2}}[:?]|(?:\w+ ){{0,2}}\w+[:?] *{_REPLY}"
_SENTENCE_END = re.compile(r"[.!?](?!\d)|[;:()\n|\t]| [-–]+>? |  (?=[A-ZÅÄÖ][\w ]{0,30}[:?])|$")
_NEXT_FIELD = re.compile(rf" +(?:{_LABEL})")
_LABEL_END = re.compile(r"(?<=[\w)]) *(?:[:?] *\n?|[|\t]| [-–] ) *\Z")
_CLAUSE_START = re.compile(r".*(?:[.!?;(\n]|,(?!\d))", re.DOTALL)
_EARLIER_FIELD = re.compile(
    rf".*(?:[|\t]|  |[:?] *(?:{_REPLY}|[^\s:?][^:?]*? (?=[A-ZÅÄÖ]))|[:?])", re.DOTALL
)
_ITEMS = re.compile(
    r" *(?:\n[ \t]*(?:[-–*•]|\d+[.)])[^\n:]*(?![^\n]))+| *\n?[^\n.:;!?|]*(?![^\n.;|])"
)
_SHORTENED = re.compile(r"\.(?= [a-zåäö])")
_LAST_WORD = re.compile(r"\w*\Z")
_WORD = re.compile(r"[^\W\d_]+")
_COMMA = re.compile(r",(?!\d)")
_NON = re.compile(r"non[- ]\w+", re.IGNORECASE)
_LISTS = _words("den(?:y|ies|ied|ying)|neg(?:ative)? +for|kieltää|kielsi")
_AND = _words("and|ja")
_DOUBT = re.compile(r"(?:\b(?:if|jos|mikäli|not|cannot)(?: be| been)?|\bgram)[ -]$", re.IGNORECASE)


def without_denied(text: str, language: Language) -> str:
    """Put "_" for each letter that a note denies, and of each cue. The offsets stay."""
    parts, done = [], 0
    # "Denies any" may end a line that was wrapped before "chest pain".
    read = _SHORTENED.sub(partial(_unless_shortening, language), unwrap(text, language))
    for start, end in sorted(_denied(read, _RULES[language])):
        if end > done:
            start = max(start, done)
            parts += [text[done:start], _WORD.sub(lambda word: "_" * len(word[0]), text[start:end])]
            done = end
    return "".join([*parts, text[done:]])


def denies(text: str, language: Language, spans: Sequence[tuple[int, int]]) -> list[bool]:
    """Say for each (start, end) in a note's text whether the note denies what that phrase says."""
    standing = without_denied(text, language)
    return [standing[start:end] != text[start:end] for start, end in spans]


def _unless_shortening(language: Language, stop: re.Match[str]) -> str:
    """A space for the full stop of "evid. of" or "Ei mahd. kipuja", which ends no sentence."""
    text, at = stop.string, stop.start()
    word = next(_LAST_WORD.finditer(text, max(0, at - 12), at))[0].lower()
    goes_on = text.startswith(". of ", at) or (word == "neg" and text.startswith(". for ", at))
    return " " if goes_on or word in LEXICONS[language].leading_abbreviations else "."


def _denied(text: str, rules: _Rules) -> Iterator[tuple[int, int]]:
    harmless_until = 0
    for cue in rules.cue.finditer(text):
        start = cue.start()
        if cue[0].lower() == "non":
            if prefixed := _NON.match(text, start):
                yield prefixed.span()
            continue
        if harmless := rules.harmless.match(text, start):
            harmless_until = harmless.end()
        if start < harmless_until or _DOUBT.search(text, max(0, start - 16), start):
            continue
        if heading := rules.heading.match(text, start):
            yield from _list(text, heading, rules)
            continue
        label = _LABEL_END.search(text, max(0, start - 12), start)
        # What a patient denies is a list, whatever joins it.
        listing = _LISTS.match(text, start)
        last = _SENTENCE_END.search(text, cue.end(), cue.end() + _REACH)
        assert last
        if label and (field := _NEXT_FIELD.match(text, cue.end(), cue.end() + _REACH)):
            last = field
        turns = rules.turn.finditer(text, cue.end(), last.start())
        ends = (turn.start() for turn in turns if not (listing and _AND.fullmatch(turn[0])))
        first, *items = _COMMA.split(text[start : next(ends, last.start())])
        if rules.backward.fullmatch(first.strip()):
            yield _reach_back(text, label.start() if label else start, rules), start + len(first)
        elif not rules.only_backward.match(text, start):
            yield start, start + _reach_forward(first, items, bool(listing), rules)
            for fronted in rules.fronted.finditer(text, max(0, start - 40), cue.end() + 10):
                yield fronted.span()


def _list(text: str, heading: re.Match[str], rules: _Rules) -> Iterator[tuple[int, int]]:
    """The heading, and each line of its items as far as another thought."""
    start, items = heading.start(), _ITEMS.match(text, heading.end()) or heading
    for line in text[start : items.end()].split("\n"):
        end = start + len(line)
        turns = rules.turn.finditer(text, max(start, heading.end()), end)
        yield start, next((turn.start() for turn in turns if not _AND.fullmatch(turn[0])), end)
        start = end + 1


def _reach_forward(first: str, items: list[str], listing: bool, rules: _Rules) -> int:
    words = list(_WORD.finditer(first))
    if len(words) > _MOST_WORDS:
        return words[_MOST_WORDS - 1].end()
    reach = len(first)
    for item in items:
        closer = rules.closer.search(item) or (_AND.search(item) if listing else None)
        before = item[: closer.start()] if closer else item
        if len(_WORD.findall(before)) > _MOST_IN_AN_ITEM:
            return len(first)
        if closer:
            after = list(_WORD.finditer(item, closer.end()))[:_MOST_IN_AN_ITEM]
            return reach + 1 + (after[-1] if after else closer).end()
        reach += 1 + len(item)
    return reach if listing else len(first)


def _reach_back(text: str, cue: int, rules: _Rules) -> int:
    start = max(0, cue - _REACH)
    end = start + len(text[start:cue].rstrip(" "))
    for before in (_CLAUSE_START, _EARLIER_FIELD):
        if opening := before.match(text, start, end):
            start = opening.end()
    for turn in rules.turn.finditer(text, start, cue):
        start = turn.end()
    words = list(_WORD.finditer(text, start, cue))[-_MOST_BEFORE:]
    return words[0].start() if words else cue
