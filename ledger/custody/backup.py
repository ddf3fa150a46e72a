"""Backs a ledger up while it is in use."""

from pathlib import Path

from foreseal.ledger.custody.copying import Copied, copy_keys, copy_log
from foreseal.ledger.replay import replay
from foreseal.ledger.storage.keyring import Keyring
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused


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
