"""One-click set-ups that each show one thing about gradient descent."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Lesson:
    title: str
    watch: str
    sample: str
    settings: dict[str, Any]
    variants: dict[
        str, dict[str, Any]
    ]  # buttons, each with what it changes; the first is the start


LESSONS = {
    "small-rate": Lesson(
        "Too small a rate",
        "After 100 steps the cost is still on its first slope, far above the optimum. Drag the "
        "learning rate to the right and watch the curve bend and reach the dotted line.",
        "exams",
        {"scaling": "minmax", "intercept": False, "iterations": 100},
        {"Rate 0.01": {"learning_rate": 0.01}, "Rate 10": {"learning_rate": 10}},
    ),
    "large-rate": Lesson(
        "Too large a rate",
        "Each step jumps across the valley and lands on the far side, so the cost bounces instead "
        "of falling. Press play to see the boundary swing, then open the landscape.",
        "exams",
        {"iterations": 40},
        {"Rate 50": {"learning_rate": 50}, "Rate 5": {"learning_rate": 5}},
    ),
    "unscaled": Lesson(
        "Unscaled features",
        "Scores near 60 make the valley hundreds of times narrower than it is long, so the path "
        "zigzags across it and barely moves along it. Scaling lets one rate "
        "suit every direction.",
        "exams",
        {"iterations": 40, "tab": "landscape"},
        {
            "Unscaled": {"scaling": "none", "learning_rate": 0.002},
            "Scaled": {"scaling": "standard", "learning_rate": None},
        },
    ),
    "rings": Lesson(
        "A line cannot fit rings",
        "The run converges, yet does little better than guessing, because no straight line parts "
        "one ring from the other. Squared terms let the boundary close into a circle.",
        "rings",
        {},
        {"Degree 1": {"degree": 1}, "Degree 2": {"degree": 2}},
    ),
    "overfitting": Lesson(
        "Overfitting",
        "With 27 terms and no penalty the boundary twists around single training rows, and the "
        "test rows pay for it. λ = 1 smooths it, and λ = 100 flattens the weights too far.",
        "rings",
        {"degree": 6, "scaling": "none", "solver": "newton"},
        {"λ = 0": {"l2": 0}, "λ = 1": {"l2": 1}, "λ = 100": {"l2": 100}},
    ),
    "newton": Lesson(
        "Newton against descent",
        "Newton's method uses the curvature of the cost, so it needs no learning rate and only a "
        "handful of steps. Descent takes hundreds, though each is far cheaper on wide data.",
        "exams",
        {"tab": "race"},
        {"Newton": {"solver": "newton"}, "Descent": {"solver": "gd"}},
    ),
}
