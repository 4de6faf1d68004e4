"""Finding a word in any of its forms."""

from learners.inflection.patterns import MATCHES, Match, fold, word_pattern

__all__ = ["MATCHES", "Match", "fold", "word_pattern"]
