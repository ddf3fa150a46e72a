"""Backs a ledger up and restores it, by copying a checked log and its keys. Nothing is signed."""

import hashlib
from pathlib import Path

from msgspec import Struct, structs

from foreseal.intake.names import PSEUDONYM
from foreseal.ledger.custody.erasing import erased_forecasters, remove
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.log.notes import own_note
from foreseal.ledger.replay import History, SourceArg, load, replay
from foreseal.ledger.storage import indexes
from foreseal.ledger.storage.keyring import Keyring, locked
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import REBUILD, Store
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.progress import advance


class Copied(Struct, frozen=True):
    """What a ledger file gained, and what it still lacks."""

    created: bool
    # How many events it has now.
    events: int
    added_events: int
    added_texts: int
    added_aliases: int
    # Texts and aliases that it lacks, and that were not erased.
    missing_texts: int
    missing_aliases: int
    # Seals that are in its log, but whose scores and checkpoint it lacks.
    missing_seals: tuple[str, ...]


class Restored(Copied, frozen=True):
    key: str
    key_held: bool
    # How many more events this machine knows to have been signed. It signs only if this is 0.
    behind: int


def backup(ledger: LedgerArg, to: PathArg, *, keys: PathArg | None = None) -> Copied:
    """Writes a checked copy, with texts and aliases, or brings an earlier backup up to date.

    The copy is a ledger file, and holds no private key. `keys` is a folder to copy the signing key
    and its saved checkpoint to. The recovery key is never copied.
    """
    ledger, to = as_ledger(ledger), Path(to)
    if to.is_dir():
        raise Refused(f"{to} is a folder. Name the backup's file, such as {to / ledger.path.name}.")
    history = replay(ledger.store)
    if keys is not None and not ledger.keyring.holds(history.state.keys[-1]):
        raise Refused(f"The key of {ledger.path} is not in {ledger.keyring.folder}. Omit --keys.")
    copied, newest = copy_log(history, to)
    if keys is not None:
        copy_keys(ledger.keyring, Keyring(ledger.genesis.key, under=Path(keys)), newest)
    return copied


def restore(ledger: PathArg, *, source: SourceArg, keys: PathArg | None = None) -> Restored:
    """Makes `ledger` from `source`, or adds what it lacks: events, texts, seals and aliases.

    Nothing is signed, so no key is needed. Nothing erased comes back, and a fork is refused.
    `keys` is a folder that `backup` wrote the keys to, or another Foreseal home, to take them from.
    """
    history = load(source)
    keyring = Keyring(history.state.genesis.key)
    offered = None if keys is None else Keyring(history.state.genesis.key, under=Path(keys))
    if offered and not offered.private_keys():
        raise Refused(
            f"{keys} holds no key of this ledger. Name the folder that was given to "
            "`foreseal backup --keys`, or the old machine's Foreseal home."
        )
    for guard in filter(None, (keyring, offered)):
        _refuse_fork(history, guard)
    copied, newest = copy_log(history, Path(ledger))
    if offered:
        copy_keys(offered, keyring, newest)
    # A new file may be made only to be read, so it leaves the saved checkpoint alone.
    if not copied.created and keyring.folder.is_dir():
        _catch_up_guard(newest, keyring)
    saved, key = keyring.last_signed(), newest.state.keys[-1]
    behind = max(saved.size - copied.events, 0) if saved else 0
    return Restored(**structs.asdict(copied), key=key, key_held=keyring.holds(key), behind=behind)


def _refuse_fork(history: History, keyring: Keyring) -> None:
    saved, offered = keyring.last_signed(), history.checkpoint
    if saved and saved.size <= offered.size and not history.tree.extends(saved, offered):
        raise Refused(
            f"{history.source.path} is a fork: it does not begin with the {saved.size:,} events "
            f"whose checkpoint is saved in {keyring.folder}. Nothing was changed. Keep it as "
            "evidence. If you did not sign it, your key has leaked: see `foreseal rotate --help`."
        )


def _catch_up_guard(history: History, keyring: Keyring) -> None:
    """So that no older copy on this machine signs what would contradict the events just taken."""
    with locked(keyring.folder):
        saved = keyring.last_signed()
        if saved is None or history.tree.extends(saved, history.checkpoint):
            keyring.remember(own_note(history.note, history.state.keys[-1]))


def copy_log(source: History, path: Path) -> tuple[Copied, History]:
    """Makes the file, or adds what it lacks. Also returns the longer of the two logs."""
    if not path.exists():
        with Store.creating(path) as store, store.transaction():
            return _merge(store, None, source)
    if path.samefile(source.source.path):
        raise Refused(f"{path} cannot be copied onto itself. Name another file.")
    store = Store.open(path)
    with store.transaction():
        store.require_own_tables()
        try:
            own = replay(store)
        except Invalid as error:
            raise Invalid(f"{path} is damaged. {REBUILD}", error.problems) from None
        copied, newest = _merge(store, own, source)
    if newest.state.erased or erased_forecasters(newest):
        store.scrub()
    return copied, newest


def copy_keys(source: Keyring, target: Keyring, history: History) -> None:
    """Copies the keys that the log has not retired, and the checkpoint if it is the later one."""
    retired, note = history.state.keys[:-1], source.last_note()
    target.create()
    with locked(target.folder):
        # The checkpoint goes first, so that the key is never there without its guard.
        saved = target.last_signed()
        if note and (saved is None or saved.size < Checkpoint.claimed_by(note).size):
            target.remember(note)
        for key in source.private_keys():
            if str(key.public) not in retired:
                target.save_key(key)
        target.forget(retired)


def _merge(store: Store, own: History | None, source: History) -> tuple[Copied, History]:
    had, newest = (0, source) if own is None else (own.state.size, _longer(own, source))
    state, gone = newest.state, erased_forecasters(newest)
    if state.size > had:
        _add_events(store, source, had)
    _add_seals(store, source)

    texts = store.many(
        "INSERT INTO texts VALUES (?, ?, ?) ON CONFLICT (hash) DO UPDATE"
        " SET salt = excluded.salt, text = excluded.text"
        " WHERE salt != excluded.salt OR text != excluded.text",
        ((t.hash, t.salt, t.text) for t in source.texts().values() if t.hash not in state.erased),
    )
    offered = source.source.aliases() if isinstance(source.source, Store) else []
    aliases = store.many(
        "INSERT OR IGNORE INTO aliases VALUES (?, ?)",
        (
            (alias, name)
            for alias, name in offered
            if name in state.forecasters and name not in gone
        ),
    )
    remove(store, state.erased, gone)

    held = {digest for (digest,) in store.run("SELECT hash FROM texts")}
    pseudonyms = set(filter(PSEUDONYM.fullmatch, state.forecasters))
    sealed = {name for (name,) in store.run("SELECT name FROM seals")}
    copied = Copied(
        created=own is None,
        events=state.size,
        added_events=state.size - had,
        added_texts=texts,
        added_aliases=aliases,
        missing_texts=len(newest.text_hashes.keys() - state.erased - held),
        missing_aliases=len(pseudonyms - gone - {name for _, name in store.aliases()}),
        missing_seals=tuple(name for name in state.seals if name not in sealed),
    )
    return copied, newest


def _longer(own: History, source: History) -> History:
    both = f"{own.source.path} and {source.source.path}"
    if own.state.genesis != source.state.genesis:
        raise Refused(f"{both} are different ledgers. Nothing was changed; name another file.")
    shorter, longer = (own, source) if own.state.size < source.state.size else (source, own)
    if not longer.tree.extends(shorter.checkpoint, longer.checkpoint):
        raise Refused(
            f"{both} are forks: both are signed, and they differ within their first "
            f"{shorter.state.size:,} events. Nothing was changed. Keep both as evidence, and go on "
            "with the one that was published."
        )
    return longer


def _add_events(store: Store, source: History, had: int) -> None:
    size = source.state.size
    for page in range(had // PAGE, -(-size // PAGE)):
        first = max(had, page * PAGE)
        lines = source.page(page)[first % PAGE :]
        store.add_chunk(first, len(lines), b"\n".join([*lines, b""]))
        advance("Copying events", first + len(lines), size)
    indexes.rebuild(store, source)
    # With no tag, the first write checks the whole log before it trusts the indexes.
    note = own_note(source.note, source.state.keys[-1])
    store.run("INSERT OR REPLACE INTO head VALUES (0, ?, NULL)", note)


def _add_seals(store: Store, history: History) -> None:
    """A ledger has each seal's scores and checkpoint. A snapshot has those of its own seal."""
    source, state = history.source, history.state
    for name, (index, seal) in state.seals.items():
        if isinstance(source, Store):
            note = source.one("SELECT CAST(checkpoint AS BLOB) FROM seals WHERE name = ?", name)
        else:
            note = history.note if index + 1 == state.size else None
        if note and (scores := source.scores(name)) is not None:
            key = history.key_at(index)
            sealed = Checkpoint(state.genesis.origin, index + 1, history.tree.root(index + 1))
            if hashlib.sha256(scores).hexdigest() != seal.scores or not _signed(note, key, sealed):
                raise Invalid(
                    f"{source.path}: the scores or the checkpoint of the seal {name!r} are not "
                    "the sealed ones. Nothing was changed; use another copy."
                )
            row = name, own_note(note, key), scores
            store.run("INSERT OR REPLACE INTO seals VALUES (?, ?, ?)", *row)


def _signed(note: bytes, key: str, checkpoint: Checkpoint) -> bool:
    try:
        return Checkpoint.open(note, PublicKey.parse(key)) == checkpoint
    except Invalid:
        return False
