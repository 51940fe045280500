"""Fit a network to a sample of a Parquet dataset, and score all of its rows on a Dask cluster."""

from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
from dask.distributed import Client

import jtree


def write_cases(network: jtree.BayesianNetwork, directory: str) -> None:
    """Write sampled cases to `directory` as Parquet, with a fifth of the cells missing."""
    cases = network.compile().sample(50_000, seed=1).to_frame()
    is_missing = np.random.default_rng(1).random(cases.shape) < 0.2
    dd.from_pandas(cases.mask(is_missing), npartitions=8).to_parquet(directory)  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    network = jtree.read(Path(__file__).with_name("clinic.bif"))
    assert isinstance(network, jtree.BayesianNetwork)  # a Markov network has no fit
    with TemporaryDirectory() as directory, Client(n_workers=2, dashboard_address=None):  # type: ignore[no-untyped-call]
        write_cases(network, f"{directory}/cases")
        cases = dd.read_parquet(f"{directory}/cases")

        fitted = network.fit(cases.sample(frac=0.2, random_state=1).compute(), prior=1.0)
        fitted.compile().query_batch(cases, targets=["pneumonia"]).to_parquet(f"{directory}/scores")

        risks = dd.read_parquet(f"{directory}/scores")["pneumonia=yes"]
        print(f"{len(risks)} cases, with a mean risk of {risks.mean().compute():.4f}")
