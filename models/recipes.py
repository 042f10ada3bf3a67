"""Every choice that differs between daily and monthly forecasts."""

from dataclasses import dataclass

from oceancast.models.data import cycles
from oceancast.models.knowledge.graph import Triple
from oceancast.models.members import daily_features, monthly_features
from oceancast.models.members.baselines import CLIMATOLOGY, DAMPED, PERSISTENCE
from oceancast.models.members.coarse import OnBlocks
from oceancast.models.members.linear import Linear
from oceancast.models.members.member import Member
from oceancast.models.members.unloaded import DailyNetwork, NeuralResponse
from oceancast.models.members.weather.member import WithWeather
from oceancast.models.members.weather.ridge import RidgeResponse
from oceancast.steps import Step
from oceancast.variables import COLOUR, PHYSICS

BASELINES = CLIMATOLOGY, PERSISTENCE, DAMPED


@dataclass(frozen=True)
class Recipe:
    cycle: cycles.Cycle
    horizon: int
    history_steps: int  # the most that a forecast reads, the start included
    members: tuple[Member, ...]
    # A hindcast of a larger sea is scored at a sample, so that members without weight run only
    # there. Members that read whole maps would just run twice.
    scored_cells: int | None = None
    on_maps_only: tuple[str, ...] = ()  # members that a table of sites must do without
    gives_terciles: bool = False
    # A few held-out steps may be unusually calm or wild, where the whole record knows better.
    rescales_errors: bool = False

    @property
    def step(self) -> Step:
        return self.cycle.step


DAILY = Recipe(
    cycles.DAILY,
    PHYSICS.horizon,
    history_steps=daily_features.HISTORY,
    members=(
        *BASELINES,
        WithWeather(daily_features.LINEAR, RidgeResponse()),
        WithWeather(DailyNetwork("gru-ekan"), NeuralResponse(seed=0)),
        WithWeather(DailyNetwork("kd4sp"), NeuralResponse(seed=1)),
    ),
    scored_cells=256,
)
MONTHLY_LINEAR = Linear(
    monthly_features.features, penalty=0.06, local_penalty=1, growth=2, pooling=4, years_needed=3
)


def recipe_for(step: Step, triples: tuple[Triple, ...] = ()) -> Recipe:
    """`triples` are added to the knowledge graph of a monthly recipe."""
    if step is Step.DAY:
        return DAILY
    from oceancast.models.members.okg_convgru.cell_head import WithCellHead
    from oceancast.models.members.okg_convgru.member import OKGMember

    return Recipe(
        cycles.MONTHLY,
        COLOUR.horizon,
        history_steps=13,
        members=(*BASELINES, OnBlocks(MONTHLY_LINEAR), WithCellHead(OnBlocks(OKGMember(triples)))),
        on_maps_only=("okg-convgru",),
        gives_terciles=True,
        rescales_errors=True,
    )
