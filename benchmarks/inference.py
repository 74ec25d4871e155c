"""Times a final fit with its standard errors on 1,000,000 × 20 values, against statsmodels."""

import numpy as np
import statsmodels.api as sm

from benchmarks.comparison import best_time
from logreg.analysis import inference
from logreg.common.limits import LOCAL
from logreg.data.cases import Cases
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature
from logreg.data.target import Target
from logreg.fitting.families import LOGISTIC
from logreg.model.final_fit import fit_final_model
from logreg.settings import Settings

ROW_COUNT = 1_000_000
FEATURE_COUNT = 20
MAX_TIME_RATIO = 1 / 3  # the target for our time, divided by that of statsmodels


def main() -> None:
    """Check that both libraries give the same standard errors, and print their times."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROW_COUNT, FEATURE_COUNT))
    y = 1.0 * (X @ rng.normal(0, 0.4, FEATURE_COUNT) + rng.logistic(size=ROW_COUNT) > 0)
    features = tuple(Feature(f"x{index}", "number") for index in range(FEATURE_COUNT))
    rows = np.arange(ROW_COUNT)
    with_ones = sm.add_constant(X)
    dataset = Dataset(
        Target("y", LOGISTIC, ("0", "1")), features, np.asfortranarray(X), rows, Cases(rows, y)
    )

    def logreg_errors() -> np.ndarray:
        """Scale the data, check it for collinearity and separation, fit, and return the errors."""
        fit = fit_final_model(dataset, Settings(), LOCAL)
        return inference.wald_estimates(
            fit, inference.covariance_matrix(fit), fit.model.encoding.unscaling_matrix
        ).standard_error

    def statsmodels_errors() -> np.ndarray:
        return sm.Logit(y, with_ones).fit(disp=0).bse

    np.testing.assert_allclose(logreg_errors()[:, 0], statsmodels_errors(), rtol=1e-6)
    our_seconds = best_time(logreg_errors)
    their_seconds = best_time(statsmodels_errors)
    ratio = our_seconds / their_seconds
    verdict = "met" if ratio <= MAX_TIME_RATIO else "missed"
    print("| Work | Ours | statsmodels | Ratio | Target | |")
    print("| --- | --- | --- | --- | --- | --- |")
    print(
        f"| Standard errors on 1,000,000 × 20 | {our_seconds:.2f} s "
        f"| {their_seconds:.2f} s | {ratio:.2f} | ≤ 0.33 | {verdict} |"
    )


if __name__ == "__main__":
    main()
