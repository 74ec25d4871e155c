"""Name the entries of θ."""

from logreg.data.target import Target
from logreg.encoding.encoding import Encoding
from logreg.views.labels import term_labels_by_class


def weight_names(encoding: Encoding, target: Target) -> list[str]:
    """Return a name for each entry of θ, in the order of `theta.T.ravel()`.

    A gap parameter is named for the level whose two cutpoints it holds apart.
    """
    names = list(encoding.term_names[: len(encoding.terms) + 1])
    if target.family.has_ordered_classes:
        names += [f"gap for {level}" for level in target.classes[1:-1]]
    return names if target.outputs == 1 else term_labels_by_class(target.classes, names)
