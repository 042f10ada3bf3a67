import pandas as pd

from oceancast.config.alerting import Site
from oceancast.demo.logger import LOGGED_DAYS, write_loggers
from oceancast.demo.sea import Sea
from oceancast.sources.loggers.deployments import join
from oceancast.sources.loggers.exports import read_export


def test_the_demos_deployments_join_into_one_record_with_no_hours_on_deck(tmp_path):
    write_loggers(Sea().physics(), tmp_path)
    exports = [read_export(str(path), Site(name="Pens")) for path in tmp_path.iterdir()]
    means, disputed = join(pd.concat(exports))
    assert (len(means), len(disputed)) == (LOGGED_DAYS, 0)
    assert means.diff().abs().max() < 1
