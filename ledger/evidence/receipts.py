"""Receipts: a forecaster's proof that an event is in the signed log, as a C2SP tlog-proof."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

from msgspec import Struct, structs

from foreseal.ledger.admission.admit import keys_of
from foreseal.ledger.history import History
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, leaf_hashes, split_lines
from foreseal.ledger.log.keys import PublicKey, typed_key
from foreseal.ledger.log.merkle import prove_inclusion
from foreseal.ledger.log.notes import Note
from foreseal.ledger.log.proofs import HEADER, Proof, mended, proofs_in
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.replay import SourceArg, load, source_at
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.indexes import decode_folded
from foreseal.ledger.storage.source import PathArg, opening_lines
from foreseal.ledger.storage.store import Store
from foreseal.schemas.errors import Invalid, Refused, plural, some
from foreseal.schemas.frozen.codec import UNREADABLE, decode_line
from foreseal.schemas.frozen.events import Event, Forecast, Forecaster, Question, named_in
from foreseal.schemas.frozen.fields import type_of
from foreseal.schemas.frozen.openings import decode_openings, encode_openings, index_of, opened
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.progress import advance


class Receipt(Struct, frozen=True):
    """Proof that an event is in a signed log. `bytes(receipt)` is the file to hand over.

    For a hidden forecast, `opening` goes beside it, and `event` has the values that it holds.
    """

    index: int
    event: Event
    checkpoint: Checkpoint
    data: bytes
    opening: bytes | None = None
    # It came after the end of the log that it was checked against, which says nothing of it.
    newer: bool = False

    def __bytes__(self) -> bytes:
        return self.data


ReceiptArg = Receipt | bytes | PathArg
# The bytes of a file that holds one person's receipts.
MAX_LETTER = 100_000_000
_OPENING_STARTS = re.compile(rb'^[> \t]*(?=\{"index":)', re.MULTILINE)


def receipt(source: SourceArg, index: int) -> Receipt:
    """The receipt for one event. From a ledger, it reads a few pages and not the whole log."""
    return next(receipts(source, [index]))


def receipts(source: SourceArg, indexes: Iterable[int]) -> Iterator[Receipt]:
    """Receipts under one checkpoint, each one checked. Ascending order is quickest."""
    issuer, indexes = Issuer.of(source), list(map(operator.index, indexes))
    openings = opening_lines(issuer.source, indexes)
    for index in indexes:
        if not 0 <= index < issuer.head.size:
            raise Refused(
                f"There is no event {index}: the log has events 0 to {issuer.head.size - 1}. "
                "`foreseal log` shows each event's index.",
                code="unknown-name",
            )
        if (issued := issuer.issue(index)) is None:
            # A ledger's stored hashes are only an index. Replay needs none, or says what is wrong.
            issuer = Issuer.of(load(source))
            issued = issuer.issue(index)
            assert issued is not None
        yield with_opening(issued, openings.get(index))


def check_receipt(receipt: ReceiptArg, *, key: str, against: SourceArg | None = None) -> Receipt:
    """Raises Invalid unless the key's log signed the receipt, and the log `against` bears it out.

    After a rotation, `against` also shows that `key` handed over to the key that signed. Of a file
    with several proofs, it checks all and gives the last.
    """
    held = check_receipts(receipt, key=key, against=against)
    _require_one_in_log(held[-1:], "The log")
    return held[-1]


def check_receipts(
    receipt: ReceiptArg, *, key: str, against: SourceArg | None = None
) -> list[Receipt]:
    """As `check_receipt`, and gives all in a file or folder. Some may be `newer` than the log."""
    pinned = str(typed_key(key, "--key"))
    if against is None:
        return open_receipts(receipt, [pinned])
    history = load(against)
    if pinned not in history.state.keys:
        raise Invalid(f"{history.source.path} is signed by another key, {history.state.keys[-1]}.")
    return check_in_log(receipt, history)


def open_receipts(given: ReceiptArg, keys: list[str]) -> list[Receipt]:
    """The receipts in a file or a folder of them, if one of these keys signed each.

    An opening is in a file beside its receipt, or on a line before the proofs of a letter.
    """
    beside = given.opening if isinstance(given, Receipt) else None
    if isinstance(given, Receipt | bytes):
        data, name = bytes(given), "The receipt"
    elif Path(given).is_dir():
        if not (files := sorted(filter(Path.is_file, Path(given).glob("*.tlog-proof")))):
            raise Refused(f"{given} has no .tlog-proof file. Name a receipt.", code="not-found")
        return sorted(
            (r for file in files for r in open_receipts(file, keys)), key=attrgetter("index")
        )
    else:
        data, name = _start_of(Path(given)), str(given)
        if (path := _opening_path(Path(given))).exists():
            beside = _start_of(path)
    if len(data) > MAX_LETTER:
        raise Invalid(f"{name} cannot be accepted: it is longer than {MAX_LETTER:,} bytes.")
    pieces = _OPENING_STARTS.split(data.partition(HEADER.encode())[0])[1:]
    openings = {index_of(_bare(piece)): piece[: piece.rfind(b"}") + 1] for piece in pieces}
    return [
        _open_receipt(proof, name, keys, lambda at: beside or openings.get(at))
        for proof in proofs_in(data)
    ]


def _bare(text: bytes) -> bytes:
    return text.translate(None, b"> \t\r\n")


def _unwrapped(given: bytes, event: Event) -> bytes:
    """An opening as it was before an e-mail quoted or wrapped it, which may be within an id."""
    if isinstance(event, Forecast):
        for found in decode_openings(_bare(given) + b"\n") or ():
            spelt = structs.replace(found, question=event.question, forecaster=event.forecaster)
            if _bare(line := encode_openings([spelt])) == _bare(given):
                return line
    return given.strip() + b"\n"


def _open_receipt(
    data: bytes, name: str, keys: list[str], opening: Callable[[int], bytes | None]
) -> Receipt:
    try:
        proof = Proof.parse(data := mended(data))
        if not (key := _signer(proof.note, keys)):
            first = Note.parse(proof.note).signatures[0]
            raise Invalid(
                f"it is signed by another key, {first.name}+{first.key_id.hex()}. If the log's key "
                "was rotated, check it with --against a snapshot made since, which has both keys"
            )
        if proof.extra is None:
            raise Invalid("it has no extra line, where a receipt carries its event")
        checkpoint = proof.open(proof.extra, key)
        event, cause = decode_line(proof.extra)
        if cause or event is None:
            raise Invalid(str(cause))
        held, given = Receipt(proof.index, event, checkpoint, data), opening(proof.index)
        return held if given is None else with_opening(held, _unwrapped(given, event))
    except Invalid as error:
        raise Invalid(f"{name} cannot be accepted: {error.summary}.") from None


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_LETTER + 1)


def _opening_path(receipt: Path) -> Path:
    return receipt.with_name(f"{receipt.name}.opening")


def with_opening(held: Receipt, line: bytes | None) -> Receipt:
    """A receipt with the opening on a line, which must be its own."""
    if line is None:
        return held
    if (event := opened(held.event, line)) is None:
        raise Invalid(f"the opening is not the one that event {held.index} commits to")
    return structs.replace(held, event=event, opening=line)


def check_in_log(given: ReceiptArg, history: History) -> list[Receipt]:
    """Raises Invalid if the log contradicts a receipt of the file, or is older than all of them."""
    held = [_borne_out(each, history) for each in open_receipts(given, history.state.keys)]
    # A letter proves its questions too, and is not about them.
    own = [each for each in held if not isinstance(each.event, Question)]
    _require_one_in_log(own or held, str(history.source.path))
    return held


def newer_words(held: Sequence[Receipt]) -> list[str]:
    """Says which receipts a log was too old to bear out, if any."""
    newer = [each.index for each in held if each.newer]
    return [f"Newer than this log, so check a later one for: event {some(newer)}."] * bool(newer)


def _require_one_in_log(held: Sequence[Receipt], log: str) -> None:
    if all(each.newer for each in held):
        raise Invalid(
            f"{log} ends before event {held[0].index} was recorded. Check a later snapshot."
        )


def _borne_out(held: Receipt, history: History) -> Receipt:
    state, path = history.state, history.source.path
    index, proof = held.index, Proof.parse(held.data)
    if index >= state.size and state.recorded <= micros(held.event.recorded):
        return structs.replace(held, newer=True)
    until = dict(zip(state.keys, state.keys_since[1:], strict=False))
    replaced = until.get(str(_signer(proof.note, state.keys)))
    if index >= state.size and replaced is None:
        raise Invalid(
            f"{path} ends before event {index}, yet is dated later than it. Either the log was "
            "rebuilt, or its clock has been corrected since. Keep the receipt, and check it "
            "against a later snapshot."
        )
    if index >= state.size or history.page(index // PAGE)[index % PAGE] != proof.extra:
        fault = f"event {index} of the receipt was dropped or changed"
    elif held.checkpoint.size <= state.size and not history.tree.extends(
        held.checkpoint, history.checkpoint
    ):
        fault = f"one of the other {plural(held.checkpoint.size - 1, 'event')} was changed"
    else:
        return held
    if replaced is not None and replaced < held.checkpoint.size:
        raise Invalid(
            f"{path} and the receipt disagree, but the receipt's key had been replaced, at event "
            f"{replaced}. Either the log was rebuilt, or someone else has that old key."
        )
    raise Invalid(
        f"{path} was rebuilt: {fault}. The log's key signed both; keep the receipt and the "
        "snapshot, which together prove it."
    )


class Issuer:
    """Makes receipts under one signed checkpoint."""

    def __init__(self, note: bytes, source: History | Store) -> None:
        self.source = source.source if isinstance(source, History) else source
        self.note, self.head = note, Checkpoint.claimed_by(note)
        if isinstance(source, History):
            read, pages = source.page, source.tree.pages
        else:
            # Lines that a writer has added since the note was read lie past every node asked for.
            read, pages = (lambda number: split_lines(source.page(number))), source.node
        self._page = lru_cache(4)(read)
        tree = Tree(pages, lru_cache(4)(lambda number: leaf_hashes(self._page(number))))
        self._subtree = lru_cache(4 * PAGE)(tree.subtree)
        # The page whose lines were last found to lead to the root.
        self._sound = -1

    @classmethod
    def of(cls, source: SourceArg) -> "Issuer":
        """The issuer for a source's own checkpoint."""
        if not isinstance(source, History) and isinstance(store := source_at(source), Store):
            with suppress(Invalid, ValueError, *UNREADABLE):
                note = store.note()
                # The index is not trusted, but each key in it must be authorised by the one before.
                size, folded = Checkpoint.claimed_by(note).size, decode_folded(store.folded())
                keys = keys_of([item for item in folded if item[0] < size])
                if folded[0][1] != store.event(0):
                    raise Invalid("the index is of another log")
                Checkpoint.open(note, PublicKey.parse(keys[-1]))
                return cls(note, store)
        history = load(source)
        return cls(history.note, history)

    def proof(self, index: int) -> Proof | None:
        """None if what is stored does not lead to the signed root."""
        line = b"".join(self._page(index // PAGE)[index % PAGE :][:1])
        hashes = prove_inclusion(self._subtree, index=index, size=self.head.size)
        proof = Proof(line, index, tuple(hashes), self.note)
        # One proof rests on every line of its page, and on the same hashes above it as the others.
        if not (line and (self._sound == index // PAGE or proof.leads_to(line, self.head))):
            return None
        self._sound = index // PAGE
        return proof

    def issue(self, index: int) -> Receipt | None:
        """The proof as a receipt, if it has one and holds an event."""
        event = decode_line(proof.extra or b"")[0] if (proof := self.proof(index)) else None
        return Receipt(index, event, self.head, bytes(proof)) if proof and event else None


def _signer(note: bytes, keys: list[str]) -> PublicKey | None:
    signatures = Note.parse(note).signatures
    named = (key for key in map(PublicKey.parse, keys) if any(s.names(key) for s in signatures))
    return next(named, None)


def owner_of(event: Event) -> str:
    """The forecaster whom an event is about, or else its type."""
    return str(named_in(event, Forecaster) or type_of(event))


def file_stem(owner: str) -> str:
    """An id, as far as every file system and shell can take it."""
    return re.sub(r"[^0-9A-Za-z-]|^-", "_", owner)[:80]


def write_receipts(source: SourceArg, indexes: Sequence[int], *, out: PathArg) -> list[Path]:
    """Writes FORECASTER-INDEX.tlog-proof for each event. Repeating it changes nothing."""
    durable.make_folder(Path(out))
    paths = []
    for issued in receipts(source, indexes):
        paths.append(Path(out, f"{file_stem(owner_of(issued.event))}-{issued.index}.tlog-proof"))
        write_receipt(issued, paths[-1])
        advance("Writing receipts", len(paths), len(indexes))
    return paths


def write_receipt(issued: Receipt, path: Path) -> None:
    """Writes a receipt to a file, which must not hold anything else, and any opening beside it."""
    if not path.exists() or issued.data.startswith(found := path.read_bytes()):
        # It is not synced: the log can give it again, and a cut-off file is completed here.
        path.write_bytes(issued.data)
    elif found.split(b"\n")[:3] != issued.data.split(b"\n")[:3]:
        raise Refused(
            f"{path} is not this event's receipt, and was left as it is. Name another.",
            code="exists",
        )
    if issued.opening:
        durable.ignore_in(path.parent, ["*.opening"])
        _opening_path(path).touch(durable.PRIVATE)
        _opening_path(path).write_bytes(issued.opening)
