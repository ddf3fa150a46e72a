"""Foreseal's log against libraries that do part of its job. All are whole processes.

python benchmarks/libraries.py
"""

import csv
import sys
from pathlib import Path

BATCH = 10_000


def lines():
    for path in sorted(Path("snapshots/final/events").iterdir()):
        yield path.read_bytes()


def with_eventsourcing():
    """Each row is an event of its question's aggregate, saved in large transactions."""
    from eventsourcing.application import Application
    from eventsourcing.domain import Aggregate, event

    class Question(Aggregate):
        @event("Forecast")
        def forecast(self, forecaster, made, probability):
            pass

    settings = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": "other.db"}
    application, questions = Application(env=settings), {}
    with Path("forecasts.csv").open() as file:
        for number, row in enumerate(csv.DictReader(file), 1):
            name = row.pop("question")
            if name not in questions:
                questions[name] = Question()
            questions[name].forecast(**row)
            if number % BATCH == 0:
                application.save(*questions.values())
    application.save(*questions.values())


def with_pymerkle():
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from pymerkle import SqliteTree

    with SqliteTree("other.db") as tree:
        for block in lines():
            tree.append_entries(block.splitlines())
        Ed25519PrivateKey.generate().sign(tree.get_state())


def pymerkle_proof():
    from pymerkle import SqliteTree

    with SqliteTree("other.db") as tree:
        tree.prove_inclusion(7000)


def log_alone():
    """Stores and hashes ready-made lines as a commit does, with no decoding or admission."""
    from foreseal.ledger.log.checkpoint import Checkpoint
    from foreseal.ledger.log.hashing import PAGE
    from foreseal.ledger.log.keys import PrivateKey
    from foreseal.ledger.log.offload import Hasher
    from foreseal.ledger.log.tree import Tree
    from foreseal.ledger.storage.store import Store

    size = 0
    with Store.creating(Path("other.db")) as store, store.transaction(), Hasher() as hasher:
        for block in lines():
            rows = block.splitlines(keepends=True)
            for start in range(0, len(rows), PAGE):
                page = rows[start : start + PAGE]
                store.add_chunk(size, len(page), chunk := b"".join(page))
                hasher.add(chunk)
                size += len(page)
        pages = hasher.finish()
        store.add_pages(0, pages.roots)
        root = Tree(store.node, lambda _: pages.tail).root(size)
        Checkpoint("example.org/log", size, root).sign(PrivateKey.generate("example.org/log"))


def main():
    import common

    def afresh(job):
        for path in Path().glob("other.db*"):
            path.unlink()
        return common.timed(sys.executable, __file__, job.__name__)

    with common.scratch():
        common.sealed_tournament(common.Shape(10_000))
        Path("big.ledger").rename("small.ledger")
        Path("snapshots").rename("small")
        common.sealed_tournament(common.Shape())

        jobs = {"eventsourcing": lambda: afresh(with_eventsourcing), "import": common.import_afresh}
        common.print_ratios(common.side_by_side(jobs, rounds=2), "eventsourcing")
        jobs = {
            "the log alone": lambda: afresh(log_alone),
            "pymerkle": lambda: afresh(with_pymerkle),
        }
        common.print_ratios(common.side_by_side(jobs), "pymerkle")
        jobs = {
            "receipt, 10,000 forecasts": lambda: common.foreseal("receipt", "small.ledger", 7000),
            "receipt, a million": lambda: common.foreseal("receipt", "big.ledger", 7000),
            "pymerkle, a million": lambda: common.timed(sys.executable, __file__, "pymerkle_proof"),
        }
        common.print_ratios(common.side_by_side(jobs, rounds=5), "receipt, 10,000 forecasts")


globals()[sys.argv[1] if sys.argv[1:] else "main"]()
