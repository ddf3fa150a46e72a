"""Allowances, counted by the period."""

from types import SimpleNamespace

import pytest

from foreseal.schemas.errors import Refused
from foreseal.server.limits import Allowance


def test_a_use_counts_in_its_own_period_and_no_other(monkeypatch):
    clock = SimpleNamespace(time=lambda: 70)
    monkeypatch.setattr("foreseal.server.limits.time", clock)
    allowance = Allowance(2, 60, "Used up.")
    allowance.use("ada", 2)
    with pytest.raises(Refused, match="50 seconds"):
        allowance.require("ada")
    clock.time = lambda: 120
    allowance.use("ada")
    allowance.spend("ada")
    with pytest.raises(Refused, match="60 seconds"):
        allowance.require("ada")
