"""This module reads a MATLAB file that holds a matrix of features, X, and a vector of labels, y."""

from collections.abc import Collection
from typing import IO, Any

import numpy as np

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.common.limits import Limits
from logreg.common.notes import Listing, Note
from logreg.reading.formats.detect import FileType
from logreg.reading.formats.grid import FileContents
from logreg.reading.formats.matlab_elements import check_elements
from logreg.reading.formats.matrices import matrix_contents
from logreg.reading.formats.size_checks import check_size

_HDF5_VERSION = 2  # SciPy's major version number for MATLAB's v7.3 format
_NUMERIC_CLASSES = ("double", "single", "int", "uint", "logical", "sparse")  # as prefixes


def read_matlab(stream: IO[bytes], is_new_rows: bool, limits: Limits) -> FileContents:
    """Read X and y from a .mat file. New rows need no y, and may be called Xtest and ytest."""
    from scipy.io import matlab

    file: Any = stream  # SciPy's type stubs allow only a path, although it reads streams too
    if matlab.matfile_version(file)[0] == _HDF5_VERSION:
        raise UserError(
            "This MATLAB file is of version 7.3, which cannot be read. Save it again with "
            "save('data.mat', 'X', 'y', '-v7')."
        )
    variables = matlab.whosmat(file)
    shapes = {name: shape for name, shape, _ in variables}
    x_name, y_name = _choose_variables(shapes, is_new_rows)
    names = [x_name, y_name] if y_name else [x_name]
    for name, shape, matlab_class in variables:
        if name in names and (len(shape) != 2 or not matlab_class.startswith(_NUMERIC_CLASSES)):
            raise _not_numeric_error(name)

    notes = []
    row_count, width = shapes[x_name]
    is_transposed = y_name is not None and _has_cases_in_columns(shapes[x_name], shapes[y_name])
    if is_transposed:
        row_count, width = width, row_count
        notes.append(Note("X has a column for each value of y, so its columns are read as rows."))
    check_size(row_count, width + 1 if y_name else width, limits)
    if others := [name for name in shapes if name not in names]:
        notes.append(
            Note(
                "Read {names}, and not {others}.",
                names=Listing.quoted(names),
                others=Listing.quoted(others),
            )
        )

    stream.seek(0)
    check_elements(stream.read(), limits)
    matrices = matlab.loadmat(file, variable_names=names)
    features = _to_real_matrix(x_name, matrices[x_name], is_transposed)
    labels = None
    if y_name:
        vector = _to_real_matrix(y_name, matrices[y_name])
        labels = (vector if isinstance(vector, np.ndarray) else vector.toarray()).ravel()
    contents = matrix_contents(FileType.MATLAB, features, labels, limits)
    contents.notes.extend(notes)
    return contents


def _choose_variables(names: Collection[str], is_new_rows: bool) -> tuple[str, str | None]:
    """Return the names of the features and of the labels, or raise `UserError` if one is absent."""
    for suffix in ("", "test", "_test") if is_new_rows else ("",):
        x_name = _find_name(f"X{suffix}", names)
        y_name = _find_name(f"y{suffix}", names)
        if x_name and (y_name or is_new_rows):
            return x_name, y_name
    if not names:
        raise UserError("The file is empty: it has no variables.")
    raise UserError(
        "A MATLAB file must hold the features in a matrix X and the labels in a vector y, but this "
        "one holds {names}. Rename the variables, or save the table as CSV.",
        names=Listing.quoted(names),
    )


def _find_name(wanted: str, names: Collection[str]) -> str | None:
    """Return the name that equals `wanted`, or else one that differs from it only in case."""
    if wanted in names:
        return wanted
    return next((name for name in names if name.lower() == wanted.lower()), None)


def _has_cases_in_columns(x_shape: tuple[int, ...], y_shape: tuple[int, ...]) -> bool:
    """Return whether y matches the columns of X and not its rows. Raise `UserError` if neither."""
    if min(y_shape) != 1 or max(y_shape) not in x_shape:
        raise UserError(
            "X is {x_rows:,} × {x_columns:,} and y is {y_rows:,} × {y_columns:,}, but y must be a "
            "vector with one label for each row of X.",
            x_rows=x_shape[0],
            x_columns=x_shape[1],
            y_rows=y_shape[0],
            y_columns=y_shape[1],
        )
    return max(y_shape) != x_shape[0]


def _to_real_matrix(name: str, matrix: Any, transpose: bool = False) -> Any:
    """Return a variable as an array or a CSR matrix, or raise `UserError` if it is not real."""
    if matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
        raise _not_numeric_error(name)
    if transpose:
        matrix = matrix.T
    if not isinstance(matrix, np.ndarray):
        matrix.check_format(full_check=True)  # SciPy trusts the indices, which may be damaged
        return matrix.astype(float).tocsr()
    return matrix.astype(matrix.dtype.newbyteorder("="), copy=False)  # as Arrow requires


def _not_numeric_error(name: str) -> UserError:
    """Return the error for a variable that is, for example, a cell array or a complex matrix."""
    return UserError(
        "The variable {name} must be a matrix or a vector of real numbers. Convert it, or save the "
        "table as CSV.",
        name=quote_excerpt(name),
    )
