"""Rebuilds a ledger from a snapshot or another copy, or catches up a stale one."""

from pathlib import Path

from msgspec import structs

from foreseal.ledger.custody.copying import Copied, copy_keys, copy_log
from foreseal.ledger.read.opening import SourceArg, load
from foreseal.ledger.replay import History
from foreseal.ledger.storage.keyring import Keyring, locked
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.write.succeeding import own_note
from foreseal.schemas.errors import Refused


class Restored(Copied, frozen=True):
    key: str
    key_held: bool
    # How many more events this machine knows to have been signed. It signs only if this is 0.
    behind: int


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
