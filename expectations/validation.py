"""Run a suite on a table, and render the result as Data Docs."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import great_expectations as gx
import jinja2
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation import Expectation
from great_expectations.render.view import view

# Every page of the Data Docs would compile its templates anew, which is half of a validation.
_compiled: dict[str, bytes] = {}
_memory = SimpleNamespace(get=_compiled.get, set=_compiled.__setitem__)
view.Environment = partial(  # type: ignore[misc,assignment]
    jinja2.Environment, bytecode_cache=jinja2.MemcachedBytecodeCache(_memory)
)


@dataclass(frozen=True)
class Verdict:
    passed: bool
    failures: dict[int, list[str]]  # the columns at fault, by row
    docs: dict[str, bytes]  # a static site, by path


def validate(table: pd.DataFrame, name: str, expectations: list[Expectation]) -> Verdict:
    with tempfile.TemporaryDirectory() as folder:
        site = {
            "class_name": "SiteBuilder",
            "show_how_to_buttons": False,
            "store_backend": {
                "class_name": "TupleFilesystemStoreBackend",
                "base_directory": folder,
            },
            "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
        }
        config = DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            data_docs_sites={"site": site},
            progress_bars=ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        )
        context = gx.get_context(project_config=config, mode="ephemeral")
        asset = context.data_sources.add_pandas("oceancast").add_dataframe_asset(name)
        definition = gx.ValidationDefinition(
            name=name,
            data=asset.add_batch_definition_whole_dataframe("summary"),
            suite=context.suites.add(gx.ExpectationSuite(name, expectations)),
        )
        outcome = context.validation_definitions.add(definition).run(
            batch_parameters={"dataframe": table.reset_index(drop=True)},
            result_format="COMPLETE",
            run_id=gx.RunIdentifier(run_name="latest"),
        )
        context.build_data_docs()
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        docs = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    failures: dict[int, list[str]] = {}
    for result in outcome.results:
        for row in result.result.get("unexpected_index_list") or ():
            assert result.expectation_config is not None
            failures.setdefault(row, []).append(result.expectation_config.kwargs["column"])
    return Verdict(bool(outcome.success), failures, docs)
