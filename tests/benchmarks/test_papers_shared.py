import numpy as np
import pandas as pd
import pytest

from benchmarks.papers.command import markdown
from benchmarks.papers.results import Results, digest, training_summary
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.loop import Epoch, TrainingReport


def test_a_run_is_resumed_after_a_kill_and_then_never_repeated(tmp_path):
    resumed = []

    def run(resume, on_checkpoint):
        resumed.append(resume and resume.metadata["step"])
        if resume is None:
            on_checkpoint(Checkpoint(metadata={"step": 7}))
            raise KeyboardInterrupt
        return Checkpoint({"errors": np.arange(3.0)})

    with pytest.raises(KeyboardInterrupt):
        Results(tmp_path).get("GRU, seed 1", {"steps": 10}, run)
    for _ in range(2):
        result = Results(tmp_path).get("GRU, seed 1", {"steps": 10}, run)
        assert result.arrays["errors"].tolist() == [0, 1, 2]
    assert resumed == [None, 7]


def test_other_data_gets_a_run_of_its_own(tmp_path):
    for values in (np.zeros(3), np.ones(3)):
        result = Results(tmp_path).get(
            "a", digest(values), lambda v=values, **_: Checkpoint({"v": v})
        )
        assert (result.arrays["v"] == values).all()


@pytest.mark.parametrize(("last", "converged"), [(0.495, True), (0.45, False)])
def test_a_run_still_gaining_has_not_converged(last, converged):
    rounds = [Epoch(step, loss, 0) for step, loss in enumerate([1, 0.6, 0.5, last])]
    assert training_summary(TrainingReport(rounds, "steps"))["converged"] is converged


def test_markdown_keeps_a_named_index_and_its_cells_apart():
    table = pd.DataFrame({"mse": [0.12345, np.nan]}, pd.Index(["a|b", "c"], name="model"))
    assert markdown(table) == "| model | mse |\n| --- | --- |\n| a\\|b | 0.123 |\n| c |  |"
