from pathlib import Path

import foreseal
from support import day


def test_boards_flag_what_was_known_by_a_training_cutoff(ledger, run):
    foreseal.question(ledger, "seats", type="number", levels=[0.5], opens=day(1))
    foreseal.question(ledger, "later", opens=day(1))
    for name, cutoff in {"late": "2026-03-05", "early": "2026-03-04", "person": None}.items():
        foreseal.forecaster(ledger, name, cutoff=cutoff)
        foreseal.forecast(ledger, "seats", name, [7])
        for question in ("q", "later"):
            foreseal.forecast(ledger, question, name, 0.8)
    foreseal.forecaster(ledger, "wordy", cutoff="2026-03")
    foreseal.answer(ledger, "later", "wordy", "Yes.")
    foreseal.reading(ledger, "later", "wordy", winner="Yes")
    ledger.clock.to(9)
    for question, outcome, known in [("q", "Yes", 5), ("seats", 8, 5), ("later", "Yes", 6)]:
        foreseal.resolve(ledger, question, outcome, known=day(known))

    board = foreseal.score(ledger)
    assert board.known_by_cutoff == {"late": ("q",), "wordy": ("later",)}
    assert [row["known_by_cutoff"] for row in board.rows()] == [0, 1, 0, 1]
    assert foreseal.score(ledger, question="later").known_by_cutoff == {"wordy": ("later",)}
    assert "cutoff: late (q)" in run("score", ledger.path).stdout
    assert "cutoff: late (seats)" in run("score", ledger.path, "--board", "numbers").stdout
    foreseal.export(ledger, "out")
    assert "late (q, seats)" in Path("out/ABOUT-THIS-EXPORT.txt").read_text()
    foreseal.merge(ledger, "late", into="person", reason="Invented")
    assert foreseal.score_numbers(ledger).known_by_cutoff == {"person": ("seats",)}
