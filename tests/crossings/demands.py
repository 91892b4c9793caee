"""What must hold of any fit or posterior with a planted truth. Each function is one demand."""

import re

import numpy as np
import pandas as pd
import pytest
from crossings.planting import LABELS, LEVELS, Planted
from crossings.reading import Sentence
from scipy import special

MAX_WORDS = 40
REACH = 2.3
"""A truth may lie so many half-widths of a 95% interval away: 4.5 standard errors, or once in 150,000."""
_SERIES = ("group", "model", "topic", "quantity", "covariate", "measure", "term", "state")
_CURVES = ("cell", "level", "method")
_HEIGHTS = ("estimate", "probability", "density", "observed", "expected", "height", "after")
FACTORS = (*LEVELS, "stage")


def sentences_of(outcome):
    return [Sentence(page.finding, language) for language, page in outcome.pages.items()]


def no_effect(measure):
    return float(measure.endswith("ratio"))


def _value(name, text):
    return text if name in LEVELS else float(text)


def _used_rows(planted: Planted, group):
    rows = planted.table().dropna()
    rows = rows[rows["region"] == group] if group else rows
    rows = rows.loc[rows.index.repeat(rows["times"])] if planted.has("weights") else rows
    return rows.assign(**{name: each for name, each in {"soil": "clay", "dose": 9.0}.items() if name not in rows})


def _covariate_of(row):
    """That of an interaction whose effect changes."""
    return next(name for name in row.subject.split(":") if f"{name} = " not in row.at)


def _corners(row):
    """The signed cells of a finding's comparison, read from findings.csv."""
    name = _covariate_of(row)
    corners = [(1, {name: _value(name, row.level)}), (-1, {name: _value(name, row.baseline)})]
    for setting in filter(None, row.at.split(", ")):
        other, values = setting.split(" = ")
        signed = list(zip((1, -1), values.split(" against "), strict=False))
        corners = [(sign * own, cell | {other: _value(other, text)}) for own, text in signed for sign, cell in corners]
    return corners


@np.errstate(all="ignore")
def true_size(planted, row):
    """Of the comparison that a finding names, with a ratio as its logarithm."""
    rows, total = _used_rows(planted, row.group), 0.0
    for sign, cell in _corners(row):
        at = rows.assign(**cell)
        centres = planted.centres(at) * (planted.means(at) != 0)
        if planted.family == "ordinal":
            total += sign * centres.mean()
        elif row.measure == "odds_ratio":
            total += sign * special.logit(centres).mean()
        elif row.measure == "ratio":
            is_of_margins = planted.structure == "idle crossing" or planted.has("zeros")
            total += sign * (np.log(centres.mean()) if is_of_margins else np.log(centres).mean())
        else:
            total += sign * planted.means(at).mean() * planted.response.mean_per_centre
    return total if np.isnan(row.step) else total * row.step / (float(row.level) - float(row.baseline))


@np.errstate(all="ignore")
def on_axis(row):
    numbers = np.array([row.estimate, row.lower, row.upper])
    return np.log(numbers) if no_effect(row.measure) else numbers


def is_within_reach(truth, estimate, lower, upper):
    if np.isinf(estimate):
        return lower <= truth <= upper
    return estimate - REACH * (estimate - lower) <= truth <= estimate + REACH * (upper - estimate)


def the_headline_is_of_the_planted_effect(planted, outcome):
    for row in outcome.headlines.itertuples() if planted.subject else ():
        assert row.subject == planted.subject or planted.is_faint, row
        if row.measure != "value":
            assert is_within_reach(true_size(planted, row), *on_axis(row)), (true_size(planted, row), row)
        assert row.clear == "true" or planted.is_faint or planted.has("by"), row


def the_values_compared_are_the_true_ones(planted, outcome):
    """To within a good half of a plain effect, or a tenth of the gap between them."""
    if planted.family == "ordinal" or ":" in planted.subject or not planted.subject or planted.is_faint:
        return
    is_median = sentences_of(outcome)[0].says("median")
    factor = planted.response.median_per_centre if is_median else planted.response.mean_per_centre
    for row in outcome.headlines.itertuples():
        for found, (_, cell) in zip((row.at_level, row.at_baseline), _corners(row), strict=True):
            at = _used_rows(planted, row.group).assign(**cell)
            ends = [factor * planted.centres(at, shift).mean() for shift in (-0.6, 0.6)]
            ends, slack = np.multiply(ends, planted.means(at).any()), abs(row.at_level - row.at_baseline) / 10
            assert np.isnan(found) or ends[0] - slack <= found <= ends[1] + slack, (ends, row)


def a_model_without_covariates_gives_the_true_centre(planted, outcome):
    if planted.structure == "constant" and planted.family != "ordinal":
        is_median = sentences_of(outcome)[0].says("median")
        factor = planted.response.median_per_centre if is_median else planted.response.mean_per_centre
        for row in outcome.headlines.itertuples():
            truth = factor * planted.means(_used_rows(planted, row.group)).mean()
            assert is_within_reach(truth, row.estimate, row.lower, row.upper), (truth, row)


def the_commonest_level_is_the_commonest(planted, outcome):
    if planted.structure == "constant" and planted.family == "ordinal" and not planted.has("clusters"):
        for row in outcome.headlines.itertuples():
            shares = _used_rows(planted, row.group)["y"].value_counts(normalize=True)
            assert row.estimate == pytest.approx(shares.max(), abs=1e-4), (shares, row)


def _quoted(outcome, sentence):
    """The finding whose numbers the sentence gives: with several groups, that of the group which it names first."""
    rows = list(outcome.headlines.itertuples())
    named = [row for row in rows if sentence.position(row.group)]
    return rows[0] if len(rows) == 1 else min(named, key=lambda row: sentence.position(row.group), default=None)


def the_sentence_gives_the_numbers_of_findings_csv(planted, outcome):
    for sentence in sentences_of(outcome):
        if not (row := _quoted(outcome, sentence)):
            continue
        assert sentence.gives(row.estimate), (sentence.text, row)
        if row.lower < row.upper:
            assert sentence.interval, sentence.text
            assert all(map(lambda said, limit: said.stands_for(limit), sentence.interval, (row.lower, row.upper))), (
                sentence.text,
                row,
            )
        written = [float(each) for each in re.findall(r"\d+(?:\.\d+)?", f"{row.level} {row.baseline} {row.at}")]
        known = [
            *outcome.headlines[["estimate", "lower", "upper"]].to_numpy().flat,
            row.at_level,
            row.at_baseline,
            row.step,
        ]
        known += [*written, 1, 2, 3, planted.table().dropna()["y"].max()]
        for readings in sentence.numbers:
            assert any(each.stands_for(value) for each in readings for value in known), (sentence.text, readings)


def the_sentence_points_the_true_way(planted, outcome):
    for language, sentence in zip(outcome.pages, sentences_of(outcome), strict=True):
        if not (row := _quoted(outcome, sentence)) or row.measure == "value":
            continue
        for name in row.subject.split(":"):
            assert _label(planted, name, language) in sentence.plain, sentence.text
        if ":" not in row.subject and sentence.verdict != "unclear" and not sentence.says("clearly varies|varía cl"):
            assert sentence.direction == np.sign(row.estimate - no_effect(row.measure)), sentence.text
            if row.subject == planted.subject and not planted.is_faint:
                assert sentence.direction == np.sign(true_size(planted, row)), sentence.text
        if planted.has("by"):
            continue
        if (name := _covariate_of(row)) in FACTORS:
            level, baseline = (sentence.position(_label(planted, each, language)) for each in (row.level, row.baseline))
            assert (level or 0) <= (baseline or 0), sentence.text
        if sentence.says(r"(: |, from |, de )[^(]*\d.*\(") and np.isfinite(row.at_level):
            is_line = sentence.says(", from |, de ")
            pairs = [(row.at_level, row.level), (row.at_baseline, row.baseline)][:: -1 if is_line else 1]
            said = [float(each) for pair in pairs for each in pair[: 1 + is_line]]
            assert sentence.gives(*said), (sentence.text, name, row)


def _label(planted, name, language):
    return LABELS[name][language] if planted.has("labels") and name in LABELS else name


def the_sentence_is_as_sure_as_findings_csv(planted, outcome):
    rows = outcome.headlines
    for sentence in sentences_of(outcome) if (rows["measure"] != "value").all() else ():
        assert (sentence.verdict == "clear") == (rows["clear"] == "true").any(), sentence.text


def a_posterior_gives_the_probability_of_the_true_direction(planted, outcome):
    row = next(outcome.headlines.itertuples())
    for language, page in outcome.pages.items():
        for text in (each for each in page.details if re.match("The probability that|La probabilidad de que", each)):
            sentence = Sentence(text, language)
            assert sentence.direction == np.sign(row.estimate - no_effect(row.measure)), text
            if planted.subject and not planted.is_faint:
                assert sentence.direction == np.sign(true_size(planted, row)), text
                assert min(each.value for each in sentence.numbers[-1]) > 0.975, text


def the_headline_is_one_short_sentence(planted, outcome):
    for page in outcome.pages.values():
        assert len(page.finding.split()) <= MAX_WORDS, page.finding
        assert page.finding[0].isupper() and page.finding.endswith(".") and ". " not in page.finding, page.finding


def no_text_is_garbled(planted, outcome):
    for page in outcome.pages.values():
        for text in (page.finding, page.basis, *page.details, *page.warnings, *page.notes):
            assert not re.search(r"\b(nan|inf|None)\b|[{}]$|  | [,.;)]|\( |\(\)|,,|\.\.", text), text


def no_spanish_word_agrees_with_a_label(planted, outcome):
    """Its gender and number are unknown. So it follows no article, and unless it is quoted, it governs no verb."""
    page, labels = outcome.pages["es"], "|".join(each["es"] for each in LABELS.values())
    for text in (page.finding, page.basis, *page.details, *page.warnings, *page.notes):
        assert not re.search(rf"(?i)\b(el|la|los|las|del|al|una?) «?({labels})", text), text
        assert not re.search(rf"(?<!de )(?<!«)\b({labels}) (es|son|tienen?|varían?)\b", text), text
        assert not re.search(r"\b(de|a) el\b", text), text


def the_headline_agrees_with_the_tables(planted, outcome):
    """Wherever effects.csv or pairs.csv makes the same comparison."""
    effects, pairs = outcome["effects"], outcome["pairs"].rename(columns={"factor": "covariate"})
    pairs = pairs.head(0) if sentences_of(outcome)[0].says("median") else pairs
    effects = effects[(effects["within"] == "") & (effects["subject"] != "hazard")]
    for row in outcome.headlines[outcome.headlines["at"] == ""].itertuples():
        same = pd.concat([effects.rename(columns={"baseline": "against"}), pairs])
        same = same[
            (same["group"] == row.group) & (same["covariate"] == row.subject) & (same["measure"] == row.measure)
        ]
        same = same[(same["level"] == row.level) & (same["against"] == row.baseline) | (same["step"] == row.step)]
        if len(same):
            found = same[["estimate", "lower", "upper"]].to_numpy(float)
            is_same = np.isclose(found, [row.estimate, row.lower, row.upper], 1e-4)
            # Of several levels, effects.csv has intervals that hold one at a time.
            is_single = row.subject in ("soil", "stage") and pairs.empty
            assert is_same[:, : 1 if is_single else 3].all(axis=1).any(), (row, same)


def intervals_hold_their_estimates_and_agree_with_p_values(planted, outcome):
    for name, table in outcome.result.tables.items():
        if not {"estimate", "lower", "upper"} <= set(table) or name == "estimates":
            continue
        slack = 1e-7 * table["estimate"].abs().clip(upper=1e300)
        outside = (table["estimate"] < table["lower"] - slack) | (table["estimate"] > table["upper"] + slack)
        assert not outside.any(), (name, table[outside].to_string())
        if (
            name in ("findings", "effects", "pairs")
            and (column := "p_adjusted" if name == "pairs" else "p_value") in table
        ):
            rows = table.dropna(subset=[column, "lower", "upper"])
            null = rows["measure"].str.endswith("ratio").astype(float) if "measure" in rows else 1
            excludes = (rows["lower"] > null) | (rows["upper"] < null)
            differs = (excludes != (rows[column] < 0.05)) & ((rows[column] - 0.05).abs() > 1e-4)
            assert not differs.any(), (name, rows[differs].to_string())


def _is_drawn(values, plotted, tolerance=1e-6):
    values = values[np.isfinite(values) & (values != 0)]
    return len(values) and np.isclose(values[:, None], plotted, rtol=tolerance, atol=1e-12).any(axis=1).all()


def the_first_figure_draws_a_table(outcome):
    """It holds every estimate of some series in some table. Gives all its coordinates."""
    name = outcome.pages["en"].figure
    assert name in outcome.charts, (name, list(outcome.charts))
    plotted = outcome.plotted(name)
    assert any(_is_drawn(series, plotted) for series in _drawable(outcome)), name
    return plotted


def what_is_drawn_lies_at_the_tables_values(planted, outcome):
    """With one covariate, the figure also passes through the two values that the headline compares."""
    plotted, row = the_first_figure_draws_a_table(outcome), next(outcome.headlines.itertuples())
    if planted.structure in ("two", "several", "line", "logarithm") and not planted.has("censored"):
        compared = np.array([row.at_level, row.at_baseline])
        # A posterior's curve comes from a part of its draws.
        assert np.isnan(compared).all() or _is_drawn(compared, plotted, 1e-6 if planted.kind == "fit" else 0.02), row


def _drawable(outcome):
    for table in (outcome.result.tables | outcome.result.plotting).values():
        keys = [name for name in _SERIES + _CURVES * ("x" in table) if name in table]
        for _, rows in table.groupby([np.zeros(len(table)), *keys]):
            yield from (rows[name].to_numpy(float) for name in _HEIGHTS if name in rows)
            if "probability" in rows:
                yield 1 - rows["probability"].to_numpy(float)


DEMANDS = (
    the_headline_is_of_the_planted_effect,
    the_values_compared_are_the_true_ones,
    a_model_without_covariates_gives_the_true_centre,
    the_commonest_level_is_the_commonest,
    the_sentence_gives_the_numbers_of_findings_csv,
    the_sentence_points_the_true_way,
    the_sentence_is_as_sure_as_findings_csv,
    a_posterior_gives_the_probability_of_the_true_direction,
    the_headline_is_one_short_sentence,
    no_text_is_garbled,
    no_spanish_word_agrees_with_a_label,
    the_headline_agrees_with_the_tables,
    intervals_hold_their_estimates_and_agree_with_p_values,
    what_is_drawn_lies_at_the_tables_values,
)
