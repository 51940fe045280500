/* Structure that follows from the numbers: states that zeros rule out, and axes along which a table is constant. */
#ifndef JT_DOMAIN_REDUCTION_H
#define JT_DOMAIN_REDUCTION_H

#include "ir/model.h"
#include "support/arena.h"

static inline jt_domains jt_copy_domains(jt_arena *arena, const jt_model *model, const jt_domains *domains) {
    return (jt_domains){JT_COPY(arena, domains->sizes, model->variable_count),
                        JT_COPY(arena, domains->states, jt_get_state_count(model))};
}

/* Gives `variable` all of its states. */
static inline void jt_reset_domain(const jt_model *model, jt_domains *domains, int32_t variable) {
    int32_t *states = domains->states + model->state_offsets[variable];
    const int32_t card = model->cards[variable];
    domains->sizes[variable] = card;
    for (int32_t state = 0; state < card; state++) states[state] = state;
}

/* Removes each state that has no positive entry in some table, until a fixed point. It starts from the variables for
 * which `is_changed` holds, and uses the tables for which `is_active` holds; NULL means all. Returns false if a domain
 * would become empty. */
bool jt_enforce_arc_consistency(jt_arena *arena, const jt_model *model, jt_domains *domains, const bool *is_changed,
                                const bool *is_active);

/* Returns the subset of `candidate_axes` along which `table` is constant within `domains`. Bit i is axis i. */
uint64_t jt_find_constant_axes(const jt_model *model, const jt_domains *domains, int32_t table,
                               uint64_t candidate_axes);

#endif
