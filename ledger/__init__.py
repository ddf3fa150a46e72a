"""The signed log. `Ledger.writing` in writer.py is the write, and `audit` in replay.py the read."""
