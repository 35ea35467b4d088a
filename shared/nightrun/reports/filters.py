"""What a list of jobs can be narrowed by."""

from nightrun.model.values import Frozen


class FilterValues(Frozen):
    boxes: list[str]
    applications: list[str]
    groups: list[str]
