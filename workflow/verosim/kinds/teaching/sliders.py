"""The values at which a slider stops, where even steps would make its small end unusable."""

# Every whole number where one more trial shows, then steps of a few per cent.
_COUNTS = [*range(30), *range(30, 100, 5), *range(100, 300, 10), *range(300, 1000, 50), *range(1000, 10_001, 250)]


def count_stops(least: int, most: int, own: int) -> list[int]:
    return sorted({own, *(each for each in _COUNTS if least <= each <= most)})
