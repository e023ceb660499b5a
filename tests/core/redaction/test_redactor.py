"""Masking secrets in text, however they are spelt."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabyard.core.redaction.redactor import MASK, Redactor
from tabyard.core.untrusted_text import redacting, shorten

pytestmark = pytest.mark.unit

SPELLINGS = {
    "plain": str,
    "url": lambda secret: quote(secret, safe=""),
    "url-in-lower-case": lambda secret: quote(secret).lower(),
    "url-twice": lambda secret: quote(quote(secret)),
    "form": quote_plus,
    "form-in-a-url": lambda secret: quote(quote_plus(secret)),
    "html": html.escape,
    "json": lambda secret: json.dumps(secret)[1:-1],
    "json-unescaped": lambda secret: json.dumps(secret, ensure_ascii=False)[1:-1],
    "base64": lambda secret: base64.b64encode(secret.encode()).decode().rstrip("="),
}
middles = st.text(" !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~abcXYZ019éßİ中😀", min_size=1, max_size=12)
secrets = middles.map(lambda middle: f"Qx7v{middle}Zp9m")


def masking(*values):
    redactor = Redactor()
    for value in values:
        redactor.add(value)
    return redactor


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(secret=secrets)
def test_each_spelling_is_masked_and_nothing_else(spelling, secret):
    spelled = SPELLINGS[spelling](secret)
    assert masking(secret).redact(f"a «{spelled}» b {spelled}") == f"a «{MASK}» b {MASK}"


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(secret=secrets)
def test_a_typed_password_is_masked_in_each_spelling(spelling, secret):
    redactor = Redactor()
    redactor.remember(secret)
    assert redactor.redact(f"a «{SPELLINGS[spelling](secret)}» b") == f"a «{MASK}» b"


@given(secrets, st.integers(1, 8))
def test_a_guess_at_its_start_is_not_confirmed(secret, kept):
    assert masking(secret).redact(f"a {secret[:kept]}…") == f"a {secret[:kept]}…"


@given(secrets, st.integers(1, 30))
def test_text_is_masked_before_it_is_cut(secret, most):
    with redacting(masking(secret).redact):
        assert shorten(f"a {secret}" + "." * 30, most) == shorten(f"a {MASK}" + "." * 30, most)


def test_a_crafted_password_cannot_make_the_search_endless():
    redactor = Redactor()
    redactor.remember("_ \\" * 40 + "x")
    assert redactor.redact(text := "_" * 500 + "\\" * 500) == text


@given(secrets, st.text("abc %&\\•…", max_size=30))
def test_other_text_is_left_alone(secret, text):
    assert masking(secret).redact(text) == text


def test_a_secret_inside_a_longer_one_and_in_containers():
    cleaned = masking("pass1", "pass1-and-more").redact({"PASS1": ["pass1-and-more", 7, None]})
    assert cleaned == {MASK: [MASK, 7, None]}


@pytest.mark.parametrize("secret", ["Qx7vKd Zp9mWb\n", " Qx7vKd Zp9mWb ", "Qx7vKd  Zp9mWb", "Qx7vKd\r\nZp9mWb"])
def test_a_secret_whose_white_space_the_page_folds(secret):
    """A secret read from a file often ends in a line break, which a field drops."""
    assert "Zp9mWb" not in masking(secret).redact("Your key is Qx7vKd Zp9mWb.")


def test_configured_secrets_are_not_pushed_out_by_typed_ones():
    redactor = Redactor(masking("Qx7vKd"))
    for number in range(210):
        redactor.remember(f"t{number:03}")
    assert redactor.redact("Qx7vKd t209") == f"{MASK} {MASK}"


@pytest.mark.parametrize(
    "text",
    [
        "http://shop.test/me?u=ada&p=admin",
        "http://shop.test/me?p=admin&u=ada",
        "http://shop.test/#p=admin",
        "http://shop.test/in?next=%2Fme%3Fp%3Dadmin%26u%3Dada",
        "http://ada:admin@shop.test/",
        "p=admin&u=ada",
        'type "admin" into e4',
        '{"Password": "admin"}',
    ],
)
def test_a_short_password_is_masked_where_it_is_a_whole_value(text):
    redactor = Redactor()
    redactor.remember_password("admin")
    assert redactor.redact(text) == text.replace("admin", MASK)


@pytest.mark.parametrize(
    "text",
    [
        "http://shop.test/admin/?next=/admin/&tab=administration",
        "# admin",
        '[admin](e3) e4 button "admin" e5 textbox "User" = "admin"',
        '{"role": "admin"}',
        "text=admin",
        "admin",
    ],
)
def test_a_short_password_does_not_garble_a_page(text):
    redactor = Redactor()
    redactor.remember_password("admin")
    assert redactor.redact(text) == text


def test_another_process_takes_up_what_was_remembered():
    first, second = Redactor(), Redactor()
    first.remember("word")
    first.remember_password("admin")
    first.remember_sensitive("9", "digit")
    second.restore(json.loads(json.dumps(first.export())))
    assert second.redact_record("word /admin/?p=admin&digit=9&page=9") == f"{MASK} /admin/?p={MASK}&digit={MASK}&page=9"
