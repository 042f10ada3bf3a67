"""Let several runs share a machine."""

import os
import sys


def stop_threads_spinning() -> None:
    """Make the idle threads of torch and NumPy sleep, here and in child processes.

    By default they spin, and two trainings on the same cores then take many times as long as one.
    OpenMP reads its policy only when torch is loaded, so a torch that came first is kept to one
    thread. A policy that the user has set stands.
    """
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # the shortest: 2 ** 4 cycles
    if "OMP_WAIT_POLICY" in os.environ:
        return
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
