"""One product's forecast at one site, laid out for that site's page and its line in the list."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

from markupsafe import Markup, escape

from oceancast.config.alerting import AREA
from oceancast.products.bulletin import charts, wording
from oceancast.products.bulletin.panel import Risk, SitePanel
from oceancast.products.bulletin.quantity import NOTHING, Quantity
from oceancast.products.bulletin.sections import Section
from oceancast.products.bulletin.sparkline import sparkline

SHOWN_ROWS = 14  # the rest of the table is folded away
CHANCE_CELLS = [f'<td class="p{min(n // 20, 4)}">{escape(wording.chance(n))}' for n in range(101)]


@dataclass(frozen=True)
class SiteOutlook:
    section: Section
    site: SitePanel

    @property
    def quantity(self) -> Quantity:
        return self.section.quantity

    @property
    def is_blind(self) -> bool:
        return self.site.last is None or self.section.is_old(self.site.last.day)

    @property
    def can_judge(self) -> bool:
        """Whether an alert would have been raised, had one been due."""
        has_rule = any(self.site.threshold) or (self.quantity.is_daily and bool(self.site.risks))
        return has_rule and not self.is_blind and not self.section.is_expired

    @cached_property
    def sentence(self) -> str:
        subject = "the water" if self.quantity.is_daily else self.quantity.title.lower()
        subject = "the sea's average" if self.site.name == AREA else subject
        return wording.sentence(self.site, self.section, subject)

    @property
    def coming(self) -> str:
        phrase = wording.coming(self.site, self.section).removeprefix("is ")
        return f"{phrase[0].upper()}{phrase[1:]}."

    @property
    def concern(self) -> int:
        """The highest chance of anything that an alert would tell of, for ranking quiet sites."""
        if self.quantity.is_daily:
            return max((risk.within for risk in self.site.risks), default=0)
        return self.site.risks[0].daily[self.section.coming] if self.site.risks else 0

    @property
    def sparkline(self) -> Markup:
        return sparkline(self.site, self.quantity)

    @property
    def chart(self) -> Markup:
        return charts.forecast_chart(self.site, self.section)

    @property
    def stress_chart(self) -> Markup:
        return charts.stress_chart(self.site, self.section)

    @cached_property
    def record(self) -> tuple[str, Markup] | None:
        """How close the recent forecasts were, in words and as a chart."""
        if (lead := wording.scored_lead(self.site)) is None:
            return None
        words = wording.record(self.site, lead, self.quantity)
        return words, charts.record_chart(self.site, self.section, lead)

    @cached_property
    def errors(self) -> dict[int, float]:
        by_lead = zip(self.section.panel.leads, self.site.errors, strict=False)
        return {lead: error for lead, error in by_lead if error is not None}

    @cached_property
    def has_range(self) -> bool:
        return any(low is not None for low in self.site.water.low)

    @cached_property
    def tabled(self) -> list[Risk]:
        return [risk for risk in self.site.risks if not risk.is_remote]

    @property
    def tables(self) -> list[Markup]:
        """The rows of the first steps, and of the rest. They hold only numbers and dates.

        They are joined here because a template's loop would take most of a large region's time.
        """
        water, section = self.site.water, self.section
        number = _numbers(self.quantity).__getitem__
        heads = _row_heads(self.quantity, self.site.issued, tuple(section.panel.unskilled))
        columns = [heads, [f"<td><b>{number(value)}</b>" for value in water.expected]]
        if self.has_range:
            dash = " to " if min(filter(None, water.low), default=0) < 0 else NOTHING
            ranges = zip(water.low, water.high, strict=True)
            columns.append([f"<td>{number(low)}{dash}{number(high)}" for low, high in ranges])
        if self.site.stress:
            columns.append([f"<td>{number(value)}" for value in self.site.stress.expected])
        columns += [[CHANCE_CELLS[n] for n in risk.daily] for risk in self.tabled]
        rows = list(map("".join, zip(*columns, strict=False)))
        parts = rows[:SHOWN_ROWS], rows[SHOWN_ROWS:]
        return [Markup("\n".join(part)) for part in parts if part]


class _Numbers(dict[float | None, str]):
    """Remembers each value's text: a region's tables repeat a few thousand values."""

    def __init__(self, quantity: Quantity) -> None:
        self.quantity = quantity

    def __missing__(self, value: float | None) -> str:
        return self.setdefault(value, self.quantity.number(value))


_numbers = lru_cache(maxsize=2)(_Numbers)


@lru_cache(maxsize=16)
def _row_heads(quantity: Quantity, issued: date, unskilled: tuple[int, ...]) -> list[str]:
    heads = []
    for lead, day in enumerate(quantity.ahead(issued), 1):
        label = f"{day:%a} {quantity.when(day)}" if quantity.is_daily else f"{day:%b %Y}"
        if lead in unskilled:
            heads.append(f'<tr data-day="{day}" class="unskilled"><th>{label} *</th>')
        else:
            heads.append(f'<tr data-day="{day}"><th>{label}</th>')
    return heads
