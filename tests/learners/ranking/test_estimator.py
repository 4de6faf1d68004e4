import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from learners.ranking import RankRLS
from tests.learners.ranking.examples import study


def test_it_passes_scikit_learns_estimator_checks():
    results = check_estimator(RankRLS(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_chooses_the_lambda_and_weights_of_ridge_cv():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 20))
    Y, w = X[:, :2] + rng.normal(size=(50, 2)), rng.uniform(0.3, 1, 50)
    alphas = 2.0 ** np.arange(-2, 8)
    ours = RankRLS(alphas, constant=0).fit(X, Y, w)
    theirs = RidgeCV(alphas, fit_intercept=False).fit(X, Y, w)
    assert ours.alpha_ == theirs.alpha_
    assert_allclose(ours.coef_, theirs.coef_)


def test_it_ranks_text_in_a_searched_pipeline():
    labelled = study(100)
    texts, y = [p.text for p in labelled.passages], labelled.answered().targets[:, 2]
    search = GridSearchCV(make_pipeline(TfidfVectorizer(), RankRLS()), {"rankrls__alpha": [1, 1e4]})
    best = search.fit(texts, y).best_estimator_
    assert best[-1].rank(best[0].transform(["ache", "slept"])).tolist() == [3, 0]


@pytest.mark.parametrize("alpha", [0, [], [1, -1]])
def test_a_lambda_that_is_not_positive_is_refused(alpha):
    with pytest.raises(ValueError, match="positive"):
        RankRLS(alpha).fit([[1.0]], [1])
