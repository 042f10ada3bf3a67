"""A GPU host may have only the five libraries that the models are written on."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from oceancast import models


def with_dependencies(*names):
    found, waiting = set(), list(names)
    while waiting:
        found.add(name := canonicalize_name(waiting.pop()))
        for needed in map(Requirement, metadata.requires(name) or ()):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                waiting += {canonicalize_name(needed.name)} - found
    return found


def test_every_module_imports_on_a_bare_gpu_host():
    present = with_dependencies("torch", "numpy", "scipy", "pandas", "xarray") | {"oceancast"}
    absent = [
        package
        for package, sources in metadata.packages_distributions().items()
        if present.isdisjoint(map(canonicalize_name, sources))
    ]
    root = Path(models.__file__).parent
    modules = [
        ".".join(path.relative_to(root).with_suffix("").parts) for path in root.rglob("[!_]*.py")
    ]
    assert "pytest" in absent
    assert "training.loop" in modules
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "\n".join(f"import oceancast.models.{module}" for module in modules)
    subprocess.run([sys.executable, "-c", script], check=True)
