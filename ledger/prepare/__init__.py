"""The first step of a write: from checked rows to events. It may refuse, and stores nothing."""
