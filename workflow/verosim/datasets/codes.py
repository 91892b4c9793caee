"""Numbers that are used as labels. They keep their text as typed, and two texts for one number are never pooled."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from verosim.arrays import Floats
from verosim.datasets.columns import MAX_LABELS
from verosim.datasets.factors import as_factor
from verosim.datasets.numerals import STORED, matches
from verosim.datasets.places import place_of
from verosim.language.labels import label_of, number_of

# A sign or zero in front, a zero at the end of the decimals, or an exponent: what a float forgets.
_FORGOTTEN = r"^\+|^-?0\d|^-?\.|\.\d*0$|[eE]"


class Spellings(NamedTuple):
    """What a column's numbers do not tell of its cells."""

    typed: str = ""
    """The texts that their numbers would not give back. One string, as pandas copies a frame's attrs at each step."""
    fault: str = ""
    """Why the column cannot serve as labels."""


def spellings_of(name: str, cells: Floats | pa.ChunkedArray, numbers: Floats, lines: pd.Index) -> Spellings:
    # Mostly different values are measurements, and comparing all of those would be slow.
    if isinstance(cells, np.ndarray) or 2 * len(pc.unique(cells[:MAX_LABELS])) > MAX_LABELS:
        return Spellings()
    encoded = pc.dictionary_encode(cells).combine_chunks()
    codes = np.asarray(encoded.indices)
    values = np.full(len(encoded.dictionary), np.nan)
    values[codes] = numbers
    # The decimal mark, and the .0 that programs add to whole numbers, tell no labels apart.
    texts = pc.replace_substring(pc.utf8_ltrim(pc.utf8_trim_whitespace(encoded.dictionary), STORED), ",", ".")
    texts = pc.replace_substring_regex(texts, r"\.0+$", "")
    typed = np.where(matches(texts, _FORGOTTEN), texts.to_numpy(zero_copy_only=False), "")
    first: dict[float, int] = {}
    for odd in np.flatnonzero(~np.isnan(values)).tolist() if typed.any() else ():
        usual = first.setdefault(values[odd], odd)
        if typed[usual] != typed[odd]:
            usual, odd = sorted((usual, odd), key=typed.__getitem__)
            return Spellings(
                fault=f'{name} is "{texts[odd]}" {place_of(codes == odd, lines)}, and elsewhere "{texts[usual]}". '
                f"If they are different labels, set factors: {{{name}: []}} on the data set; "
                "if they are one number, similar_labels: merge."
            )
    return Spellings(" ".join(typed[at] for value, at in first.items() if typed[at] and number_of(typed[at]) == value))


def as_typed(numbers: Floats, spellings: Spellings) -> Floats | pd.Categorical:
    """Labels, or the same numbers where those already give back the cells' text."""
    if not spellings.typed:
        return numbers
    return as_factor(numbers).rename_categories({label_of(float(text)): text for text in spellings.typed.split()})
