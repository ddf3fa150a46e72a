"""What an organiser records: a new ledger, forecasts, imports, corrections and seals."""
