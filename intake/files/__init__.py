"""Reads tables as people save them, and hands their rows to intake."""
