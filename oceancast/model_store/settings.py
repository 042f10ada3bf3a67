"""All that a model is trained for, beside its data. A change calls for a new one."""

from oceancast.config.region import Colour
from oceancast.fingerprint import fingerprint
from oceancast.model_store.triples import read_triples
from oceancast.models import RECIPE_VERSIONS
from oceancast.models.knowledge.graph import Triple
from oceancast.storage.runs import Run
from oceancast.storage.weather import learnable_weather


def model_settings(run: Run) -> str:
    recipe, effort = RECIPE_VERSIONS[run.chain.step], run.region.section(run.chain).effort
    places = dict(run.archive.contents(run.snapshot).space.sizes)
    inputs = [*run.variables, *learnable_weather(run)]
    return fingerprint(recipe, run.archive.name, places, inputs, effort, extra_triples(run))


def extra_triples(run: Run) -> tuple[Triple, ...]:
    section = run.region.section(run.chain)
    return read_triples(section.triples) if isinstance(section, Colour) and section.triples else ()
