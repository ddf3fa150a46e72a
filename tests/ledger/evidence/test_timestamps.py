import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

import foreseal
from foreseal.ledger.evidence.tokens import Token, read_roots
from support import day, require, shared
from support.authority import authority, openssl
from support.forging import take_over


@pytest.fixture
def tsa(tmp_path):
    with authority(tmp_path / "invented") as server:
        yield server


@pytest.mark.parametrize("name", ["sha256", "sha512", "no-embedded-cert"])
def test_sigstores_responses_verify(name):
    folder = shared("vectors/rfc3161")
    data = (folder / f"response-{name}.tsr").read_bytes()
    stamp = Token.open(data, b"hello").read(read_roots(folder / "ts_chain.pem"))
    assert stamp.checked and stamp.time.startswith("2025-0")
    with pytest.raises(foreseal.Invalid, match="other text"):
        Token.open(data, b"hullo")


@pytest.mark.parametrize("encoding", [Encoding.PEM, Encoding.DER])
def test_digicerts_response_verifies_although_its_certificates_are_out_of_order(encoding):
    data = shared("vectors/rfc3161/digicert.tsr").read_bytes()
    message = b"4b7b4e39f12b8c725e6e603e6d4422500316df94211070682ef10260ff5759ef"
    system = Path("/etc/ssl/certs/DigiCert_Assured_ID_Root_CA.pem")
    require(system.exists(), "needs the system's DigiCert root")
    Path("root").write_bytes(read_roots(system)[0].public_bytes(encoding))
    stamp = Token.open(data, message).read(read_roots("root"))
    assert stamp.checked and stamp.time.startswith("2025-03-24") and "DigiCert" in stamp.authority
    assert (
        not Token.open(data, message)
        .read(read_roots(shared("vectors/rfc3161/ts_chain.pem")))
        .checked
    )
    assert not Token.open(data[:-1] + b"0", message).read(read_roots("root")).checked


@pytest.mark.outside
def test_a_later_snapshot_carries_the_token_and_the_date_exposes_a_rebuild(ledger, clock, tsa, run):
    shutil.copy(ledger, "old")
    foreseal.forecast(ledger, "q", "A", 0.1)
    early = foreseal.seal(ledger, "early", timestamp=tsa.url, timestamp_root=tsa.root)
    Path("text").write_text((early.folder / "checkpoint").read_text().split("\n\n")[0] + "\n")
    check = f"ts -verify -data text -in {early.folder}/checkpoint.tsr -CAfile {tsa.root}"
    assert b"OK" in openssl(".", check)
    ledger.confirm_clock, clock.now = True, datetime.now(UTC) + timedelta(hours=1)
    foreseal.resolve(ledger, "q", "Yes", known="now")
    final = foreseal.seal(ledger, "final")
    shown = run("verify", final.folder, "--timestamp-root", tsa.root, "--json").json
    assert shown["claims"]["vouched_before_known"] == 1
    assert any("authority CN=invented" in sentence for sentence in shown["proved"])
    assert foreseal.verify(final.folder).claims.vouched_before_known == 0

    # The outcome was known in March 2026, and no authority will date anything then.
    rebuilt = take_over(ledger, "old")
    clock.to(1)
    foreseal.forecast(rebuilt, "q", "A", 0.99)
    forged = foreseal.seal(rebuilt, "early", out="forged", timestamp=tsa.url)
    clock.to(9)
    foreseal.resolve(rebuilt, "q", "Yes", known=day(8))
    claims = foreseal.verify(rebuilt, timestamp_root=tsa.root).claims
    assert (claims.sealed_before_known, claims.vouched_before_known) == (1, 0)
    shutil.copy(early.folder / "checkpoint.tsr", forged.folder)
    assert "checkpoint.tsr: the token is for some other" in str(*foreseal.verify("forged").problems)


@pytest.mark.outside
@pytest.mark.parametrize("reply", [(503, b""), (200, b"<html>"), (200, bytes(50_000))], ids=len)
def test_an_authority_that_is_down_loses_no_seal(ledger, tsa, reply):
    tsa.reply = reply
    with pytest.raises(foreseal.ForesealError, match="The seal stands"):
        foreseal.seal(ledger, "s", timestamp=tsa.url)
    assert foreseal.verify("snapshots/s")
    tsa.reply = None
    for _ in range(2):
        assert not foreseal.seal(ledger, "s", timestamp=tsa.url).new
    assert len(foreseal.load(ledger).state.attestations) == 1


@pytest.mark.outside
def test_only_the_users_root_is_trusted_even_under_embargo(ledger, tsa, tmp_path, run):
    folder = foreseal.seal(ledger, "s", embargo=True).folder
    run("timestamp", folder, tsa.url)
    assert (
        "says the authority" in run("verify", folder, "--timestamp-root", tsa.root, status=3).output
    )
    with authority(tmp_path / "other") as other:
        assert "no timestamp chains" in str(
            *foreseal.verify(folder, timestamp_root=other.root).problems
        )
    token = (folder / "checkpoint.tsr").read_bytes()
    (folder / "checkpoint.tsr").write_bytes(token[:-1] + bytes([token[-1] ^ 1]))
    assert foreseal.verify(folder, timestamp_root=tsa.root).status == "failed"
