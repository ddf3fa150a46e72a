"""The quickest script that we know for the headline's board. It checks nothing, and has no grid."""

import polars as pl

DAYS, SECONDS = 120, 86_400
ids = {"question": pl.Categorical, "forecaster": pl.Categorical}
outcomes = pl.read_csv("resolutions.csv", schema_overrides={"question": pl.Categorical})
truth = outcomes.select(q=pl.col("question").to_physical(), y=pl.col("outcome").eq("Yes") * 1.0)

second = (
    pl.col("made").str.to_datetime("%Y-%m-%dT%H:%M:%S") - pl.datetime(2024, 1, 1)
).dt.total_seconds()
q, who = (pl.col(name).to_physical().cast(pl.Int64) for name in ("question", "forecaster"))
pair, p = pl.col("key") // 2**24, pl.col("probability")
spells = (
    pl.scan_csv("forecasts.csv", schema_overrides=ids)
    .select("forecaster", "probability", key=(q * 2**20 + who) * 2**24 + second)
    .sort("key")
    .with_columns(new=pair.ne_missing(pair.shift()), day=pl.col("key") % 2**24 // SECONDS)
    .with_columns(
        stop=pl.when(pl.col("new").shift(-1).not_()).then(pl.col("day").shift(-1)).otherwise(DAYS),
        step=pl.when("new").then(p).otherwise(p.diff()),
        origin=pl.col("key") // 2**44 * (DAYS + 1),
    )
    .collect()
)

# One row for each question and day, at `origin` + day.
cells = pl.DataFrame({"cell": pl.int_range(spells["origin"].max() + DAYS + 1, eager=True)})
changes = spells.group_by(cell=pl.col("origin") + pl.col("day")).agg(pl.sum("step", "new"))
mean = pl.col("step").cum_sum().over("q") / pl.col("new").cum_sum().over("q")
daily = (2 * (mean - pl.col("y")) ** 2).fill_nan(0)
crowd = (
    cells.with_columns(q=(pl.col("cell") // (DAYS + 1)).cast(pl.UInt32))
    .join(changes, on="cell", how="left", maintain_order="left")
    .join(truth, on="q", how="left", maintain_order="left")
    .fill_null(0)
    .with_columns(daily=daily)
    .select("y", before=pl.col("daily").cum_sum() - pl.col("daily"))
)

start, stop = (spells["origin"] + spells[name] for name in ("day", "stop"))
own = 2 * (spells["probability"] - crowd["y"].gather(start)) ** 2 * (stop - start)
gain = (crowd["before"].gather(stop) - crowd["before"].gather(start) - own) / DAYS
# A stream's spells run on to the last day, so its first says how many days it has.
days = spells.select(pl.when("new").then(DAYS - pl.col("day")).forward_fill()).to_series()
board = (
    spells.select("forecaster", "new", gain=gain, brier=own / days)
    .group_by("forecaster")
    .agg(mean_brier=pl.sum("brier") / pl.sum("new"), relative=pl.sum("gain"))
)
print(board.write_csv())
