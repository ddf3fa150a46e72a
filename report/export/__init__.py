"""Results as files and frames for other programs: tables, and receipts for a mail merge."""
