/* Generalized arc consistency (AC-3), with each table that has zeros as a constraint, and detection of constant axes.
 *
 * Input: a model and the domains of its variables. Output: smaller domains that give the same probabilities. */
#include "compiler/frontend/domain_reduction.h"

/* An axis of a table, restricted to a domain of at least two states. */
typedef struct {
    int32_t variable;      /* of the axis */
    int32_t scope_index;   /* of the variable in the table's scope */
    int32_t size;          /* of the domain */
    const int32_t *states; /* the domain */
    int64_t stride;        /* between consecutive states in the array */
} view_axis;

/* The part of an array that lies within the domains. A variable with a single state only contributes to `offset`. */
typedef struct {
    int64_t offset;                 /* of the first element */
    view_axis *first_axis, *end;    /* the axes, outermost first, within `storage` */
    view_axis storage[JT_MAX_AXES]; /* filled from the back */
} domain_view;

/* For an array over the first `rank` variables of `table`, whose innermost axis has `stride`. */
static void init_domain_view(domain_view *view, const jt_model *model, const jt_domains *domains, int32_t table,
                             int32_t rank, int64_t stride) {
    const int32_t *scope = jt_get_table_scope(model, table);
    view->offset = 0;
    view->first_axis = view->end = view->storage + JT_MAX_AXES;
    for (int32_t i = rank - 1; i >= 0; i--) {
        const int32_t variable = scope[i], size = domains->sizes[variable];
        const int32_t *states = domains->states + model->state_offsets[variable];
        if (size == 1) view->offset += states[0] * stride;
        else *--view->first_axis = (view_axis){variable, i, size, states, stride};
        stride *= model->cards[variable];
    }
}

/* Bit sets over the states of a table's last variable, laid out like a row of its support mask. */
typedef struct {
    int64_t word_count;  /* of each set */
    uint64_t *domain;    /* the states in its domain */
    uint64_t *supported; /* the states seen with a positive entry */
} row_masks;

/* Returns whether `row` has a positive entry within the domain. */
static inline bool mark_row_supported(const uint64_t *row, const row_masks *masks) {
    uint64_t positive_bits = 0;
    for (int64_t i = 0; i < masks->word_count; i++) {
        positive_bits |= row[i] & masks->domain[i];
        masks->supported[i] |= row[i];
    }
    return positive_bits != 0;
}

/* The innermost axis, where each row is one word. */
static inline bool mark_rows_supported(const uint64_t *rows, const view_axis *axis, bool *restrict is_supported,
                                       const row_masks *masks) {
    const uint64_t domain = masks->domain[0];
    uint64_t supported = 0;
    for (int32_t i = 0; i < axis->size; i++) {
        const uint64_t row = rows[axis->states[i] * axis->stride] & domain;
        is_supported[i] |= row != 0;
        supported |= row;
    }
    masks->supported[0] |= supported;
    return supported != 0;
}

/* Sets `is_supported`, which has a flag for each state of each axis in turn. Returns whether an entry is positive. */
static bool mark_supported(const uint64_t *rows, const view_axis *axis, const view_axis *end, bool *is_supported,
                           const row_masks *masks) {
    if (axis == end) return mark_row_supported(rows, masks);
    if (axis + 1 == end && masks->word_count == 1) return mark_rows_supported(rows, axis, is_supported, masks);
    bool has_support = false;
    for (int32_t i = 0; i < axis->size; i++) {
        const uint64_t *slice = rows + axis->states[i] * axis->stride;
        const bool is_positive = mark_supported(slice, axis + 1, end, is_supported + axis->size, masks);
        is_supported[i] |= is_positive;
        has_support |= is_positive;
    }
    return has_support;
}

typedef struct {
    const jt_model *model; /* gives the constraints */
    jt_domains *domains;   /* that are being reduced */
    const bool *is_active; /* by table, or NULL for all */
    int32_t *queue;        /* a ring buffer of tables to revise, of capacity table_count */
    int32_t queue_head;    /* the index of the first */
    int32_t queue_length;  /* the number of tables in it */
    bool *is_queued;       /* by table */
    bool *is_supported;    /* temporary storage for mark_supported */
    uint64_t *mask_words;  /* temporary storage for a row_masks */
} propagator;

static void enqueue_constraints(propagator *state, int32_t variable) {
    const jt_model *model = state->model;
    for (int32_t i = model->constraint_offsets[variable]; i < model->constraint_offsets[variable + 1]; i++) {
        const int32_t table = model->constraints[i];
        if (state->is_queued[table] || (state->is_active && !state->is_active[table])) continue;
        const int32_t tail = state->queue_head + state->queue_length;
        state->queue[tail < model->table_count ? tail : tail - model->table_count] = table;
        state->is_queued[table] = true;
        state->queue_length++;
    }
}

/* `is_supported` is indexed like the domain of `variable`. */
static void filter_domain(propagator *state, int32_t variable, const bool *is_supported) {
    int32_t *states = state->domains->states + state->model->state_offsets[variable];
    const int32_t old_size = state->domains->sizes[variable];
    int32_t new_size = 0;
    for (int32_t i = 0; i < old_size; i++) {
        states[new_size] = states[i];
        new_size += is_supported[i];
    }
    if (new_size < old_size) enqueue_constraints(state, variable);
    state->domains->sizes[variable] = new_size;
}

/* Removes the states that `table` does not support. Returns false if it supports none. */
static bool revise_constraint(propagator *state, int32_t table) {
    const jt_model *model = state->model;
    const int32_t rank = jt_get_table_rank(model, table);
    const int32_t last_variable = jt_get_table_scope(model, table)[rank - 1];
    const int32_t *last_states = state->domains->states + model->state_offsets[last_variable];
    const int32_t last_size = state->domains->sizes[last_variable];
    const int64_t word_count = jt_count_mask_words(model->cards[last_variable]);
    const row_masks masks = {word_count, state->mask_words, state->mask_words + word_count};
    for (int64_t i = 0; i < word_count; i++) masks.domain[i] = masks.supported[i] = 0;
    for (int32_t i = 0; i < last_size; i++) masks.domain[last_states[i] >> 6] |= (uint64_t)1 << (last_states[i] & 63);

    domain_view view;
    init_domain_view(&view, model, state->domains, table, rank - 1, word_count);
    size_t flag_count = 0;
    for (const view_axis *axis = view.first_axis; axis < view.end; axis++) flag_count += (size_t)axis->size;
    bool *is_supported = memset(state->is_supported, false, flag_count);
    if (!mark_supported(model->support_masks[table] + view.offset, view.first_axis, view.end, is_supported, &masks))
        return false;

    for (const view_axis *axis = view.first_axis; axis < view.end; axis++) {
        filter_domain(state, axis->variable, is_supported);
        is_supported += axis->size;
    }
    for (int32_t i = 0; i < last_size; i++)
        is_supported[i] = masks.supported[last_states[i] >> 6] >> (last_states[i] & 63) & 1;
    filter_domain(state, last_variable, is_supported);
    return true;
}

bool jt_enforce_arc_consistency(jt_arena *arena, const jt_model *model, jt_domains *domains, const bool *is_changed,
                                const bool *is_active) {
    const jt_arena_mark mark = jt_mark_arena(arena);
    const int64_t state_count = jt_get_state_count(model);
    propagator state = {
        .model = model,
        .domains = domains,
        .is_active = is_active,
        .queue = JT_NEW(arena, int32_t, model->table_count),
        .is_queued = JT_NEW_ZEROED(arena, bool, model->table_count),
        .is_supported = JT_NEW(arena, bool, state_count),
        .mask_words = JT_NEW(arena, uint64_t, 2 * (state_count / 64 + 1)),
    };
    for (int32_t variable = 0; variable < model->variable_count; variable++)
        if (!is_changed || is_changed[variable]) enqueue_constraints(&state, variable);
    bool is_consistent = true;
    while (state.queue_length > 0 && is_consistent) {
        /* A table leaves the queue only after its revision, so its own removals do not enqueue it again. */
        const int32_t table = state.queue[state.queue_head];
        is_consistent = revise_constraint(&state, table);
        state.is_queued[table] = false;
        state.queue_head = state.queue_head + 1 < model->table_count ? state.queue_head + 1 : 0;
        state.queue_length--;
    }
    jt_rewind_arena(arena, mark);
    return is_consistent;
}

/* Compares two slices of a table over every axis in [axis, end) but `skipped_axis`. */
static bool are_slices_equal(const double *x, const double *y, const view_axis *axis, const view_axis *end,
                             const view_axis *skipped_axis) {
    if (axis == skipped_axis) axis++;
    if (axis >= end) return *x == *y;
    for (int32_t i = 0; i < axis->size; i++) {
        const int64_t offset = axis->states[i] * axis->stride;
        if (!are_slices_equal(x + offset, y + offset, axis + 1, end, skipped_axis)) return false;
    }
    return true;
}

static bool is_constant_axis(const double *values, const domain_view *view, const view_axis *axis) {
    const double *first_slice = values + axis->states[0] * axis->stride;
    for (int32_t i = 1; i < axis->size; i++)
        if (!are_slices_equal(first_slice, values + axis->states[i] * axis->stride, view->first_axis, view->end, axis))
            return false;
    return true;
}

uint64_t jt_find_constant_axes(const jt_model *model, const jt_domains *domains, int32_t table,
                               uint64_t candidate_axes) {
    domain_view view;
    init_domain_view(&view, model, domains, table, jt_get_table_rank(model, table), 1);
    const double *values = model->values + model->table_offsets[table] + view.offset;
    uint64_t constant_axes = 0;
    for (view_axis *axis = view.first_axis; axis < view.end; axis++) {
        if (!(candidate_axes >> axis->scope_index & 1) || !is_constant_axis(values, &view, axis)) continue;
        constant_axes |= (uint64_t)1 << axis->scope_index;
        axis->size = 1; /* later comparisons need only its first slice */
    }
    return constant_axes;
}
