from datetime import UTC, datetime
from pathlib import Path

import foreseal
from foreseal.ledger.evidence.attestations import seals
from foreseal.ledger.storage.snapshot import FILE_EVENTS
from foreseal.schemas.frozen.events import Forecast
from support.forging import sha256


def test_listed_hashes_are_those_of_the_folders_across_an_event_files_end(ledger):
    foreseal.forecast(ledger, "q", "A", 0.5)
    with ledger.writing() as draft:
        one = Forecast(draft.recorded, "q", "A", draft.recorded, (1, 1))
        draft.add([one] * (FILE_EVENTS - draft.first - 2))
    folders = [foreseal.seal(ledger, name).folder for name in "abc"]
    listed = seals(folders[-1]).seals
    assert [seal.events - FILE_EVENTS for seal in listed] == [-1, 0, 1]
    assert [seal.sha256 for seal in listed] == [sha256(f / "SHA256SUMS") for f in folders]
    assert foreseal.verify(folders[2], since=folders[1])


def test_sealing_again_keeps_the_hash_and_drops_erased_texts(ledger):
    foreseal.forecast(ledger, "q", "A", 0.5, rationale="an invented secret")
    first = foreseal.seal(ledger, "s")
    assert "secret" in (first.folder / "texts.jsonl").read_text()
    foreseal.erase(ledger, forecaster="A", reason="asked")
    assert foreseal.seal(ledger, "s").sha256 == first.sha256
    assert "secret" not in (first.folder / "texts.jsonl").read_text()
    assert foreseal.verify(first.folder, sha256=first.sha256)


def test_the_longest_window_that_a_log_may_hold_verifies():
    last = datetime(2999, 12, 1, tzinfo=UTC)
    ledger = foreseal.init("l", origin="o", zone="Europe/Paris", archive=True, clock=lambda: last)
    foreseal.question(ledger, "q", opens="1900-01-05")
    foreseal.forecast(ledger, "q", "A", 0.5, made="1900-01-05")
    foreseal.resolve(ledger, "q", "Yes", known="now")
    assert foreseal.verify(foreseal.seal(ledger, "s").folder).claims.scored == 1


def test_earlier_seals_hashes_are_found_in_a_log_of_several_files(ledger, monkeypatch):
    for module in ("storage.snapshot", "evidence.attestations"):
        monkeypatch.setattr(f"foreseal.ledger.{module}.FILE_EVENTS", 1024)
    sealed = []
    for number, rows in enumerate([5, 1014, 1, 2500, 9]):
        lines = "".join(
            f"q,ada,0.{n + 1:04},2026-03-01T00:00:00.{number}{n:04}\n" for n in range(rows)
        )
        Path("rows.csv").write_text(f"question,forecaster,probability,made\n{lines}")
        ledger.clock.to(1, 1)
        foreseal.import_forecasts(ledger, "rows.csv")
        sealed.append(foreseal.seal(ledger, f"s{number}"))
    assert sealed[1].events == 1024
    for source in (ledger, sealed[-1].folder):
        assert [row.sha256 for row in foreseal.seals(source).seals] == [s.sha256 for s in sealed]
