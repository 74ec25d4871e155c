"""This is the `logreg` command, which opens the dashboard or runs `fit` or `predict`.

Each command imports what it needs only when it runs, so that `--help` and a mistyped option are
answered at once.
"""

import argparse
import codecs
import gc
import io
import json
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

from logreg.common import progress
from logreg.common.atomic_write import atomic_write
from logreg.common.errors import UserError
from logreg.common.limits import LOCAL
from logreg.common.notes import Note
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
EXIT_FAILED = 1
EXIT_UNUSABLE_INPUT = 2
EXIT_INTERRUPTED = 130  # the shell's convention for Ctrl+C
# Imports make many objects that are never garbage. With the default threshold of new objects,
# the collector would spend a tenth of a small fit's time on scanning them.
GC_THRESHOLD = 20_000
# `fit` does no cross-validation and draws nothing, so it has no options for those.
FIT_SETTINGS = setting_names(FinalSettings, RunSettings, ThresholdSettings)
PREDICT_SETTINGS = ("download", *SCORING_SETTINGS)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or with those of the process, and return its status."""
    gc.set_threshold(GC_THRESHOLD)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would use a code page when redirected
    try:
        arguments = sys.argv[1:] if arguments is None else arguments
        options = _build_parser(_has_command(arguments)).parse_args(arguments)
        options.action(options)
    except UserError as error:
        _print_note(error.message)
        return EXIT_UNUSABLE_INPUT
    except KeyboardInterrupt:
        _print_note(Note("Interrupted."))
        return EXIT_INTERRUPTED
    except MemoryError:
        _print_note(Note("There is not enough memory. Use fewer rows or columns."))
        return EXIT_FAILED
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        sys.stdout = None
    return 0


def _run_dashboard(options: argparse.Namespace) -> None:
    """Start the dashboard on this computer, with any file that was given open in it."""
    from logreg.ui.hosting.launcher import launch

    launch(options.port, options.file)


def _run_fit(options: argparse.Namespace) -> None:
    """Fit a model, print its summary, and save it if that was asked for."""
    given = _given_settings(options, FIT_SETTINGS)
    settings = Settings(**given)
    _check_not_an_input("--save", options.save, options.file, options.test or options.file)
    terminal = TerminalWorkspace()
    # The model's file is opened first, so that a bad path is reported before the work is done.
    with _open_output(options.save) as model_file, terminal.showing_progress():
        from logreg.model.file import write_model
        from logreg.views.summary import summary_as_json, summary_as_text

        experiment, notes = _open_experiment(options, settings, given, terminal)
        _check_column_names(experiment, settings)
        if options.json:
            summary = summary_as_json(experiment, notes)
            text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
        else:
            text = summary_as_text(experiment, notes)
        if model_file:
            model_file.write(write_model(experiment.prediction.saved_model).encode())
    _write_stdout([f"{text}\n".encode()])


def _open_experiment(
    options: argparse.Namespace,
    settings: Settings,
    given_names: Collection[str],
    terminal: TerminalWorkspace,
) -> tuple["Experiment", list[Note]]:
    """Return the experiment on the file in `options`, and any note on a project's saved guesses.

    The file is a table or a project file. A project has its own settings, and takes only those of
    `settings` that are in `given_names`.
    """
    from logreg.experiment import Experiment
    from logreg.session.project import DATA, TEST
    from logreg.session.project_file import is_project_file, read_project
    from logreg.session.saved_guesses import check_guesses

    source = Source.from_path(options.file)
    test_source = Source.from_path(options.test) if options.test else None
    if not is_project_file(source):
        return Experiment(source, settings, terminal, test_source), []
    project = read_project(source, LOCAL)
    check_guesses(project, terminal)
    notes = [project.guess_notice.note] if project.guess_notice else []
    test_source = test_source or project.files.get(TEST)
    saved = Experiment(project.files[DATA], project.settings, terminal, test_source)
    return _override_settings(saved, settings.values_of(given_names)), notes


def _override_settings(saved: "Experiment", overrides: dict[str, Any]) -> "Experiment":
    """Return a project's experiment with the settings that the command line overrides.

    A saved choice that no longer suits the table is dropped with a note. An option that does not
    suit it stays, and so becomes an error.
    """
    from logreg.views.setting_labels import describe_ignored_settings

    current = dict(vars(saved.settings))
    if "target" in overrides:
        current["target"] = saved.without_invalid_settings().data.roles.target
    # A change resets the settings that depend on it, so leave out options that change nothing.
    changes = {name: value for name, value in overrides.items() if value != current[name]}
    requested = replace(saved, settings=saved.settings.with_changes(**changes))
    requested = requested.with_settings(**overrides)
    experiment = requested.without_invalid_settings().with_settings(**overrides)
    target = experiment.data.roles.target
    if note := describe_ignored_settings(requested.settings, experiment.settings, target):
        _print_note(note)
    return experiment


def _check_column_names(experiment: "Experiment", settings: Settings) -> None:
    """Raise a `UserError` if an option on how to read a column names one that does not exist."""
    for name in settings.columns_with_choices:
        may_be_derived = name in settings.categorical + settings.numeric
        table = experiment.data.table if may_be_derived else experiment.data.file_table
        table.column(name)


def _run_predict(options: argparse.Namespace) -> None:
    """Write a file's rows with a saved model's predictions, and then print the notes."""
    settings = Settings(**_given_settings(options, PREDICT_SETTINGS))
    _check_not_an_input("--output", options.output, options.file, options.model)
    from logreg.export import predictions
    from logreg.model.file import load_model
    from logreg.model.scoring import FileScorer
    from logreg.views.predict.prediction_metrics import summarise_prediction_metrics

    saved = load_model(Source.from_path(options.model))
    terminal = TerminalWorkspace()
    prints_rows_on_screen = not options.output and sys.stdout and sys.stdout.isatty()
    with (
        nullcontext() if prints_rows_on_screen else terminal.showing_progress(),
        terminal.job("Predicting"),
        _open_output(options.output) as output_file,
        Source.from_path(options.file).open() as stream,
    ):
        scorer = FileScorer(saved, stream, settings, LOCAL, progress.report_fraction)
        if options.rank:
            chunks = predictions.PredictionTable.from_scorer(scorer).as_csv(ranked=True)
        else:
            chunks = predictions.stream_csv(scorer)
        positions = predictions.column_positions(scorer)
        chunks = predictions.select_csv_columns(chunks, positions, settings.download)
        if output_file:  # without the byte order mark, Excel reads UTF-8 as the local code page
            output_file.writelines(chain([codecs.BOM_UTF8], chunks))
        else:
            _write_stdout(chunks)
    notes = [*saved.notes, *scorer.notes]
    if metrics := summarise_prediction_metrics(scorer):
        notes.append(metrics.sentence)
    for note in notes:
        _print_note(note)


def _print_note(note: Note) -> None:
    """Print a note on standard error, with the options that it refers to."""
    print(f"logreg: {format_with_options(note)}", file=sys.stderr)


def _write_stdout(chunks: Iterable[bytes]) -> None:
    """Write bytes to standard output, and turn any failure but a closed pipe into a `UserError`."""
    if sys.stdout is None:
        raise UserError("Cannot write the output: it is closed.")
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        sys.stdout = None  # or Python would flush it again on exit, and print a second error
        raise UserError("Cannot write the output: {reason}.", reason=error.strerror) from error


def _open_output(path: Path | None) -> AbstractContextManager[IO[bytes] | None]:
    """Return a context that replaces the file if it succeeds, or gives None if there is no path."""
    return atomic_write(path) if path else nullcontext()


def _check_not_an_input(option: str, output: Path | None, *inputs: Path) -> None:
    """Raise a `UserError` if the output file that `option` names is one of the input files."""
    if output is None or not output.is_file():
        return
    if any(path.exists() and output.samefile(path) for path in inputs):
        raise UserError(
            "{option} names a file that is being read. Give it another name.", option=option
        )


def _given_settings(options: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    """Return the values of those of the named settings that were given on the command line."""
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


class _OptionParser(argparse.ArgumentParser):
    """A parser that raises a `UserError` instead of printing its usage and exiting."""

    def error(self, message: str) -> NoReturn:
        raise UserError("{problem}. See {program} --help.", problem=message, program=self.prog)


def _has_command(arguments: Sequence[str]) -> bool:
    """Return whether the arguments name a command, even a mistyped one, and not just a file."""
    if arguments and arguments[0].isalpha() and not Path(arguments[0]).exists():
        return True
    return not COMMANDS.isdisjoint(arguments)


def _build_parser(has_command: bool) -> _OptionParser:
    """Return the parser for the commands, or if there is none, for the dashboard's FILE."""
    parser = _OptionParser(
        prog="logreg",
        description="Watch gradient descent fit your data. With no command, opens the dashboard "
        "on this computer only, and with FILE opens that table or project in it.",
        usage="logreg [--port PORT] [FILE]\n       logreg {fit,predict} ...",
    )
    parser.add_argument("--port", type=int, help="the dashboard's port (default: 8501 or the next)")
    parser.set_defaults(action=_run_dashboard, file=None)
    if not has_command:
        parser.add_argument("file", type=Path, nargs="?")
        return parser
    commands = parser.add_subparsers(title="commands", prog="logreg")
    _add_fit_options(commands.add_parser("fit", help="fit a model to a file and print a summary"))
    _add_predict_options(
        commands.add_parser("predict", help="print a file's rows with predictions, as CSV")
    )
    return parser


def _add_fit_options(fit: argparse.ArgumentParser) -> None:
    fit.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="the table (text, a workbook, JSON, Parquet, SPSS, Stata, SAS, ARFF, LIBSVM or "
        "MATLAB), or a project file",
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
    _add_setting_options(fit, FIT_SETTINGS)
    fit.set_defaults(action=_run_fit)


def _add_predict_options(predict: argparse.ArgumentParser) -> None:
    predict.add_argument("model", type=Path, metavar="MODEL", help="a saved model")
    predict.add_argument("file", type=Path, metavar="FILE", help="the rows to predict")
    predict.add_argument("--rank", action="store_true", help="put the likeliest or highest first")
    predict.add_argument(
        "--output", type=Path, metavar="CSV", help="write to this file, in a form that Excel opens"
    )
    _add_setting_options(predict, PREDICT_SETTINGS)
    predict.set_defaults(action=_run_predict)


def _add_setting_options(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    """Add an option for each of the named settings. Its value is None unless it is given."""
    for name in names:
        spec = SPECS[name]
        default = DEFAULTS[name]
        option = option_name(name)
        details: dict[str, Any] = {"dest": name, "default": None, "help": spec.help}
        if spec.type is bool and default:
            option = f"no-{option}"
            details["action"] = "store_false"
        elif spec.type is bool:
            details["action"] = "store_true"
        elif spec.arity:
            details |= {"action": "append", "help": f"{spec.help} Repeatable.", "metavar": "NAME"}
            if spec.arity > 1:
                details |= {"nargs": spec.arity, "metavar": spec.parts or "NAME"}
        elif spec.type is tuple:
            details["metavar"] = "A,B,…"
            details["help"] = f"{spec.help} Write --{option}=-1,2 for a minus."
        else:
            details["type"] = spec.type
            details["choices"] = None if spec.choices is None else list(spec.choices)
            if default is not None:
                details["help"] = f"{spec.help} Default: {default}."
        parser.add_argument(f"--{option}", **details)
