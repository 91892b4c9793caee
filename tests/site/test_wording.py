import math
import tomllib
from string import Formatter
from typing import get_args

import pytest
from verosim.study.base import Language
from verosim.wording.words import CATALOGUES, Words

EN, ES = Words("en"), Words("es")
LANGUAGES = set(get_args(Language))


def plain(text):
    return text.replace("\xa0", " ").replace("\u202f", " ")


def entries(table, path):
    if LANGUAGES & set(table):
        yield path, table
    else:
        for key, inner in table.items():
            yield from entries(inner, f"{path}.{key}")


def fields(sentence):
    forms = sentence.values() if isinstance(sentence, dict) else [sentence]
    return {name for form in forms for _, name, _, _ in Formatter().parse(form) if name} - {"count"}


@pytest.mark.parametrize("file", sorted(CATALOGUES.values()), ids=lambda file: file.stem)
def test_every_entry_is_in_every_language_with_the_same_fields(file):
    for key, entry in entries(tomllib.loads(file.read_text(encoding="utf-8")), file.stem):
        assert set(entry) == LANGUAGES, key
        assert fields(entry["es"]) == fields(entry["en"]), key


@pytest.mark.parametrize(
    ("value", "digits", "english", "spanish"),
    [
        (0.5968072, 7, "0.5968072", "0,5968072"),
        (0.5, 3, "0.5", "0,5"),
        (0.99996, 3, "1", "1"),
        (-12.07944, 4, "−12.08", "−12,08"),
        (1234.56, 3, "1235", "1235"),
        (1234567, 3, "1,234,567", "1 234 567"),
        (12345.678, 7, "12,345.68", "12 345,68"),
        (5.674991e-06, 4, "5.675 × 10⁻⁶", "5,675 × 10⁻⁶"),
        (-9.9999e-300, 2, "−1 × 10⁻²⁹⁹", "−1 × 10⁻²⁹⁹"),
        (1e200, 3, "1 × 10²⁰⁰", "1 × 10²⁰⁰"),
        (-math.inf, 3, "−∞", "−∞"),
        (math.nan, 3, "–", "–"),
    ],
)
def test_numbers(value, digits, english, spanish):
    assert (plain(EN.number(value, digits)), plain(ES.number(value, digits))) == (english, spanish)


def test_a_huge_number_with_fixed_decimals_and_no_negative_zero():
    assert EN.fixed(1e40, 1).startswith("1")
    assert EN.fixed(-0.004, 2) == "0.00"


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ((0.5968, 0.5213, 0.6702), "0.60 (0.52 to 0.67)"),
        ((25.001, 24.99952, 25.00248), "25.0010 (24.9995 to 25.0025)"),
        ((16.88, 2.13, 390.2), "17 (2.1 to 390)"),
        ((4816667.2, 2536703.1, 10880403.9), "4,820,000 (2,540,000 to 10,900,000)"),
        ((0.31, 0.0004, 0.62), "0.31 (0.0004 to 0.62)"),
        ((0.31, -0.0004, 0.62), "0.31 (−0.0004 to 0.62)"),
        ((0.0, 0.0, 0.2646), "0.00 (0.00 to 0.26)"),
        ((math.inf, 3.21987, math.inf), "∞ (3.22 to ∞)"),
        ((2.0e-7, 1.0e-7, 3.5e-7), "2.0 × 10⁻⁷ (1.0 × 10⁻⁷ to 3.5 × 10⁻⁷)"),
        ((0.5, math.nan, math.nan), "0.5"),
    ],
)
def test_an_interval_shows_the_digits_that_its_width_calls_for(values, shown):
    assert plain(EN.interval(*values)) == shown


def test_a_limit_is_never_rounded_onto_no_effect_or_certainty():
    assert EN.alike(0.93, 0.86, 0.9981, landmark=1) == ["0.93", "0.86", "0.998"]
    assert EN.interval(0.9, 0.7, 0.9997, percent=True) == "90% (70% to 99.97%)"


def test_percentages_p_values_and_ticks():
    assert plain(ES.interval(0.5968, 0.5713, 0.6202, percent=True)) == "59,7 % (57,1 % a 62,0 %)"
    assert [plain(ES.p_equals(p)) for p in (0.05, 1e-9)] == ["p = 0,050", "p < 0,001"]
    assert ES.ticks([0.0, 0.25, 0.5]) == ["0,00", "0,25", "0,50"]
    assert EN.ticks([24.999, 25.0, 25.001]) == ["24.999", "25.000", "25.001"]
    assert ES.logarithmic_ticks([0.1, 1.0, 10.0], 0.05, 20) == ["0,1", "1", "10"]
    assert EN.logarithmic_ticks([0.1, 1e3, 1e6], 0.05, 2e6) == ["10⁻¹", "10³", "10⁶"]
    assert EN.span(2001.0, 2008.0) == ["2001", "2008"]


def test_plurals_and_braces_in_values():
    assert ES("fit.comparison.share", model="{x}", count=1) == "«{x}» en 1 grupo"
    assert ES("fit.comparison.share", model="a", count=1_000_000).endswith("grupos")


def test_spanish_lists():
    assert [ES.listed(["a", last]) for last in ("b", "«individuo»", "hielo")] == [
        "a y b",
        "a e «individuo»",
        "a y hielo",
    ]


def test_a_text_falls_back_to_the_language_that_it_has():
    assert [ES.text(each) for each in ({"en": "a", "es": "b"}, {"en": "a"}, "c", None)] == ["b", "a", "c", ""]
