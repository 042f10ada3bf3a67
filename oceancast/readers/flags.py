"""Which of a variable's values its file marks as bad, or as land."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Labelled
from oceancast.errors import InputError
from oceancast.read_options import ReadOptions
from oceancast.readers.names import is_sea_temperature, plain

QUALITY_WORDS = {"qc", "qa", "qf", "qual", "quality", "flag", "flags", "qartod"}
FILLER = re.compile("control|level|code|agg|aggregate|primary|l2p|status|data|rollup")
MASK = re.compile(
    r"(?:t|ls|(?:land|sea|ocean|wet|land_?sea)_?)?mask(?:_rho)?|lsm|land|wet|sea_area_fraction"
)
BAD = re.compile(
    r"(?i)(?!not?[_ ](?!data)|.*free).*"
    r"(?:bad|fail|suspect|questionable|doubtful|poor|worst|invalid|reject|missing|no_data)"
    r"|(?:land|cloudy?)(?:_cell|_pixel|_mask)?$"
)
SHARED_BAD = (3, 4, 9)  # QARTOD, Argo, OceanSITES, SeaDataNet and WOCE agree on these
BAD_BY_NAME = {"quality_level": (0, 1, 2), "qual_sst": (2, 3, 4, 5)}  # GHRSST's and NASA's

Cut = Callable[[Hashable], Labelled]


@cache
def _words(name: Hashable) -> frozenset[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))
    return frozenset(re.findall(r"[a-z0-9]+", plain(spaced)))


def _subject(flag: Hashable) -> frozenset[str]:
    return frozenset(word for word in _words(flag) - QUALITY_WORDS if not FILLER.fullmatch(word))


def is_quality_name(name: Hashable) -> bool:
    return bool(_words(name) & QUALITY_WORDS)


def is_flag_of(flag: Hashable, name: Hashable) -> bool:
    """Tell a mask, a flag for all variables, or one for this: sst_qc, qual_sst, "Temp flag"."""
    subject = _subject(flag)
    is_about = subject <= _words(name) or (
        len(subject) == 1 and plain(name).startswith(min(subject))
    )
    is_quality = is_quality_name(flag) and is_about and not is_quality_name(name)
    return flag != name and (is_quality or bool(MASK.fullmatch(plain(flag))))


def from_words(column: pd.Series) -> tuple[pd.Series, dict[str, object]]:
    """Turn a column of Pass, Suspect and Fail into a CF flag."""
    if column.dropna().str.fullmatch("(?i)true|false").all():  # which does not say what is bad
        return column.str.lower().map({"false": 0.0, "true": 1.0}), {}
    codes, words = pd.factorize(column)
    meanings = " ".join("_".join(word.split()) for word in words)
    attrs = {"flag_values": np.arange(len(words)), "flag_meanings": meanings}
    return pd.Series(codes, column.index, float), attrs


def marked(
    dataset: xr.Dataset, name: Hashable, cut: Cut, sample: Cut, options: ReadOptions
) -> Iterator[tuple[str, Labelled]]:
    """Yield each reason that the file gives for setting values aside, and where it holds.

    `cut` reads the wanted part of a variable, and `sample` a little of all of it.
    """
    field = dataset.variables[name]
    linked = str(field.attrs.get("ancillary_variables", "")).split()
    rivals = {_words(other) for other in dataset.variables} - {_words(name)}
    for other, flag in dataset.variables.items():
        if other == name or not flag.ndim or not set(flag.dims) <= set(field.dims):
            continue
        is_declared, reason = _is_declared(flag), f"marked by {other}"
        role = str(flag.attrs.get("standard_name", other)).replace("_binary", "")
        is_mask = MASK.fullmatch(plain(other)) or MASK.fullmatch(role)
        is_linked = other in linked and (is_quality_name(other) or is_declared)
        is_named = is_flag_of(other, name) and _subject(other) not in rivals
        if not (is_linked or is_named or is_mask or (is_declared and "mask" in _words(other))):
            continue
        if options.bad_flags is not None and not is_mask:
            yield reason, _is_among(cut(other), options.bad_flags)
        elif flag.dtype.kind not in "fiub":  # Argo's are characters
            yield reason, _is_among(cut(other), SHARED_BAD)
        elif is_declared:
            yield reason, _by_meaning(cut(other), flag.attrs)
        elif is_mask:
            is_sea = is_sea_temperature(name, field.attrs) or plain(name).startswith("temp")
            if (land := _land_value(is_mask[0], sample(other), sample(name), is_sea)) is not None:
                yield f"on land by {other}", abs(cut(other) - land) < 0.5
        elif "flag_masks" not in flag.attrs and "l2p" not in _words(other):
            codes = BAD_BY_NAME.get(plain(other)) or _bad_codes(other, sample(other), sample(name))
            yield reason, _is_among(cut(other), codes)


def _is_among(flag: Labelled, codes: tuple[int, ...]) -> Labelled:
    if flag.dtype.kind not in "fiub":
        return xr.DataArray(flag.astype(str)).isin(list(map(str, codes))).variable
    return xr.DataArray(flag).isin(codes).variable


def _is_declared(flag: Labelled) -> bool:
    codes = np.atleast_1d(flag.attrs.get("flag_masks", flag.attrs.get("flag_values", "")))
    meanings = str(flag.attrs.get("flag_meanings", "")).split()
    return codes.dtype.kind in "fiu" and len(codes) == len(meanings)


def _by_meaning(flag: Labelled, attrs: dict[Hashable, Any]) -> Labelled:
    import cf_xarray  # noqa: F401

    bad = [meaning for meaning in str(attrs["flag_meanings"]).split() if BAD.match(meaning)]
    about = {
        key: np.atleast_1d(attrs[key]).astype(int)
        for key in attrs.keys() & {"flag_masks", "flag_values"}
    }
    about |= {"flag_meanings": attrs["flag_meanings"]}
    codes = xr.DataArray(flag.fillna(0).astype("int32"), name="flag").assign_attrs(about)
    return codes.cf.isin(bad).variable & flag.notnull() if bad else _is_among(flag, ())


def _bad_codes(name: Hashable, flag: Labelled, field: Labelled) -> tuple[int, ...]:
    """Return the bad values of a flag that does not say what it means."""
    codes = flag.set_dims(field.sizes).to_numpy()[field.notnull().to_numpy()].astype(float)
    found = Counter(codes[~np.isnan(codes)].tolist())
    if not set(found) <= set(range(10)):  # bits, counts or scores
        return ()
    usual = max(found, key=found.__getitem__, default=1)
    # In the shared scheme most values are 1 or 2. Elsewhere 0 is good, or 1 is, or 5 is best.
    others = set(found) - {usual, *SHARED_BAD}
    if set(found) == {0, 1} or (usual not in (1, 2) and (others or (usual and len(found) > 1))):
        listed = ", ".join(f"{code:g}" for code in sorted(found))
        raise InputError(
            f"{name} holds {listed}, and does not say which mean bad. Name those, as in "
            "--bad-flags 1, or give --bad-flags none."
        )
    return SHARED_BAD


def _land_value(name: Hashable, mask: Labelled, field: Labelled, is_sea: bool) -> int | None:
    """Return the value for land. Files differ, but the sea is the side whose values vary."""
    if set(np.unique(mask)) == {1, 2}:  # GHRSST's
        return 2
    ones, values = mask.set_dims(field.sizes).to_numpy() > 0.5, field.to_numpy()
    varied = []
    for side in (values[~ones], values[ones]):
        held = side[~np.isnan(side)]
        varied.append((held != held[:1]).sum() / max(1, side.size))
    land = int(plain(name).startswith(("land", "lsm")) and plain(name) != "lsmask")
    if varied[land] > 2 * varied[1 - land]:
        return 1 - land if is_sea or ones.any() != ones.all() else None
    return land if is_sea or 2 * varied[land] <= varied[1 - land] else None  # wind blows over land
