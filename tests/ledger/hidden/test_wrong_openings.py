"""A wrong opening fails `verify` at its place, however the files are read."""

import re

import pytest

import foreseal

FILE = "openings/000000.jsonl"


def renumbered(line, index):
    return re.sub(rb"[0-9]+", b"%d" % index, line, count=1)


def swapped(a, b, c):
    (head, tail), (other_head, other_tail) = a.split(b',"ppb"'), b.split(b',"ppb"')
    return [head + b',"ppb"' + other_tail, other_head + b',"ppb"' + tail, c]


# What becomes of the three lines, and the first fault's place and cause.
DAMAGE = {
    "changed": (lambda a, b, c: [a, b.replace(b"[4", b"[5"), c], 2, "not the opening"),
    "swapped": (swapped, 1, "not the opening"),
    "respelt": (lambda a, b, c: [a, b.replace(b":[", b": ["), c], 2, "canonical"),
    "cut short": (lambda a, b, c: [a, b, c[:-1]], 3, "canonical"),
    "duplicated": (lambda a, b, c: [a, b, b, c], 3, "order"),
    "reordered": (lambda a, b, c: [a, c, b], 3, "order"),
    "of a question": (lambda a, b, c: [renumbered(a, 1), a, b, c], 1, "no hidden forecast"),
    "past the end": (lambda a, b, c: [a, b, c, renumbered(c, 999)], 4, "no event 999"),
    "dropped": (lambda a, _, c: [a, c], None, "opening is missing"),
}


def problems(folder):
    with pytest.raises(foreseal.Invalid) as caught:
        foreseal.load(folder)
    return sorted((problem.place, problem.cause) for problem in caught.value.problems)


@pytest.mark.parametrize("name", DAMAGE)
def test_a_wrong_opening_fails_at_its_place_in_blocks_of_any_size(contest, name, monkeypatch):
    change, line, cause = DAMAGE[name]
    folder = foreseal.seal(contest, "one").folder
    lines = change(*(folder / FILE).read_bytes().splitlines(keepends=True))
    (folder / FILE).write_bytes(b"".join(lines))
    found = problems(folder)
    assert found[0][0] == (f"{FILE}, line {line}" if line else "events/000000.jsonl, line 8")
    assert cause in found[0][1]
    verdict = foreseal.verify(folder)
    assert verdict.status == "failed"
    assert found[0][0] in str(verdict)
    for size in (1, 200, 500, 900):
        monkeypatch.setattr("foreseal.ledger.storage.blocks.BLOCK_BYTES", size)
        assert problems(folder) == found


def test_a_good_snapshot_has_one_verdict_in_blocks_of_any_size(contest, monkeypatch):
    foreseal.question(contest, "n", opens="now", type="number", levels=[0.1, 0.5, 0.9])
    foreseal.forecast(contest, "n", "ada", [1.5, 2, 3])
    foreseal.forecast(contest, "n", "ben", [1, 2, 4])
    foreseal.withdraw(contest, "late", "cy")
    contest.clock.to(4)
    folders = [foreseal.seal(contest, "one").folder]
    foreseal.resolve(contest, "n", "2", known="now")
    for folder in [*folders, foreseal.seal(contest, "two").folder]:
        verdicts = []
        for size in (1 << 20, 1, 200, 500, 900):
            monkeypatch.setattr("foreseal.ledger.storage.blocks.BLOCK_BYTES", size)
            verdicts.append(foreseal.verify(folder))
        assert all(verdicts)
        assert verdicts == verdicts[:1] * 5


@pytest.mark.parametrize("ppb", [(0, 0), (1, 2, 3), (2_000_000_000, 0), (-1, 5), (1 << 70, 1)])
def test_a_signed_commitment_to_impossible_values_fails(contest, ppb, monkeypatch):
    from foreseal.ledger.prepare import draft, hiding
    from foreseal.schemas.frozen.events import Forecast

    admit = draft.admit
    with monkeypatch.context() as dishonest:
        dishonest.setattr(draft, "admit", lambda state, events, _: admit(state, events))
        dishonest.setattr(hiding, "decode_openings", bool)
        with contest.writing() as made:
            made.end_with([[Forecast(made.recorded, "late", "ada", made.recorded, ppb)]])
    assert foreseal.verify(contest).status == "failed"
    assert len(problems(contest)) == 1
