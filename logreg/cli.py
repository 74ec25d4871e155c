"""The `logreg` command: the dashboard, `fit` and `predict`."""

import argparse
import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from logreg.errors import UserError
from logreg.limits import LOCAL, MB
from logreg.settings import DEFAULTS, SPECS, Settings

UNUSABLE_INPUT = 2
# `fit` does no cross-validation and draws nothing.
FIT_SETTINGS = [name for name, spec in SPECS.items() if spec.stage not in ("validation", "view")]
READ_SETTINGS = [name for name, spec in SPECS.items() if spec.stage == "read"]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would use a code page when redirected
    try:
        options = _parser().parse_args(arguments)
        options.action(options)
    except UserError as error:
        print(f"logreg: {error}", file=sys.stderr)
        return UNUSABLE_INPUT
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        sys.stdout = None
    return 0


# Each command imports what it needs, so that --help and mistakes are answered at once.
def _dashboard(options: argparse.Namespace) -> None:
    from logreg.launcher import launch

    launch(options.port)


def _fit(options: argparse.Namespace) -> None:
    settings = Settings(**_given(options, FIT_SETTINGS))
    from logreg.experiment import Experiment, Source
    from logreg.export.model_file import SavedModel, write_model
    from logreg.views.summary import readable, summarise

    experiment = Experiment(Source(options.file.name, _read(options.file)), settings)
    if options.json:
        text = json.dumps(summarise(experiment), indent=2, ensure_ascii=False, allow_nan=False)
    else:
        text = readable(experiment)
    if options.save:
        if options.save.exists() and options.save.samefile(options.file):
            raise UserError("--save names the data file itself. Give the model another name.")
        try:
            options.save.write_text(write_model(SavedModel.of(experiment)), encoding="utf-8")
        except OSError as error:
            raise UserError(f"Cannot write “{options.save}”: {error.strerror}.") from error
    print(text)


def _predict(options: argparse.Namespace) -> None:
    from logreg.export.model_file import read_model
    from logreg.export.predictions import predict_file

    saved = read_model(_read(options.model))
    reading = Settings(**_given(options, READ_SETTINGS))
    scored = predict_file(saved, _read(options.file), reading, LOCAL)
    for note in scored.notes:
        print(f"logreg: {note}", file=sys.stderr)
    sys.stdout.buffer.write(scored.csv(ranked=options.rank).encode())


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > LOCAL.file_bytes:
            raise UserError(f"“{path}” is past the limit of {LOCAL.file_bytes // MB:,} MB.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read “{path}”: {error.strerror}.") from error


def _given(options: argparse.Namespace, names: list[str]) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


def _parser() -> Parser:
    parser = Parser(
        prog="logreg",
        description="Watch gradient descent fit your data. With no command, opens the dashboard "
        "on this computer only.",
    )
    parser.add_argument("--port", type=int, help="the dashboard's port (default: 8501 or the next)")
    parser.set_defaults(action=_dashboard)
    commands = parser.add_subparsers(title="commands")

    fit = commands.add_parser("fit", help="fit a model to a file and print a summary")
    fit.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, spaced text or .xlsx")
    fit.add_argument("--json", action="store_true", help="print the results as JSON")
    fit.add_argument("--save", type=Path, metavar="MODEL", help="write the final fit to this file")
    _add_settings(fit, FIT_SETTINGS)
    fit.set_defaults(action=_fit)

    predict = commands.add_parser("predict", help="print a file's rows with predictions, as CSV")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a saved model")
    predict.add_argument("file", type=Path, metavar="FILE", help="the rows to predict")
    predict.add_argument("--rank", action="store_true", help="put the likeliest rows first")
    _add_settings(predict, READ_SETTINGS)
    predict.set_defaults(action=_predict)
    return parser


def _add_settings(parser: argparse.ArgumentParser, names: list[str]) -> None:
    for name in names:
        spec, default = SPECS[name], DEFAULTS[name]
        option = (spec.option or name).replace("_", "-")
        details: dict[str, Any] = {"dest": name, "default": None, "help": spec.help}
        if spec.type is bool:
            option = f"no-{option}" if default else option
            details["action"] = "store_false" if default else "store_true"
        elif spec.arity:
            details |= {"action": "append", "help": f"{spec.help} Repeatable.", "metavar": "NAME"}
            details |= {"nargs": 2} if spec.arity == 2 else {}
        else:
            details |= {"type": spec.type, "choices": spec.choices and list(spec.choices)}
            if default is not None:
                details["help"] += f" Default: {default}."
        parser.add_argument(f"--{option}", **details)
