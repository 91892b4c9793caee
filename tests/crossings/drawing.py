"""How many analyses each test draws. `make crossings` sets VEROSIM_CROSSINGS to a multiple of CI's sample."""

import os

TIMES = int(os.environ.get("VEROSIM_CROSSINGS", "1"))


def seeds(count, first=0):
    return range(first, first + count * TIMES)
