"""A problem with action increments is scored as a plant is."""

from advjax.envs.action_increments import ActionIncrements
from advjax.experiments.profiles.plant import PlantProfile


class IncrementsProfile(PlantProfile, serves=ActionIncrements):
    pass
