cimport numpy as cnp

from jtree.native.evidence_batch cimport EvidenceBatch
from jtree.native.evidence_encoder cimport EncodedRow, EvidenceEncoder
from jtree.native.plan_cache cimport PlanCache
from jtree.native.queries cimport QueryCache, QuerySpec
from jtree.native.results cimport RowResult
from jtree.native.table_encoder cimport TableEncoder


cdef class Dispatcher:
    cdef QueryCache queries
    cdef PlanCache plan_cache
    cdef EvidenceEncoder encoder
    cdef TableEncoder table_encoder
    cdef cnp.ndarray cards
    cdef object posterior_type, explanation_type, posteriors_type, explanations_type, default_origin
    cdef EvidenceBatch row_template  # lends its offset arrays to each single query

    # `query` and `query_batch` for a given `QuerySpec`, with their results and errors.
    cdef run_query(self, QuerySpec query, evidence, likelihood)
    cdef run_batch(
        self, QuerySpec query, data, columns, codes, likelihood, on_impossible, on_unknown, on_suspect_missing, missing,
        encoding, separator, names,
    )
