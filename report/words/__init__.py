"""Figures and sentences that the terminal, exports and the site share."""
