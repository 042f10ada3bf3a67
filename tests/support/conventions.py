import json

from compliance_checker.runner import CheckSuite, ComplianceChecker


def assert_compliant(file, folder):
    CheckSuite.load_all_available_checkers()
    report = folder / "report.json"
    _, crashed = ComplianceChecker.run_checker(
        str(file),
        ["cf:1.11", "acdd:1.3"],
        0,
        "normal",
        output_filename=str(report),
        output_format="json",
    )
    findings = {
        checker: {
            text
            for level in ("high", "medium")
            for one in found[f"{level}_priorities"]
            for text in one["msgs"]
        }
        for checker, found in json.loads(report.read_text()).items()
    }
    assert (crashed, findings["cf:1.11"]) == (False, set())
    # CF has no name for a chance or a score. The surface has no depth, nor a table positions.
    extents = (
        ("vertical", "geospatial") if b"degrees_north" not in file.read_bytes() else ("vertical",)
    )
    assert {text for text in findings["acdd:1.3"] if not any(word in text for word in extents)} == {
        "standard_name"
    }
