/* The compiler's input, and the statistics that it reports.
 *
 * Costs and budgets are nanoseconds estimated from operation counts and never measured, so plans are reproducible. */
#ifndef JT_REQUEST_H
#define JT_REQUEST_H

#include "graph/triangulation.h"
#include "ir/evidence.h"
#include "ir/task.h"

typedef enum {
    JT_ANY_BACKEND,     /* whichever the cost model prefers */
    JT_DENSE_BACKEND,   /* loop nests over whole tables */
    JT_CIRCUIT_BACKEND, /* an arithmetic circuit if that is possible, else dense */
    JT_ESTIMATE_ONLY    /* statistics, and no plan */
} jt_backend;

typedef struct {
    jt_task task;                    /* what to compute */
    int32_t target_count;            /* the length of `targets` */
    const int32_t *targets;          /* variables, in the order of the outputs */
    const uint8_t *evidence_pattern; /* by variable */
    const bool *allowed_states;      /* by state: one row's evidence, for a per-row plan; NULL for a cached plan */
    jt_search_options search;        /* its `order`, if any, lists variables */
    int32_t *order_output;           /* or NULL: gets the elimination order of all variables, even with no plan */
    jt_backend backend;              /* what to emit */
    int vector_width;                /* rows per vector, or 1 if rows will come one at a time */
    double circuit_budget_ns;        /* the maximum cost of building a circuit */
    double cost_bound_ns;            /* no plan is emitted unless its cost per row is below this */
    double work_limit;               /* multiply-adds for one row, constant folding included */
    double memory_limit;             /* bytes for the plan and one workspace */
    double max_table_size;           /* entries in any one table of a row */
} jt_compile_request;

/* A per-row plan is specialized to the values of one row's evidence, and runs once. */
static inline bool jt_is_per_row(const jt_compile_request *request) { return request->allowed_states != NULL; }

#define JT_MAX_REPORTED_VARIABLES 12

/* Valid whether or not a plan was emitted. */
typedef struct {
    double multiply_adds;       /* per row; it includes constant folding only if the work limit is exceeded */
    double bytes;               /* of the plan and one workspace */
    double total_multiply_adds; /* of one query, with constant folding, Z and normalization; 0 if unknown */
    double total_bytes;         /* the dense estimate of `bytes`, with the slices of observed tables */
    double row_cost_ns;         /* to execute one row */
    double compile_cost_ns;     /* spent on this request */
    bool within_budget;         /* a larger budget would not have been used */
    bool aborted;               /* triangulation stopped early, so the sizes are lower bounds */
    int32_t cutset_variable;    /* the variable to condition on if memory is short, or JT_NONE */

    /* The largest clique. */
    int32_t clique_variables[JT_MAX_REPORTED_VARIABLES]; /* the first of its variables */
    int32_t clique_rank;                                 /* its number of variables */
    double clique_size;                                  /* its number of entries */
} jt_plan_statistics;

#endif
