/* Tensor slicing and transposition through a list of offsets.
 *
 * Input: a leaf of the schedule. Output: its entries for each combination of the observed states, or their offsets. */
#include "compiler/backend/table_slicing.h"

#define MAX_INNER_OFFSETS 256
#define MAX_STACK_OUTER_OFFSETS 256

/* A table of the model, as the strides of the variables along which its entries are to be listed. */
typedef struct {
    int64_t origin;                     /* of the first entry, in the model's values */
    int32_t rank;                       /* the length of the arrays */
    int32_t variables[JT_MAX_AXES + 1]; /* innermost first; the last takes those that are not listed */
    int64_t strides[JT_MAX_AXES + 1];   /* in the model's table */
} table_view;

/* The axes of the leaf come first, then with `includes_sliced` the sliced variables. */
static void init_table_view(table_view *view, const jt_schedule *schedule, const jt_node *leaf, bool includes_sliced) {
    const jt_reduced_model *reduced = schedule->tree->reduced;
    const int32_t *scope = jt_get_table_scope(reduced->model, leaf->table);
    view->origin = reduced->model->table_offsets[leaf->table];
    view->rank = leaf->scope.rank;
    int64_t stride = 1;
    for (int32_t i = jt_get_table_rank(reduced->model, leaf->table) - 1; i >= 0; i--) {
        const int32_t variable = scope[i], axis = schedule->tree->variable_to_axis[variable];
        int32_t index = JT_MAX_AXES;
        for (int32_t k = 0; k < leaf->scope.rank; k++)
            index = leaf->scope.axes[k] == axis ? leaf->scope.rank - 1 - k : index;
        if (includes_sliced && reduced->is_sliced[variable]) index = view->rank++;
        view->variables[index] = variable;
        view->strides[index] = stride;
        view->origin += jt_get_domain(reduced, variable)[0] * stride;
        stride *= reduced->model->cards[variable];
    }
}

/* Writes the offsets of all configurations of the view's variables [first, end), and returns their count. */
static int64_t list_offsets(const jt_reduced_model *reduced, const table_view *view, int32_t first, int32_t end,
                            int64_t origin, int64_t *offsets) {
    int64_t count = 1;
    offsets[0] = origin;
    for (int32_t i = first; i < end; i++)
        count = jt_expand_offsets(reduced, view->variables[i], view->strides[i], offsets, count);
    return count;
}

/* The offset of an entry is the sum of one from an inner and one from an outer list, both short. */
static void copy_entries(const jt_schedule *schedule, const table_view *view, int64_t entry_count, double *output) {
    const jt_reduced_model *reduced = schedule->tree->reduced;
    int32_t inner_rank = 0;
    for (int64_t size = 1; inner_rank < view->rank; inner_rank++) {
        if (size * size >= entry_count && inner_rank > 0 && size >= 8) break;
        size *= reduced->domains.sizes[view->variables[inner_rank]];
        if (size > MAX_INNER_OFFSETS) break;
    }
    int64_t inner[MAX_INNER_OFFSETS], stack_outer[MAX_STACK_OUTER_OFFSETS];
    const int64_t inner_count = list_offsets(reduced, view, 0, inner_rank, 0, inner);
    const int64_t outer_count = inner_rank == view->rank ? 1 : entry_count / inner_count;
    int64_t *outer =
        outer_count <= MAX_STACK_OUTER_OFFSETS ? stack_outer : JT_NEW(schedule->arena, int64_t, outer_count);
    list_offsets(reduced, view, inner_rank, view->rank, view->origin, outer);
    int64_t row = 0;
    for (; row + 4 <= outer_count; row += 4, output += 4 * inner_count) {
        const double *sources[4];
        for (int k = 0; k < 4; k++) sources[k] = reduced->model->values + outer[row + k];
        for (int64_t i = 0; i < inner_count; i++)
            for (int k = 0; k < 4; k++) output[k * inner_count + i] = sources[k][inner[i]];
    }
    for (; row < outer_count; row++, output += inner_count)
        for (int64_t i = 0; i < inner_count; i++) output[i] = reduced->model->values[outer[row] + inner[i]];
    if (outer != stack_outer) JT_DELETE(schedule->arena, outer, outer_count);
}

double jt_count_sliced_entries(const jt_schedule *schedule, const jt_node *leaf) {
    double entry_count = leaf->scope.size;
    if (leaf->is_constant) return entry_count;
    const jt_reduced_model *reduced = schedule->tree->reduced;
    const int32_t *scope = jt_get_table_scope(reduced->model, leaf->table);
    for (int32_t i = 0; i < jt_get_table_rank(reduced->model, leaf->table); i++)
        if (reduced->is_sliced[scope[i]]) entry_count *= reduced->model->cards[scope[i]];
    return entry_count;
}

static jt_sliced_table make_unit_table(jt_arena *arena, int64_t size) {
    double *values = JT_NEW(arena, double, size);
    for (int64_t i = 0; i < size; i++) values[i] = 1;
    return (jt_sliced_table){.slice_count = 1, .values = values};
}

static jt_sliced_table copy_lookup(jt_arena *arena, const jt_node *leaf) {
    jt_sliced_table table = *leaf->lookup;
    table.indices = JT_COPY(arena, table.indices, table.index_count);
    table.values = JT_COPY(arena, table.values, table.slice_count * (int64_t)leaf->scope.size);
    return table;
}

jt_sliced_table jt_slice_leaf(jt_arena *arena, const jt_schedule *schedule, const jt_node *leaf) {
    if (leaf->kind == JT_UNIT_LEAF) return make_unit_table(arena, (int64_t)leaf->scope.size);
    if (leaf->kind == JT_LOOKUP_LEAF) return copy_lookup(arena, leaf);
    const jt_reduced_model *reduced = schedule->tree->reduced;
    const double entry_count = jt_count_sliced_entries(schedule, leaf);
    if (entry_count > INT32_MAX) jt_throw(arena->budget, JT_TOO_LARGE);
    table_view view;
    init_table_view(&view, schedule, leaf, !leaf->is_constant);
    double *values = JT_NEW(arena, double, (int64_t)entry_count);
    copy_entries(schedule, &view, (int64_t)entry_count, values);
    jt_sliced_table sliced = {.slice_count = 1, .values = values};
    if (leaf->is_constant) return sliced;
    sliced.indices = JT_NEW(arena, jt_gather_index, view.rank - leaf->scope.rank);
    for (int32_t i = leaf->scope.rank; i < view.rank; i++) {
        const int32_t stride = (int32_t)(sliced.slice_count * (int64_t)leaf->scope.size);
        sliced.indices[sliced.index_count++] = (jt_gather_index){.variable = view.variables[i], .stride = stride};
        sliced.slice_count *= reduced->model->cards[view.variables[i]];
    }
    return sliced;
}

jt_scatter jt_build_scatter(jt_arena *arena, const jt_schedule *schedule, const jt_node *leaf) {
    table_view view;
    init_table_view(&view, schedule, leaf, true);
    const int32_t rank = leaf->scope.rank, observed_count = view.rank - rank;
    const jt_scatter scatter = {
        .observed_count = observed_count,
        .observed_variables = JT_COPY(arena, view.variables + rank, observed_count),
        .observed_strides = JT_COPY(arena, view.strides + rank, observed_count),
        .entry_offsets = JT_NEW(arena, int64_t, leaf->scope.size),
    };
    list_offsets(schedule->tree->reduced, &view, 0, rank, view.origin, scatter.entry_offsets);
    return scatter;
}
