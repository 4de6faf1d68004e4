from hypothesis import given, settings
from hypothesis import strategies as st

from learners.text.ngrams import ngram_table


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text("aä \0\ud800\U0010ffff", max_size=8), max_size=6))
def test_each_string_has_exactly_its_own_ngrams(strings):
    table, ngrams = ngram_table(strings, (2, 4, 5))
    assert len(set(ngrams)) == len(ngrams)
    for string, row in zip(strings, table.toarray(), strict=True):
        own = {string[i : i + n] for n in (2, 4, 5) for i in range(len(string) - n + 1)}
        assert list(row) == [ngram in own for ngram in ngrams]
        assert own <= set(ngrams)
