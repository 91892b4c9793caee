"""Cells to columns: numbers, numbers with limits such as `<0.5`, or labels. Whatever is in doubt is an error."""

import datetime
import json
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.factors import THE_REST, make_factor
from verosim.datasets.numerals import EXACT, STORED, Evidence, Numerals, matches
from verosim.datasets.places import place_of
from verosim.errors import InputError
from verosim.language.labels import label_of, number_of, quoted, tidy
from verosim.study.choice import MAX_COUNT
from verosim.study.dataset import Dataset

MAX_LABELS = 200_000

MISSING: tuple[str, ...] = ("", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N")
# A spreadsheet's "not available" in several languages, and what SPSS exports to one for a missing value.
MISSING += ("#N/A", "#N/D", "#NV", "#N/B", "#NULL!", "#¡NULO!", "#NULO!", "#NUL!")
# Among numbers these are gaps too. Among labels, "None" may be a treatment, "Na" sodium and "-" a test's result.
_PLACEHOLDERS = r"[-–—.?_]+|n\.a\.?|s/d|missing"
_GAPS = rf"(?i)^({_PLACEHOLDERS}|na|n/a|nan|null|none|nil)$"
# #DIV/0!, #¿NOMBRE?, LibreOffice's Err:502, and a number too wide for its column.
_ERROR = r"^(#[¡¿]?\p{Lu}[\p{Lu}/0_ ]*[!?]|Err:\d{3}|#{3,})$"
# What plate readers, assays and colony counts write past their range.
_TOO_HIGH = r"(?i)^(>|ove?r|ol$|sat$|satura|t[nm]tc|hi(gh)?$|above|[au]lo?q|undetermined|no c[tq]|incontable)|>$"
_TOO_LOW = r"(?i)^(<|under|undetect|low?$|below|b?l?lo[dq]|b[dl][dlq]$|n\.?d\.?$|not? detect|tr$|tra[cz][ea])|<$"
UNCALCULATED = "\x01uncalculated"
"""Stands for a workbook's formula that has no stored value."""
_AMOUNT = r"[+-]?\d[\d.,]*"
_WITH_UNIT = (
    rf"^(-?([A-Z]{{0,3}}\p{{Sc}}|[A-Z]{{3}}\pZ)\pZ?{_AMOUNT}|{_AMOUNT}(\pZ?[%‰°º\p{{Sc}}]\pL?|\pZ[\pL/²³]+\d?))$"
)
_SENTINELS = (-99.0, -999.0, -9999.0, -99999.0)
_PROBE = 1_000
_WORDS_PER_NUMBER = 4
_MOST_REPORTED = 5


class Limits(NamedTuple):
    """Numbers, some of which are only limits. `signs` holds the codes of `numerals`."""

    values: Floats
    signs: Integers


Column: TypeAlias = Floats | pd.Categorical | Limits


def cell_text(value: Any) -> str:
    """A cell of a workbook, a config or a frame, as text."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return label_of(bool(value))
    if isinstance(value, int | float | np.number):
        return STORED + label_of(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def cells_of(values: Any) -> Floats | pa.ChunkedArray:
    """A pandas column's numbers, or else its texts."""
    # Long identifiers would lose digits as floats.
    if values.dtype.kind == "f" or (
        values.dtype.kind in "iu" and not (values.to_numpy(float, na_value=0) >= MAX_COUNT).any()
    ):
        numbers: Floats = values.to_numpy(dtype=float, na_value=np.nan)
        return numbers
    if isinstance(values.dtype, pd.StringDtype):
        texts = pa.array(values.fillna(""), pa.large_string())
    elif values.dtype == object:
        texts = pa.array(map(cell_text, values), pa.large_string())
    else:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        texts = pa.array(map(cell_text, distinct), pa.large_string()).take(codes)
    return pa.chunked_array(texts) if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])


class Reading:
    """One column, looked at alone. `finish` then takes in what the other columns show of the decimal mark."""

    def __init__(self, name: str, cells: Floats | pa.ChunkedArray, lines: pd.Index, dataset: Dataset) -> None:
        self._name, self._lines, self._dataset = name, lines, dataset
        self._listed = dataset.factors.get(name)
        self._missing = [text for text in (*MISSING, *(dataset.missing or ())) if text not in (self._listed or ())]
        self.evidence = Evidence()
        self._numbers = cells if isinstance(cells, np.ndarray) else None
        if self._numbers is None and self._listed is None:
            self._numbers = self._plain_numbers(cells)
        if self._numbers is None:
            self._look_at(cells)
        elif self._listed is not None:
            self._look_at(cells_of(pd.Series(pd.Categorical(self._numbers))))
            self._numbers = None

    def finish(self, elsewhere: Evidence, point_is_usual: bool) -> Column:
        if self._numbers is not None:
            return self._without_sentinels(self._numbers)
        if (uncalculated := np.asarray(pc.equal(self._texts, UNCALCULATED))).any():
            place = place_of(uncalculated[self._codes], self._lines)
            raise InputError(
                f"{self._name} is a formula that was never calculated {place}. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )
        if not self._is_numeric:
            return self._factor()
        faults = [*self._strays()]
        marks = {}
        for seen in ".,":
            if (doubtful := self._numerals.ambiguous(seen)).any():
                if self._dataset.decimal not in (None, seen) and self.evidence.decimal == {seen}:
                    faults.append(
                        f'{self._first(self._numerals.only[seen])}, with "{seen}" for decimals, though decimal is '
                        f'"{self._dataset.decimal}". So {self._first(doubtful)} could be read both ways. '
                        "Correct those cells, or the setting."
                    )
                elif decimal := self._decimal_mark(seen, elsewhere, point_is_usual):
                    marks[seen] = decimal
                else:
                    faults.append(
                        f'{self._first(doubtful)}, where "{seen}" could mark decimals or thousands. '
                        'Set decimal: "." or decimal: "," on the data set.'
                    )
        if faults:
            raise InputError(*faults)
        values = np.where(self._absent, np.nan, self._numerals.values(marks))[self._codes]
        signs = np.where(self._absent, EXACT, self._numerals.signs).astype(np.int8)[self._codes]
        # Where 99 stands for a missing value, ">99" is still a limit.
        values = np.where(signs == EXACT, self._without_sentinels(np.where(signs == EXACT, values, np.nan)), values)
        return Limits(values, signs) if signs.any() else values

    def words(self) -> pd.Categorical:
        """The cells that hold a word among numbers. The others are missing."""
        if self._numbers is not None or not self._is_numeric:
            return pd.Categorical.from_codes(np.full(len(self._lines), -1, np.int8), [])
        codes, words = pd.factorize(pc.if_else(self._words, self._texts, None).to_pandas())
        return pd.Categorical.from_codes(codes[self._codes], words)

    def _plain_numbers(self, cells: pa.ChunkedArray) -> Floats | None:
        """The common case, without a pattern match for each cell: the first cells show plain numbers."""
        first = pc.utf8_trim_whitespace(cells[:_PROBE]).combine_chunks()
        probe = Numerals(first.filter(pc.invert(pc.is_in(first, pa.array(self._missing)))))
        point_is_decimal = probe.evidence.decimal == {"."} and self._dataset.decimal != ","
        if probe.is_number.all() and (point_is_decimal or not pc.any(pc.match_substring(cells, ".")).as_py()):
            with suppress(pa.ArrowInvalid):
                gaps = pc.is_in(cells, pa.array(self._missing))
                numbers = np.asarray(pc.cast(pc.if_else(gaps, None, cells), pa.float64()))
                if not np.fmax.reduce(numbers, initial=0.0) >= MAX_COUNT:
                    self.evidence = probe.evidence
                    return numbers
        return None

    def _look_at(self, cells: pa.ChunkedArray) -> None:
        first = cells[: MAX_LABELS + 1]
        if len(pc.unique(first)) > MAX_LABELS and not Numerals(first[:_PROBE].combine_chunks()).is_number.any():
            # Tags or time stamps: these are already enough to refuse the column.
            cells = first
        encoded = pc.dictionary_encode(cells.cast(pa.large_string())).combine_chunks()
        self._codes = np.asarray(encoded.indices)
        self._texts = pc.utf8_trim(pc.utf8_trim_whitespace(encoded.dictionary), "\u200b\ufeff")
        self._absent = np.asarray(pc.is_in(pc.utf8_ltrim(self._texts, STORED), pa.array(self._missing)))
        self._is_numeric = False
        if self._listed is not None or len(cells) < len(self._lines):
            return
        self._numerals = Numerals(self._with_limits())
        numbers = self._numerals.is_number & ~self._absent
        self._words = ~numbers & ~self._absent
        self._words[self._words] = ~matches(self._texts.filter(self._words), _GAPS)
        # Either count may be swamped: by many cells of "ND", or by many kinds of remark in a column of 0 and 1.
        counts = np.bincount(self._codes, minlength=len(numbers))
        self._is_numeric = bool(numbers.any()) and bool(
            _WORDS_PER_NUMBER * numbers.sum() >= self._words.sum() or counts[numbers].sum() >= counts[self._words].sum()
        )
        # Where most are whole numbers with more digits than a float holds, they are tags.
        if 2 * matches(self._texts, r"^\x00?\d{16,}$").sum() > numbers.sum():
            self._is_numeric = False
        if self._is_numeric:
            self.evidence = self._numerals.evidence

    def _with_limits(self) -> pa.Array:
        """In a column with no number of its own, a word such as "low" is a label."""
        texts = self._texts
        if self._dataset.limits and Numerals(texts).is_number.any():
            for word, limit in self._dataset.limits.items():
                texts = pc.if_else(pc.equal(texts, word), limit, texts)
        return texts

    def _first(self, chosen: Flags) -> str:
        """The start of a message about the cells that hold the chosen texts."""
        rows = chosen[self._codes]
        text = quoted([tidy(self._texts[int(self._codes[rows.argmax()])].as_py())])
        return f"{self._name} is {text if chosen.sum() == 1 else f'like {text}'} {place_of(rows, self._lines)}"

    def _strays(self) -> list[str]:
        places = np.flatnonzero(self._words)
        groups = [*places[: _MOST_REPORTED - 1, None], places[_MOST_REPORTED - 1 :]]
        return [
            f"{self._first(np.isin(np.arange(len(self._words)), group))}, among numbers. {self._remedy(group[0])}"
            for group in groups
            if len(group)
        ]

    def _remedy(self, place: int) -> str:
        word = self._texts[place : place + 1]
        as_missing = self._as_missing(word[0].as_py())
        is_high = matches(word, _TOO_HIGH)[0]
        if not (is_high or matches(word, _TOO_LOW)[0]):
            return (
                f"Correct it, or if the value is unknown, set {as_missing} on the data set. "
                f"For labels, set factors: {{{self._name}: []}}."
            )
        values = self._numerals.values(dict.fromkeys(".,", self._dataset.decimal or "."))[~self._absent]
        bound = label_of(float(np.nanmax(values) if is_high else np.nanmin(values)))
        limits = self._dataset.limits | {word[0].as_py(): (">" if is_high else "<") + bound}
        return (
            f"If it means too {'high' if is_high else 'low'} to measure, it is a censored value, and leaving it out "
            f"would bias the results: set limits: {json.dumps(limits, ensure_ascii=False)} on the data set, with the "
            f"method's own limit in place of {bound}. If nothing was measured, set {as_missing}."
        )

    def _as_missing(self, text: str) -> str:
        return f"missing: {json.dumps([*(self._dataset.missing or ()), text], ensure_ascii=False)}"

    def _decimal_mark(self, seen: str, elsewhere: Evidence, point_is_usual: bool) -> str | None:
        if self._dataset.decimal:
            return self._dataset.decimal
        if self.evidence.decimal == {seen}:
            return seen
        if (evidence := self.evidence | elsewhere).decimal:
            return self.evidence.decimal_mark(seen) or evidence.decimal_mark(seen)
        return "." if seen == "." and point_is_usual and not self._numerals.run_into_thousands() else None

    def _without_sentinels(self, values: Floats) -> Floats:
        codes = [code for code in map(number_of, self._dataset.missing or ()) if code is not None]
        if codes or self._dataset.missing == []:
            return np.where(np.isin(values, codes), np.nan, values)
        least = np.fmin.reduce(values, initial=0.0)
        # The next value up must be far from it, or it is just the low end of the data.
        if least in _SENTINELS and not ((values > least) & (values < least / 10)).any():
            code = label_of(float(least))
            raise InputError(
                f"{self._name} is {code} {place_of(values == least, self._lines)}, which often stands for a missing "
                f"value. If it does, set missing: [{code}] on the data set; if it is a real value, missing: []."
            )
        return values

    def _factor(self) -> Column:
        if self._absent.all() and self._listed is None:
            return np.full(len(self._codes), np.nan)
        if len(self._texts) > MAX_LABELS:
            raise InputError(
                f"{self._name} has more different labels than the limit of {MAX_LABELS:,}. "
                "Use a coarser column, or one of numbers."
            )
        texts = self._texts.to_pylist()
        labels = [None if absent else tidy(text) or None for text, absent in zip(texts, self._absent, strict=True)]
        if not self._listed or THE_REST in self._listed:
            self._check_labels(labels)
        return make_factor(
            self._name, labels, self._codes, self._lines, self._listed or [], self._dataset.similar_labels
        )

    def _check_labels(self, labels: list[str | None]) -> None:
        unlisted = ~self._absent & ~np.asarray(pc.is_in(self._texts, pa.array(self._listed or [], pa.string())))
        gaps = matches(self._texts, f"(?i)^({_PLACEHOLDERS})$") & unlisted
        gaps = (gaps & ("+" not in labels)) | (matches(self._texts, _ERROR) & unlisted)
        if gaps.any():
            gap = str(labels[gaps.argmax()])
            raise InputError(
                f"{self._first(gaps)}. If that is a missing value, set {self._as_missing(gap)} on the "
                f'data set; if it is a label, factors: {{{self._name}: [..., "{gap}"]}}.'
            )
        amounts = matches(self._texts, _WITH_UNIT) & unlisted
        if self._listed is None and 2 * amounts.sum() > unlisted.sum():
            raise InputError(
                f"{self._first(amounts)}, a number with a unit. Keep only the numbers in the cells. "
                f"If the column holds labels, set factors: {{{self._name}: []}} on the data set."
            )
