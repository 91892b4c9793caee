"""Write launches.csv: made-up product launches for the lesson on proportions. No real product is behind them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

LAUNCHES = 120
CHANNEL_REACH = {"email": 0.0, "search": 0.2, "social": 0.35}

rng = np.random.default_rng(1)
launches = pd.DataFrame(
    {
        "budget": rng.integers(20, 201, LAUNCHES),
        "channel": rng.choice(list(CHANNEL_REACH), LAUNCHES),
        "features": rng.integers(2, 11, LAUNCHES),
        "reviews": rng.uniform(2.5, 5, LAUNCHES).round(1),
    }
)
appeal = (
    0.6 * np.log(launches.budget / 100)
    + launches.channel.map(CHANNEL_REACH)
    + 0.04 * (launches.features - 6)
    + 0.3 * (launches.reviews - 4)
)
launches["downloads"] = rng.negative_binomial(12, 12 / (12 + 4000 * np.exp(appeal)))
launches["success"] = rng.binomial(1, expit(2.5 * appeal))
launches.to_csv(Path(__file__).with_name("launches.csv"), index=False)
