"""Text whose meaning depends on how it is drawn keeps that meaning in a view."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

CASES = {
    "raised_cents": ("$64<span style='vertical-align: super'>95</span>", "$64^95"),
    "small_cents": ("$<b>64</b><span style='font-size: 60%; position: relative; top: -.5em'>95</span>", "$64^95"),
    "cents_with_a_point": ("$64<small>.95</small>", "$64.95"),
    "digits_of_one_size": ("Call 555<b>0100</b>", "Call 5550100"),
    "number_base": ("731<sub>8</sub>", "731_8"),
    "chemical_formula": ("H<sub>2</sub>O", "H2O"),
    "power": ("Under <math> <msup> <mn>10</mn> <mn>6</mn> </msup> </math> litres", "Under 10^6 litres"),
    "negative_power": ("<math><msup><mn>10</mn><mrow><mo>−</mo><mn>6</mn></mrow></msup></math>", "10^(−6)"),
    "mixed_number": ("<math><mn>2</mn><mfrac><mn>1</mn><mn>4</mn></mfrac></math>", "2 1/4"),
    "fraction_and_root": (
        "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><msqrt><mn>2</mn></msqrt></mfrac></math>",
        "(a+b)/√(2)",
    ),
    "cube_root": ("<math><mroot><mn>27</mn><mn>3</mn></mroot></math>", "27^(1/3)"),
    "letters": ("<ol type=a start=26><li>Fire<li>Flood</ol>", "z. Fire\naa. Flood"),
    "letter_h": ("<ol type=a start=8><li>Hail</ol>", "h. Hail"),
    "roman_numerals": ("<ol style='list-style: upper-roman' start=14><li>Fire</ol>", "XIV. Fire"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_view_and_the_text_keep_the_meaning(agent, show, case):
    markup, expected = CASES[case]
    assert f"\n{expected}\n" in show(f"<div>{markup}</div>")
    assert expected in agent.get_text().replace("\\", "")
