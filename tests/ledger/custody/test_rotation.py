import shutil

import pytest
from msgspec import structs

import foreseal
from foreseal.ledger import writer
from foreseal.ledger.custody.rotating import _rotation
from foreseal.ledger.log.keys import PrivateKey
from foreseal.ledger.prepare import draft as drafts
from foreseal.ledger.storage.keyring import Keyring, home


def held(ledger):
    return [str(key.public) for key in ledger.keyring.private_keys()]


def test_whoever_pinned_the_first_key_can_verify_after_rotations(worked, become_stranger):
    first = foreseal.seal(worked, "before")
    second, third = foreseal.rotate_key(worked), foreseal.rotate_key(worked)
    after = foreseal.seal(worked, "after")
    assert (second.retired, third.retired, after.key) == (first.key, second.key, third.key)
    assert foreseal.seal(worked, "before", out="again").sha256 == first.sha256
    become_stranger()
    for key in (first.key, second.key, third.key):
        assert foreseal.verify(after.folder, key=key, since=first.folder).status == "verified"
    assert foreseal.verify("again", key=first.key).status == "verified"


def test_the_retired_key_is_deleted_and_an_older_copy_cannot_sign(ledger, copy_of, files_holding):
    older = copy_of(ledger, "older.ledger")
    foreseal.question(older, "q", opens=foreseal.load(older).state.questions["q"].opens)
    (old,) = ledger.keyring.private_keys()
    rotated = foreseal.rotate_key(ledger)
    assert held(ledger) == [rotated.key]
    assert files_holding(old.secret()) == []
    # The first has the old key in memory, and the second must look for it.
    for stale in (older, foreseal.Ledger(older.path, clock=older.clock)):
        with pytest.raises(foreseal.Refused, match="stale or forked"):
            foreseal.forecast(stale, "q", "ada", 0.5)


def test_a_retired_key_that_comes_back_is_deleted_again(ledger):
    (old,) = ledger.keyring.private_keys()
    rotated = foreseal.rotate_key(ledger)
    ledger.keyring.save_key(old)
    foreseal.forecast(ledger, "q", "ada", 0.5)
    assert held(ledger) == [rotated.key]


@pytest.mark.parametrize("lost", ["key", "home"])
def test_the_recovery_key_replaces_a_lost_key(ledger, recovery_key, clock, lost):
    first = foreseal.public_key(ledger)
    if lost == "home":
        shutil.rmtree(home())
    else:
        next(ledger.keyring.folder.glob("*.key")).unlink()
    ledger = foreseal.Ledger(ledger.path, clock=clock)
    with pytest.raises(foreseal.Refused, match=r"read-only.*--recovery-key"):
        foreseal.rotate_key(ledger)
    rotated = foreseal.rotate_key(ledger, recovery_key=recovery_key)
    assert rotated.guarded == (lost == "key")
    assert foreseal.forecast(ledger, "q", "ada", 0.5).added
    assert foreseal.verify(ledger.path, key=first).key == rotated.key


def test_the_owner_outranks_a_thief_who_rotated_first(
    ledger, recovery_key, clock, copy_of, monkeypatch
):
    own_home, stolen = home(), copy_of(ledger, "stolen.ledger")
    monkeypatch.setenv("FORESEAL_HOME", str(shutil.copytree(own_home, "thief")))
    foreseal.rotate_key(stolen)
    foreseal.seal(stolen, "taken")

    monkeypatch.setenv("FORESEAL_HOME", str(own_home))
    foreseal.restore(ledger.path, source="snapshots/taken")
    recovered = foreseal.rotate_key(ledger, recovery_key=recovery_key)
    foreseal.seal(ledger, "recovered")
    foreseal.seal(stolen, "forged")
    assert foreseal.verify("snapshots/recovered", key=recovered.key).status == "verified"
    assert foreseal.verify("snapshots/forged", key=recovered.key).status == "failed"


def test_recovery_does_not_sign_a_stale_copy(ledger, recovery_key, copy_of):
    stale = copy_of(ledger, "stale.ledger")
    foreseal.forecast(ledger, "q", "ada", 0.5)
    before = held(ledger)
    with pytest.raises(foreseal.Refused, match="stale or forked"):
        foreseal.rotate_key(stale, recovery_key=recovery_key)
    assert held(ledger) == before


def test_another_ledgers_recovery_key_is_refused(ledger, become_stranger, run):
    foreseal.init("other.ledger", origin="example.org/cup", recovery_key="other.secret")
    become_stranger()
    for name, cause in [
        ("other.secret", "not the recovery key"),
        ("other.ledger", "not a private key"),
        ("absent", "not a file"),
    ]:
        assert cause in run("rotate", ledger.path, "--recovery-key", name, status=1).stderr
    assert not home().exists()


def by_itself(draft, key):
    draft.key = key
    return _rotation(draft, key, None)


def by_a_false_recovery_key(draft, key):
    return _rotation(draft, key, PrivateKey.generate(key.public.name))


def for_another_place(draft, key):
    draft.state.size += 1
    rotation = _rotation(draft, key, None)
    draft.state.size -= 1
    return rotation


def unendorsed(draft, key):
    rotation = _rotation(draft, key, None)
    return structs.replace(rotation, endorsement=rotation.authorisation)


@pytest.mark.parametrize(
    ("forge", "cause"),
    [
        (by_itself, "authorisation is not a signature"),
        (by_a_false_recovery_key, "not the one that the genesis names"),
        (for_another_place, "authorisation is not a signature"),
        (unendorsed, "endorsement is not a signature"),
    ],
)
def test_a_rotation_without_authority_fails(ledger, monkeypatch, forge, cause):
    first, key = foreseal.public_key(ledger), PrivateKey.generate("example.org/cup")
    with pytest.raises(foreseal.Refused, match=cause), ledger.writing() as draft:
        draft.add([forge(draft, key)])

    # A forger's own program would skip admission, and sign with the new key.
    real = drafts.admit
    monkeypatch.setattr(drafts, "admit", lambda *given: structs.replace(real(*given), faults={}))
    with ledger.writing() as draft:
        draft.add([forge(draft, key)])
        draft.state.keys.append(str(key.public))
        draft.key = key
    failed = [c for c in foreseal.verify(ledger.path, key=first).checks if c.result == "failed"]
    assert [check.number for check in failed] == [4, 5]
    assert cause in failed[1].problems[0].cause


@pytest.mark.parametrize("by_recovery", [False, True])
def test_repeating_a_rotation_that_did_commit_makes_no_second_key(
    ledger, recovery_key, failing, by_recovery
):
    authority = recovery_key if by_recovery else None
    failing(Keyring, "remember")
    with pytest.raises(foreseal.ForesealError, match="has the events"):
        foreseal.rotate_key(ledger, recovery_key=authority)
    finished = foreseal.rotate_key(ledger, recovery_key=authority)
    assert not finished.new
    assert foreseal.load(ledger).state.keys[1:] == held(ledger) == [finished.key]
    assert foreseal.rotate_key(ledger, recovery_key=authority).new


def test_a_key_that_never_reached_the_log_is_deleted_unused(ledger, failing):
    first = foreseal.public_key(ledger)
    failing(writer, "append")
    with pytest.raises(OSError):
        foreseal.rotate_key(ledger)
    (unused,) = set(held(ledger)) - {first}
    assert [foreseal.rotate_key(ledger).key] == held(ledger) != [unused]


def test_the_command_prints_the_key_to_publish(run):
    run("init", "cup.ledger", "--origin", "example.org/cup")
    assert run("rotate", "cup.ledger").stdout.endswith(run("key", "cup.ledger").stdout)
