"""Turns what people type or upload into events. These checks may grow stricter freely."""
