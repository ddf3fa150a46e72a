"""The entrant's page in a real browser: finding a question, and where a fault is told."""

import pytest

import foreseal

pytestmark = pytest.mark.outside


def test_a_fault_is_told_across_the_whole_row_of_its_field(ada):
    ada.turn_to("mayor")
    ada.type("Crus", "seventy")
    ada.sees("Type a percentage")
    row = ada.page.locator(".field").first
    assert row.locator(".hint.bad").bounding_box()["width"] == row.bounding_box()["width"]


def test_search_ignores_accents_as_the_sites_does(cup, ada):
    for town in ("Tromsø", "Łódź", "Malmö", "Gießen"):
        foreseal.question(cup.ledger, f"Snow in {town}?", opens="now")
    ada.page.reload()
    ada.sees("Gießen")
    for typed, town in [("tromso", "Tromsø"), ("LODZ snow", "Łódź"), ("malmo", "Malmö")]:
        ada.page.get_by_label("Search the questions").fill(typed)
        assert ada.page.locator(".rows .title").all_inner_texts() == [f"Snow in {town}?"]
