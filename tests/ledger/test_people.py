from pathlib import Path

import polars as pl
import pytest

import foreseal
from foreseal.ledger.admission.admit import fold
from foreseal.ledger.verify.texts import check_texts
from foreseal.schemas.frozen.changes import AmendForecaster
from foreseal.schemas.frozen.events import Correction
from support import by_name, day

ADA = "ada@example.org"


def names(source):
    return sorted(foreseal.load(source).names().values())


def test_a_name_is_set_changed_and_cleared_and_no_seal_holds_it(worked, run):
    for name, added in [("Ann One", 1), ("Ann Two", 1), ("Ann Two", 0)]:
        assert foreseal.forecaster(worked, "A", name=name).added == added
    sealed = foreseal.seal(worked, "s")
    assert foreseal.verify(sealed.folder, key=sealed.key)
    assert "Ann" not in (sealed.folder / "scores.json").read_text()
    for form in ([], ["--csv"], ["--json"], ["--without", "B"]):
        shown = run("score", sealed.folder, *form).stdout
        assert "Ann Two" in shown and "Ann One" not in shown
    tables = foreseal.tables(worked)
    assert "Ann Two" in tables["forecasters"]["name"] and "Ann Two" in tables["board"]["name"]
    foreseal.forecaster(worked, "A", name="")
    assert names(worked) == []


def test_a_name_cannot_pass_for_another_row_or_hold_an_address(worked, run):
    foreseal.forecaster(worked, "A", name="B")
    assert "B (A)" in run("score", "cup.ledger").stdout
    with pytest.raises(foreseal.Refused, match="e-mail"):
        foreseal.forecaster(worked, "A", name=f"Ada <{ADA}>")


@pytest.fixture
def namesakes(worked):
    """A and B share a name, C is staff, and the outcome was corrected after the seal `s`."""
    for id, name in {"A": "Ann", "B": "Ann", "C": "Cy"}.items():
        foreseal.forecaster(worked, id, name=name)
    foreseal.correct_forecaster(worked, "C", ranked=False, reason="Staff")
    foreseal.seal(worked, "s")
    foreseal.correct_resolution(worked, "q", outcome="No", reason="Misread")
    return worked


def test_every_view_names_people_and_tells_namesakes_apart(namesakes, run):
    for command, expected in [
        ("score --without B", ["Ann (B) is left out", "1  Ann (A)", "not ranked: Cy."]),
        ("rescore s", ["Ann (A)     1 → 2"]),
        ("standing q", ["Ann (A)", "Ann (B)", "Cy"]),
        ("explain q B", ["Ann (B) on q"]),
        ("uncertainty", ["Ann (A)", "not ranked: Cy."]),
        ("compare A C", ["Ann (A) minus Cy"]),
        ("calibration --forecaster B", ["Calibration of Ann (B)"]),
    ]:
        verb, *rest = command.split()
        shown = run(verb, "cup.ledger", *rest).stdout.split()
        for words in expected:
            assert " ".join(words.split()) in " ".join(shown), command
    for found in (foreseal.standing(namesakes, "q"), foreseal.uncertainty(namesakes)):
        assert ("B", "Ann") in [(row["forecaster"], row["name"]) for row in found.rows()]
    (row,) = foreseal.compare(namesakes, "A", "C").rows()
    assert (row["first"], row["first_name"], row["second_name"]) == ("A", "Ann", "Cy")


def test_a_rename_is_no_correction_after_an_outcome(namesakes):
    foreseal.forecaster(namesakes, "A", name="")
    made = foreseal.log(namesakes, type="correction").events
    late = [each.index for each in made if each.event.reason in ("Staff", "Misread")]
    assert len(made) == 6
    assert list(foreseal.verify(namesakes.path).claims.corrections_after_outcome) == late


def test_charts_name_people(namesakes):
    foreseal.plot_forecasts(namesakes, "q", "days.svg")
    foreseal.plot_calibration(foreseal.calibration(namesakes), "curves.svg")
    for chart in ("days.svg", "curves.svg"):
        assert all(f">{name}<" in Path(chart).read_text() for name in ("Ann (A)", "Ann (B)", "Cy"))


def test_one_person_with_two_accounts_is_not_their_own_namesake(namesakes, run):
    foreseal.merge(namesakes, "B", into="A", reason="One person")
    assert "Ann (A)" not in run("standing", "cup.ledger", "q").stdout
    assert "Ann (B)" in run("rescore", "cup.ledger", "s").stdout


def test_erasing_a_forecaster_takes_every_name_that_they_had(ledger):
    for name in ("Zebedee One", "Zebedee Two", ""):
        foreseal.forecaster(ledger, ADA, name=name)
    assert foreseal.erase(ledger, forecaster=ADA, reason="Asked").texts == 2
    assert not any(b"Zebedee" in path.read_bytes() for path in Path().glob("cup.ledger*"))


def test_a_roster_defines_and_renames_and_brings_back_no_erased_name(worked):
    roster = pl.DataFrame({"forecaster": ["A", ADA], "name": ["Ann", "Ada"], "unranked": ["", "x"]})
    first = foreseal.import_forecasters(worked, roster)
    assert (first.added, len(first.new_forecasters), names(worked)) == (2, 1, ["Ada", "Ann"])
    foreseal.erase(worked, events=[first.first], reason="Asked")
    assert not foreseal.import_forecasters(worked, roster).added
    assert names(worked) == ["Ada"]
    with pytest.raises(foreseal.Refused, match="correct forecaster"):
        foreseal.import_forecasters(worked, roster.with_columns(unranked=pl.lit("yes")))


def test_a_form_names_only_those_who_never_had_a_name(ledger, run):
    rows = [f"{ADA},Ada,0.3", "bo@example.org,bo@example.org,0.4", "cy@example.org,Rude,0.5"]
    Path("f.csv").write_text("\n".join(["who,Your name,q", *rows]))
    columns = {"forecaster": "who", "forecaster_name": "Your name"}
    mapping = foreseal.Mapping(columns=columns, across="questions")
    imported = foreseal.import_forecasts(ledger, "f.csv", mapping=mapping)
    assert (imported.added, names(ledger)) == (3, ["Ada", "Rude"])
    assert foreseal.receipt(ledger, imported.first).event.ppb
    assert not foreseal.log(ledger, type="correction").events
    foreseal.forecaster(ledger, "cy@example.org", name="")
    foreseal.import_forecasts(ledger, "f.csv", mapping=mapping)
    assert names(ledger) == ["Ada"]
    Path("f.csv").write_text("who,Your name,q\nbo@example.org,Bo,0.4")
    foreseal.import_forecasts(ledger, "f.csv", mapping=mapping)
    assert names(ledger) == ["Ada", "Bo"]


def test_the_unranked_keep_their_scores_and_the_ranks_close_up(worked, run):
    before = foreseal.score(worked).leaderboard
    first = before[0].forecaster
    foreseal.correct_forecaster(worked, first, ranked=False, reason="Staff")
    after = foreseal.score(worked)
    assert [row.rank for row in after.leaderboard] == [1, 2, None]
    assert by_name(after)[first].relative_brier_total == before[0].relative_brier_total
    assert f"Scored, but not ranked: {first}." in run("score", "cup.ledger").stdout
    sealed = foreseal.seal(worked, "s")
    assert foreseal.verify(sealed.folder, key=sealed.key)


def test_a_corrected_family_leaves_earlier_ratings_verifiable():
    kept = foreseal.load(Path(__file__).parents[2] / "snapshots/every-event/final")

    for answer in kept.state.judging.answers.values():
        if (text := kept.texts().get(answer.text)) and text.text:
            change = AmendForecaster(answer.forecaster, family=text.text.split()[0])
            assert fold(kept.state, kept.state.size, Correction(answer.made, change, "x")) is None
    assert not check_texts(kept).faults


def test_a_private_board_of_a_period(worked, clock, run):
    foreseal.question(worked, "later", opens=day(8))
    foreseal.forecast(worked, "later", ADA, 0.5)
    clock.to(10, 12)
    foreseal.resolve(worked, "later", "No", known=day(10))
    period = "--resolved", *[str(day(10))[:10]] * 2
    (row,) = run("score", "cup.ledger", *period, "--addresses", "--csv").stdout.splitlines()[1:]
    assert row.endswith(ADA)
    assert ADA in run("score", "cup.ledger", "--addresses").stdout
    assert ADA not in run("score", "cup.ledger", "--json").stdout
    assert (
        "No snapshot"
        in run("score", foreseal.seal(worked, "s").folder, "--addresses", status=1).output
    )
    with pytest.raises(foreseal.Refused, match="No outcome"):
        foreseal.score(worked, resolved=(day(1), day(2)))


def test_a_dry_run_shows_whom_it_would_move_by_name(worked, run):
    for id in "AB":
        foreseal.forecaster(worked, id, name="Ann")
    Path("outcomes.csv").write_text("question,outcome,known\nq,No,2026-03-08\n")
    corrects = "correct", "resolution", worked.path, "q", "--outcome", "No"
    for words in corrects, ("import", "resolutions", worked.path, "outcomes.csv", "--correct"):
        words = *words, "--reason", "Invented", "--dry-run"
        assert "Ann (B)" in run(*words).stdout
        assert run(*words, "--json").json["names"] == {"A": "Ann", "B": "Ann"}
