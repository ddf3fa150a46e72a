from pathlib import Path

import foreseal


def test_every_receipt_in_a_folder_is_checked(ledger, run):
    sent = [foreseal.forecast(ledger, "q", "ada", share / 20).first for share in range(1, 11)]
    run("receipt", ledger.path, sent[0], "--through", sent[-1], "--out", "mine")
    words = "check-receipt", "mine", "--key", foreseal.public_key(ledger), "--against", ledger.path
    said = run(*words).stdout
    places = [said.index(f"Event {index}:") for index in sent]
    assert places == sorted(places)

    (path := Path(f"mine/ada-{sent[4]}.tlog-proof")).write_bytes(path.read_bytes()[:-9])
    assert path.name in run(*words, status=1).stderr
    for path in Path("mine").iterdir():
        path.unlink()
    assert "no .tlog-proof file" in run(*words, status=1).stderr
