"""From rounds of samples to a row's verdict."""

from dataclasses import dataclass, field
from statistics import median, quantiles

from .contestants import FROND, LIMIT, Contestant
from .measure import Round
from .rows import Row

_LEAST_OF_LIMIT = 0.5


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
    yardsticks: list[str] = field(default_factory=list)
    over_limit: float | None = None
    """frond's time as a multiple of one plain send's."""
    met: bool | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def _compare(result: Result, peers: list[str]) -> None:
    """Rank peers by paired ratio: their own medians may stem from different core placements."""
    frond = result.samples[FROND]
    ratios = {
        peer: [theirs / ours for theirs, ours in zip(result.samples[peer], frond, strict=False)]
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


def _compare_with_limit(result: Result) -> None:
    """The limit is its best sample, so that noise there cannot flatter frond."""
    limit = min(result.samples[LIMIT])
    fastest = min(result.medians, key=result.medians.__getitem__)
    if result.medians[fastest] < _LEAST_OF_LIMIT * limit:
        result.error = f"{fastest} beat one plain send, so its bytes did not cross the links"
    elif FROND in result.medians:
        result.over_limit = result.medians[FROND] / limit
        if result.row.limit_goal is not None:
            result.met = result.over_limit <= result.row.limit_goal


def summarize(row: Row, contestants: list[Contestant], rounds: list[Round]) -> Result:
    """Compare frond with the peer that does best against it, and with the goal."""
    result = Result(row, unit=next(iter(rounds[0].values())).unit)
    for name in rounds[0]:
        result.samples[name] = [taken[name].value for taken in rounds if name in taken]
    result.medians = {name: median(values) for name, values in result.samples.items()}
    result.yardsticks = [each.name for each in contestants if each.is_yardstick]
    if LIMIT in result.samples:
        _compare_with_limit(result)
    peers = [name for name in result.samples if name not in (FROND, *result.yardsticks)]
    result.best_peer = min(peers, key=result.medians.__getitem__) if peers else None
    if FROND not in result.samples:
        return result
    if row.ceiling is not None:
        result.met = result.medians[FROND] <= row.ceiling
    elif peers and min(result.samples[FROND]) > 0:
        _compare(result, peers)
    return result
