"""A declaration holds what a file itself says about a column, as SPSS and Stata files do."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ColumnDeclaration:
    """This holds one column's metadata. A code is a stored value, written as a cell would be.

    A reader gives all the value labels. `guess.value_labels` then keeps those that are to replace
    their codes in the cells, and fills in `no_answers`, `real_codes` and `is_category`.
    """

    label: str = ""  # a description, such as the question that was asked
    value_labels: dict[str, str] = field(default_factory=dict)  # by code, from the lowest up
    has_order: bool = False  # whether the values are numbers or codes, whose order is meant
    is_ordinal: bool = False  # whether the file says that the values are ranks, from the lowest up
    ordered_levels: tuple[str, ...] = ()  # of a format that stores categories without codes
    missing_codes: tuple[str, ...] = ()
    no_answers: dict[str, str] = field(default_factory=dict)  # such as "Refused", by code
    real_codes: tuple[str, ...] = ()  # labelled numbers that only look like codes for missing
    is_category: bool = False
    is_nominal: bool = False  # this is weaker, because SPSS declares it of many columns by default
