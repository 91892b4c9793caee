"""The check `influence`: does a headline's conclusion rest on a few rows? They are left out, and it is made again."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.ranking import by_information
from verosim.arrays import Integers
from verosim.inference.assumptions import INFLUENCE
from verosim.inference.checks import Check
from verosim.kinds.fit import schema
from verosim.kinds.fit.results.task import Done, Worker
from verosim.kinds.fit.results.workload import DRAWN_GROUPS, Workload
from verosim.kinds.modelled import schema as shared


def influence_checks(workload: Workload, done: list[Done], headlines: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Rows of Checks, for the headlines that compare. The statistic is the greatest of Cook's distances."""
    if headlines.empty or len(workload.sample.group_names) > DRAWN_GROUPS:
        return
    outliers = {key: observed.outliers for each in done for key, observed in each.observed.items()}
    claims = headlines[(headlines["position"] == 0) & (headlines["topic"] == "claim")]
    for claim in claims.drop_duplicates("group").itertuples():
        if found := outliers.get((claim.group, claim.model)):
            rows = workload.sample.group_rows()[claim.group]
            sets = (found.rows[: count + 1] for count in range(len(found.rows)))
            decisive = next((each for each in sets if _changes(workload, claim, np.delete(rows, each))), found.rows[:0])
            lines = ", ".join(str(workload.sample.line_of(row)) for row in np.sort(rows[decisive]))
            check = Check(INFLUENCE, found.distance, np.nan, "fail" if lines else "pass", np.nan, 0, lines)
            yield {"group": claim.group, "model": claim.model, **vars(check)}


def _changes(workload: Workload, claim: Any, rows: Integers) -> bool:
    """Whether these rows alone give another answer to whether the claim's interval excludes no effect."""
    alone = {"models": {claim.model: workload.models[claim.model]}, "focus": claim.name, "by": []}
    settings = workload.settings.model_copy(update=alone | {"checks": False, "bootstrap": 0, "average": False})
    own = Workload(settings, workload.sample.take(rows), workload.context, for_pages=False)
    tables = Worker(own, own.tasks[0]).run().tables
    models = by_information(tables.frame(schema.Models), own.sample.trials is not None)
    findings = own.finder(tables.frame(shared.Answers), models).findings()
    return any(each.name == claim.name and each.excludes_null != claim.excludes_null for each in findings.itertuples())
