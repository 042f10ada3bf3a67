"""Hold the networks' contest at a region's loggers, when one is due."""

from datetime import timedelta

from oceancast.alerts.outlooks import observed_sites
from oceancast.alerts.own_water import own_waters
from oceancast.model_store.site_network import last_contest, save_contest
from oceancast.models.site.model import RELEARN_DAYS
from oceancast.storage.runs import Run
from oceancast.variables import PHYSICS


def hold_contest(run: Run) -> None:
    """The first group of loggers teaches the networks, and the winner serves every group."""
    if run.chain is not PHYSICS or not any(site.logger for site in run.region.sites):
        return
    last = last_contest(run.region)
    if last and run.issued < last + timedelta(RELEARN_DAYS):
        return
    water = next(own_waters(run, observed_sites(run)), None)
    if water and water.levels is None:
        from oceancast.models.site.networks import compete

        model = water.model(water.record.days[-1:])
        days = model.record.days
        save_contest(run.region, days[-1].date(), compete(model, len(days)))
