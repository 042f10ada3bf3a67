"""Marine heatwaves and cold spells, after Hobday et al. (2016, 2018).

doi:10.1016/j.pocean.2015.12.014 defines events, and doi:10.5670/oceanog.2018.205 categories.
"""

from oceancast.heatwaves.detection import Detection, detect, fit_climatology

__all__ = ["Detection", "detect", "fit_climatology"]
