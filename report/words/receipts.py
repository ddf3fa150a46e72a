"""What a receipt that has been checked says."""

from collections.abc import Iterator, Mapping, Sequence

from foreseal.ledger.evidence.receipts import Receipt
from foreseal.ledger.log.proofs import Proof
from foreseal.report.words.forecasts import plain_words
from foreseal.report.words.text import harmless
from foreseal.schemas.frozen.events import Forecast, Question


def checked_words(
    held: Sequence[Receipt], questions: Mapping[str, Question] | None
) -> Iterator[str]:
    """Each event in words and as it was signed. Without a log's questions, it uses those proved."""
    if questions is None:
        questions = {r.event.id: r.event for r in held if isinstance(r.event, Question)}
    about = {getattr(r.event, "question", None) for r in held}
    yield f"The receipt is good. {held[0].checkpoint.origin} signed:"
    for receipt in held:
        event = receipt.event
        if isinstance(event, Question) and event.id in about:
            continue
        question = questions.get(getattr(event, "question", ""))
        yield harmless(plain_words(event, question))
        yield f"  Event {receipt.index}: {(Proof.parse(receipt.data).extra or b'').decode()}"
        if isinstance(event, Forecast) and event.ppb and not question:
            yield "  --against names the options."
