/* Sequential importance sampling with resampling, in reverse elimination order. The messages look ahead, as in
 * Lindsten, Helske and Vihola (2018), so a weight changes only at a split bucket.
 *
 * A population advances one vertex at a time, with particles in vector lanes. Resampling starts a new epoch and only
 * records ancestors; a vertex's states are brought up to date when they are next read. */
#include "approximate/particles.h"

#include "support/random.h"
#include "support/thread_pool.h"

#define MAX_EPOCHS 128
#define MIN_EFFECTIVE_SHARE 0.5 /* of the particles, below which they are resampled */
#define CLUSTERS_PER_RESCALING 4

typedef struct {
    const jt_propagation *proposal;   /* the tables */
    const jt_graph *graph;            /* gives the cardinalities */
    int32_t count;                    /* of particles */
    uint64_t random_state;            /* of this population */
    double log_z;                     /* ln of the common factor of the weights */
    double *weights;                  /* by particle; their mean is 1 */
    double *scores;                   /* by particle and state of the current vertex */
    int32_t *spare;                   /* by particle: a buffer that is swapped with the arrays that it replaces */
    int32_t **states;                 /* by vertex and particle */
    int32_t *state_epochs;            /* by vertex: the epoch of its `states`, or JT_NONE before it is sampled */
    int32_t epoch;                    /* the current one */
    int32_t *ancestors[MAX_EPOCHS];   /* by epoch, and by particle of a later one: its ancestor in that epoch */
    int32_t later_epochs[MAX_EPOCHS]; /* by epoch: which later one that is */
} population;

typedef struct {
    const jt_sampling_request *request; /* the input and the output */
    population *populations;            /* by worker */
    jt_cancel_token *cancel;            /* polled for each vertex */
} sampling_job;

static int32_t count_epochs(const jt_join_graph *graph) { return JT_MIN(graph->split_count + 1, MAX_EPOCHS); }

double jt_get_particle_bytes(const jt_join_graph *graph) {
    return sizeof(int32_t) * (1.0 + graph->factors->graph.vertex_count + count_epochs(graph)) +
           sizeof(double) * (1.0 + jt_find_largest_card(&graph->factors->graph));
}

static void reorder(population *self, int32_t **values, const int32_t *restrict ancestors) {
    const int32_t *restrict source = *values;
    int32_t *restrict destination = self->spare;
    for (int32_t i = 0, count = self->count; i < count; i++) destination[i] = source[ancestors[i]];
    JT_SWAP(*values, self->spare);
}

/* Returns each current particle's ancestor in an earlier `epoch`, with path compression. */
static const int32_t *resolve_ancestors(population *self, int32_t epoch) {
    const int32_t later = self->later_epochs[epoch];
    if (later != self->epoch) reorder(self, &self->ancestors[epoch], resolve_ancestors(self, later));
    self->later_epochs[epoch] = self->epoch;
    return self->ancestors[epoch];
}

static const int32_t *get_states(population *self, int32_t vertex) {
    const int32_t epoch = self->state_epochs[vertex];
    if (epoch != self->epoch) reorder(self, &self->states[vertex], resolve_ancestors(self, epoch));
    self->state_epochs[vertex] = self->epoch;
    return self->states[vertex];
}

/* Systematic resampling. It never selects a particle of weight zero. */
static void select_particles(population *self, int32_t count, int32_t *selection) {
    int32_t last = self->count - 1;
    while (self->weights[last] == 0) last--;
    const double step = (double)self->count / count, start = jt_draw_uniform(&self->random_state) * step;
    double cumulative = self->weights[0];
    for (int32_t i = 0, source = 0; i < count; i++) {
        while (cumulative <= start + i * step && source < last) cumulative += self->weights[++source];
        selection[i] = source;
    }
}

static void resample(population *self, int32_t count) {
    if (self->epoch == MAX_EPOCHS) {
        for (int32_t vertex = 0; vertex < self->graph->vertex_count; vertex++) {
            if (self->state_epochs[vertex] == JT_NONE) continue;
            get_states(self, vertex);
            self->state_epochs[vertex] = 0;
        }
        self->epoch = 0;
    }
    select_particles(self, count, self->ancestors[self->epoch]);
    self->later_epochs[self->epoch] = self->epoch + 1;
    self->epoch++;
    self->count = count;
    for (int32_t i = 0; i < count; i++) self->weights[i] = 1;
}

/* Writes the separator entry of each particle. */
static void index_rows(population *self, const jt_cluster *cluster, int32_t *restrict rows) {
    const int32_t count = self->count;
    memset(rows, 0, (size_t)count * sizeof *rows);
    for (int32_t axis = 0; axis < cluster->rank - 1; axis++) {
        const int32_t card = self->graph->cards[cluster->vertices[axis]];
        const int32_t *restrict states = get_states(self, cluster->vertices[axis]);
        if (card == 2)
            for (int32_t i = 0; i < count; i++) rows[i] = 2 * rows[i] + states[i];
        else
            for (int32_t i = 0; i < count; i++) rows[i] = card * rows[i] + states[i];
    }
}

static void rescale_scores(population *self, int64_t score_count) {
    double largest = 0;
    for (int64_t i = 0; i < score_count; i++) largest = JT_MAX(largest, self->scores[i]);
    const double scale = 1 / JT_MAX(largest, 0x1p-900);
    for (int64_t i = 0; i < score_count; i++) self->scores[i] *= scale;
    self->log_z -= log(scale);
}

/* Samples one vertex. In an exact bucket the weights are final, so it adds each particle's whole conditional
 * distribution to `marginal`. It is inlined to unroll the loops over two states. */
static inline __attribute__((always_inline)) void sample_vertex(int32_t card, population *self, const jt_bucket *bucket,
                                                                double *restrict marginal) {
    const int32_t count = self->count;
    int32_t *restrict states = self->states[bucket->vertex];
    double *restrict scores = self->scores, *restrict weights = self->weights;
    for (int32_t index = 0; index < bucket->cluster_count; index++) {
        index_rows(self, &self->proposal->graph->clusters[bucket->first_cluster + index], states);
        const double *restrict ratios = self->proposal->clusters[bucket->first_cluster + index].ratios;
        if (index == 0) {
            for (int64_t i = 0; i < count; i++)
                for (int32_t x = 0; x < card; x++) scores[i * card + x] = ratios[states[i] * card + x];
            continue;
        }
        for (int64_t i = 0; i < count; i++)
            for (int32_t x = 0; x < card; x++) scores[i * card + x] *= ratios[states[i] * card + x];
        if ((index + 1) % CLUSTERS_PER_RESCALING == 0) rescale_scores(self, (int64_t)count * card);
    }
    uint64_t random_state = self->random_state;
    for (int64_t i = 0; i < count; i++) states[i] = jt_draw_categorical(scores + i * card, card, &random_state);
    self->random_state = random_state;
    self->state_epochs[bucket->vertex] = self->epoch;
    for (int64_t i = 0; bucket->is_exact && i < count; i++)
        for (int32_t x = 0; x < card; x++) marginal[x] += weights[i] * scores[i * card + x];
    for (int64_t i = 0; bucket->cluster_count > 1 && i < count; i++) {
        double total = 0;
        for (int32_t x = 0; x < card; x++) total += scores[i * card + x];
        weights[i] *= total;
    }
}

/* Returns the effective number of particles, which is 0 if all have weight zero. */
static double normalize_weights(population *self) {
    double total = 0, squares = 0;
    for (int32_t i = 0; i < self->count; i++) total += self->weights[i];
    if (total < 0x1p-1000) return 0;
    const double scale = self->count / total;
    for (int32_t i = 0; i < self->count; i++) {
        self->weights[i] *= scale;
        squares += self->weights[i] * self->weights[i];
    }
    self->log_z -= log(scale);
    return (double)self->count * self->count / squares;
}

/* Samples the exact buckets, or the others. Returns false if no particle survives, or on cancellation. */
static bool sample_buckets(population *self, bool are_exact, double *marginals, jt_cancel_token *cancel) {
    const jt_join_graph *graph = self->proposal->graph;
    for (int32_t position = self->graph->vertex_count - 1; position >= 0; position--) {
        const jt_bucket *bucket = &graph->buckets[position];
        if (bucket->is_exact != are_exact) continue;
        if (position % 16 == 0 && jt_poll_cancellation(cancel)) return false;
        double *marginal = marginals + graph->factors->state_offsets[bucket->vertex];
        if (self->graph->cards[bucket->vertex] == 2) sample_vertex(2, self, bucket, marginal);
        else sample_vertex(self->graph->cards[bucket->vertex], self, bucket, marginal);
        if (bucket->cluster_count == 1) continue;
        const double effective_count = normalize_weights(self);
        if (effective_count == 0) return false;
        if (effective_count < MIN_EFFECTIVE_SHARE * self->count) resample(self, self->count);
    }
    return true;
}

static void count_inexact_states(population *self, double *marginals) {
    const jt_join_graph *graph = self->proposal->graph;
    for (const jt_bucket *bucket = graph->buckets; bucket < graph->buckets + self->graph->vertex_count; bucket++) {
        if (bucket->is_exact) continue;
        double *marginal = marginals + graph->factors->state_offsets[bucket->vertex];
        const int32_t *states = get_states(self, bucket->vertex);
        for (int32_t i = 0; i < self->count; i++) marginal[states[i]] += self->weights[i];
    }
}

static void write_draws(population *self, int32_t draw_count, int32_t *draws) {
    const jt_factor_graph *factors = self->proposal->graph->factors;
    const int32_t vertex_count = self->graph->vertex_count;
    resample(self, draw_count);
    for (int32_t vertex = 0; vertex < vertex_count; vertex++) {
        const int32_t *states = get_states(self, vertex);
        const int32_t *model_states = factors->model_states + factors->state_offsets[vertex];
        for (int64_t i = 0; i < draw_count; i++) draws[i * vertex_count + vertex] = model_states[states[i]];
    }
}

static void run_population(void *context, int worker, int64_t index) {
    const sampling_job *job = context;
    const jt_sampling_request *request = job->request;
    population *self = &job->populations[worker];
    const int32_t vertex_count = self->graph->vertex_count;
    const int64_t state_count = self->proposal->graph->factors->state_offsets[vertex_count];
    double *marginals = request->marginals + index * state_count;
    self->count = request->particle_count;
    self->random_state = jt_hash_integer(request->seed + jt_hash_integer((uint64_t)index));
    self->log_z = self->proposal->log_scale;
    self->epoch = 0;
    for (int32_t i = 0; i < self->count; i++) self->weights[i] = 1;
    for (int32_t vertex = 0; vertex < vertex_count; vertex++) self->state_epochs[vertex] = JT_NONE;
    request->log_z[index] = -INFINITY;
    if (!sample_buckets(self, false, marginals, job->cancel)) return;
    if (!sample_buckets(self, true, marginals, job->cancel)) return;
    count_inexact_states(self, marginals);
    for (int64_t i = 0; i < state_count; i++) marginals[i] /= self->count;
    request->log_z[index] = self->log_z;
    if (request->draw_count > 0)
        write_draws(self, request->draw_count, request->draws + index * request->draw_count * vertex_count);
}

static population allocate_population(jt_arena *arena, const jt_propagation *proposal, int32_t count) {
    const jt_graph *graph = &proposal->graph->factors->graph;
    population self = {
        .proposal = proposal,
        .graph = graph,
        .weights = JT_NEW(arena, double, count),
        .scores = JT_NEW(arena, double, (int64_t)count *jt_find_largest_card(graph)),
        .spare = JT_NEW(arena, int32_t, count),
        .states = JT_NEW(arena, int32_t *, graph->vertex_count),
        .state_epochs = JT_NEW(arena, int32_t, graph->vertex_count),
    };
    for (int32_t vertex = 0; vertex < graph->vertex_count; vertex++)
        self.states[vertex] = JT_NEW(arena, int32_t, count);
    for (int32_t epoch = 0; epoch < count_epochs(proposal->graph); epoch++)
        self.ancestors[epoch] = JT_NEW(arena, int32_t, count);
    return self;
}

void jt_sample_populations(jt_arena *arena, const jt_propagation *proposal, const jt_sampling_request *request) {
    const int worker_count = JT_MIN(request->thread_count, request->population_count);
    sampling_job job = {request, JT_NEW(arena, population, worker_count), arena->budget->cancel};
    for (int worker = 0; worker < worker_count; worker++)
        job.populations[worker] = allocate_population(arena, proposal, request->particle_count);
    jt_parallel_for(worker_count, request->population_count, run_population, &job, job.cancel);
    jt_check_cancelled(arena->budget);
}
