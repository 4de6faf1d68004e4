"""Measure how many of the uses of ICD-10 in Finland get a group.

Usage: python -m benchmarks.icd10_groups DATA_FOLDER
"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.splitting import Share, read_rows
from learners.icd.codes import parse_codes
from learners.icd.icd10 import block_group

BY_TABLES, BY_BLOCK, NONE = "by the CMS tables", "by chapter and block", "no group"
AGREEING = "by the tables, and its block says the same"


def count_uses(folder: Path) -> Counter[str]:
    uses: Counter[str] = Counter()
    for row in read_rows(folder / "icd10-fi" / "counts.csv"):
        (code,) = parse_codes(row["icd10_code"], "icd10")
        way = NONE if not code.group else BY_TABLES if code.icd9 else BY_BLOCK
        uses[way] += int(row["uses"])
        if way == BY_TABLES and code.group == block_group(code.icd10):
            uses[AGREEING] += int(row["uses"])
    return uses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    uses = count_uses(parser.parse_args().data_folder)
    total = uses.total() - uses[AGREEING]
    for way in (BY_TABLES, BY_BLOCK, NONE):
        print(f"{way}: {uses[way]:,} of {total:,} ({uses[way] / total:.3%})")
    print(f"{AGREEING}: {Share(uses[AGREEING], uses[BY_TABLES])}")


if __name__ == "__main__":
    main()
