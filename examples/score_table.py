"""Score a table of cases with missing values: each row's posteriors and log evidence."""

from pathlib import Path

import pandas as pd

import jtree

tree = jtree.read(Path(__file__).with_name("clinic.bif")).compile()
cases = pd.DataFrame(
    {
        "smoker": ["yes", "no", None, "no"],
        "fever": ["high", "none", "mild", None],
        "xray": ["shadow", None, "clear", None],
    },
    index=pd.Index(["A-01", "A-02", "A-03", "A-04"], name="visit"),
)

scores = tree.query_batch(cases, targets=["flu", "pneumonia"]).to_frame()

print(cases.join(scores[["flu=yes", "pneumonia=yes"]].round(3)))
print("The least probable case is", scores["log_evidence"].idxmin())
