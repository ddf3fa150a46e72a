"""Python and both browsers take the same odd signatures, and the site says who signs."""

import base64
import hashlib
from itertools import count, product

import pytest

import foreseal
from foreseal.ledger.log.keys import entrant_point
from foreseal.ledger.log.signing import is_signed
from foreseal.schemas.errors import Invalid
from support import ROOT
from support.entrants import Desk
from support.visitors import InChromium, InFirefox

# The curve of RFC 8032, in affine coordinates.
P, L = 2**255 - 19, 2**252 + 27742317777372353535851937790883648493
D, ZERO = -121665 * pow(121666, -1, P) % P, (0, 1)
JUDGE = """async ([scripts, cases]) => {
  const { verifierOf } = new Function(`${scripts}; return Signatures;`)();
  const judge = ([key, signature, text]) => verifierOf(key)?.(text, signature) ?? "no key";
  return Promise.all(cases.map(judge));
}"""


def add(one, other):
    (x1, y1), (x2, y2) = one, other
    t = D * x1 * x2 * y1 * y2
    return (x1 * y2 + x2 * y1) * pow(1 + t, -1, P) % P, (y1 * y2 + x1 * x2) * pow(1 - t, -1, P) % P


def times(n, point):
    return add(times(n // 2, add(point, point)), point if n % 2 else ZERO) if n else ZERO


def point_at(y):
    """The point with this y and an even x, if there is one."""
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    roots = (pow(square, (P + 3) // 8, P) * by % P for by in (1, pow(2, (P - 1) // 4, P)))
    return next(((P - x if x % 2 else x, y) for x in roots if x * x % P == square), None)


def spelt(point, more=0):
    return ((point[1] | point[0] % 2 << 255) + more).to_bytes(32, "little")


def text_of(data):
    return base64.b64encode(data).decode()


def odd_signatures():
    """By label: a key, a signature, a text, and whether it holds or the key is refused."""
    base = point_at(4 * pow(5, -1, P) % P)
    eighth = point_at(0x7A03AC9277FDC74EC6CC392CFA53202A0F67100D760B3CBA4FD84D3D706A17C7)
    small = [times(n, eighth) for n in range(8)]
    assert len(set(small)) == 8
    a, r = 0xA11CE << 200, 0xB0B << 200
    key, nonce = times(a, base), times(r, base)
    mixed = add(key, eighth)

    def signed(key, nonce, *, a=a, r=r, k_is=None, more=0):
        """Finds a text whose k is `k_is` modulo 8, and signs it as if no point had a small part."""

        def k(text):
            return (
                int.from_bytes(hashlib.sha512(nonce + key + text.encode()).digest(), "little") % L
            )

        text = next(text for text in map(str, count()) if k_is in (None, k(text) % 8))
        s = ((r + k(text) * a) % L + more).to_bytes(32, "little")
        return text_of(key), text_of(nonce + s), text

    A, R = spelt(key), spelt(nonce)
    _, good, text = honest = signed(A, R)
    cases = {"honest": (*honest, True), "another text": (text_of(A), good, "other", False)}
    for more in (L, 2 * L, 8 * L, 1 << 255):
        cases[f"S + {more}"] = *signed(A, R, more=more), False
    for n, part in enumerate(small):
        cases[f"small key {n}"] = *signed(spelt(part), R, a=0, k_is=0), "no key"
        # The equation holds without the cofactor, so only the rule on R refuses it.
        cases[f"small R {n}"] = *signed(spelt(mixed), spelt(part), r=0, k_is=-n % 8), False
    # All hold with the cofactor. Without it, the small parts must cancel.
    for n, k in product(range(8), repeat=2):
        found = signed(spelt(mixed), spelt(add(nonce, small[n])), k_is=k)
        cases[f"mixed key, R with part {n}, k = {k}"] = *found, (n + k) % 8 == 0
    cases["mixed R"] = *signed(A, spelt(add(nonce, eighth))), False
    for more in (0, P, 1 << 255, P + (1 << 255)):
        cases[f"R is zero, + {more}"] = *signed(A, spelt(ZERO, more), r=0), False
        cases[f"the key is zero, + {more}"] = *signed(spelt(ZERO, more), R, a=0), "no key"
    for y in range(2, 19):
        cases[f"a key with y = p + {y}"] = *signed(spelt((0, y), P), R), "no key"
        cases[f"a key with y = {y}, on the curve or not"] = *signed(spelt((0, y)), R), False

    def respellings(text):
        bare = text.rstrip("=")
        spare_bit = bare[:-1] + chr(ord(bare[-1]) + 1) + text[len(bare) :]
        return [spare_bit, bare, f"{text}\n", f" {text}", f"{text}====", text[4:], ""]

    for other in respellings(good):
        cases[f"the signature {other!r}"] = text_of(A), other, text, False
    for other in respellings(text_of(A)):
        cases[f"the key {other!r}"] = other, good, text, "no key"
    return cases


def by_python(key, signature, text):
    try:
        return is_signed(entrant_point(key), signature, text.encode())
    except Invalid:
        return "no key"


@pytest.mark.outside
def test_python_and_both_browsers_accept_the_same_signatures(browser, firefox, tmp_path):
    cases, static = odd_signatures(), ROOT / "report/site/static"
    expected = {label: case[-1] for label, case in cases.items()}
    assert {label: by_python(*case[:3]) for label, case in cases.items()} == expected
    scripts = "".join((static / f"verify-{n}.js").read_text() for n in ("proofs", "signatures"))
    (page := tmp_path / "empty.html").write_text("<!doctype html>")
    with (chromium := InChromium(browser)).context:
        for visitor in (chromium, InFirefox(firefox)):
            visitor.open(page.as_uri())
            said = visitor.run(JUDGE, [scripts, list(cases.values())])
            assert dict(zip(cases, said, strict=True)) == expected, visitor


def test_the_site_says_who_signs_and_each_way_round(ledger, clock, publish, read):
    desk = Desk(ledger)
    for name in ("ada", "paper"):
        foreseal.forecast(ledger, "q", name, 0.5)
    clock.to(2)
    desk.send("ada", "q", 0.6)
    desk.send("bo", "q", 0.7)
    clock.to(3)
    old, new = desk.signers["bo"], desk.join("bo")
    desk.send("bo", "q", 0.8)
    clock.to(5)
    foreseal.resolve(ledger, "q", "Yes", known=clock())
    publish(ledger)
    record = read("site/record.html")
    assert "Their keys signed 3 of 5 scored forecasts" in record.text
    assert ["Unsigned, from before their forecaster enrolled", "1"] in record.rows
    assert ["Signed, and excluded by a correction", "0"] in record.rows
    assert ["Signed by a key that replaced another", "1"] in record.rows
    assert f"A new key for bo Entrant’s key from {old.public} to {new.public}" in record.text
    ada, bo, paper = (read(f"site/forecasters/{id}.html").text for id in ("ada", "bo", "paper"))
    assert "Signs their own forecasts, since 2 Mar" in ada
    assert "replaced" not in ada
    assert "Their key was replaced once, on 3 Mar" in bo
    assert "Has enrolled no key" in paper
