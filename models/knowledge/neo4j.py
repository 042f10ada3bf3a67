"""A graph as the two tables that `neo4j-admin database import` reads."""

import pandas as pd


def import_tables(triples: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Columns other than head, relation and tail become properties of the relationships."""
    codes, names = pd.factorize(pd.concat([triples["head"], triples["tail"]]))
    nodes = pd.DataFrame({":ID": range(len(names)), "name": names, ":LABEL": "Entity"})
    links = triples.drop(columns=["head", "tail"]).rename(columns={"relation": ":TYPE"})
    ends = {":START_ID": codes[: len(triples)], ":END_ID": codes[len(triples) :]}
    return {"nodes.csv": nodes, "relationships.csv": links.assign(**ends).drop_duplicates()}
