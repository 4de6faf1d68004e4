"""Finding the words that a note denies, by cues and their reach, as NegEx does (Chapman 2001).

A cue reaches forward to the end of its clause, and over a list. A cue that ends its clause, as in
"Fever: no" and "kuumetta ei ole", reaches back. One that heads a list, as in "Denies:", reaches
over its items, and a word such as "afebrile" denies itself. In doubt a word stands.

The ranker, the ICD-9 classifier, search and the patient's page all read denials here.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from learners.languages import Language
from learners.splitting.lexicon import LEXICONS
from learners.splitting.wrapping import unwrap
from learners.text.inflection import fold

_MOST_WORDS = 8
_MOST_IN_AN_ITEM = 4
_MOST_BEFORE = 3
_REACH = 240


@dataclass(frozen=True)
class _Rules:
    cue: re.Pattern[str]
    itself: re.Pattern[str]
    """From a cue, a word that denies itself and no other."""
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
    lists: re.Pattern[str]
    """From a cue, what a list follows, whatever joins it."""
    bare_item: re.Pattern[str]
    """A finding and nothing else. Two of them after a denied one make a list with no closer."""
    heading: re.Pattern[str]
    """From a cue to its colon, the heading of a list of what is denied."""
    joint: re.Pattern[str]
    """Where a phrase goes on to say something else."""
    filler: re.Pattern[str]
    """A word that says nothing of the patient by itself."""


def _words(listed: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{listed})\b", re.IGNORECASE)


def _cues(listed: str) -> re.Pattern[str]:
    """Match a cue and the character before it, in lower case: `re` then skips to such a one."""
    return re.compile(rf"[\W_](?:(?:{listed}|0)(?!\w)|\[ \]|☐)")


# A word that says how a finding goes on, which its denial does not end.
_EASING = (
    "chang|improv|respon|relie|increas|decreas|reduc|doubt|resolv|settl|help|heal(?!th)|eas(?:e|ing)|"
    "control|manag|better|wors|effect|subsid|gone"
)
_SEEN = "present|seen|noted|found|observed|detected|reported|identified|evident|voiced|elicited"
_FREE_OF = "afebrile|apyrexial|asymptomatic|painless|painfree|nontender|uninjured"
_OVER = "resolved|gone|subsided|ceased"
_FI_EASING = (
    "muuto|muuttu|helpot|lievit|hellit|paran|vaikutu|vastet|autt|auta|tehon|tehoa|väisty|vähen|"
    "piene|lopu|loppu(?:nut|neet)|poistu|hallinna|hallintaan|rauhoit"
)
_FI_SEEN = (
    "esiinny|esiintynyt|ilmennyt|ilmene|todettu|todeta|todettavissa|havaittu|havaita|havaittavissa|"
    "näy|näkynyt|näkyvissä|tunnu|tullut|valita|valittanut|valittele|valitellut|ilmaise|ilmaissut"
)
_FI_FREE_OF = (
    r"kivut(?:on|to\w+)|kivuitta|kuumeet(?:on|to\w+)|oireet(?:on|to\w+)|oireitta|"
    r"aristamat(?:on|to\w+)|kaatumatta|vammoitta"
)
_FI_SIGNS = (
    "merkkejä merkkiä viitteitä viitettä oireita näyttöä havaintoa havaintoja mainintaa tietoa "
    "epäilyä valita valituksia enää"
)
_FI_OVER = "poissa|ohi|väistynyt|väistyneet|väistyi|loppunut|loppuneet|hävinnyt|hävinneet"
_EXCLUDED = (
    "poissuljettu|poissuljetut|poissuljettiin|pois suljettu|pois suljettiin|suljettu pois|"
    "suljettiin pois"
)
# A form's reply, or a score of nothing.
_ZERO = r"0(?: ?/ ?10)?"
# No word or label stands straight before it.
_OPENS = r"(?<![\w:?] )(?<![:?])"
_RULES: dict[Language, _Rules] = {
    "en": _Rules(
        cue=_cues(
            r"no|not|nor|non(?=[- ])|none|nil|never|neither|negative|neg|without|w/o|"
            r"n(?<=[:?] n)(?![/&+])|"
            "deny|denies|denied|denying|absent|absence|free|ruled out|excluded|didn.t|doesn.t|"
            f"don.t|isn.t|aren.t|wasn.t|weren.t|hasn.t|haven.t|hadn.t|{_FREE_OF}|{_OVER}"
        ),
        itself=_words(rf"non[- ]\w+|{_FREE_OF}"),
        harmless=_words(
            r"not (?:only|(?:yet )?(?:be |been )?(?:ruled? out|excluded?)|remember|recall)|"
            rf"(?:no|not|without|nil|\w+n.t) (?:\w+ ){{0,2}}?(?:{_EASING})\w*|"
            r"(?:non|not|\w+n.t)[- ](?:blanch|heal(?!th))\w*|"
            r"no\.? ?\d+|negative[ -](?:pressure|balance|fluid)|free (?:fluid|air|flap)|"
            r"(?:(?<=to be )|(?<=should be )|(?<=must be ))(?:ruled out|excluded)"
        ),
        backward=_words(
            rf"no|n|{_ZERO}|negative|neg|absent|denie[ds]|free|ruled out|excluded|{_OVER}|"
            rf"(?:nil|none)(?: (?:{_SEEN}))?|not (?:{_SEEN})"
        ),
        only_backward=_words(
            rf"(?:negative|neg)\b(?! +for)|free\b(?! of| from)|none|n|0|excluded|{_OVER}"
        ),
        fronted=_words(
            rf"(?:\w++ )?\w++(?= (?:is|are|was|were) (?:not (?:{_SEEN})|ruled out))|"
            rf"(?:\w++ )?\w++(?= not (?:{_SEEN}))(?<! is)(?<! are)(?<! was)(?<! were)|"
            r"\w++(?=[ -]free\b(?! of| from))(?<! is)(?<! was)(?<!remains)(?<!remained)"
        ),
        turn=_words(
            "and|but|however|although|though|except|apart|other than|yet|so|with|which|who|when|"
            "while|because|due|since|after|following|despite|until|reports|complains|"
            "c/o(?<!no c/o)(?<!nil c/o)(?<!not c/o)(?<!any c/o)|"
            "from(?<!free from)(?= the| his| her)|"
            "for(?<!negative for)(?<!neg for)(?<!neg  for)"
        ),
        closer=_words("or|nor"),
        lists=_words(
            r"den(?:y|ies|ied|ying)|neg(?:ative)? +for|"
            r"(?:no|nil) (?:c/o|(?:complaints?|reports?|history|hx) of)"
        ),
        bare_item=re.compile(r" *(?:[^\W\d_]+|[^\W\d_]+ (?:pain|throat|nose|loss|sweats)) *"),
        heading=re.compile(
            r"(?:den(?:y|ies|ying)(?: any| the following)?|(?:neg(?:ative)? +for)|"
            rf"no (?:\w+ +|s/s )of|{_OPENS}(?:no|denied|absent|negative|ruled out)) *:",
            re.IGNORECASE,
        ),
        joint=re.compile(
            r"[,;(]| [-–] |\b(?:and|but|although|though|except|with|without|w/o|because|due|after|"
            r"following|from(?<!free from))\b",
            re.IGNORECASE,
        ),
        filler=_words(
            "the|patient|pt|she|he|is|was|has|been|remains?|remained|appears|states|says|reports|"
            "still|now|currently|today|overnight|otherwise|again"
        ),
    ),
    "fi": _Rules(
        cue=_cues(
            "ei|eikä|eivät|eivätkä|ettei|muttei|ilman|kieltää|kielsi|kieltänyt|negatiivinen|neg|"
            f"{_EXCLUDED}|{_FI_FREE_OF}|{_FI_OVER}"
        ),
        itself=_words(_FI_FREE_OF),
        harmless=_words(
            r"(?:\w*ei(?:vät)?(?:kä)?|ilman) (?:vain|ainoastaan|pelkästään|muista|vaalene|"
            r"(?:\w+ ){0,2}(?:pois ?sulj?\w+|suljettu pois|poissa|ohi|hävinnyt|hävinneet)|"
            # What a patient cannot do is a finding, as it is after "unable".
            r"(?:\w+ ){0,2}(?:pysty|jaksa|kykene|kyen)\w*|"
            rf"voi\w* (?:poissulkea|sulkea)|(?:\w+ ){{0,2}}?(?:{_FI_EASING})\w*)"
        ),
        backward=_words(
            rf"{_EXCLUDED}|{_FI_OVER}|{_ZERO}|negatiivinen|neg|kieltää|kielsi|kieltänyt|"
            rf"ei(?:vät)?(?: (?:ole|ollut|olleet|enää|nyt|juuri|juurikaan|lainkaan|ollenkaan|"
            rf"{_FI_SEEN}))*"
        ),
        only_backward=_words(f"negatiivinen|neg|0|{_FI_OVER}"),
        # A partitive, as in "kuumetta ei mitattu", but no place or time, as in "yöllä ei".
        fronted=_words(
            r"(?:\w++ (?:tai|eikä) )?(?=\w++ ei\b)"
            r"\w{2,}(?:[uy]st[aä]|[tjaäeiuyoö][aä](?<![sl]t.))\b|"
            r"\w++(?= ei \w+ (?:ole|ollut)\b *(?:[.,;]|$))|"
            rf"\w{{4,}}+(?= (?:on |oli )?(?:{_EXCLUDED}))"
        ),
        turn=_words(
            "ja|mutta|vaan|paitsi|joten|koska|kun|vaikka|sillä|jos|joka|jota|mikä|että|vain|"
            r"(?:\w+n )?(?:takia|vuoksi|jälkeen|jäljiltä|johdosta)|"
            # The source in "ei vammoja kaatumisesta" stands, but not that of "ei merkkejä".
            + "".join(f"(?<!{sign} )" for sign in _FI_SIGNS.split())
            + r"(?<=[aä] )\w+(?:[ea]sta|[eä]stä)(?= *(?:[.,;\n]|$))"
        ),
        closer=_words("tai|eikä"),
        lists=_words("kieltää|kielsi|kieltänyt"),
        bare_item=re.compile(r" *[^\W\d_]+(?:[tjiuo]a|[tjiyö]ä|ää) *"),
        heading=re.compile(
            rf"(?:kieltää|kielsi|{_OPENS}(?:ei(?: ole| todettu)?|{_EXCLUDED})) *:", re.IGNORECASE
        ),
        joint=re.compile(
            r"[,;(]| [-–] |\b(?:ja|mutta|muttei|vaan|paitsi|koska|vaikka|ilman|\w+(?:itta|matta|"
            r"ttomana)|(?=\w+n (?:takia|vuoksi|jälkeen|jäljiltä|johdosta)\b))\b",
            re.IGNORECASE,
        ),
        filler=_words(
            "potilas|pot|hän|on|oli|ollut|pysynyt|kertoo|sanoo|nyt|edelleen|tänään|yöllä|yön|muuten"
        ),
    ),
}

# A form's next label has a capital, or a reply of its own.
_REPLY = r"(?i:yes|no|y|n|nil|none|kyllä|ei|on)\b"
_LABEL = rf"[A-ZÅÄÖ]\w*(?: [a-zåäö]+){{0,2}}[:?]|(?:\w+ ){{0,2}}\w+[:?] *{_REPLY}"
_SENTENCE_END = re.compile(r"[.!?](?!\d)|[;:()\n|\t]| [-–]+>? |  (?=[A-ZÅÄÖ][\w ]{0,30}[:?])|$")
_NEXT_FIELD = re.compile(rf" +(?:{_LABEL})")
_LABEL_END = re.compile(r"(?<=[\w)]) *(?:[:?] *\n?|[|\t]| [-–] ) *\Z")
_CLAUSE_START = re.compile(r".*(?:[.!?;(\n]|,(?!\d))", re.DOTALL)
_EARLIER_FIELD = re.compile(
    rf".*(?:[|\t]|  |[:?] *(?:{_REPLY}|[^\s:?][^:?]*? (?=[A-ZÅÄÖ]))|[:?])", re.DOTALL
)
_EARLIER_ITEM = re.compile(r"(?:^|[.!?;:,\n])([\w ]+),\Z")
_ITEMS = re.compile(
    r" *(?:\n[ \t]*(?:[-–*•]|\d+[.)])[^\n:]*(?![^\n]))+| *\n?[^\n.:;!?|]*(?![^\n.;|])"
)
_SHORTENED = re.compile(r"\.(?= [a-zåäö])")
_LAST_WORD = re.compile(r"\w*\Z")
_WORD = re.compile(r"[^\W\d_]+")
_COMMA = re.compile(r",(?!\d)")
_UNTICKED = re.compile(r"(?:\[ \]|☐)[^\n\[☐☑☒,;.|\t]*")
# The 0 of "1.0" or "2-0" is part of another number, and that of "klo 0" is a time.
_IN_A_NUMBER = re.compile(r"(?:\d[.,:]? ?|[-–+/>]|\b(?:klo|at) )$")
_AND = _words("and|ja")
_DOUBT = re.compile(
    r"\b(?:(?:if|jos|mikäli|not|cannot)(?: be| been)?|almost|nearly|partly|partially|mostly|lähes|"
    r"melkein|osittain|gram|vuo(?:taa|ti|tanut))[ -]$",
    re.IGNORECASE,
)


def without_denied(text: str, language: Language) -> str:
    """Put "_" for each letter that a note denies, and of each cue. The offsets stay."""
    rules = _RULES[language]
    # A match begins one character early, as the space in front makes each offset one late.
    cues = [(found.start(), found.end() - 1) for found in rules.cue.finditer(f" {fold(text)}")]
    if not cues:
        return text
    parts, done = [], 0
    # "Denies any" may end a line that was wrapped before "chest pain".
    read = _SHORTENED.sub(partial(_unless_shortening, language), unwrap(text, language))
    for start, end in sorted(_denied(read, cues, rules)):
        if end > done:
            start = max(start, done)
            parts += [text[done:start], _WORD.sub(lambda word: "_" * len(word[0]), text[start:end])]
            done = end
    return "".join([*parts, text[done:]])


def denies(text: str, language: Language, spans: Sequence[tuple[int, int]]) -> list[bool]:
    """Say for each (start, end) in a note's text whether the note denies what that phrase says."""
    standing = without_denied(text, language)
    return [is_denial(text[start:end], standing[start:end], language) for start, end in spans]


def is_denial(phrase: str, standing: str, language: Language) -> bool:
    """Say whether a phrase denies something and affirms nothing, as "fell without injury" does.

    `standing` is its part of what `without_denied` gives for its note.
    """
    if standing == phrase:
        return False
    rules, start = _RULES[language], 0
    for joint, end in [*(j.span() for j in rules.joint.finditer(phrase)), (len(phrase), 0)]:
        said = phrase[start:joint]
        if said == standing[start:joint] and _WORD.search(rules.filler.sub("", said)):
            return False
        start = end
    return True


def _unless_shortening(language: Language, stop: re.Match[str]) -> str:
    """A space for the full stop of "evid. of" or "Ei mahd. kipuja", which ends no sentence."""
    text, at = stop.string, stop.start()
    word = next(_LAST_WORD.finditer(text, max(0, at - 12), at))[0].lower()
    goes_on = text.startswith(". of ", at) or (word == "neg" and text.startswith(". for ", at))
    return " " if goes_on or word in LEXICONS[language].leading_abbreviations else "."


def _denied(text: str, cues: list[tuple[int, int]], rules: _Rules) -> Iterator[tuple[int, int]]:
    harmless_until = 0
    for start, end in cues:
        if harmless := rules.harmless.match(text, start):
            harmless_until = harmless.end()
        if start < harmless_until or _DOUBT.search(text, max(0, start - 16), start):
            continue
        if alone := rules.itself.match(text, start) or _UNTICKED.match(text, start):
            yield alone.span()
        elif heading := rules.heading.match(text, start):
            yield from _list(text, heading, rules)
        elif not (text[start] == "0" and _IN_A_NUMBER.search(text, max(0, start - 4), start)):
            yield from _clause(text, start, end, rules)


def _clause(text: str, start: int, end: int, rules: _Rules) -> Iterator[tuple[int, int]]:
    """What the cue from `start` to `end` denies of the words before and after it."""
    label = _LABEL_END.search(text, max(0, start - 12), start)
    listing = bool(rules.lists.match(text, start))
    last = _SENTENCE_END.search(text, end, end + _REACH)
    assert last
    if label and (field := _NEXT_FIELD.match(text, end, end + _REACH)):
        last = field
    turns = rules.turn.finditer(text, end, last.start())
    ends = (turn.start() for turn in turns if not (listing and _AND.fullmatch(turn[0])))
    first, *items = _COMMA.split(text[start : next(ends, last.start())])
    if rules.backward.fullmatch(first.strip()):
        # A form's reply answers all of its question.
        until, most = (label.start(), _MOST_WORDS) if label else (start, _MOST_BEFORE)
        if not label and first.strip() == "0":
            # It is the value of one measure, as in "confused RASS 0" and "pain score 0".
            most = 1 + text[max(0, start - 6) : start].lower().endswith(("score ", "level "))
        yield _reach_back(text, until, most, rules), start + len(first)
        return
    if not rules.only_backward.match(text, start):
        yield start, start + _reach_forward(first, items, listing, rules)
    if not text[max(0, start - 2) : start].rstrip(" -")[-1:].isalnum():
        return
    for fronted in rules.fronted.finditer(text, max(0, start - 60), end + 24):
        if 0 <= start - fronted.end() <= len(" were "):
            yield fronted.span()
            yield start, end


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
    is_list = listing or (len(items) > 1 and all(map(rules.bare_item.fullmatch, items)))
    return reach if is_list else len(first)


def _reach_back(text: str, cue: int, most: int, rules: _Rules) -> int:
    start = max(0, cue - _REACH)
    end = start + len(text[start:cue].rstrip(" "))
    for before in (_CLAUSE_START, _EARLIER_FIELD):
        if opening := before.match(text, start, end):
            start = opening.end()
    for turn in rules.turn.finditer(text, start, cue):
        start = turn.end()
    words = list(_WORD.finditer(text, start, cue))[-most:]
    if rules.closer.search(text, start, cue):
        # The cue ends a list, as in "kuumetta, yskää tai kipua ei ole".
        while (item := _EARLIER_ITEM.search(text, max(0, start - 40), start)) and (
            rules.bare_item.fullmatch(item[1])
        ):
            start = item.start(1)
        return start
    return words[0].start() if words else cue
