"""Formatting counts, times and thresholds for people to read."""


def counted(count: int, one: str, many: str = "") -> str:
    """Such as "1 box" or "1,200 boxes"."""
    return f"{count:,} {one if count == 1 else many or one + ('es' if one.endswith(('x', 's')) else 's')}"


def clock(seconds: float, exact: bool = False) -> str:
    """Such as 1:02 or 3:01:02, or if `exact`, 0:01:02.500."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    lead = f"{minutes // 60}:{minutes % 60:02}" if exact or minutes >= 60 else str(minutes)
    return f"{lead}:{milliseconds / 1000:06.3f}" if exact else f"{lead}:{milliseconds // 1000:02}"


def duration(seconds: float) -> str:
    """Roughly, for the time that is left."""
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def threshold_words(threshold: float) -> str:
    """With two decimals, or as many as keep it from reading as 0 or 1, where scores crowd."""
    decimals = next((count for count in range(2, 7) if round(threshold, count) not in (0, 1)), 2)
    return f"{threshold:.{decimals}f}"
