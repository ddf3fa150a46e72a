"""The ledger's front door: a page for people, and an HTTP API for programs."""
