"""What anyone can ask of a ledger or snapshot: boards, days, events and statistics."""
