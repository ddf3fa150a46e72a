"""How large a log and its lines may be. It loads nothing, so that reading can start at once."""

MAX_EVENTS = 100_000_000
MAX_LINE = 65_535
