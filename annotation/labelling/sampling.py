"""Which phrases are a fair sample, for the headline κ and for a test.

The rules take a phrase's values or its columns, so that files and queries follow the same ones.
"""

from typing import Any


def is_unsteered(chosen: Any) -> Any:
    """Whether neither the ranker, the example words nor a lead had a say in asking about it."""
    return (chosen != "examples") & (chosen != "uncertainty") & (chosen != "lead")


def is_fair_test(split: Any, chosen: Any) -> Any:
    """Imported labels can put a phrase that a model chose on the test side, so both count."""
    return (split == "test") & is_unsteered(chosen)
