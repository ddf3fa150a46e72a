"""One seeded set of edited snapshots goes through `verify` and through the verify page.

The page never passes what the command fails for a check that the page claims, and never fails what
the command passes. The snapshots are all that are kept, and one that this release makes.
"""

import base64
import json
import re
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.evidence.attestations import seal_hashes
from foreseal.ledger.storage.snapshot import SUMS
from foreseal.schemas.frozen.events import Enrolment, Erasure, Genesis, Rotation, Seal
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.frozen.openings import Opening
from support import ROOT, day
from support.edits import Copy, edits, key_from, rewrite, sha256
from support.entrants import Desk, Signer

pytestmark = pytest.mark.outside

KEPT = sorted(sums.parent for sums in ROOT.glob(f"snapshots/*/*/{SUMS}"))
UNUSED = Signer("").public
# Each is put in the page's own folder field, and the verdict is read off the page.
CHECK_ALL = """async (sent) => {
  const [pin, folder, form] = ["pin", "folder", "snapshot"].map((id) => window[id]);
  const [said, [contents, cases]] = [[], JSON.parse(sent)];
  const files = contents.map(([name, data]) => {
    const file = new File([Uint8Array.fromBase64(data)], name);
    return Object.defineProperty(file, "webkitRelativePath", { value: `x/${name}` });
  });
  // Nobody looks, so nothing is drawn.
  document.body.style.display = "none";
  for (const [numbers, given] of cases) {
    const chosen = new DataTransfer();
    for (const number of numbers) chosen.items.add(files[number]);
    [pin.value, folder.files] = [given, chosen.files];
    folder.dispatchEvent(new Event("input", { bubbles: true }));
    form.requestSubmit();
    while (!form.querySelector(".verdict")) await new Promise((next) => setTimeout(next));
    said.push([form.querySelector(".verdict b").textContent, form.textContent]);
  }
  return said;
}"""


def is_claimed(problem, verification, label):
    """Whether the page says that it makes the check. A new kind of problem counts as claimed."""
    if problem.code in ("not-canonical", "bad-evidence"):
        return False
    if problem.code == "inadmissible" and label.startswith("openings"):
        return True
    if problem.code == "inadmissible":
        return bool(re.search(r"\bkey\b|endorsement|authorisation", problem.cause))
    if problem.code == "wrong-scores":
        return bool(re.search("not the sealed|are missing|must be its seal", problem.cause))
    # The command drops an event that it refuses, and with it the hashes that the event holds.
    refused = any(p.code in ("not-canonical", "inadmissible") for p in verification.problems)
    if problem.code == "wrong-text":
        return problem.place.startswith("texts") and not (
            refused and "no event holds" in problem.cause
        )
    return True


def verified(files, pin):
    folder = Path("edited")
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return foreseal.verify(folder, **{"key" if "+" in pin else "sha256": pin or None})


def by_command(files, pin, label):
    """The command's verdict, and the problems that the page must find too."""
    found = verified(files, pin)
    return found.status, [
        problem for problem in found.problems if is_claimed(problem, found, label)
    ]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def by_page(page, cases):
    """The page's verdict and all its words, for each copy and pin. Equal files are sent once."""
    numbers = {}
    numbered = [
        ([numbers.setdefault(file, len(numbers)) for file in copy.files.items()], pin)
        for copy, pin in cases
    ]
    contents = [(name, base64.b64encode(data).decode()) for name, data in numbers]
    return page.evaluate(CHECK_ALL, json.dumps([contents, numbered]))


def hold_together(page, folder, key, seed, only=""):
    """Puts the edits through both, and counts the pairs of verdicts.

    A log whose real key is not at hand has less to show, so it gets a third of them.
    """
    files = files_in(folder)
    history, cases, verdicts = foreseal.load(folder), [], {}
    hashes = seal_hashes(history).values()
    for number, (label, steps) in enumerate(edits(files)):
        if not re.match(only, label):
            continue
        copy = Copy(files, key, f"{seed} {number}")
        if steps and str(key.public) != history.state.keys[-1] and copy.random.randrange(3):
            continue
        for step in steps:
            step(copy)
        # The copy's own hash ties it whatever was done, so that each other check stands alone.
        own = sha256(copy.files.get(SUMS, b""))
        pins = [*history.state.keys, *hashes, own, own, ""]
        pins += [] if steps else [str(copy.forger.public), "0" * 64]
        for pin in [copy.random.choice(pins)] if steps else dict.fromkeys(pins):
            cases.append((copy, pin))
            verdicts[f"{number}: {label}, with {pin!r}"] = by_command(copy.files, pin, label)

    pairs, said = Counter(), by_page(page, cases)
    passes = {"verified": "Verified.", "consistent": "Consistent, but tied to nothing."}
    for (label, (status, claimed)), (word, whole) in zip(verdicts.items(), said, strict=True):
        if status in passes:
            assert word == passes[status], (label, whole)
        elif claimed and word != "Failed.":
            assert word == "Not checked.", (label, claimed)
            assert "this page does not know" in whole, (label, whole)
        pairs[status, word] += 1
    return pairs


@pytest.mark.parametrize("folder", KEPT, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_they_agree_on_edits_of_a_kept_snapshot(folder, visit):
    foreseal.site(folder, "site", charts=0)
    # This is the key in force of every-event. In any other log it is a forger's.
    key = key_from(foreseal.load(folder).state.genesis.origin, "an invented key, number 2")
    pairs = hold_together(visit("verify.html"), folder, key, folder.name)
    assert pairs["verified", "Verified."] >= 3
    assert pairs["failed", "Failed."] >= 30


def test_they_agree_on_edits_of_a_new_snapshot(
    worked, clock, add_answers, add_numbers, publish, visit, tmp_path, become_stranger
):
    add_numbers(worked, clock)
    foreseal.forecaster(worked, "D", name='Dee "投票" \\ 🗳')
    foreseal.forecast(worked, "q", "D", 0.5, rationale="The polls,\n\tand \x7f\u2028")
    foreseal.seal(worked, "first")
    foreseal.rotate_key(worked)
    add_answers(worked, {"heron": "Yes, surely.", "otter": "Yes, I think."})
    foreseal.erase(worked, forecaster="otter", reason="Asked to")
    foreseal.rotate_key(worked, recovery_key=next(tmp_path.rglob("recovery.secret")))
    built = publish(worked)
    key = next(key for key in worked.keyring.private_keys() if str(key.public) == built.key)
    become_stranger()
    pairs = hold_together(visit("verify.html"), Path("snapshots/final"), key, "new")
    assert pairs["verified", "Verified."] >= 10
    assert pairs["failed", "Failed."] >= 100
    assert pairs["failed", "Not checked."] >= 3


def test_they_agree_on_edits_of_hidden_forecasts(hiding, clock, publish, visit, become_stranger):
    def say(question, name, values=0.5):
        foreseal.forecast(hiding, question, name, values)
        return foreseal.load(hiding).state.size - 1

    why = {"reason": "A slip"}
    for id in ("moved", "reopened"):
        foreseal.question(hiding, id, opens=clock(), closes=day(4) if id == "moved" else None)
    out, back = say("moved", "cy"), say("moved", "di")
    for name in ("eve", "fay", "gus", "hal"):
        say("moved", name)
    foreseal.add_option(hiding, "moved", "Maybe", out_of="No", **why)
    say("moved", "ada", [0.2, 0.3, 0.5])
    say("reopened", "ada")
    for which in ({"event": out}, {"event": back}, {"forecaster": "eve"}, {"forecaster": "hal"}):
        foreseal.exclude(hiding, **which, **why)
    foreseal.reinstate(hiding, event=back, **why)
    foreseal.reinstate(hiding, forecaster="hal", **why)
    foreseal.merge(hiding, "fay", into="gus", **why)
    foreseal.exclude(hiding, forecaster="gus", **why)
    clock.to(5)
    foreseal.resolve(hiding, "reopened", "Yes", known=clock())
    foreseal.reopen(hiding, "reopened", **why)
    foreseal.seal(hiding, "first")
    foreseal.correct_question(hiding, "moved", closes=day(30), **why)
    say("moved", "bo", [0.2, 0.3, 0.5])
    foreseal.rotate_key(hiding)
    built = publish(hiding)
    key = next(key for key in hiding.keyring.private_keys() if str(key.public) == built.key)
    become_stranger()
    pairs = hold_together(visit("verify.html"), Path("snapshots/final"), key, "hiding")
    assert pairs["verified", "Verified."] >= 10
    assert pairs["failed", "Failed."] >= 150


def forgeries(desk, spare):
    """By label: what an organiser does to the events, and the page's words for it, if it is wrong.

    `spare` has ada's replaced key.
    The last three events are ada's forecast on `mayor`, her withdrawal, and bo's forecast on it.
    """

    def last(**fields):
        def change(events):
            events[-1] = {name: v for name, v in (events[-1] | fields).items() if v is not None}

        return change

    def put(at, type, **fields):
        def change(events):
            events.insert(
                len(events) + at, {"type": type, "recorded": events[at - 1]["recorded"]} | fields
            )

        return change

    def again(at):
        return lambda events: events.append(events[at] | {"recorded": events[-1]["recorded"]})

    def swap(events):
        events[-3:-1] = (e | {"recorded": events[-2]["recorded"]} for e in events[-2:-4:-1])

    def across_a_reset(events, repeat):
        """Ada's forecast comes after her withdrawal and a correction of the clock."""
        moved = events[-3] if repeat else events.pop(-3)
        now = events[-1]["recorded"]
        events[-1]["recorded"] = now.replace("2026", "2027")
        change = {"kind": "clock", "first": len(events) - 1}
        events.append({"type": "correction", "recorded": now, "change": change, "reason": "Fast"})
        events.append(moved | {"recorded": now})

    def reworded(at, **change):
        return put(at, "correction", change=change, reason="A slip")

    forged, repeated, key = "not signed by its forecaster", "repeats a signed", spare.public
    by_spare = spare.submission(desk.lines("seats"), "2026-03-03T00:00:00.000000Z")
    withdrawal = {name: by_spare[name] for name in ("question", "forecaster", "made", "signature")}
    respelt = {"kind": "respell", "question": "mayor", "option": "Other", "to": "Dahl"}
    return {
        "nothing": (lambda _: None, None),
        "other values": (last(commitment="0" * 64), forged),
        "another time": (last(made="2026-03-01T00:00:00.000000Z"), forged),
        "another question": (last(question="seats"), forged),
        "another entrant": (last(forecaster="cy"), forged),
        "no rationale": (last(rationale=None), forged),
        "another's signature": (lambda e: e[-1].update(signature=e[-2]["signature"]), forged),
        "a replaced key's": (put(0, "withdrawal", **withdrawal), forged),
        "a key slipped in before": (put(-1, "enrolment", forecaster="bo", key=UNUSED), forged),
        "a key after": (put(0, "enrolment", forecaster="bo", key=UNUSED), None),
        "respelt before": (reworded(-1, **respelt), forged),
        "respelt after": (reworded(0, **respelt), None),
        "retitled before": (reworded(-1, kind="question", question="mayor", title="No"), forged),
        "another retitled": (reworded(-1, kind="question", question="seats", title="No"), None),
        "another genesis": (lambda events: events[0]["rules"].update(min_questions=2), forged),
        "unsigned": (last(signature=None), "is not signed, though"),
        "by one with no key": (last(forecaster="paper"), "has enrolled no key"),
        "repeated at once": (again(-1), repeated),
        "repeated later": (again(-3), repeated),
        "reordered": (swap, repeated),
        "older, across a reset": (partial(across_a_reset, repeat=False), None),
        "repeated across a reset": (partial(across_a_reset, repeat=True), repeated),
        "an old key again": (put(0, "enrolment", forecaster="bo", key=key), "has had before"),
        "a small key": (put(0, "enrolment", forecaster="bo", key="A" * 43 + "="), "large order"),
        "a stranger's key": (put(0, "enrolment", forecaster="x", key=UNUSED), "not defined"),
    }


def test_they_agree_on_edits_of_signed_entries(hiding, clock, publish, visit, become_stranger):
    desk = Desk(hiding)
    foreseal.question(hiding, "fog", opens=clock(), title='Fog, or "霧"?\u2028')
    foreseal.forecast(hiding, "fog", "paper", 0.5)
    desk.send("ada", "fog", 0.9, why="Damp")
    foreseal.correct_question(hiding, "fog", criteria="At noon", reason="A slip")
    desk.send("ada", "fog", 0.8)
    desk.send("cy", "fog", 0.3)
    foreseal.question(hiding, "boats", opens=clock(), type="number", closes=day(4))
    desk.send("cy", "boats", {"quantiles": [5, 15, 25], "decimals": 1})
    spare = desk.signers["ada"]
    desk.join("ada")
    desk.join("bo")
    clock.to(5)
    foreseal.resolve(hiding, "fog", "Yes", known=clock())
    clock.to(6)
    desk.send("ada", "mayor", 0.6)
    desk.send("ada", "mayor")
    desk.send("bo", "mayor", 0.5, why="A hunch")
    cases = forgeries(desk, spare)
    pin, (key,) = publish(hiding).key, hiding.keyring.private_keys()
    become_stranger()

    folder, page = Path("snapshots/final"), visit("verify.html")
    copies = {label: Copy(files_in(folder), key, label) for label in cases}
    for label, (change, _) in cases.items():
        rewrite(copies[label], change)
    said = by_page(page, [(copy, pin) for copy in copies.values()])
    for (label, (_, cause)), (word, whole) in zip(cases.items(), said, strict=True):
        # The edits leave the scores as they were, which may no longer be right.
        codes = {p.code for p in verified(copies[label].files, pin).problems} - {"wrong-scores"}
        assert codes <= {"bad-signature", "inadmissible"}, (label, codes)
        assert bool(codes) == bool(cause), (label, codes)
        assert word == ("Failed." if cause else "Verified."), (label, whole)
        assert (cause or "keys made 7 signatures") in whole, (label, whole)
    assert "who holds the 1 key that the organiser enrolled in place of another" in said[0][1]
    assert "who made the 10 unsigned entries" in said[0][1]
    pairs = hold_together(page, folder, key, "signed", only="nothing|openings|events.*, sign$")
    assert pairs["verified", "Verified."] >= 2
    assert pairs["failed", "Failed."] >= 40


def test_the_page_reads_every_field_that_bears_on_keys_seals_and_texts():
    """The page learns of new fields from the types, but not what they mean.

    If this fails, teach verify.js the new field, add an edit for it above, and then list it here.
    """
    read = {
        Genesis: "recorded format origin key recovery endorsement rules succeeds",
        Rotation: "recorded key endorsement authorisation recovery_key",
        Seal: "recorded name scores method embargo",
        Erasure: "recorded hashes reason forecaster",
        Enrolment: "recorded forecaster key",
        Text: "hash salt text",
        Opening: "index salt question forecaster ppb quantiles decimals",
    }
    assert {part: " ".join(part.__struct_fields__) for part in read} == read
