"""The verdict says no more than was checked."""

import pytest

import foreseal
from foreseal.ledger.verify import scores
from support import day
from support.forging import EVENTS


@pytest.fixture
def witnessed(ledger, clock):
    """Seals and cosigns what is recorded, resolves `q` No, and gives a function for the verdict."""

    def witness():
        sealed, key = foreseal.seal(ledger, "before"), foreseal.witness_key("example.org/ben")
        foreseal.cosign(sealed.folder, key=sealed.key, clock=clock)
        foreseal.attest(ledger, sealed.folder)
        clock.to(9)
        foreseal.resolve(ledger, "q", "No", known=day(8))
        return lambda: foreseal.verify(ledger, witnesses=[key])

    return witness


def in_time(verdict):
    claims = verdict.claims
    return claims.scored, claims.sealed_before_known, claims.vouched_before_known


@pytest.mark.parametrize(
    ("honest", "flipped"),
    [
        ({"probabilities": {"Yes": 0.8}}, {"probabilities": {"No": 0.8}}),
        ({"winner": "Yes"}, {"winner": "No", "quote": "Yes"}),
    ],
)
def test_a_call_that_was_changed_afterwards_is_not_in_time(ledger, witnessed, honest, flipped):
    foreseal.forecast(ledger, "q", "ada", 0.3)
    foreseal.answer(ledger, "q", "heron", "Yes, 80%.")
    foreseal.reading(ledger, "q", "heron", **honest)
    verdict = witnessed()
    assert in_time(verdict()) == (2, 2, 2)
    index = foreseal.correct_reading(ledger, "q", "heron", reason="Misread", **flipped).index
    assert in_time(verdict()) == (2, 1, 1)
    assert f"1 correction came after an outcome (event {index})." in verdict().maintainers_word


def test_a_call_that_was_first_read_afterwards_is_not_in_time(ledger, witnessed):
    foreseal.answer(ledger, "q", "heron", "Yes, four times in five.")
    verdict = witnessed()
    foreseal.reading(ledger, "q", "heron", 0.8, quote="four times in five")
    assert in_time(verdict()) == (1, 0, 0)
    assert any("no published quote states" in said for said in verdict().maintainers_word)


@pytest.mark.parametrize(
    ("given", "quote", "fits"),
    [
        (0.01, "75%", False),
        (0.05, "5%", False),
        ([0.01, 0.99], "Yes, 75%", False),
        ({"No": 0.75}, "Yes, 75%", False),
        (0.75, "Yes, 75%", True),
        ([0.75, 0.25], "75%", True),
        (0.65, "60 to 70%", True),
        (0.55, "60 to 70%", False),
    ],
)
def test_a_reading_may_not_contradict_its_quote(ledger, given, quote, fits):
    foreseal.answer(ledger, "q", "heron", "Yes, 75%. Others say 60 to 70%.")
    if fits:
        assert foreseal.reading(ledger, "q", "heron", given, quote=quote).added
    else:
        with pytest.raises(foreseal.Refused, match="states other figures"):
            foreseal.reading(ledger, "q", "heron", given, quote=quote)


def test_withheld_texts_are_named(ledger):
    foreseal.forecast(ledger, "q", "ada", 0.3, rationale="A hunch")
    folder = foreseal.seal(ledger, "s").folder
    (folder / "texts.jsonl").unlink()
    assert "The words of 1 withheld text." in foreseal.verify(folder).maintainers_word


def test_earlier_seals_that_were_not_recomputed_are_named(worked, monkeypatch):
    for name in "abcd":
        foreseal.seal(worked, name)
    assert not any("earlier seal" in said for said in foreseal.verify(worked).maintainers_word)
    monkeypatch.setattr(scores, "_EARLIER_WORK", 30_000)
    assert "2 earlier seals follow from the log (b, a)" in str(
        foreseal.verify(worked).maintainers_word
    )


@pytest.mark.parametrize(
    "edit", [(b'"format":1', b'"format":2'), (b'"recovery":"', b'"recovery":"0')]
)
def test_a_refused_genesis_before_a_rotation_is_a_verdict(ledger, run, edit):
    foreseal.rotate_key(ledger)
    folder = foreseal.seal(ledger, "s").folder
    (folder / EVENTS).write_bytes((folder / EVENTS).read_bytes().replace(*edit, 1))
    assert "FAILED" in run("verify", folder, status=1).stdout
    assert "valid genesis" in run("score", folder, status=1).stderr
