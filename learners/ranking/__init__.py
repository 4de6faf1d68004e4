"""Relevance ranking of phrases by regularised least squares (Suominen et al. 2006)."""

from learners.ranking.evaluation import TopicQuality, evaluate_ranker
from learners.ranking.features import DEFAULT_RECIPE, RECIPES
from learners.ranking.model_file import dump_ranker, load_ranker
from learners.ranking.passages import Labelled, Passage
from learners.ranking.ranker import Ranker
from learners.ranking.selection import choose_uncertain
from learners.ranking.training import train_ranker

__all__ = [
    "DEFAULT_RECIPE",
    "RECIPES",
    "Labelled",
    "Passage",
    "Ranker",
    "TopicQuality",
    "choose_uncertain",
    "dump_ranker",
    "evaluate_ranker",
    "load_ranker",
    "train_ranker",
]
