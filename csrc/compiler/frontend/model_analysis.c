/* Static analysis of a model's tables: value ranges, supports, and arc consistency without evidence.
 *
 * Input: scopes and values. Output: the derived fields of jt_model. */
#include "compiler/frontend/model_analysis.h"

#include "compiler/frontend/domain_reduction.h"

/* Entries more than 2^16 below a table's maximum are rarely selected, and the range flags cover them. */
#define MAX_SPREAD_BITS 16
/* The upper 32 bits of a positive double are a fixed-point approximation of its biased log2, with this unit. */
#define LOG2_PER_UPPER_WORD 0x1p-20

/* Sets the exponent range of `table`, and returns whether it has a zero. Non-negative doubles are ordered like their
 * upper words, and the loop vectorizes on those. */
static bool scan_table(jt_model *model, int32_t table) {
    int32_t min_positive_word = INT32_MAX, max_word = 0, has_zero = 0;
    const double *end = model->values + model->table_offsets[table + 1];
    for (const double *entry = model->values + model->table_offsets[table]; entry < end; entry++) {
        uint64_t bits;
        memcpy(&bits, entry, sizeof bits);
        const int32_t upper_word = (int32_t)(bits >> 32);
        const int32_t positive_word = (upper_word - 1) & INT32_MAX; /* zero wraps around to the maximum */
        has_zero |= !(upper_word | (int32_t)bits);
        min_positive_word = JT_MIN(min_positive_word, positive_word);
        max_word = JT_MAX(max_word, upper_word);
    }
    const double log_maximum = max_word * LOG2_PER_UPPER_WORD - JT_EXPONENT_BIAS;
    const double spread_bits = (max_word - min_positive_word) * LOG2_PER_UPPER_WORD;
    model->exponent_ranges[table] = max_word ? (float)(fabs(log_maximum) + JT_MIN(spread_bits, MAX_SPREAD_BITS)) : 0;
    return has_zero;
}

static uint64_t *build_support_mask(jt_arena *arena, const jt_model *model, int32_t table) {
    const double *row = model->values + model->table_offsets[table];
    const double *end = model->values + model->table_offsets[table + 1];
    const int32_t row_length = model->cards[jt_get_table_scope(model, table)[jt_get_table_rank(model, table) - 1]];
    uint64_t *mask = JT_NEW(arena, uint64_t, (end - row) / row_length * jt_count_mask_words(row_length));
    uint64_t *next_word = mask;
    for (; row < end; row += row_length)
        for (int32_t first = 0; first < row_length; first += 64) {
            uint64_t bits = 0;
            for (int32_t i = JT_MIN(row_length, first + 64) - 1; i >= first; i--) bits = bits << 1 | (row[i] > 0);
            *next_word++ = bits;
        }
    return mask;
}

/* A counting sort. Counts are stored two entries ahead, so that filling leaves the final offsets behind. */
static void index_constraints(jt_arena *arena, jt_model *model) {
    int32_t *offsets = JT_NEW_ZEROED(arena, int32_t, (size_t)model->variable_count + 2);
    model->constraint_offsets = offsets;
    model->constraints = JT_NEW(arena, int32_t, model->scope_offsets[model->table_count]);
    for (int32_t table = 0; table < model->table_count; table++) {
        if (!model->support_masks[table]) continue;
        const int32_t *scope = jt_get_table_scope(model, table);
        for (int32_t i = 0; i < jt_get_table_rank(model, table); i++) offsets[scope[i] + 2]++;
    }
    for (int32_t variable = 0; variable < model->variable_count; variable++)
        offsets[variable + 2] += offsets[variable + 1];
    for (int32_t table = 0; table < model->table_count; table++) {
        if (!model->support_masks[table]) continue;
        const int32_t *scope = jt_get_table_scope(model, table);
        for (int32_t i = 0; i < jt_get_table_rank(model, table); i++)
            model->constraints[offsets[scope[i] + 1]++] = table;
    }
}

static void analyze_tables(jt_arena *arena, jt_model *model) {
    model->table_offsets = JT_NEW_ZEROED(arena, int64_t, (size_t)model->table_count + 1);
    model->exponent_ranges = JT_NEW(arena, float, model->table_count);
    model->support_masks = JT_NEW_ZEROED(arena, uint64_t *, model->table_count);
    for (int32_t table = 0; table < model->table_count; table++) {
        const int32_t *scope = jt_get_table_scope(model, table);
        const int32_t rank = jt_get_table_rank(model, table);
        int64_t size = 1;
        for (int32_t i = 0; i < rank; i++) size *= model->cards[scope[i]];
        model->table_offsets[table + 1] = model->table_offsets[table] + size;
        const bool has_zero = scan_table(model, table);
        if (has_zero && rank > 0) model->support_masks[table] = build_support_mask(arena, model, table);
    }
}

static void build_full_domains(jt_arena *arena, jt_model *model) {
    model->state_offsets = JT_NEW_ZEROED(arena, int64_t, (size_t)model->variable_count + 1);
    for (int32_t variable = 0; variable < model->variable_count; variable++)
        model->state_offsets[variable + 1] = model->state_offsets[variable] + model->cards[variable];
    model->full_domains.sizes = JT_NEW(arena, int32_t, model->variable_count);
    model->full_domains.states = JT_NEW(arena, int32_t, jt_get_state_count(model));
    for (int32_t variable = 0; variable < model->variable_count; variable++)
        jt_reset_domain(model, &model->full_domains, variable);
}

void jt_analyze_model(jt_arena *arena, jt_model *model) {
    analyze_tables(arena, model);
    index_constraints(arena, model);
    build_full_domains(arena, model);
    model->prior_domains = jt_copy_domains(arena, model, &model->full_domains);
    model->is_inconsistent = !jt_enforce_arc_consistency(arena, model, &model->prior_domains, NULL, NULL);
}
