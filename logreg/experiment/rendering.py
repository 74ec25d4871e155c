"""Stage 8 turns results into the figures, tables and text that are worth caching.

The functions that do this belong to `charts`, `views` and `export`, which this package cannot
import. So each method takes that function as `render`, chooses the results that it depends on, and
caches what it returns. `render` must be pure and be defined at the top level of a module.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from logreg.analysis.baseline import Baseline
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature
from logreg.encoding.encoding import EncodedSplit
from logreg.experiment.data import DataStages
from logreg.experiment.evaluation import EvaluationStages
from logreg.experiment.final_model import FinalModelStages
from logreg.experiment.prediction import PredictionStages
from logreg.experiment.stages import Stages
from logreg.experiment.training import TrainingStages
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.separation import Optimum
from logreg.model.fitted import FinalFit
from logreg.model.saved import SavedModel
from logreg.reading.table import Table
from logreg.settings import FormulaSettings, ReadSettings, RunSettings

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class RenderingStages(Stages):
    """Cache what the pages make from the results, in the order of the pages."""

    _data: DataStages
    _training: TrainingStages
    _evaluation: EvaluationStages
    _final_model: FinalModelStages
    _prediction: PredictionStages

    def column_summaries(self, render: Callable[[Table, str | None], T]) -> T:
        """Render a summary of each column, from the table and the name of its count column."""
        return self._cached(render, self._data.table, self._data.roles.row_roles.get("count"))

    def correlation_figure(self, render: Callable[[Dataset], T]) -> T:
        """Render the correlations among the features and the target."""
        return self._cached(render, self._data.dataset)

    def formula_preview(
        self,
        render: Callable[[Table, FormulaSettings, str, Limits], T],
        draft_settings: FormulaSettings,
        column_name: str,
    ) -> T:
        """Render a preview of one derived column of formulas that are still being edited."""
        table = self._data.file_table
        return self._cached(render, table, draft_settings, column_name, self._limits)

    def scatter_plot(
        self,
        render: Callable[[Dataset, Dataset, Dataset, EncodedSplit, tuple[int, ...], bool, bool], T],
        shown_features: tuple[int, ...],
    ) -> T:
        """Render the training and test points along the features with these indices."""
        data = self._data
        return self._cached(
            render,
            *data.split,
            data.file_dataset,
            self._training.encoded,
            shown_features,
            data.is_synthetic,
            data.has_test_file,
        )

    def pasted_costs_check(
        self, render: Callable[[BlockedProblem, RunSettings, str], T], pasted_text: str
    ) -> T:
        """Render a comparison of the costs from the user's own gradient descent with ours."""
        problem = self._training.problems.train
        settings = self._settings.subset(RunSettings)
        return self._cached(render, problem, settings, pasted_text, doing="Checking")

    def pasted_theta_check(
        self,
        render: Callable[[BlockedProblem, EncodedSplit, Optimum, RunSettings, str], T],
        pasted_text: str,
    ) -> T:
        """Render a comparison of the weights from the user's own gradient descent with ours."""
        return self._cached(
            render,
            self._training.problems.train,
            self._training.encoded,
            self._training.optimum,
            self._settings.subset(RunSettings),
            pasted_text,
            doing="Checking",
        )

    def frames(
        self, kind: Callable[..., object], fingerprint: str, pack: Callable[[], str], doing: str
    ) -> str:
        """Return the chart updates of a slider or a replay, as `pack` packs them for the browser.

        They are cached by `kind`, the function that makes such frames, and by `fingerprint`, which
        must change whenever anything that they depend on changes.
        """
        return self._workspace.get_or_compute(kind, (fingerprint,), pack, doing)

    def evaluation_figures(
        self, render: Callable[[Dataset, BlockedProblem, Run, Baseline], T]
    ) -> T:
        """Render the charts of how the run and scikit-learn's fit do on the evaluation set."""
        return self._cached(
            render,
            self._data.eval_dataset,
            self._evaluation.eval_set,
            self._training.run,
            self._evaluation.baseline,
        )

    def equation(self, render: Callable[[FinalFit, Dataset], T]) -> T:
        """Render the final model as an equation."""
        return self._cached(render, self._final_model.fit, self._data.dataset)

    def standard_error_warnings(
        self, render: Callable[[FinalFit, Dataset, dict[str, str]], T]
    ) -> T:
        """Render the reasons to distrust the standard errors, given the rows and their roles."""
        data = self._data
        return self._cached(render, self._final_model.fit, data.dataset, data.roles.row_roles)

    def kind_actions(self, render: Callable[[Dataset], T]) -> T:
        """Render the buttons that switch a feature between being a number and being a category."""
        return self._cached(render, self._data.dataset)

    def table_one(self, render: Callable[[Dataset, Sequence[Feature]], T]) -> T:
        """Render a paper's "Table 1", which describes the final model's features by outcome."""
        features = self._final_model.fit.model.encoding.features
        return self._cached(render, self._data.dataset, features, doing="Describing the features")

    def predictions(
        self,
        render: Callable[[SavedModel, Source, ReadSettings, Limits], T],
        model: SavedModel,
        rows: Source,
        read_settings: ReadSettings,
    ) -> T:
        """Render a model's predictions for a file of new rows."""
        return self._cached(render, model, rows, read_settings, self._limits, doing="Predicting")

    def scoring_code(self, render: Callable[[SavedModel], T]) -> T:
        """Render the final model as code in another language, such as SQL."""
        return self._cached(render, self._prediction.saved_model, doing="Writing it")

    def spreadsheet_formulas(self, render: Callable[[SavedModel, Sequence[str]], T]) -> T:
        """Render the final model as formulas for a sheet with the same header as the file."""
        return self._cached(render, self._prediction.saved_model, self._data.file_table.header)

    def workbook(
        self,
        render: Callable[[SavedModel, Sequence[str], Mapping[str, str]], T],
        formulas: Mapping[str, str],
    ) -> T:
        """Render a workbook that holds the `spreadsheet_formulas`."""
        header = self._data.file_table.header
        return self._cached(render, self._prediction.saved_model, header, formulas)
