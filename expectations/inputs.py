"""The suites that input passes before it enters the archive. One row is one field."""

import great_expectations.expectations as gxe
from great_expectations.expectations.expectation import Expectation

from oceancast.expectations.measures import LIMITS
from oceancast.storage.flags import FLAG_REASONS

REASONS = {
    "unreadable": "it is unreadable, on another grid or in the wrong units",
    "empty": "it holds no values",
    "out_of_range": "its values lie outside the physical range",
    "shortfall": "it covers far less of the sea than is usual for the month",
    "repeated": "it repeats the last good field, as a frozen feed does",
    "uniform": "every cell has the same value",
    "flipped": "it looks mirrored north to south or east to west",
    "jump": "it jumps too far from the last good field",
}


def input_suite() -> list[Expectation]:
    return [
        gxe.ExpectTableRowCountToBeBetween(min_value=1),
        *(
            gxe.ExpectColumnValuesToBeBetween(
                column=column, min_value=0, max_value=limit, notes=f"Refused if {REASONS[column]}."
            )
            for column, limit in LIMITS.items()
        ),
    ]


def readings_suite() -> list[Expectation]:
    """Expect no suspect reading. Each column counts a field's readings that fail one test."""
    return [
        gxe.ExpectColumnValuesToBeBetween(
            column=flag.name.lower(), max_value=0, notes=f"A reading is held back if {reason}."
        )
        for flag, reason in FLAG_REASONS.items()
    ]
