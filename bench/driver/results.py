"""From rounds of samples to a row's verdict."""

from dataclasses import dataclass, field
from statistics import median, quantiles

from .contestants import FROND
from .measure import Round
from .rows import Row


@dataclass
class Result:
    """What a row showed. A figure is None where its contestants did not run."""

    row: Row
    unit: str = ""
    samples: dict[str, list[float]] = field(default_factory=dict)
    """Each contestant's costs, in the order of the rounds."""
    medians: dict[str, float] = field(default_factory=dict)
    best_peer: str | None = None
    ratio: float | None = None
    spread: tuple[float, float] | None = None
    """The lower and upper quartiles of the paired ratios."""
    met: bool | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def _compare(result: Result, peers: list[str]) -> None:
    """Rank peers by paired ratio: their own medians may stem from different core placements."""
    frond = result.samples[FROND]
    ratios = {
        peer: [theirs / ours for theirs, ours in zip(result.samples[peer], frond, strict=True)]
        for peer in peers
    }
    result.best_peer = min(peers, key=lambda peer: median(ratios[peer]))
    paired = ratios[result.best_peer]
    result.ratio = median(paired)
    if len(paired) > 1:
        lower, _, upper = quantiles(paired, method="inclusive")
        result.spread = (lower, upper)
    if result.row.goal is not None:
        result.met = result.ratio >= result.row.goal


def summarize(row: Row, rounds: list[Round]) -> Result:
    """Compare frond with the peer that does best against it, and with the goal."""
    result = Result(row, unit=next(iter(rounds[0].values())).unit)
    result.samples = {name: [taken[name].value for taken in rounds] for name in rounds[0]}
    result.medians = {name: median(values) for name, values in result.samples.items()}
    peers = [name for name in result.samples if name != FROND]
    result.best_peer = min(peers, key=result.medians.__getitem__) if peers else None
    if FROND not in result.samples:
        return result
    if row.ceiling is not None:
        result.met = result.medians[FROND] <= row.ceiling
    elif peers and min(result.samples[FROND]) > 0:
        _compare(result, peers)
    return result
