"""Frozen: the bytes of events, of requests to judges and of scores.json.

Released files rest on these. They may gain types and optional fields, and nothing in them changes.
"""
