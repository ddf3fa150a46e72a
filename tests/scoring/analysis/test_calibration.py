from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import brier_score_loss

import foreseal
from support import shared
from support.oracle import CROWD, Oracle, events_of
from support.panels import panel
from support.tournaments import random_tournament

# As published by Dimitriadis, Gneiting and Jordan.
NIAMEY = {
    "Logistic": (0.206, 0.0171, 0.0555, 0.244),
    "EMOS": (0.232, 0.0183, 0.0305, 0.244),
    "ENS": (0.266, 0.0661, 0.0441, 0.244),
    "EPC": (0.234, 0.0223, 0.0323, 0.244),
}


def test_the_niamey_table_is_reproduced(run):
    days = pl.read_csv(shared("data/niamey/precip_Niamey_2016.csv"))
    panel({name: days[name] for name in NIAMEY}, days["obs"])
    parts = "brier", "miscalibration", "discrimination", "uncertainty"
    rows = run("calibration", "panel.ledger", "--json").json["forecasters"]
    assert {r["forecaster"]: tuple(float(f"{r[p]:.3g}") for p in parts) for r in rows} == NIAMEY


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("weighting", ["final", "days"])
def test_scikit_learn_agrees_on_the_oracles_days(seed, weighting):
    found = foreseal.calibration(random_tournament(seed), weighting=weighting)
    oracle, points = Oracle(events_of(f"random-{seed}.ledger")), {}
    for question in oracle.scored():
        for day in oracle.standing(question)[-1 if weighting == "final" else 0 :]:
            for who, p in day.items():
                for at in range(1 if len(p) == 2 else len(p)):
                    for name in [who] if who == CROWD else [who, "(pooled)"]:
                        points.setdefault(name, []).append((p[at], at == oracle.outcome(question)))
    rows = list(filter(None, [*found.forecasters, found.crowd, found.pooled]))
    assert {row.forecaster for row in rows} == set(points)
    for row in rows:
        p, y = np.array(points[row.forecaster], float).T
        brier = brier_score_loss(y, p, pos_label=1)
        left = np.mean((IsotonicRegression().fit_transform(p, y) - y) ** 2)
        split = row.brier, row.miscalibration, row.discrimination, row.uncertainty
        assert split == pytest.approx((brier, brier - left, y.var() - left, y.var()), abs=1e-9)
        exact = [min(int(10 * said), 9) for said, _ in points[row.forecaster]]
        assert [bin.count for bin in row.bins] == np.bincount(exact, minlength=10).tolist()


def test_edges_are_exact_and_empty_bins_are_empty():
    ledger = panel({"a": [0.35, 0.7, 1.0]}, [0, 1, 1])
    bins = foreseal.calibration(ledger, bins=20).forecasters[0].bins
    assert [bin.low for bin in bins if bin.count] == [0.35, 0.7, 0.95]
    assert {bin.observed for bin in bins if not bin.count} == {None}


def test_forecasts_on_one_question_are_one_piece_of_evidence():
    ledger = panel({name: [0.7] * 10 for name in "abcde"}, [1] * 6 + [0] * 4)
    bin, wilson = foreseal.calibration(ledger).pooled.bins[7], binomtest(6, 10)
    assert bin.count == 50
    assert (bin.observed_low, bin.observed_high) == pytest.approx(
        wilson.proportion_ci(0.95, "wilson")
    )


def test_confidence_in_a_word():
    given = {"bold": [0.97] * 100, "shy": [0.55] * 100, "right": [0.8] * 100}
    rows = foreseal.calibration(panel(given, [1] * 80 + [0] * 20)).forecasters
    words = {row.forecaster: row.confidence for row in rows}
    assert words == {"bold": "overconfident", "shy": "underconfident", "right": "neither"}


def test_a_small_sample_gets_its_curve_and_a_caveat(worked, run):
    shown = run("calibration", "cup.ledger").stdout
    assert "Only 1 question" in shown
    assert shown.count("●") == 3


@pytest.mark.parametrize("words", [["calibration"], ["standing", "q0"], ["explain", "q0", "_$a^$"]])
def test_plots_keep_names_as_text(run, words):
    panel({"_$a^$": [0.7, 0.2]}, [1, 0])
    run(words[0], "panel.ledger", *words[1:], "--plot", "chart.svg")
    assert ">_$a^$</text>" in Path("chart.svg").read_text()


def test_a_plots_format_is_in_its_name(worked, run):
    for name, start in ("a.png", b"\x89PNG"), ("a.pdf", b"%PDF"):
        run("standing", "cup.ledger", "q", "--plot", name)
        assert Path(name).read_bytes().startswith(start)
    assert ".svg" in run("calibration", "cup.ledger", "--plot", "cup.ledger", status=1).stderr


def test_calls_are_grouped_by_their_stated_confidence(ledger, run):
    foreseal.question(ledger, "mayor", options=["Durand", "Martin", "Other"], opens="now")
    foreseal.answer(ledger, "mayor", "heron", "Durand wins, 40%.")
    foreseal.reading(ledger, "mayor", "heron", {"Durand": 0.4})
    calls = [(0.7, "Yes"), (0.3, "No"), (0.3, "No"), (0.3, "Yes"), (0.5, "No")]
    for at, (yes, _) in enumerate(calls):
        foreseal.question(ledger, f"q{at}", opens="now")
        foreseal.forecast(ledger, f"q{at}", "heron", yes)
    ledger.clock.to(3)
    foreseal.resolve(ledger, "mayor", "Durand", known="now")
    for at, (_, outcome) in enumerate(calls):
        foreseal.resolve(ledger, f"q{at}", outcome, known="now")
    (heron,) = foreseal.calibration(ledger, by="confidence").forecasters
    filled = [(b.mean_forecast, b.count, b.observed) for b in heron.bins if b.count]
    assert filled == [(0.4, 1, 1), (0.5, 1, 0.5), (0.7, 4, 0.75)]
    interval = binomtest(3, 4).proportion_ci(method="wilson")
    assert (heron.bins[7].observed_low, heron.bins[7].observed_high) == pytest.approx(interval)
    shown = run("calibration", ledger.path, "--by", "confidence", "--plot", "calls.svg").stdout
    assert "final calls, by stated confidence" in shown
    assert "Stated confidence" in Path("calls.svg").read_text("utf-8")


def test_calls_that_fail_more_often_than_they_say_are_overconfident():
    panel({"sure": [0.9, 0.1] * 20, "shy": [0.6] * 20 + [0.4] * 20}, [1] * 20 + [0] * 20)
    rows = foreseal.calibration("panel.ledger", by="confidence").forecasters
    words = {row.forecaster: row.confidence for row in rows}
    assert words == {"sure": "overconfident", "shy": "underconfident"}
