/* Iterative join-graph propagation (Mateescu, Kask, Gogate and Dechter, 2010) and weighted mini-buckets with moment
 * matching (Liu and Ihler, 2011).
 *
 * Input: a join graph. Output: marginals, ln Z, and tables from which to sample. */
#include "approximate/propagation.h"

#include "support/log_product.h"

#define MIN_SHIFT 0x1p-100    /* a shift is never 0, so a zero in a message is a zero of the model */
#define MAX_PLAIN_PRODUCT 8   /* shifts whose product cannot underflow */
#define MAX_COPIED_ENTRIES 16 /* of a factor, next to its cluster, which saves a cache miss in every pass */
#define ENTRIES_PER_POLL 50000

enum { NEEDS_COLLECT = 1, NEEDS_DISTRIBUTE = 2 };

/* Loops over states are unrolled for binary variables, which wide models mostly have. */
#define ROW_KERNEL static inline __attribute__((always_inline))
#define CALL_FOR_CARD(kernel, card, ...) ((card) == 2 ? kernel(2, __VA_ARGS__) : kernel(card, __VA_ARGS__))

static inline double raise_to_power(double value, int32_t power) {
    if (power <= 2) return power == 1 ? value : value * value;
    double result = 1;
    for (; power > 0; power >>= 1, value *= value)
        if (power & 1) result *= value;
    return result;
}

static inline double take_root(double value, int32_t power) {
    return power == 1 ? value : power == 2 ? sqrt(value) : pow(value, 1.0 / power);
}

static inline int32_t get_power(const jt_propagation *state, const jt_bucket *bucket) {
    return state->kind == JT_MINI_BUCKETS ? bucket->cluster_count : 1;
}

static void fill_ones(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) values[i] = 1;
}

static void reset_bucket(jt_propagation *state, const jt_bucket *bucket) {
    const int32_t card = state->tables.cards[bucket->vertex];
    for (int32_t index = bucket->first_cluster; index < bucket->first_cluster + bucket->cluster_count; index++) {
        const int64_t separator_size = state->graph->clusters[index].size / card;
        fill_ones(state->clusters[index].shifts, card);
        fill_ones(state->clusters[index].message, separator_size);
        fill_ones(state->clusters[index].beliefs, separator_size);
    }
}

static jt_bound_input bind_input(jt_arena *arena, jt_propagation *state, const jt_cluster *cluster,
                                 const jt_cluster_input *input) {
    const uint16_t *indices = jt_index_input(arena, state->tables.cards, cluster, input);
    if (input->sender != JT_NONE)
        return (jt_bound_input){state->clusters[input->sender].message, &state->clusters[input->sender].bit_range,
                                indices};
    const double *values = state->graph->factors->tables[input->factor];
    if (input->size <= MAX_COPIED_ENTRIES) values = JT_COPY(arena, values, input->size);
    double *bit_range = JT_NEW(arena, double, 1);
    *bit_range = jt_measure_bit_range(values, input->size);
    return (jt_bound_input){values, bit_range, indices};
}

static void allocate_cluster(jt_arena *arena, jt_propagation *state, int32_t index, int32_t card) {
    const jt_cluster *cluster = &state->graph->clusters[index];
    const int64_t separator_size = cluster->size / card;
    double *numbers = JT_NEW(arena, double, cluster->size + card + 2 * separator_size);
    state->clusters[index] = (jt_cluster_state){
        .inputs = JT_NEW(arena, jt_bound_input, cluster->input_count),
        .shifts = numbers,
        .message = numbers + card,
        .beliefs = numbers + card + separator_size,
        .ratios = numbers + card + 2 * separator_size,
    };
    for (int32_t i = 0; i < cluster->input_count; i++)
        state->clusters[index].inputs[i] = bind_input(arena, state, cluster, &cluster->inputs[i]);
}

jt_propagation jt_create_propagation(jt_arena *arena, const jt_join_graph *graph, const jt_isa_kernels *isa,
                                     int thread_count) {
    const jt_factor_graph *factors = graph->factors;
    const int32_t vertex_count = factors->graph.vertex_count;
    jt_propagation state = {
        .graph = graph,
        .tables = {.isa = isa, .thread_count = thread_count, .cards = factors->graph.cards},
        .clusters = JT_NEW(arena, jt_cluster_state, graph->cluster_count),
        .stale_flags = JT_NEW_ZEROED(arena, uint8_t, vertex_count),
        .marginals = JT_NEW_ZEROED(arena, double, factors->state_offsets[vertex_count]),
    };
    for (int i = 0; i < 2; i++) state.tables.buffers[i] = JT_NEW(arena, double, graph->largest_size);
    int64_t bucket_size = 0;
    for (const jt_bucket *bucket = graph->buckets; bucket < graph->buckets + vertex_count; bucket++) {
        const int32_t card = factors->graph.cards[bucket->vertex];
        bucket_size = JT_MAX(bucket_size, (int64_t)card * (bucket->cluster_count + 2));
        for (int32_t i = 0; i < bucket->cluster_count; i++)
            allocate_cluster(arena, &state, bucket->first_cluster + i, card);
    }
    state.bucket_buffer = JT_NEW(arena, double, bucket_size);
    return state;
}

void jt_reset_propagation(jt_propagation *state, jt_propagation_kind kind) {
    state->kind = kind;
    const jt_bucket *buckets = state->graph->buckets;
    for (const jt_bucket *bucket = buckets; bucket < buckets + state->graph->factors->graph.vertex_count; bucket++)
        if (!bucket->is_exact || !state->has_collected) reset_bucket(state, bucket);
}

/* Scales `values` to a maximum of 1 and a minimum of MIN_SHIFT. */
static inline void normalize_shifts(double *values, int32_t card) {
    double largest = 0;
    for (int32_t x = 0; x < card; x++) largest = JT_MAX(largest, values[x]);
    const double scale = largest > 0x1p-1000 ? 1 / largest : 0;
    for (int32_t x = 0; x < card; x++) values[x] = JT_MAX(values[x] * scale, MIN_SHIFT);
}

/* What a cluster knows about the bucket's vertex, without its shifts. `ratios` still holds the plain product. */
ROW_KERNEL void compute_opinion(int32_t card, const jt_cluster_state *cluster, int64_t separator_size, int32_t power,
                                double *restrict opinion) {
    const double *product = cluster->ratios, *message = cluster->message;
    double largest = power == 1;
    for (int64_t j = 0; power > 1 && j < separator_size; j++)
        for (int32_t x = 0; x < card; x++)
            if (product[j * card + x] > largest * message[j] && message[j] > 0)
                largest = product[j * card + x] / message[j];
    for (int32_t x = 0; x < card; x++) opinion[x] = 0;
    for (int64_t j = 0; largest > 0 && j < separator_size; j++) {
        const double scale = message[j] > 0 ? 1 / (message[j] * largest) : 0;
        for (int32_t x = 0; x < card; x++)
            opinion[x] += raise_to_power(product[j * card + x] * scale, power) * cluster->beliefs[j];
    }
    for (int32_t x = 0; x < card; x++) opinion[x] = take_root(opinion[x], power);
    normalize_shifts(opinion, card);
}

/* Writes the sum of the opinions' logarithms, and returns its maximum. */
static double add_log_opinions(const double *opinions, int32_t count, int32_t card, double *sums) {
    double largest = -INFINITY;
    for (int32_t x = 0; x < card; x++) {
        jt_log_product product = JT_EMPTY_LOG_PRODUCT;
        for (int32_t i = 0; i < count; i++) jt_multiply_log_product(&product, opinions[(int64_t)i * card + x]);
        sums[x] = jt_get_log_product(product);
        largest = JT_MAX(largest, sums[x]);
    }
    return largest;
}

/* Moment matching: the shifts multiply to 1, and give every cluster the geometric mean of the opinions. */
static void match_moments(jt_cluster_state *clusters, double *opinions, int32_t count, int32_t card, double damping) {
    double *mean = opinions + (int64_t)count * card;
    add_log_opinions(opinions, count, card, mean);
    for (int32_t x = 0; x < card; x++) {
        const double target = exp(mean[x] / count);
        for (int32_t i = 0; i < count; i++) {
            const double shift = target / opinions[(int64_t)i * card + x];
            clusters[i].shifts[x] = damping > 0 ? shift * pow(clusters[i].shifts[x] / shift, damping) : shift;
        }
    }
}

/* Belief propagation: each cluster gets the product of the others' opinions. */
ROW_KERNEL void exchange_opinions(int32_t card, jt_cluster_state *clusters, double *opinions, int32_t count,
                                  double damping) {
    double *total = opinions + (int64_t)count * card, *others = total + card;
    if (count > MAX_PLAIN_PRODUCT) {
        const double largest = add_log_opinions(opinions, count, card, total);
        for (int32_t x = 0; x < card; x++) total[x] = exp(total[x] - largest);
    } else {
        for (int32_t x = 0; x < card; x++) total[x] = opinions[x];
        for (int32_t i = 1; i < count; i++)
            for (int32_t x = 0; x < card; x++) total[x] *= opinions[(int64_t)i * card + x];
    }
    for (int32_t i = 0; i < count; i++) {
        for (int32_t x = 0; x < card; x++) others[x] = total[x] / opinions[(int64_t)i * card + x];
        normalize_shifts(others, card);
        for (int32_t x = 0; x < card; x++)
            clusters[i].shifts[x] = damping * clusters[i].shifts[x] + (1 - damping) * others[x];
    }
}

/* Stores `values` times `scale`, and returns whether an entry changed by more than the ratio `tolerance`. */
static inline bool replace_table(double *restrict table, const double *restrict values, int64_t size, double scale,
                                 double tolerance) {
    bool is_changed = false;
    for (int64_t j = 0; j < size; j++) {
        is_changed |= fabs(values[j] * scale - table[j]) > tolerance * table[j];
        table[j] = values[j] * scale;
    }
    return is_changed;
}

/* Sums the vertex out, and divides the product by the result. Returns the message's maximum before it is scaled. */
ROW_KERNEL double compute_message(int32_t card, jt_propagation *state, int32_t index, int32_t power) {
    const jt_cluster *cluster = &state->graph->clusters[index];
    jt_cluster_state *tables = &state->clusters[index];
    const int64_t separator_size = cluster->size / card;
    const double *restrict shifts = tables->shifts;
    double *restrict sums = state->tables.buffers[0];
    double largest = 0, smallest = INFINITY;
    for (int64_t j = 0; j < separator_size; j++) {
        double *restrict row = tables->ratios + j * card;
        double sum = 0;
        if (power == 1) {
            for (int32_t x = 0; x < card; x++) sum += row[x] * shifts[x];
        } else {
            double peak = 0;
            for (int32_t x = 0; x < card; x++) peak = JT_MAX(peak, row[x] * shifts[x]);
            const double inverse = peak > 0 ? 1 / peak : 0;
            for (int32_t x = 0; x < card; x++) sum += raise_to_power(row[x] * shifts[x] * inverse, power);
            sum = peak * take_root(sum, power);
        }
        const double divisor = sum > 0 ? sum : INFINITY, scale = 1 / divisor;
        for (int32_t x = 0; x < card; x++) row[x] *= scale;
        sums[j] = sum;
        largest = JT_MAX(largest, sum);
        smallest = JT_MIN(smallest, divisor);
    }
    const double scale = largest > 0 ? 1 / largest : 0;
    tables->bit_range = largest > 0 ? -jt_approximate_log2(smallest * scale) : 0;
    if (replace_table(tables->message, sums, separator_size, scale, state->tolerance)) {
        state->stale_flags[cluster->bucket] |= NEEDS_COLLECT; /* a damped shift has further to go */
        if (cluster->receiver != JT_NONE) state->stale_flags[cluster->receiver] |= NEEDS_COLLECT;
    }
    return largest;
}

ROW_KERNEL void collect_bucket(int32_t card, jt_propagation *state, const jt_bucket *bucket, double damping,
                               jt_log_product *scale) {
    const jt_cluster *clusters = state->graph->clusters + bucket->first_cluster;
    jt_cluster_state *states = state->clusters + bucket->first_cluster;
    const int32_t count = bucket->cluster_count, power = get_power(state, bucket);
    const bool updates_shifts = count > 1 && damping < 1;
    for (int32_t i = 0; i < count; i++) {
        scale->logarithm += jt_multiply_inputs(&state->tables, &clusters[i], states[i].inputs, states[i].ratios);
        if (!updates_shifts) continue;
        double *opinion = state->bucket_buffer + (int64_t)i * card;
        if (power == 1) compute_opinion(card, &states[i], clusters[i].size / card, 1, opinion);
        else compute_opinion(card, &states[i], clusters[i].size / card, power, opinion);
    }
    if (updates_shifts && power > 1) match_moments(states, state->bucket_buffer, count, card, damping);
    else if (updates_shifts) exchange_opinions(card, states, state->bucket_buffer, count, damping);
    for (int32_t index = bucket->first_cluster; index < bucket->first_cluster + count; index++)
        jt_multiply_log_product(scale, power == 1 ? compute_message(card, state, index, 1)
                                                  : compute_message(card, state, index, power));
}

/* Returns whether a pass has to visit the bucket, and clears that flag. */
static inline bool claim_bucket(jt_propagation *state, int32_t position, uint8_t flag) {
    const bool is_stale = state->stale_flags[position] & flag;
    state->stale_flags[position] &= (uint8_t)~flag;
    return is_stale || state->tolerance == 0;
}

static inline void poll_after_bucket(const jt_propagation *state, const jt_bucket *bucket, int64_t *entry_count) {
    *entry_count += state->graph->clusters[bucket->first_cluster].size * bucket->cluster_count;
    if (*entry_count < ENTRIES_PER_POLL) return;
    *entry_count = 0;
    jt_check_cancelled(state->tables.scratch_arena->budget);
}

void jt_collect_messages(jt_propagation *state, double damping) {
    const jt_join_graph *graph = state->graph;
    jt_log_product scales[2] = {JT_EMPTY_LOG_PRODUCT, JT_EMPTY_LOG_PRODUCT}; /* of inexact and of exact buckets */
    int64_t entry_count = 0;
    for (int32_t position = 0; position < graph->factors->graph.vertex_count; position++) {
        const jt_bucket *bucket = &graph->buckets[position];
        if (!claim_bucket(state, position, NEEDS_COLLECT) || (bucket->is_exact && state->has_collected)) continue;
        state->stale_flags[position] |= NEEDS_DISTRIBUTE;
        CALL_FOR_CARD(collect_bucket, state->tables.cards[bucket->vertex], state, bucket, damping,
                      &scales[bucket->is_exact]);
        poll_after_bucket(state, bucket, &entry_count);
    }
    if (!state->has_collected) state->exact_log_scale = graph->factors->log_constant + jt_get_log_product(scales[1]);
    state->has_collected = true;
    state->log_scale = state->exact_log_scale + jt_get_log_product(scales[0]);
}

/* Writes the cluster's belief, and adds its marginal on the bucket's vertex to `marginal`. */
ROW_KERNEL void compute_belief(int32_t card, const jt_cluster_state *cluster, int64_t separator_size, int32_t power,
                               double *restrict belief, double *restrict marginal) {
    const double *restrict ratios = cluster->ratios, *restrict shifts = cluster->shifts;
    for (int64_t j = 0; j < separator_size; j++)
        for (int32_t x = 0; x < card; x++) {
            belief[j * card + x] = raise_to_power(ratios[j * card + x] * shifts[x], power) * cluster->beliefs[j];
            marginal[x] += belief[j * card + x];
        }
}

ROW_KERNEL double distribute_bucket(int32_t card, jt_propagation *state, const jt_bucket *bucket) {
    double *marginal = state->bucket_buffer, *belief = state->tables.buffers[0];
    double *separator_belief = state->tables.buffers[1];
    const int32_t power = get_power(state, bucket);
    for (int32_t x = 0; x < card; x++) marginal[x] = 0;
    for (int32_t index = bucket->first_cluster; index < bucket->first_cluster + bucket->cluster_count; index++) {
        const jt_cluster *cluster = &state->graph->clusters[index];
        if (power == 1) compute_belief(card, &state->clusters[index], cluster->size / card, 1, belief, marginal);
        else compute_belief(card, &state->clusters[index], cluster->size / card, power, belief, marginal);
        for (int32_t i = 0; i < cluster->input_count; i++) {
            const jt_cluster_input *input = &cluster->inputs[i];
            if (input->sender == JT_NONE) continue;
            jt_marginalize_to_input(&state->tables, cluster, belief, input, state->clusters[index].inputs[i].indices,
                                    separator_belief);
            if (replace_table(state->clusters[input->sender].beliefs, separator_belief, input->size, 1,
                              state->tolerance))
                state->stale_flags[state->graph->clusters[input->sender].bucket] = NEEDS_COLLECT | NEEDS_DISTRIBUTE;
        }
    }
    double total = 0, change = 0;
    for (int32_t x = 0; x < card; x++) total += marginal[x];
    double *stored = state->marginals + state->graph->factors->state_offsets[bucket->vertex];
    for (int32_t x = 0; x < card; x++) {
        const double probability = total > 0 ? marginal[x] / total : 1.0 / card;
        change = JT_MAX(change, fabs(probability - stored[x]));
        stored[x] = probability;
    }
    return change;
}

double jt_distribute_beliefs(jt_propagation *state, bool visits_exact_buckets) {
    double residual = 0;
    int64_t entry_count = 0;
    for (int32_t position = state->graph->factors->graph.vertex_count - 1; position >= 0; position--) {
        const jt_bucket *bucket = &state->graph->buckets[position];
        if (!claim_bucket(state, position, NEEDS_DISTRIBUTE) || (bucket->is_exact && !visits_exact_buckets)) continue;
        const double change = CALL_FOR_CARD(distribute_bucket, state->tables.cards[bucket->vertex], state, bucket);
        if (!bucket->is_exact) residual = JT_MAX(residual, change);
        poll_after_bucket(state, bucket, &entry_count);
    }
    return residual;
}

/* The clusters' entropies cancel against their own tables, which leaves only the terms of the split vertices. */
double jt_estimate_log_z(const jt_propagation *state) {
    const jt_factor_graph *factors = state->graph->factors;
    double log_z = state->log_scale;
    for (int32_t position = 0; position < factors->graph.vertex_count; position++) {
        const jt_bucket *bucket = &state->graph->buckets[position];
        const double *marginal = state->marginals + factors->state_offsets[bucket->vertex];
        for (int32_t x = 0; bucket->cluster_count > 1 && x < factors->graph.cards[bucket->vertex]; x++) {
            if (marginal[x] == 0) continue;
            jt_log_product shifts = JT_EMPTY_LOG_PRODUCT;
            for (int32_t i = 0; i < bucket->cluster_count; i++)
                jt_multiply_log_product(&shifts, state->clusters[bucket->first_cluster + i].shifts[x]);
            log_z += marginal[x] * ((bucket->cluster_count - 1) * log(marginal[x]) - jt_get_log_product(shifts));
        }
    }
    return log_z;
}

double jt_measure_clamping(jt_propagation *state) {
    if (!state->tables.has_clamped) return 0;
    double log_scales[2];
    state->tolerance = 0;
    for (int pass = 0; pass < 2; pass++) {
        state->tables.flushes = pass == 0;
        state->has_collected = false;
        jt_collect_messages(state, 1);
        log_scales[pass] = state->log_scale;
    }
    return log_scales[1] - log_scales[0];
}
