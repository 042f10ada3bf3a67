from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from oceancast.cli.output import plot_file, result_file
from oceancast.cli.terminal import day_option, show_progress
from oceancast.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from oceancast.models.knowledge.graph import Triple

command = typer.Typer(
    help="Build, evaluate, plot and export knowledge graphs.", no_args_is_help=True
)

Graph = Annotated[
    Path | None,
    typer.Argument(metavar="[TRIPLES]", help="A table of triples. [default: the paper's]"),
]
Folder = Annotated[Path, typer.Option(help="A folder for nodes.csv and relationships.csv.")]


@command.command()
def build(
    output: Annotated[Path, typer.Option(help="The CSV of triples to write.")],
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="[INPUT...]", help="Monthly maps.")
    ] = None,
    name: Annotated[str, typer.Option("--var", metavar="NAME", help="The target.")] = "chlor_a",
    train_until: Annotated[datetime | None, day_option("Derive facts up to this date.")] = None,
    add: Annotated[Path | None, typer.Option(help="A table of your own triples.")] = None,
) -> None:
    """Write the graph that the model would use for some maps; with none, the paper's."""
    import pandas as pd

    from oceancast.models.knowledge.regional import graph_of
    from oceancast.readers import read_inputs
    from oceancast.spreadsheet import to_csv

    with result_file(output, [*(inputs or ()), *([add] if add else ())]) as draft:
        own = _read(add) if add else ()
        if inputs:
            triples = graph_of(
                read_inputs(inputs).sel(time=slice(None, train_until)), name, own
            ).triples
        else:
            triples = _read(None) + own
        draft.write_bytes(to_csv(pd.DataFrame(triples)))
    typer.echo(f"Wrote {len(triples)} triples to {output}")


@command.command()
def evaluate(
    graph: Graph = None,
    trials: Annotated[int, typer.Option(min=0, help="Of Bayesian search, for each embedding.")] = 0,
) -> None:
    """Print filtered MR, MRR and Hits of TransE and TransH, on fitted and held-out triples."""
    from oceancast.models.knowledge import evaluation

    show_progress()
    typer.echo(evaluation.evaluate(_read(graph), trials).round(3).to_string(index=False))


@command.command()
def plot(
    output: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")],
    graph: Graph = None,
    method: Literal["TransE", "TransH"] = "TransE",
) -> None:
    """Draw the embedding with t-SNE."""
    from oceancast.models.knowledge import evaluation

    with plot_file(output, [graph] if graph else []) as draft:
        evaluation.plot(_read(graph), method).savefig(draft)
    typer.echo(f"Wrote {output}")


@command.command()
def export(output: Folder, graph: Graph = None) -> None:
    """Write a graph in the form that Neo4j imports."""
    import pandas as pd

    _write_for_neo4j(pd.DataFrame(_read(graph)), output, graph)


@command.command()
def table(source: Annotated[Path, typer.Argument(metavar="TABLE")], output: Folder) -> None:
    """Write KD4SP's graph of any table, in the form that Neo4j imports."""
    from oceancast.models.series.graph import table_graph
    from oceancast.readers import read_table

    _write_for_neo4j(table_graph(read_table(source)), output, source)


def _read(path: Path | None) -> tuple[Triple, ...]:
    from oceancast.model_store.triples import read_triples
    from oceancast.models.knowledge.graph import paper_triples

    return read_triples(path) if path else paper_triples()


def _write_for_neo4j(triples: pd.DataFrame, folder: Path, source: Path | None) -> None:
    from oceancast.models.knowledge.neo4j import import_tables
    from oceancast.spreadsheet import to_csv

    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    for name, rows in import_tables(triples).items():
        with result_file(folder / name, [source] if source else []) as draft:
            draft.write_bytes(to_csv(rows))
    typer.echo(
        f"Wrote {folder}. In it, run: neo4j-admin database import full "
        "--nodes=nodes.csv --relationships=relationships.csv"
    )
