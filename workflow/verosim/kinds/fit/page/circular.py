"""What a page says of angles."""

import numpy as np
import pandas as pd

from verosim.families.support import TURN
from verosim.kinds.fit import schema
from verosim.kinds.fit.page.phrases import Finding, with_interval
from verosim.kinds.fit.report import FitReport


def of_response(fit: FitReport, models: pd.DataFrame) -> Finding | None:
    """The mean direction, if the data show one, where a single distribution describes every row."""
    model = models["model"].iloc[0]
    rows = fit.of_models(models, fit.table(schema.Estimates))
    if not fit.is_circular or fit.settings.by or len(rows) != 2 or (rows["term"] != "").any():
        return None
    words, (direction, concentration) = fit.words, rows.itertuples()
    fields = {
        "response": fit.response,
        "parameter": fit.term(model, concentration.parameter, ""),
        "concentration": with_interval(fit, concentration),
    }
    # An interval that goes all the way round rules out no direction, and so neither the uniform distribution.
    if not direction.upper - direction.lower < TURN:
        return words("fit_responses.circular.no_direction", **fields), []
    degrees = direction._replace(**{key: np.degrees(getattr(direction, key)) for key in ("estimate", "lower", "upper")})
    clause = words("fit_responses.circular.direction", direction=with_interval(fit, direction), **fields)
    return clause, [words("fit_responses.circular.degrees", direction=with_interval(fit, degrees))]
