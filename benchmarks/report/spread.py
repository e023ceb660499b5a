"""A figure that was taken in several rounds."""

from collections.abc import Collection
from statistics import median


def with_spread(values: Collection[float], spec: str, unit: str = "") -> str:
    """The median, followed by the lowest and the highest value if there are several: `0.54 [0.51 to 0.60]`."""
    middle = f"{median(values):{spec}}{unit}"
    return f"{middle} [{min(values):{spec}} to {max(values):{spec}}]" if len(values) > 1 else middle
