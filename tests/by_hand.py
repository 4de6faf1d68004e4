"""A finding worked out from the exports with pandas, by the formula in docs/findings.md."""

import numpy as np
import pandas as pd


def before_and_after(listed, checks, topic, day):
    """`listed` has every note's best score and true time, and `checks` each nurse's ticks."""
    notes = listed.set_index("note_id")
    notes["f"] = (notes[f"{topic}_score"] / 3).clip(0.002, 1)
    notes["after"] = pd.to_datetime(notes["written_at"]) >= day
    read = checks.groupby("note_id").agg(y=(topic, "mean"), w=("sampling_weight", "first"))
    read = read.join(notes[["f", "after"]])

    def moments(part):
        (spread, together), _ = np.cov(part["f"], part["y"], aweights=part["w"], ddof=0)
        return np.array([spread, together])

    def share(after):
        own = read[read["after"] == after]
        spread, together = len(own) * moments(own) + 20 * moments(read)
        y, f = np.average(own[["y", "f"]], weights=own["w"], axis=0)
        slope = np.clip(together / spread, 0, 3)
        return y + slope * (notes[notes["after"] == after]["f"].mean() - f)

    return np.clip([share(False), share(True)], 0, 1)
