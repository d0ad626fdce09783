"""The geometry of the two pictures, in percent, so that they fit any screen and their text keeps its size."""

import math
from dataclasses import dataclass
from datetime import date

from undraft.operations.dashboard.costs import Spending, add_up
from undraft.operations.dashboard.history import Phase, Span
from undraft.rules.units import Cost

_LANES: dict[Phase, str] = {
    "plan": "Planning",
    "implement": "Implementing",
    "ci": "CI",
    "review": "Review",
    "triage": "Reading feedback",
    "other": "Queue and git",
    "paused": "Paused",
    "person": "With you",
}
_IDLE = ("paused", "person")
_COLOURS = 6


@dataclass(frozen=True)
class Bar:
    span: Span
    left: float
    width: float
    is_shortened: bool


@dataclass(frozen=True)
class Lane:
    phase: Phase
    title: str
    bars: list[Bar]

    @property
    def seconds(self) -> float:
        return sum(bar.span.seconds for bar in self.bars)


def draw_lanes(spans: list[Span]) -> list[Lane]:
    """A night spent waiting for a person would squeeze the work into a sliver, so long idle spans are shortened."""
    longest_idle = sum(span.seconds for span in spans if span.phase not in _IDLE) / 5 or math.inf
    lengths = [min(span.seconds, longest_idle) if span.phase in _IDLE else span.seconds for span in spans]
    whole, left, bars = sum(lengths), 0.0, []
    for span, length in zip(spans, lengths, strict=True):
        bars.append(Bar(span, left, 100 * length / whole, length < span.seconds))
        left += bars[-1].width
    lanes = [Lane(phase, title, [bar for bar in bars if bar.span.phase == phase]) for phase, title in _LANES.items()]
    return [lane for lane in lanes if lane.bars]


@dataclass(frozen=True)
class Block:
    repository: str
    cost: Cost
    top: float
    height: float


@dataclass(frozen=True)
class Column:
    day: date
    cost: Cost
    blocks: list[Block]

    @property
    def top(self) -> float:
        return self.blocks[-1].top if self.blocks else 100


@dataclass(frozen=True)
class CostChart:
    columns: list[Column]
    ticks: list[float]
    """Dollars, from the top down. Empty when no cost is known."""
    colours: dict[str, int]
    """The cheapest repositories share the last one."""


def draw_costs(spending: Spending) -> CostChart:
    ticks = _ticks(max(add_up(costs.values()).known_usd for costs in spending.days.values()))
    colours = {name: min(place, _COLOURS) for place, name in enumerate(spending.repositories, 1)}
    columns = []
    for day, costs in spending.days.items():
        top, blocks = 100.0, []
        for name in (name for name in colours if name in costs and costs[name].known_usd > 0):
            height = 100 * costs[name].known_usd / ticks[0]
            top -= height
            blocks.append(Block(name, costs[name], top, height))
        columns.append(Column(day, add_up(costs.values()), blocks))
    return CostChart(columns, ticks, colours)


def _ticks(highest: float) -> list[float]:
    if highest <= 0:
        return []
    power = 10 ** math.floor(math.log10(max(highest / 4, 0.01)))
    step = next(power * factor for factor in (1, 2, 5, 10) if 4 * power * factor >= highest)
    return [step * index for index in range(math.ceil(highest / step), -1, -1)]
