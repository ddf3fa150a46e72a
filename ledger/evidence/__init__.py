"""Evidence from outside the organiser: receipts, timestamps and witnesses."""
