import json
import os
import subprocess
from pathlib import Path

import pytest

import foreseal
from foreseal.schemas.frozen.events import Forecaster
from support import program, require

GOPATH = "/usr/share/gocode"


@pytest.mark.outside
def test_gos_sumdb_accepts_our_checkpoints_and_proofs(ledger):
    require(Path(GOPATH, "src/golang.org/x/mod").is_dir(), "needs golang-golang-x-mod-dev")
    settings = {"GO111MODULE": "off", "GOPATH": GOPATH, "GOPROXY": "off", "CGO_ENABLED": "0"}
    build = [program("go"), "build", "-o", "sumdb", Path(__file__).with_name("sumdb.go")]
    subprocess.run(build, env=os.environ | settings, check=True)
    first = foreseal.seal(ledger, "first")
    with ledger.writing() as draft:
        draft.add([Forecaster(draft.recorded, f"f{n}", "person") for n in range(3100)])
    second = foreseal.seal(ledger, "second", embargo=True)
    (proof,) = json.loads((second.folder / "embargo.json").read_bytes())["consistency"].values()

    def accepts(receipt, hashes):
        words = ["./sumdb", first.key, receipt, (first.folder / "checkpoint").read_bytes(), *hashes]
        return subprocess.run(words, capture_output=True).returncode == 0

    for receipt in foreseal.receipts(ledger, [0, 1023, 1024, 2048, 3072, second.events - 1]):
        assert accepts(bytes(receipt), proof)
    assert not accepts(bytes(receipt), proof[::-1])
    assert not accepts(bytes(receipt).replace(b"index 3", b"index 2"), proof)
