"""Turns what people type or upload into checked rows. These checks may grow stricter freely."""
