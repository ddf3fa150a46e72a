"""Edits of a snapshot's files, honest and forged, for two verifiers to judge."""

import hashlib
import json
import random
import re
from functools import partial

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from foreseal.ledger.admission.custody import endorsement_message, recovery_hash, rotation_message
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import leaf_hashes, root_of
from foreseal.ledger.log.keys import LOG_KEY, PrivateKey, to_base64
from foreseal.ledger.storage.snapshot import CHECKPOINT, SCORES, SUMS, TEXTS, sums_file
from foreseal.schemas.frozen.fields import text_hash
from support.forging import EVENTS

OPENINGS = "openings/000000.jsonl"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def line_of(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"


def key_from(origin, phrase):
    seed = hashlib.sha256(phrase.encode()).digest()
    return PrivateKey(origin, LOG_KEY, Ed25519PrivateKey.from_private_bytes(seed))


class Copy:
    """A snapshot's files in memory. `key` is the real key where the test has it."""

    def __init__(self, files, key, seed):
        self.files, self.key, self.random = dict(files), key, random.Random(seed)
        self.forger = key_from(key.public.name, "a forger")

    def lines(self, name):
        return re.findall(rb"[^\n]*\n|[^\n]+", self.files.get(name, b""))

    def put(self, name, lines):
        self.files[name] = b"".join(lines)

    def hash_again(self):
        names = sorted(name for name in self.files if name.startswith("events/0"))
        events = [sha256(self.files[name]) for name in names]
        self.files[SUMS] = sums_file(events, sha256(self.files.get(SCORES, b"")))

    def sign(self, key=None):
        self.hash_again()
        names = sorted(name for name in self.files if name.startswith("events/0"))
        lines = [line.removesuffix(b"\n") for name in names for line in self.lines(name)]
        head = Checkpoint(self.key.public.name, len(lines), root_of(leaf_hashes(lines)))
        self.files[CHECKPOINT] = head.sign(key or self.key)

    def new_root_under_old_signature(self):
        signatures = self.lines(CHECKPOINT)[4:]
        self.sign()
        self.put(CHECKPOINT, self.lines(CHECKPOINT)[:4] + signatures)


def byte_edits(name):
    for put, cut in [(None, 1), (None, 1), (b"", 1), (b" ", 0), (b"\xff", 1)]:

        def edit(copy, put=put, cut=cut):
            data = copy.files[name]
            at = copy.random.randrange(len(data) or 1)
            new = bytes(byte ^ 1 for byte in data[at : at + 1]) if put is None else put
            copy.files[name] = data[:at] + new + data[at + cut :]

        yield f"{put!r} for {cut} bytes", edit


def line_edits(name):
    edits = {
        "a line dropped": lambda lines, at: lines[:at] + lines[at + 1 :],
        "a line twice": lambda lines, at: lines[: at + 1] + lines[at:],
        "a line moved to the end": lambda lines, at: (
            lines[:at] + lines[at + 1 :] + lines[at : at + 1]
        ),
        "a blank line": lambda lines, at: [*lines[:at], b"\n", *lines[at:]],
        "the last line dropped": lambda lines, _: lines[:-1],
        "no last newline": lambda lines, _: [b"".join(lines)[:-1]],
        "CRLF": lambda lines, _: [line.replace(b"\n", b"\r\n") for line in lines],
        "a byte order mark": lambda lines, _: ["\ufeff".encode(), *lines],
        "emptied": lambda *_: [],
    }
    for label, change in edits.items():

        def edit(copy, change=change):
            lines = copy.lines(name)
            copy.put(name, change(lines, copy.random.randrange(len(lines) or 1)))

        yield label, edit


def file_edits():
    for name in (EVENTS, SCORES, SUMS, CHECKPOINT, TEXTS, "README.md"):
        yield f"{name} removed", lambda copy, name=name: copy.files.pop(name)
    for old, new in [(EVENTS, "events/000001.jsonl"), (TEXTS, f"{TEXTS}/a"), (SCORES, "s.json")]:
        yield f"{old} renamed", lambda c, old=old, new=new: c.files.update({new: c.files.pop(old)})
    added = ["000001.jsonl", "000007.jsonl", "a.txt", "old/.a", ".DS_Store"]
    for name in [*(f"events/{name}" for name in added), "notes.txt", "embargo.json", "old/" + SUMS]:
        yield f"{name} added", lambda copy, name=name: copy.put(name, copy.lines(EVENTS)[-1:])


def text_edits():
    def rehashed(text):
        return text | {"hash": text_hash(text["salt"], text["text"])}

    edits = {
        "changed": lambda text: line_of(text | {"text": "Forged"}),
        "changed with its hash": lambda text: line_of(rehashed(text | {"text": "Forged"})),
        "added": lambda text: line_of(text) + line_of(rehashed(text | {"salt": "0" * 32})),
        "given twice": lambda text: b'{"text":"Forged",' + line_of(text)[1:],
        "with another field": lambda text: line_of(text | {"note": "Forged"}),
        "in another order": lambda text: line_of(dict(reversed(text.items()))),
        "spaced": lambda text: json.dumps(text).encode() + b"\n",
        "with its salt in a list": lambda text: line_of(text | {"salt": [text["salt"]]}),
    }
    for label, change in edits.items():

        def edit(copy, change=change):
            lines = copy.lines(TEXTS) or [line_of({"hash": "", "salt": "1" * 32, "text": ""})]
            at = copy.random.randrange(len(lines))
            copy.put(TEXTS, [*lines[:at], change(json.loads(lines[at])), *lines[at + 1 :]])

        yield f"a text {label}", edit


def checkpoint_edits():
    def line(name, data):
        return f"— {name} {to_base64(data)}\n".encode()

    further = {
        "a stranger's line": lambda _: line("example.org/other", bytes(68)),
        "a witness's line": lambda _: line("example.org/other", bytes(76)),
        "a short line": lambda _: line("example.org/other", bytes(4)),
        "a name with a plus": lambda _: line("a+b", bytes(68)),
        "a name with a tab": lambda _: line("a\tb", bytes(68)),
        "a name with a wide space": lambda _: line("a\u2003b", bytes(68)),
        "a false line of the key's": lambda key: line(key.name, key.id + bytes(64)),
        "100 more lines": lambda _: line("example.org/other", bytes(68)) * 100,
        "a long line": lambda _: line("example.org/other", bytes(80_000)),
    }
    for label, more in further.items():
        yield label, lambda c, m=more: c.put(CHECKPOINT, [c.files[CHECKPOINT], m(c.key.public)])
    yield "signed by a forger", lambda copy: copy.sign(copy.forger)

    def of_another_origin(copy):
        head = Checkpoint.claimed_by(copy.files[CHECKPOINT])
        copy.files[CHECKPOINT] = Checkpoint("example.org/b", head.size, head.root).sign(copy.key)

    yield "of another origin", of_another_origin


def rotate(copy, trick):
    """Hands the log to the forger's key just before its seal, honestly or by a trick."""
    *events, seal = map(json.loads, copy.lines(EVENTS))
    genesis, new = events[0], copy.key if trick == "to the same key" else copy.forger
    old = [event["key"] for event in events if "endorsement" in event][-1]
    if trick == "with the recovery hash replaced":
        genesis["recovery"] = recovery_hash(str(new.public))
    endorser = copy.key if trick == "endorsed by the old key" else new
    authority = new if trick == "by the new key" or "recovery" in trick else copy.key
    index = len(events) - (trick == "for another index")
    rotation = {"type": "rotation", "recorded": seal["recorded"], "key": str(new.public)}
    endorsed = endorsement_message(genesis["origin"], genesis["recovery"])
    rotation["endorsement"] = to_base64(endorser.sign(endorsed))
    rotation["authorisation"] = to_base64(
        authority.sign(rotation_message(index, old, str(new.public)))
    )
    if "recovery" in trick:
        rotation["recovery_key"] = str(new.public)
    counted = b'"events": %d,'
    copy.files[SCORES] = copy.files[SCORES].replace(
        counted % len(events), counted % (len(events) + 1)
    )
    seal["scores"] = sha256(copy.files[SCORES])
    copy.put(EVENTS, map(line_of, [*events, rotation, seal]))
    copy.sign(copy.key if trick == "but signed by the old key" else new)


def signed_edits():
    for trick in (
        "honestly",
        "by the new key",
        "by a false recovery key",
        "with the recovery hash replaced",
        "endorsed by the old key",
        "for another index",
        "to the same key",
        "but signed by the old key",
    ):
        yield f"rotated {trick}", lambda copy, trick=trick: rotate(copy, trick)
    for old, new in [
        (b'"type":"forecast"', b'"type":"prophecy"'),
        (b'"ppb":', b'"odds":2,"ppb":'),
        (b'"ppb":', b'"ppb":[1,1],"ppb":'),
        (b'"ppb":[', b'"ppb":[1,'),
        (b'"quantiles":[', b'"quantiles":[1,'),
        (b'"quantiles":[210', b'"quantiles":[210.0'),
        (b'"decimals":', b'"decimals":3,"decimals":'),
        (b'"levels":', b'"shape":"normal","levels":'),
        (b'"format":1', b'"format":2'),
        (b'"recovery":"', b'"recovery":"0'),
        (b'"type":"seal"', b'"type":"seal","type":"seal"'),
    ]:

        def edit(copy, old=old, new=new):
            copy.files[EVENTS] = copy.files[EVENTS].replace(old, new, 1)
            copy.sign()

        yield f"{new!r}, signed", edit


def reopen(copy, field, change):
    """Changes an opening that has a field, and the commitment with it, as only an organiser can."""
    lines = copy.lines(OPENINGS)
    having = [at for at, line in enumerate(lines) if field in json.loads(line)]
    for at in copy.random.sample(having, len(having))[:1]:
        opening = json.loads(old := lines[at])
        lines[at] = line_of(opening | change(opening[field]))
        hashes = (sha256(line[:-1]).encode() for line in (old, lines[at]))
        copy.files[EVENTS] = copy.files[EVENTS].replace(*hashes)
    copy.put(OPENINGS, lines)
    copy.sign()


def split(copy, name, to):
    lines = copy.lines(name)
    copy.put(name, lines[:1])
    copy.put(to, lines[1:])


def opening_edits():
    yield from byte_edits(OPENINGS)
    yield from line_edits(OPENINGS)
    yield "removed", lambda copy: copy.files.pop(OPENINGS)
    for to in ("000001.jsonl", "000007.jsonl", "0.jsonl", ".hidden"):
        yield f"split into {to}", partial(split, name=OPENINGS, to=f"openings/{to}")
    for number in range(20):

        def drop(copy, number=number):
            copy.put(
                OPENINGS, (line for at, line in enumerate(copy.lines(OPENINGS)) if at != number)
            )

        yield f"line {number + 1} dropped", drop

    def swap(copy):
        one, other, *rest = map(json.loads, copy.lines(OPENINGS))
        swapped = [other | {"index": one["index"]}, one | {"index": other["index"]}]
        copy.put(OPENINGS, map(line_of, swapped + rest))

    def beyond(copy):
        lines = copy.lines(OPENINGS)
        copy.put(OPENINGS, [*lines, line_of(json.loads(lines[-1]) | {"index": 10**6})])

    yield from (("swapped", swap), ("one beyond the log", beyond))
    for field, changes in {
        "ppb": [
            lambda _: {"ppb": [10**9 + 1, 0]},
            lambda _: {"ppb": [-1, 5]},
            lambda _: {"ppb": []},
            lambda _: {"decimals": 1},
            lambda _: {"quantiles": [1, 2, 3]},
            lambda ppb: {"ppb": [0] * len(ppb)},
            lambda ppb: {"ppb": [*ppb, 1]},
            lambda ppb: {"ppb": [*ppb[1:], 0.5]},
            lambda ppb: {"ppb": [1] * len(ppb)},
        ],
        "quantiles": [
            lambda values: {"quantiles": values[::-1]},
            lambda values: {"quantiles": values[1:]},
            lambda values: {"quantiles": [-1, *values[1:]]},
            lambda values: {"quantiles": [*values[:-1], 10**15]},
            lambda values: {"quantiles": [*values[:-1], 10**15 + 1]},
            lambda _: {"decimals": 61},
        ],
        "salt": [lambda salt: {"salt": salt[1:]}, lambda _: {"note": 1}],
        "forecaster": [lambda _: {"forecaster": "nobody"}],
        "index": [lambda index: {"index": index + 1}],
    }.items():
        for number, change in enumerate(changes):
            yield f"{field} {number}, committed to", partial(reopen, field=field, change=change)


def rewrite(copy, change):
    """Changes the events before the seal, and signs everything again, as an organiser could."""
    *events, seal = map(json.loads, copy.lines(EVENTS))
    counted, before = b'"events": %d,', len(events)
    change(events)
    copy.files[SCORES] = copy.files[SCORES].replace(counted % before, counted % len(events))
    copy.put(EVENTS, map(line_of, [*events, seal | {"scores": sha256(copy.files[SCORES])}]))
    copy.sign()


def edits(files):
    """(what was done, the steps)."""
    yield "nothing", []
    for name in (EVENTS, SCORES, SUMS, CHECKPOINT, TEXTS):
        covers = {EVENTS: [Copy.hash_again, Copy.sign], SCORES: [Copy.hash_again]}.get(name, [])
        for label, edit in [*byte_edits(name), *line_edits(name)]:
            yield f"{name}: {label}", [edit]
            yield from ((f"{name}: {label}, {c.__name__}", [edit, c]) for c in covers)
    for label, edit in byte_edits(EVENTS):
        yield f"{label}, under the old signature", [edit, Copy.new_root_under_old_signature]
    for label, edit in file_edits():
        yield label, [edit]
        if "events/0" in label:
            yield f"{label}, signed", [edit, Copy.sign]
    for label, edit in [*text_edits(), *checkpoint_edits(), *signed_edits()]:
        yield label, [edit]
    more = partial(split, name=TEXTS, to="texts/000001.jsonl")
    yield "the texts split", [more]
    for label, edit in byte_edits("texts/000001.jsonl"):
        yield f"the texts split, and {label}", [more, edit]
    for label, edit in opening_edits() if OPENINGS in files else ():
        yield f"openings: {label}", [edit]
