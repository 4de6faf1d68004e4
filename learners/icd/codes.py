"""A patient's diagnosis, in whichever revision of the ICD it was given."""

from dataclasses import dataclass

from learners.icd.groups import dotted, group_of, parse_code
from learners.icd.icd10 import bare, block_group, parse_icd10, to_icd9


@dataclass(frozen=True, order=True, slots=True)
class Code:
    icd9: str
    """Without its dot. For an ICD-10 code it is the nearest, or empty if there is none."""
    icd10: str = ""
    """As it was given."""

    @property
    def group(self) -> str | None:
        return group_of(self.icd9) if self.icd9 else block_group(self.icd10)

    @property
    def key(self) -> tuple[str, str]:
        """The same for `J18.9`, `J189` and `J18.9*`."""
        return (
            ("icd10", self.icd10.replace(".", "").rstrip("*+&†#"))
            if self.icd10
            else ("icd9", self.icd9)
        )

    def __str__(self) -> str:
        return self.icd10 or dotted(self.icd9)


def parse_codes(typed: str, system: str) -> list[Code]:
    """One code of `icd9` or `icd10`, or the two of a pair."""
    if system == "icd9":
        return [Code(parse_code(typed))]
    return [Code(to_icd9(bare(given)), given) for given in parse_icd10(typed)]
