"""The rule for what is sensitive, on model-labelled fields and URLs. Every value in them is a dummy."""

import json
from pathlib import Path

import pytest

from tabyard.core.redaction.redactor import MASK, Redactor
from tabyard.core.redaction.sensitive_values import kind_of

pytestmark = pytest.mark.unit

CASES = list(map(json.loads, Path(__file__).with_name("sensitive_cases.jsonl").read_text("utf-8").splitlines()))


def is_right(case):
    if "url" in case:
        cleaned = Redactor().redact_record(case["url"])
        return case["token"] not in cleaned if "token" in case else cleaned == case["url"]
    names = [case.get("label", ""), case.get("name", "")]
    return bool(kind_of(names, case.get("value", "x"), case.get("autocomplete", ""))) == case["sensitive"]


def test_only_the_known_misses_are_judged_wrongly():
    assert [case for case in CASES if not is_right(case)] == [case for case in CASES if case.get("known_miss")]


@pytest.mark.parametrize(
    ("label", "value", "is_sensitive"),
    [("Turvaluku", "737", True), ("Platnost do", "11/39", True), ("Quantity", "737", False), ("PLZ", "1010", False)],
)
def test_a_field_beside_a_cards_number_is_known_by_its_value(label, value, is_sensitive):
    assert bool(kind_of([label], value, is_beside_card=True)) == is_sensitive
    assert kind_of([label], value) is None


@pytest.mark.parametrize(
    "text", ["Total: $737.00", "| Boeing 737 | 737 |", '{"price": "737"}', "/orders/737?price=7.37"]
)
def test_a_security_code_blanks_no_other_number(text):
    redactor = Redactor()
    redactor.remember_sensitive("737", "c")
    assert redactor.redact_record(f"{text}\n/pay?c=737\nCVC: 737") == f"{text}\n/pay?c={MASK}\nCVC: {MASK}"


def test_what_is_sensitive_only_in_records_stays_in_replies():
    redactor = Redactor()
    redactor.remember_sensitive("918273")
    assert redactor.redact(text := "Order 918273, /reset?token=Dummy0Token") == text
    assert redactor.redact_record(text) == f"Order {MASK}, /reset?token={MASK}"


@pytest.mark.parametrize("verb", ["choose", "Chose"])
def test_a_sensitive_choice_is_masked_in_an_instruction_and_in_its_report(verb):
    redactor = Redactor()
    redactor.remember_password("owl")
    for value, field in (("11", "Expiry month"), ("owl", "Animal")):
        line = f'{verb} "{value}" in e2 select "{field}".'
        assert redactor.redact_record(line) == line.replace(value, MASK)
