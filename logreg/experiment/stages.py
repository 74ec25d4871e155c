"""`Stages` is the base class of each group of stages, and passes their calls to the cache."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple

from logreg.common.limits import Limits
from logreg.common.workspace import Workspace
from logreg.settings import Settings

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True, eq=False)
class Stages:
    """A group of related stages of an experiment.

    A group refers to earlier groups only, and never to its `Experiment`. With no reference cycle,
    large results are freed as soon as they are dropped, without waiting for the garbage collector.
    """

    _settings: Settings
    _workspace: Workspace

    @property
    def _limits(self) -> Limits:
        return self._workspace.limits

    def _cached(
        self, stage: Callable[[*Arguments], T], *arguments: *Arguments, doing: str = "Working"
    ) -> T:
        """Return `stage(*arguments)`, from the cache if it is there.

        `stage` must be a pure function defined at the top level of a module, because it is part of
        the cache key. `doing` is the label of the progress indicator.
        """
        return self._workspace.get_or_compute(stage, arguments, lambda: stage(*arguments), doing)

    def _release(self, *names: str) -> None:
        """Remove the results of these cached properties from this group and from the cache."""
        for name in names:
            if name in vars(self):
                self._workspace.cache.release(vars(self).pop(name))
