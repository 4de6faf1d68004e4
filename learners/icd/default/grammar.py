"""Words that only hold a sentence together. They count in a prediction, but explain nothing.

The published lists of stop words would also hide "back", "thick" and "dm", which a nurse means.
"""

from learners.languages import Language

_WORDS: dict[Language, str] = {
    "en": """
        about after again also am an and any are as at be because been before being both but by
        can could did do does during each for from had has have he her him his if in into is it its
        may no nor not now of on onto or over per she should since so some still than that the their
        them then there these they this those through to too under until upon very via was we were
        what when where which while who will with within without would yet
    """,
    "fi": """
        ei eikä eivät eli ennen että hän hänelle hänellä hänen häntä ilman ja jo joka jolloin jonka
        jos jossa jota joten jotka jälkeen kanssa koska kuin kun mikä mutta myös ne niin nyt ole
        olevan oli olivat olla olleet ollut on ovat se sekä sen siinä siitä sitten sitä tai takia
        tämä tämän vaan vai vaikka vielä vuoksi
    """,
}
GRAMMATICAL = {language: frozenset(words.split()) for language, words in _WORDS.items()}
