"""What a maintainer records: a new ledger, forecasts, imports, corrections and seals."""
