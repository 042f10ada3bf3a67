import os
import subprocess
import sys

import pytest


def report(program):
    bare = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    environment = bare | {"OMP_DISPLAY_ENV": "true", "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", f"{program}; print(torch.get_num_threads())"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads GNU OpenMP's report")
def test_idle_threads_sleep():
    policy = report("import os, oceancast; os.environ['OMP_DISPLAY_ENV'] = 'verbose'; import torch")
    assert "GOMP_SPINCOUNT = '0'" in policy.stderr


def test_a_torch_that_was_loaded_first_gets_no_threads_to_spin():
    assert report("import torch, oceancast").stdout.split() == ["1"]
