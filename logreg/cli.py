"""The `logreg` command: the dashboard, `fit` and `predict`."""

import argparse
import codecs
import io
import json
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from logreg.common import progress
from logreg.common.atomic_write import atomic_write
from logreg.common.errors import UserError
from logreg.common.limits import LOCAL
from logreg.common.source import Source
from logreg.settings import (
    DEFAULTS,
    SCORING_SETTINGS,
    SPECS,
    FinalSettings,
    RunSettings,
    Settings,
    ThresholdSettings,
    format_with_options,
    option_name,
    setting_names,
)
from logreg.terminal import TerminalWorkspace

if TYPE_CHECKING:
    from logreg.experiment import Experiment

COMMANDS = {"fit", "predict", "-h", "--help"}
FAILED, UNUSABLE_INPUT, INTERRUPTED = 1, 2, 130
# `fit` does no cross-validation and draws nothing.
FIT_SETTINGS = setting_names(FinalSettings, RunSettings, ThresholdSettings)
PREDICT_SETTINGS = ("download", *SCORING_SETTINGS)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would use a code page when redirected
    try:
        words = sys.argv[1:] if arguments is None else arguments
        options = _parser(_has_command(words)).parse_args(words)
        options.action(options)
    except UserError as error:
        return _fail(format_with_options(error.message), UNUSABLE_INPUT)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    except MemoryError:
        return _fail("There is not enough memory. Use fewer rows or columns.", FAILED)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        sys.stdout = None
    return 0


def _has_command(words: Sequence[str]) -> bool:
    """A bare first word that names no file is a command, perhaps mistyped."""
    is_bare = bool(words) and words[0].isalpha() and not Path(words[0]).exists()
    return is_bare or not COMMANDS.isdisjoint(words)


def _fail(message: str, status: int) -> int:
    print(f"logreg: {message}", file=sys.stderr)
    return status


def _print(parts: Iterable[bytes]) -> None:
    if sys.stdout is None:
        raise UserError("Cannot write the output: it is closed.")
    try:
        sys.stdout.buffer.writelines(parts)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        sys.stdout = None  # or Python would try again, and complain, as it ends
        raise UserError(f"Cannot write the output: {error.strerror}.") from error


# Each command imports what it needs, so that --help and mistakes are answered at once.
def _dashboard(options: argparse.Namespace) -> None:
    from logreg.ui.hosting.launcher import launch

    launch(options.port, options.file)


def _fit(options: argparse.Namespace) -> None:
    given = _given(options, FIT_SETTINGS)
    asked = Settings(**given)
    _check_apart("--save", options.save, options.file, options.test or options.file)
    terminal = TerminalWorkspace()
    with (
        atomic_write(options.save) if options.save else nullcontext() as model_file,
        terminal.showing_progress(),
    ):
        from logreg.model.file import write_model
        from logreg.views.summary import summary_as_json, summary_as_text

        experiment = _experiment(options, asked, given, terminal)
        for name in asked.columns_with_choices:  # a mistyped name is an error here
            is_kind = name in asked.categorical + asked.numeric  # all that a new column can be told
            (experiment.data.table if is_kind else experiment.data.file_table).column(name)
        if options.json:
            text = json.dumps(
                summary_as_json(experiment), indent=2, ensure_ascii=False, allow_nan=False
            )
        else:
            text = summary_as_text(experiment)
        if model_file:
            model_file.write(write_model(experiment.prediction.saved_model).encode())
    _print([f"{text}\n".encode()])


def _experiment(
    options: argparse.Namespace,
    asked: Settings,
    given: Collection[str],
    terminal: TerminalWorkspace,
) -> "Experiment":
    """Of a table, or of a project with the `given` settings changed to those `asked` for."""
    from logreg.experiment import Experiment
    from logreg.session.project import DATA, TEST
    from logreg.session.project_file import is_project_file, read_project
    from logreg.views.setting_labels import describe_ignored_settings

    source, test = Source.from_path(options.file), options.test and Source.from_path(options.test)
    if not is_project_file(source):
        return Experiment(source, asked, terminal, test)
    project, changes = read_project(source, LOCAL), {name: getattr(asked, name) for name in given}
    source, test = project.files[DATA], test or project.files.get(TEST)
    saved, now = Experiment(source, project.settings, terminal, test), vars(project.settings)
    if "target" in changes:
        now = now | {"target": saved.without_invalid_settings().data.roles.target}
    # An option that only repeats the project resets nothing.
    new = {name: value for name, value in changes.items() if value != now[name]}
    chosen = replace(saved, settings=project.settings.with_changes(**new)).with_settings(**changes)
    # Saved choices that do not fit the table are set aside; options that do not are errors.
    experiment = chosen.without_invalid_settings().with_settings(**changes)
    if note := describe_ignored_settings(
        chosen.settings, experiment.settings, experiment.data.roles.target
    ):
        print(f"logreg: {note}", file=sys.stderr)
    return experiment


def _predict(options: argparse.Namespace) -> None:
    given = Settings(**_given(options, PREDICT_SETTINGS))
    _check_apart("--output", options.output, options.file, options.model)
    from logreg.export.predictions import (
        PredictionTable,
        column_positions,
        select_csv_columns,
        stream_csv,
    )
    from logreg.model.file import load_model
    from logreg.model.scoring import FileScorer
    from logreg.views.predict.prediction_metrics import summarise_prediction_metrics

    saved = load_model(Source.from_path(options.model))
    terminal, fills_screen = (
        TerminalWorkspace(),
        not options.output and sys.stdout and sys.stdout.isatty(),
    )
    with (
        nullcontext() if fills_screen else terminal.showing_progress(),
        terminal.job("Predicting"),
        atomic_write(options.output) if options.output else nullcontext() as file,
        Source.from_path(options.file).open() as stream,
    ):
        scoring = FileScorer(saved, stream, given, LOCAL, progress.report_fraction)
        parts = (
            PredictionTable.from_scorer(scoring).as_csv(ranked=True)
            if options.rank
            else stream_csv(scoring)
        )
        parts = select_csv_columns(parts, column_positions(scoring), given.download)
        if file:  # without the byte order mark, Excel reads UTF-8 as the local code page
            file.writelines(chain([codecs.BOM_UTF8], parts))
        else:
            _print(parts)
    record = summarise_prediction_metrics(scoring)
    for note in (*saved.notes, *scoring.notes, *([record.sentence] if record else [])):
        print(f"logreg: {format_with_options(note)}", file=sys.stderr)


def _check_apart(option: str, output: Path | None, *inputs: Path) -> None:
    if output and output.is_file() and any(e.exists() and output.samefile(e) for e in inputs):
        raise UserError(f"{option} names a file that is being read. Give it another name.")


def _given(options: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


def _parser(has_command: bool) -> Parser:
    parser = Parser(
        prog="logreg",
        description="Watch gradient descent fit your data. With no command, opens the dashboard "
        "on this computer only, and with FILE opens that table or project in it.",
        usage="logreg [--port PORT] [FILE]\n       logreg {fit,predict} ...",
    )
    parser.add_argument("--port", type=int, help="the dashboard's port (default: 8501 or the next)")
    parser.set_defaults(action=_dashboard, file=None)
    if not has_command:
        parser.add_argument("file", type=Path, nargs="?")
        return parser
    commands = parser.add_subparsers(title="commands", prog="logreg")

    fit = commands.add_parser("fit", help="fit a model to a file and print a summary")
    fit.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="the table (text, a workbook, Parquet, SPSS, Stata or ARFF), or a project file",
    )
    fit.add_argument("--json", action="store_true", help="print the results as JSON")
    fit.add_argument("--save", type=Path, metavar="MODEL", help="write the final fit to this file")
    fit.add_argument(
        "--test-file",
        dest="test",
        type=Path,
        metavar="FILE",
        help="the test rows, in place of a share of the first file's",
    )
    _add_settings(fit, FIT_SETTINGS)
    fit.set_defaults(action=_fit)

    predict = commands.add_parser("predict", help="print a file's rows with predictions, as CSV")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a saved model")
    predict.add_argument("file", type=Path, metavar="FILE", help="the rows to predict")
    predict.add_argument("--rank", action="store_true", help="put the likeliest rows first")
    predict.add_argument(
        "--output", type=Path, metavar="CSV", help="write to this file, in a form that Excel opens"
    )
    _add_settings(predict, PREDICT_SETTINGS)
    predict.set_defaults(action=_predict)
    return parser


def _add_settings(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    for name in names:
        spec, default = SPECS[name], DEFAULTS[name]
        option = option_name(name)
        details: dict[str, Any] = {"dest": name, "default": None, "help": spec.help}
        if spec.type is bool:
            option = f"no-{option}" if default else option
            details["action"] = "store_false" if default else "store_true"
        elif spec.arity:
            details |= {"action": "append", "help": f"{spec.help} Repeatable.", "metavar": "NAME"}
            if spec.arity > 1:
                details |= {"nargs": spec.arity, "metavar": spec.parts or "NAME"}
        elif spec.type is tuple:
            details |= {
                "metavar": "A,B,…",
                "help": f"{spec.help} Write --{option}=-1,2 for a minus.",
            }
        else:
            details |= {"type": spec.type, "choices": spec.choices and list(spec.choices)}
            if default is not None:
                details["help"] += f" Default: {default}."
        parser.add_argument(f"--{option}", **details)
