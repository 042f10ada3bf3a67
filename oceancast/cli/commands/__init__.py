"""One module a verb. Each defines `command`: a function, or a `typer.Typer` of sub-verbs."""
