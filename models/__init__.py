"""The forecaster: its recipes, its members, and how they are trained and calibrated."""

from oceancast.steps import Step

# Raise one in the release that changes what its stored arrays mean: a feature, a network's shape
# or a scaling. Models of another version are then trained anew, and never run.
RECIPE_VERSIONS = {Step.DAY: 2, Step.MONTH: 2}
