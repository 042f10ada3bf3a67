from contextlib import contextmanager

import torch

from oceancast.models.training.graphs import Graphed


class Recording(list):
    """Stands in for a CUDA graph: work that is queued while it records runs only in a replay."""

    current = None

    def replay(self):
        for work in self:
            work()


@contextmanager
def recording(graph, **_):
    Recording.current = graph
    yield
    Recording.current = None


def test_each_call_takes_effect_once_and_python_runs_twice_for_each_shape(monkeypatch):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Recording)
    monkeypatch.setattr(torch.cuda, "graph", recording)
    called, done = [], []

    def function(tensor):
        called.append(len(tensor))
        queue = Recording() if Recording.current is None else Recording.current
        queue.append(lambda: done.append(tensor.tolist()))
        if Recording.current is None:
            queue.replay()

    graphed = Graphed(function, torch.device("cpu"))
    graphed.replays = True
    values = [[1], [2, 3], [4], [5], [6, 7], [8], [9, 10]]
    given = [torch.tensor(value) for value in values]
    for tensor in given:
        graphed(tensor)
    assert done == values == [tensor.tolist() for tensor in given]
    assert called == [1, 2, 1, 2]
