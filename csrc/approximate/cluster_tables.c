/* Products in plain doubles that neither overflow nor lose a positive entry. */
#include "approximate/cluster_tables.h"

#include "kernels/loop_nest.h"

#define MAX_INDEXED_SIZE 1024 /* a loop nest takes longer to build than a smaller cluster to compute */
#define MAX_UNSCALED_BITS 200
#define MAX_PLAIN_BITS 1000
#define MIN_ENTRY 0x1p-400

static const double ONE = 1;

/* Returns 0 if `input` lacks `vertex`. */
static int64_t get_stride(const int32_t *cards, const jt_cluster_input *input, int32_t vertex) {
    int64_t stride = 1;
    for (int32_t i = input->rank - 1; i >= 0; stride *= cards[input->vertices[i--]])
        if (input->vertices[i] == vertex) return stride;
    return 0;
}

const uint16_t *jt_index_input(jt_arena *arena, const int32_t *cards, const jt_cluster *cluster,
                               const jt_cluster_input *input) {
    if (cluster->size > MAX_INDEXED_SIZE) return NULL;
    uint16_t *indices = JT_NEW(arena, uint16_t, cluster->size);
    indices[0] = 0;
    int64_t count = 1;
    for (int32_t axis = cluster->rank - 1; axis >= 0; axis--) {
        const int64_t stride = get_stride(cards, input, cluster->vertices[axis]);
        const int64_t new_count = count * cards[cluster->vertices[axis]];
        for (int64_t i = count; i < new_count; i++) indices[i] = (uint16_t)(indices[i - count] + stride);
        count = new_count;
    }
    return indices;
}

double jt_measure_bit_range(const double *values, int64_t size) {
    double smallest = 1, largest = 1;
    for (int64_t i = 0; i < size; i++) {
        smallest = JT_MIN(smallest, values[i] > 0 ? values[i] : 1);
        largest = JT_MAX(largest, values[i]);
    }
    return JT_MAX(jt_approximate_log2(largest), -jt_approximate_log2(smallest));
}

/* output = sum of left * right. Each is laid out like its input, where NULL stands for the whole cluster. */
static void contract(const jt_table_context *context, const jt_cluster *cluster, const double *left,
                     const jt_cluster_input *left_input, const double *right, const jt_cluster_input *right_input,
                     double *output, const jt_cluster_input *output_input) {
    jt_loop loops[JT_MAX_AXES];
    int64_t stride = 1;
    for (int32_t axis = cluster->rank - 1; axis >= 0; axis--) {
        const int32_t vertex = cluster->vertices[axis];
        loops[axis] =
            (jt_loop){context->cards[vertex], left_input ? get_stride(context->cards, left_input, vertex) : stride,
                      get_stride(context->cards, right_input, vertex),
                      output_input ? get_stride(context->cards, output_input, vertex) : stride};
        stride *= context->cards[vertex];
    }
    const jt_table_contraction contraction = {
        context->isa, JT_SUM_PRODUCT, false, context->thread_count, cluster->rank, loops, left, right, output};
    jt_contract_tables(context->scratch_arena, &contraction);
}

/* The product of the inputs from `first` to `end`. It overwrites the first buffer. */
static inline void multiply_range(const jt_table_context *context, const jt_cluster *cluster,
                                  const jt_bound_input *inputs, int32_t first, int32_t end, double *restrict product) {
    if (inputs[first].indices) {
        for (int64_t i = 0; i < cluster->size; i++) product[i] = inputs[first].values[inputs[first].indices[i]];
        for (const jt_bound_input *input = inputs + first + 1; input < inputs + end; input++)
            for (int64_t i = 0; i < cluster->size; i++) product[i] *= input->values[input->indices[i]];
        return;
    }
    const double *left = inputs[first].values;
    const jt_cluster_input *left_input = &cluster->inputs[first];
    if (end - first == 1) contract(context, cluster, left, left_input, &ONE, &(jt_cluster_input){0}, product, NULL);
    for (int32_t i = first + 1; i < end; i++) {
        double *output = (end - i) % 2 == 1 ? product : context->buffers[0];
        contract(context, cluster, left, left_input, inputs[i].values, &cluster->inputs[i], output, NULL);
        left = output;
        left_input = NULL;
    }
}

static inline double clamp_entry(jt_table_context *context, double value) {
    if (value >= MIN_ENTRY) return value;
    context->has_clamped = true;
    return context->flushes ? 0 : MIN_ENTRY;
}

static double find_largest(const double *values, int64_t size) {
    double largest = -INFINITY;
    for (int64_t i = 0; i < size; i++) largest = JT_MAX(largest, values[i]);
    return largest;
}

static double rescale_product(jt_table_context *context, double *product, int64_t size) {
    const double largest = find_largest(product, size);
    if (largest == 0) return 0;
    const double scale = 1 / largest;
    for (int64_t i = 0; i < size; i++)
        if (product[i] > 0) product[i] = clamp_entry(context, product[i] * scale);
    return log(largest);
}

/* Multiplies as many inputs at a time as stay in range, and adds the logarithms of those products. */
static double multiply_as_logarithms(jt_table_context *context, const jt_cluster *cluster, const jt_bound_input *inputs,
                                     double *product) {
    double *partial = context->buffers[1];
    memset(product, 0, (size_t)cluster->size * sizeof *product);
    for (int32_t first = 0, end; first < cluster->input_count; first = end) {
        double bits = *inputs[first].bit_range;
        for (end = first + 1; end < cluster->input_count && (bits += *inputs[end].bit_range) <= MAX_PLAIN_BITS;) end++;
        multiply_range(context, cluster, inputs, first, end, partial);
        for (int64_t i = 0; i < cluster->size; i++) product[i] += log(partial[i]);
    }
    const double largest = find_largest(product, cluster->size);
    for (int64_t i = 0; i < cluster->size; i++)
        product[i] = product[i] == -INFINITY ? 0 : clamp_entry(context, exp(product[i] - largest));
    return largest == -INFINITY ? 0 : largest;
}

double jt_multiply_inputs(jt_table_context *context, const jt_cluster *cluster, const jt_bound_input *inputs,
                          double *product) {
    double bits = 0;
    for (int32_t i = 0; i < cluster->input_count; i++) bits += *inputs[i].bit_range;
    if (bits > MAX_PLAIN_BITS) return multiply_as_logarithms(context, cluster, inputs, product);
    multiply_range(context, cluster, inputs, 0, cluster->input_count, product);
    return bits > MAX_UNSCALED_BITS ? rescale_product(context, product, cluster->size) : 0;
}

void jt_marginalize_to_input(jt_table_context *context, const jt_cluster *cluster, const double *table,
                             const jt_cluster_input *input, const uint16_t *indices, double *marginal) {
    if (!indices) {
        contract(context, cluster, table, NULL, &ONE, &(jt_cluster_input){0}, marginal, input);
        return;
    }
    memset(marginal, 0, (size_t)input->size * sizeof *marginal);
    for (int64_t i = 0; i < cluster->size; i++) marginal[indices[i]] += table[i];
}
