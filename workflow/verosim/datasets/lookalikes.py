"""Cells such as 1.1 and 1.10, which are one number but may be two plots."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from verosim.arrays import Floats
from verosim.datasets.columns import MAX_LABELS
from verosim.datasets.numerals import STORED, matches
from verosim.datasets.places import place_of

_CODE = r"^\d+[.,]\d*[1-9]0*$"


def lookalike_faults(name: str, cells: Floats | pa.ChunkedArray, lines: pd.Index) -> list[str]:
    """What is wrong with using this column of numbers as labels."""
    # Mostly different values are measurements, and comparing all of those would be slow.
    if isinstance(cells, np.ndarray) or 2 * len(pc.unique(cells[:MAX_LABELS])) > MAX_LABELS:
        return []
    written = pc.unique(cells)
    texts = pc.utf8_ltrim(pc.utf8_trim_whitespace(written), STORED)
    codes = pc.unique(texts.filter(matches(texts, _CODE)))
    numbers = pc.utf8_rtrim(codes, "0")
    counts = pc.value_counts(numbers)
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if not len(repeated):
        return []
    short, long, *_ = sorted(codes.filter(pc.equal(numbers, repeated[0])).to_pylist())
    rows = np.asarray(pc.is_in(cells, written.filter(pc.equal(texts, long))))
    return [
        f'{name} is "{long}" {place_of(rows, lines)}, and elsewhere "{short}". If they are different labels, set '
        f"factors: {{{name}: []}} on the data set; if they are one number, similar_labels: merge."
    ]
