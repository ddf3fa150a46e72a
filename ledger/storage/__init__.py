"""Where bytes are kept: the ledger file, snapshot folders and the keys."""
