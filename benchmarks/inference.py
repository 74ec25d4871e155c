"""The coefficient table with standard errors on 1,000,000 × 20, beside statsmodels."""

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

ROWS, FEATURES = 1_000_000, 20


def main() -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, FEATURES))
    y = 1.0 * (X @ random.normal(0, 0.4, FEATURES) + random.logistic(size=ROWS) > 0)
    features = tuple(Feature(f"x{at}", "number") for at in range(FEATURES))
    rows, with_ones = np.arange(ROWS), sm.add_constant(X)
    dataset = Dataset(
        Target("y", LOGISTIC, ("0", "1")), features, np.asfortranarray(X), rows, Cases(rows, y)
    )

    def ours() -> np.ndarray:
        """Scaling, the checks for repeated terms and separation, the fit and its errors."""
        fit = fit_final_model(dataset, Settings(), LOCAL)
        return inference.wald_estimates(
            fit, inference.covariance_matrix(fit), fit.model.encoding.unscaling_matrix
        ).standard_error

    def theirs() -> np.ndarray:
        return sm.Logit(y, with_ones).fit(disp=0).bse

    np.testing.assert_allclose(ours()[:, 0], theirs(), rtol=1e-6)
    our_seconds, their_seconds = (best_time(each, least=3) for each in (ours, theirs))
    ratio = our_seconds / their_seconds
    verdict = "met" if ratio <= 1 / 3 else "missed"
    print("| Work | Ours | statsmodels | Ratio | Target | |\n|" + " --- |" * 6)
    print(
        f"| Standard errors on 1,000,000 × 20 | {our_seconds:.2f} s "
        f"| {their_seconds:.2f} s | {ratio:.2f} | ≤ 0.33 | {verdict} |"
    )


if __name__ == "__main__":
    main()
