"""Ten million forecasts against one million. It needs about 6 GB of disk.

python benchmarks/scale.py
"""

from common import Shape, foreseal, import_afresh, print_ratios, scratch, write_tournament

timings = {}
for millions in (1, 10):
    with scratch():
        write_tournament(Shape(millions * 1_000_000))
        jobs = {"import": import_afresh("big.ledger")}
        foreseal("import", "resolutions", "big.ledger", "resolutions.csv")
        jobs["seal"] = foreseal("seal", "big.ledger", "final")
        jobs["verify"] = foreseal("verify", "snapshots/final", "--fresh")
        foreseal("verify", "snapshots/final")
        jobs["verify, again"] = foreseal("verify", "snapshots/final")
        jobs["rescore"] = foreseal("rescore", "snapshots/final", "final")
        for job, timing in jobs.items():
            timings.setdefault(job, {})[f"{job}, {millions} million"] = timing
for job, pair in timings.items():
    print_ratios(pair, f"{job}, 1 million")
