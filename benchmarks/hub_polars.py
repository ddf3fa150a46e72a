"""Mean and relative WIS of a hub, by polars and scoringrules. It checks nothing.

Usage: python benchmarks/hub_polars.py MODEL_OUTPUT ORACLE
"""

import json
import sys

import numpy as np
import polars as pl
import scoringrules

KEYS = ["location", "target_end_date", "horizon"]
TEXT = {"location": pl.String}


def main(folder, oracle):
    rows = pl.scan_csv(f"{folder}/*/*.csv", schema_overrides=TEXT, include_file_paths="file")
    rows = rows.select("file", *KEYS, "output_type_id", "value").collect()
    # It trusts each forecast to be a run of rows, with every level in order.
    levels = rows["output_type_id"].unique(maintain_order=True).to_numpy()
    quantiles = rows["value"].to_numpy().reshape(-1, len(levels))
    truth = pl.read_csv(oracle, schema_overrides=TEXT).with_row_index("question")
    each = rows.gather_every(len(levels)).join(truth, KEYS, "left", maintain_order="left")
    outcome = each["oracle_value"].to_numpy().astype(float)
    wis = 2 * scoringrules.quantile_score(outcome[:, None], quantiles, levels, backend="numpy")

    models = each["file"].str.extract(r"([^/]+)/[^/]+$").to_numpy()
    names, who = np.unique(models.astype(str), return_inverse=True)
    scores, answered = np.zeros((2, len(names), len(truth)))
    scores[who, each["question"]], answered[who, each["question"]] = wis.mean(axis=1), 1
    sums = scores @ answered.T
    relative, mean = np.exp(np.log(sums / sums.T).mean(axis=1)), scores.sum(1) / answered.sum(1)
    print(json.dumps({n: [m, r] for n, m, r in zip(names, mean, relative, strict=True)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
