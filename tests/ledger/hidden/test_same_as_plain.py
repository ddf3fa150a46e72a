"""Generated tournaments score the same hidden as plain, and as the oracle says."""

import json
from contextlib import chdir
from pathlib import Path

import pytest

import foreseal
from support.agreement import assert_agrees
from support.oracle import Oracle, events_of
from support.tournaments import NAMES, Play


class Eventful(Play):
    """Also erases, restores, splits options and imports a growing file again and again."""

    rows = "question,forecaster,made,option,probability,rationale\n"

    def correct(self):
        more = [self.erase, self.restore, self.seal, self.split, self.load, self.load]
        self.dice.choice([super().correct] * 3 + more)()

    def erase(self):
        foreseal.erase(self.ledger, forecaster=self.dice.choice(NAMES), reason="invented")

    def restore(self):
        foreseal.backup(self.ledger, "safe.ledger")
        self.seal()
        name = f"restored-{self.seals}.ledger"
        for source in self.dice.sample(["safe.ledger", f"random-{self.seed}-s{self.seals}"], 2):
            foreseal.restore(name, source=source)
        self.ledger = foreseal.Ledger(name, clock=self.clock)

    def split(self):
        self.add_option(self.ledger, self.question(), "invented")

    def outcome(self, question):
        return self.dice.choice([super().outcome(question), self.options[question][-1]])

    def load(self):
        start = f"{self.question()},{self.dice.choice(NAMES)},{self.clock.now.isoformat()}"
        rows = f"{self.rows}{start},a,0.25,why {len(self.rows)}\n{start},b,0.75,\n"
        Path("rows.csv").write_text(rows)
        foreseal.import_forecasts(self.ledger, "rows.csv", late=True)
        self.rows = rows
        assert foreseal.import_forecasts(self.ledger, "rows.csv", late=True).added == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_tournament_scores_the_same_hidden_as_plain(seed, tmp_path):
    played = {}
    for reveal in ("seal", "close"):
        (tmp_path / reveal).mkdir()
        with chdir(tmp_path / reveal):
            play = Eventful(seed, reveal=reveal)
            play.play(80)
            play.seal()
            folders = sorted(Path().glob(f"random-{seed}-s*"))
            assert all(map(foreseal.verify, [play.ledger, *folders]))
            assert bool(len(foreseal.load(play.ledger).committed)) == (reveal == "close")
            played[reveal] = [json.loads((each / "scores.json").read_text()) for each in folders]
            for scores in played[reveal]:
                assert scores["rules"].pop("reveal", "seal") == reveal
            oracle = Oracle(events_of(play.ledger))
            assert_agrees(foreseal.score(f"random-{seed}-s{play.seals}"), oracle)
    assert played["close"] == played["seal"]


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_options_added_out_of_others_score_as_the_oracle_says(seed):
    play = Eventful(seed)
    play.correct, play.resolve = play.split, lambda *_: None
    ledger = play.play(60)
    for question, options in play.options.items():
        foreseal.resolve(ledger, question, play.dice.choice(options[-2:]), known="now")
    oracle = Oracle(events_of(ledger))
    assert any((question, oracle.outcome(question)) in oracle.sources for question in play.options)
    assert_agrees(foreseal.score(ledger), oracle)
