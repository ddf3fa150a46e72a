from pathlib import Path

import pytest

import foreseal


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_rosters_newcomers_are_listed_by_name(ledger, run, flags):
    Path("roster.csv").write_text("forecaster,name\nada@example.org,Ada L.\nbo,\ncy,Cyrus\n")
    said = run("import", "forecasters", ledger.path, "roster.csv", *flags).stdout
    assert "3 new forecasters: Ada L. (anon-" in said
    assert "), bo, Cyrus (cy)." in said


def test_a_dry_run_of_an_erasure_does_not_say_that_imports_have_changed(ledger, run):
    foreseal.forecast(ledger, "q", "ada@example.org", 0.7)
    words = "erase", ledger.path, "--forecaster", "ada@example.org", "--reason", "Asked"
    assert "Imports now leave out" not in run(*words, "--dry-run").stderr
    assert "Imports now leave out" in run(*words).stderr
