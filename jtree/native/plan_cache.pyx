"""The LRU cache of compiled plans. `jtree.inference.exact.tiering` decides what to compile and insert.

Without the GIL, critical sections guard the hash table and each entry's plan. An update of a cost may be lost, which
only delays a compilation.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from libc.stdint cimport UINT64_MAX, int32_t

from jtree.native.core cimport JT_GENERAL, JT_OBSERVED, JT_UNOBSERVED
from jtree.native.evidence_batch cimport hash_pattern_item
from jtree.native.evidence_encoder cimport get_soft_variables

# A pattern gets an entry once its rows have cost this many per-row compilations, and this many runs of the generic one.
cdef double SPECIALIZATION_COMPILES = 3, SPECIALIZATION_RUNS = 2.5
# Above this share of partial columns, a specialized plan would hardly differ from the generic one.
cdef double MAX_PARTIAL_COLUMN_SHARE = 0.7
# A row must cost more than this for grouping by pattern to be negligible beside it.
cdef double MIN_GROUPED_ROW_COST_NS = 4e3, MIN_GROUPED_ROW_COST_NS_PER_VARIABLE = 60
cdef double SPLIT_COST_NS = 3e4, SPLIT_COST_NS_PER_CELL = 3  # to separate the complete and the partial rows

cdef enum:
    MIN_BATCHED_ROWS = 3
    MIN_GROUPING_ROWS = 16
    ENTRY_BYTES_PER_VARIABLE = 5  # the pattern and the elimination order
    MIN_SLOT_COUNT = 8


cpdef uint64_t make_key(QuerySpec query, bint is_batched, uint64_t pattern_hash=UINT64_MAX) noexcept:
    """Return the key of a specialized entry, or without `pattern_hash` of the generic one, which takes any evidence."""
    return query.key ^ (<uint64_t>is_batched << 63) ^ (pattern_hash + 1)


cpdef bint is_worth_batching(Py_ssize_t row_count) noexcept:
    """Test whether this many rows gain from a plan that runs them in vector lanes."""
    return row_count >= MIN_BATCHED_ROWS


cpdef bint is_worth_specializing(Py_ssize_t partial_column_count, Py_ssize_t variable_count) noexcept:
    return partial_column_count <= MAX_PARTIAL_COLUMN_SHARE * variable_count


cpdef bint is_worth_sorting(Py_ssize_t row_count, Py_ssize_t variable_count, double row_cost_ns) noexcept:
    """Test whether rows with different patterns are many and slow enough to be grouped by pattern."""
    cdef double min_cost_ns = MIN_GROUPED_ROW_COST_NS + MIN_GROUPED_ROW_COST_NS_PER_VARIABLE * variable_count
    return row_count >= MIN_GROUPING_ROWS and row_cost_ns > min_cost_ns


@cython.final
cdef class PlanCacheEntry:
    """A query and an evidence pattern, the best plan for them so far, and the profile of their rows."""

    def __init__(self, QuerySpec query, bytes pattern, bint is_batched, double per_row_compile_ns):
        self.query, self.pattern, self.is_batched = query, pattern, is_batched
        self.observed_count = pattern.count(<int>JT_OBSERVED)
        self.per_row_cost_ns = per_row_compile_ns
        self.per_row_compile_ns = per_row_compile_ns

    @property
    def plan(self):
        with cython.critical_section(self):
            return self.current_plan

    @plan.setter
    def plan(self, Plan plan):
        with cython.critical_section(self):
            self.plan_cost_ns = 0 if plan is None else plan.c.row_cost_ns
            self.current_plan = plan

    cpdef double get_row_cost(self) noexcept:
        """Return the cost of the next row."""
        return self.per_row_cost_ns if self.current_plan is None else self.plan_cost_ns

    cpdef double get_specialization_threshold(self) noexcept:
        """Return the execution cost on this generic entry at which a pattern gets an entry of its own."""
        return max(SPECIALIZATION_COMPILES * self.per_row_compile_ns, SPECIALIZATION_RUNS * self.get_row_cost())

    @cython.critical_section
    def record_per_row_run(self, Py_ssize_t row_count, double run_cost_ns, double compile_cost_ns):
        """Add rows that were compiled on their own to the profile. The costs are their totals."""
        cdef double total_ns = run_cost_ns + compile_cost_ns
        self.execution_cost_ns += total_ns
        self.per_row_count += row_count
        self.per_row_cost_ns += (total_ns - row_count * self.per_row_cost_ns) / self.per_row_count
        self.per_row_compile_ns += (compile_cost_ns - row_count * self.per_row_compile_ns) / self.per_row_count


cdef class PlanCache:
    def __init__(self, double max_bytes, Py_ssize_t max_entries):
        self.slots = build_slots([])
        self.max_bytes, self.max_entries = max_bytes, max_entries

    @cython.critical_section
    def list_entries(self):
        return [entry for entry in self.slots if entry is not None]

    @cython.critical_section
    def find(self, QuerySpec query, uint64_t key):
        """Return the entry with this key and mark it as used, or return None. The caller compares the pattern."""
        return find_entry(self, query, key)

    def insert(self, uint64_t key, PlanCacheEntry entry):
        entry.key, entry.last_used = key, self.clock
        with cython.critical_section(self):
            slot = find_slot(self.slots, key)
            self.entry_count += self.slots[slot] is None
            self.slots[slot] = entry
            if 2 * self.entry_count > len(self.slots):
                self.slots = build_slots([item for item in self.slots if item is not None])
        if self.entry_count > self.max_entries:
            self.evict()

    def evict(self):
        """Keep the most recently used entries that fit, and at least one. One that is inserted meanwhile is dropped."""
        cdef list entries = sorted(self.list_entries(), key=lambda item: (<PlanCacheEntry>item).last_used, reverse=True)
        # Halving a full cache amortizes the sort.
        cdef Py_ssize_t keep_count = self.max_entries if len(entries) <= self.max_entries else self.max_entries // 2
        cdef double free_bytes = self.max_bytes
        for rank, entry in enumerate(entries):
            plan = entry.plan
            free_bytes -= ENTRY_BYTES_PER_VARIABLE * len(entry.pattern) + (0 if plan is None else plan.bytes)
            if rank and (free_bytes < 0 or rank >= keep_count):
                slots = build_slots(entries[:rank])
                with cython.critical_section(self):
                    self.entry_count, self.slots = rank, slots
                return

    def update_hotness(self, uint64_t key, double cost_ns):
        """Add to the execution cost of a pattern that has no entry, and return its total. A collision resets it."""
        return add_hotness(self, key, cost_ns)

    cdef PyObject *find_fixed_plan(self, QuerySpec query, const EncodedRow *row) noexcept:
        """Return a borrowed plan for one row that lives as long as this cache, or NULL."""
        return NULL

    cdef Plan find_ready_plan(self, QuerySpec query, const EncodedRow *row):
        """Return the plan for one row, or None if the tiering policy has a decision to make."""
        cdef uint64_t key = make_key(query, False, hash_row_pattern(row))
        cdef PlanCacheEntry entry
        with cython.critical_section(self):
            entry = find_entry(self, query, key)
            if entry is None:
                entry = find_entry(self, query, make_key(query, False))
                if entry is None or entry.current_plan is None:
                    return None
                if add_hotness(self, key, entry.plan_cost_ns) > entry.get_specialization_threshold():
                    return None
        if entry.execution_cost_ns >= entry.recompile_threshold_ns:
            return None
        if count_observed(entry.pattern, row) != entry.observed_count:  # keys can collide
            return None
        return acquire_plan(entry, 1)

    cdef Plan find_ready_batch_plan(self, QuerySpec query, const uint8_t *pattern, uint64_t pattern_hash,
                                    Py_ssize_t partial_column_count, Py_ssize_t row_count):
        """Return the plan for a whole batch with these `EvidenceBatch` fields, or None to leave it to the engine."""
        cdef bint is_batched = is_worth_batching(row_count), is_generic
        cdef uint64_t key = make_key(query, is_batched, pattern_hash)
        cdef PlanCacheEntry entry
        with cython.critical_section(self):
            entry = find_entry(self, query, key)
            is_generic = entry is None
            if is_generic:
                entry = find_entry(self, query, make_key(query, is_batched))
        if entry is None or entry.current_plan is None or not accepts_pattern(entry.pattern, pattern):
            return None
        cdef Py_ssize_t variable_count = len(entry.pattern)
        cdef double cost_ns = row_count * entry.plan_cost_ns
        if entry.execution_cost_ns + cost_ns >= entry.recompile_threshold_ns:
            return None
        if partial_column_count and is_worth_sorting(row_count, variable_count, entry.plan_cost_ns):
            return None
        if is_generic and is_worth_specializing(partial_column_count, variable_count):
            if add_hotness(self, key, cost_ns) > entry.get_specialization_threshold():
                return None
        return acquire_plan(entry, row_count)


@cython.final
cdef class FixedPlanCache(PlanCache):
    """The plans of one query, which never change. A lookup writes nothing, so threads do not contend.

    `plan` and `batch_plan` serve the rows that match `pattern`. The partial plans, which may be None, serve those in
    which an OBSERVED variable is missing or has a likelihood.
    """

    def __init__(self, QuerySpec query, bytes pattern, Plan plan not None, Plan partial_plan, Plan batch_plan,
                 Plan partial_batch_plan):
        super().__init__(0, 0)
        self.query, self.pattern, self.plan, self.partial_plan = query, pattern, plan, partial_plan
        self.batch_plan = plan if batch_plan is None else batch_plan
        self.partial_batch_plan = partial_plan if partial_batch_plan is None else partial_batch_plan
        self.observed_count = pattern.count(<int>JT_OBSERVED)

    cpdef Plan get_plan(self, bint is_partial, Py_ssize_t row_count):
        if is_worth_batching(row_count):
            return self.partial_batch_plan if is_partial else self.batch_plan
        return self.partial_plan if is_partial else self.plan

    cpdef bint is_worth_splitting(self, Py_ssize_t row_count, Py_ssize_t complete_row_count) except -1:
        """Test whether the complete rows of a batch save more on their own plan than separating them costs."""
        cdef double saving_ns = self.partial_batch_plan.c.row_cost_ns - self.batch_plan.c.row_cost_ns
        cdef double cell_count = <double>row_count * (self.observed_count + self.query.column_count)
        return saving_ns * complete_row_count > SPLIT_COST_NS + SPLIT_COST_NS_PER_CELL * cell_count

    cdef PyObject *find_fixed_plan(self, QuerySpec query, const EncodedRow *row) noexcept:
        cdef PyObject *pattern = <PyObject *>self.pattern  # borrowed, so that threads share no reference count
        cdef Py_ssize_t observed_count = count_observed(<const uint8_t *>PyBytes_AS_STRING(<bytes>pattern), row)
        if observed_count < 0 or query is not self.query:
            return NULL
        if observed_count == self.observed_count:
            return <PyObject *>self.plan
        return NULL if self.partial_plan is None else <PyObject *>self.partial_plan

    cdef Plan find_ready_plan(self, QuerySpec query, const EncodedRow *row):
        cdef PyObject *plan = self.find_fixed_plan(query, row)
        return <Plan>plan if plan else None

    cdef Plan find_ready_batch_plan(self, QuerySpec query, const uint8_t *pattern, uint64_t pattern_hash,
                                    Py_ssize_t partial_column_count, Py_ssize_t row_count):
        cdef const uint8_t *prepared_pattern = self.pattern
        cdef Py_ssize_t variable
        cdef bint is_partial = False
        if query is not self.query:
            return None
        for variable in range(len(self.pattern)):
            if prepared_pattern[variable] != JT_GENERAL and prepared_pattern[variable] != pattern[variable]:
                if prepared_pattern[variable] == JT_UNOBSERVED:
                    return None
                is_partial = True
        if is_partial and (self.partial_plan is None or self.is_worth_splitting(row_count, row_count - 1)):
            return None
        return self.get_plan(is_partial, row_count)


cdef inline Plan acquire_plan(PlanCacheEntry entry, Py_ssize_t row_count):
    """Return the entry's plan, and add the cost of `row_count` rows to its profile."""
    with cython.critical_section(entry):
        entry.execution_cost_ns += row_count * entry.plan_cost_ns
        return entry.current_plan


cdef inline bint accepts_pattern(bytes plan_pattern, const uint8_t *pattern) except -1:
    cdef const uint8_t *kinds = plan_pattern
    cdef Py_ssize_t variable
    for variable in range(len(plan_pattern)):
        if kinds[variable] != JT_GENERAL and kinds[variable] != pattern[variable]:
            return False
    return True


cdef inline Py_ssize_t find_slot(list slots, uint64_t key) noexcept:
    """Return the index of the entry with this key, or else of the empty slot where it belongs."""
    cdef size_t mask = PyList_GET_SIZE(slots) - 1, slot = key & mask
    while <object>PyList_GET_ITEM(slots, slot) is not None:
        if (<PlanCacheEntry>PyList_GET_ITEM(slots, slot)).key == key:
            break
        slot = (slot + 1) & mask
    return slot


cdef list build_slots(list entries):
    cdef list slots = [None] * max(MIN_SLOT_COUNT, 2 << (<object>len(entries)).bit_length())
    for entry in entries:
        slots[find_slot(slots, (<PlanCacheEntry>entry).key)] = entry
    return slots


cdef inline PlanCacheEntry find_entry(PlanCache cache, QuerySpec query, uint64_t key):
    """The caller holds the critical section of `cache`."""
    cdef PlanCacheEntry entry = <PlanCacheEntry>PyList_GET_ITEM(cache.slots, find_slot(cache.slots, key))
    if entry is None or (entry.query is not query and entry.query.signature != query.signature):
        return None
    cache.clock += 1
    entry.last_used = cache.clock
    return entry


cdef inline double add_hotness(PlanCache cache, uint64_t key, double cost_ns) noexcept:
    cdef Py_ssize_t slot = (key >> 20) % HOTNESS_SLOTS
    if cache.hotness_keys[slot] != key:
        cache.hotness_keys[slot] = key
        cache.hotness_ns[slot] = 0
    cache.hotness_ns[slot] += cost_ns
    return cache.hotness_ns[slot]


cdef inline uint64_t hash_row_pattern(const EncodedRow *row) noexcept:
    cdef const int32_t *soft_variables = get_soft_variables(row)
    cdef uint64_t pattern_hash = 0
    cdef Py_ssize_t index
    for index in range(row.hard_count):
        pattern_hash += hash_pattern_item(row.variables[index], JT_OBSERVED)
    for index in range(row.soft_count):
        pattern_hash += hash_pattern_item(soft_variables[index], JT_GENERAL)
    return pattern_hash


cdef inline Py_ssize_t count_observed(const uint8_t *pattern, const EncodedRow *row) noexcept:
    """Return how many OBSERVED variables have a state in `row`, or -1 if an UNOBSERVED one has evidence.

    A row has a state or a likelihood for a variable and never both, so it matches `pattern` if all of them count.
    """
    cdef const int32_t *soft_variables = get_soft_variables(row)
    cdef Py_ssize_t index, observed_count = 0
    for index in range(row.hard_count):
        if pattern[row.variables[index]] == JT_UNOBSERVED:
            return -1
        observed_count += pattern[row.variables[index]] == JT_OBSERVED
    for index in range(row.soft_count):
        if pattern[soft_variables[index]] == JT_UNOBSERVED:
            return -1
    return observed_count
