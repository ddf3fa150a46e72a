import foreseal
from support import day


def test_the_log_shows_values_and_dates(numbers, run):
    shown = " ".join(run("log", "cup.ledger", "--type", "forecast").stdout.split())
    assert "ada on seats: 210 224 241" in shown
    assert "ada on swing: -2.25" in shown
    assert "ada on when: 2026-03-02 2026-03-04 2026-03-09T18:00:00" in shown


def test_a_receipt_shows_its_values_and_with_the_log_their_levels(ledger, run):
    foreseal.question(ledger, "swing", opens=day(1), unit="%")
    foreseal.question(ledger, "when", opens=day(1), type="date", levels=[0.5])
    run("forecast", "cup.ledger", "swing", "ada", "-1.5", "0", "2.25", "--receipt", "swing.proof")
    run("forecast", "cup.ledger", "when", "ada", "2027-05-01", "--receipt", "when.proof")

    def checked(*words):
        told = run("check-receipt", *words, "--key", foreseal.public_key(ledger)).stdout
        return " ".join(told.split())

    assert "Its quantiles are -1.5 0 2.25." in checked("swing.proof")
    assert "20939. A date is in days since 1970" in checked("when.proof")
    against = "--against", "cup.ledger"
    assert "in %, are -1.5 at 10%, 0 at 50%, 2.25 at 90%." in checked("swing.proof", *against)
    assert "are 2027-05-01 at 50%." in checked("when.proof", *against)
