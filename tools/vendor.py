"""Fetch the bulletin's chart and map libraries and its coastline. It needs npm; users do not.

Run `python tools/vendor.py` after changing a version below, and commit what changes.
"""

import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np

BULLETIN = Path(__file__).parents[1] / "oceancast/products/bulletin"
LIBRARIES = {
    "uplot@1.6.32": {
        "dist/uPlot.iife.min.js": "uplot.js",
        "dist/uPlot.min.css": "uplot.css",
        "LICENSE": "uplot-licence.txt",
    },
    "leaflet@1.9.4": {
        "dist/leaflet.js": "leaflet.js",
        "dist/leaflet.css": "leaflet.css",
        "LICENSE": "leaflet-licence.txt",
    },
}
ATLAS = "world-atlas@2.0.2"  # Natural Earth's 1:10m land, as TopoJSON


def fetch(package: str, *names: str) -> list[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).iterdir())) as archive:
            return [archive.extractfile(f"package/{name}").read() for name in names]


def write_land(topology: dict) -> None:
    """Store each ring in thousandths of a degree, as steps from one point to the next."""
    scale, shift = (np.array(topology["transform"][key]) for key in ("scale", "translate"))
    arcs = [np.cumsum(arc, axis=0) * scale + shift for arc in topology["arcs"]]
    rings, holes = [], []
    for geometry in topology["objects"]["land"]["geometries"]:
        for polygon in geometry["arcs"]:
            for number, parts in enumerate(polygon):
                ring = np.concatenate([arcs[n] if n >= 0 else arcs[~n][::-1] for n in parts])
                ring[:, 0] = np.unwrap(ring[:, 0], period=360)
                if abs(ring[-1, 0] - ring[0, 0]) > 180:  # Antarctica is closed by the pole
                    ring = np.vstack([ring, [ring[-1, 0], -90], [ring[0, 0], -90]])
                rings.append(np.rint(ring * 1000).astype(np.int32))
                holes.append(number > 0)
    steps = np.diff(np.concatenate(rings), axis=0, prepend=np.zeros((1, 2), np.int32))
    sizes = np.array([len(ring) for ring in rings], np.int32)
    np.savez_compressed(BULLETIN / "land.npz", steps=steps.T.copy(), sizes=sizes, holes=holes)


if __name__ == "__main__":
    vendor = BULLETIN / "static/vendor"
    for package, files in LIBRARIES.items():
        for name, content in zip(files.values(), fetch(package, *files), strict=True):
            (vendor / name).write_bytes(content)
    land, licence = fetch(ATLAS, "land-10m.json", "LICENSE")
    (vendor / "world-atlas-licence.txt").write_bytes(licence)
    write_land(json.loads(land))
