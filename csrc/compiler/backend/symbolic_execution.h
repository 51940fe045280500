/* The translation of a schedule into a circuit. */
#ifndef JT_SYMBOLIC_EXECUTION_H
#define JT_SYMBOLIC_EXECUTION_H

#include "compiler/backend/circuit.h"
#include "compiler/backend/table_slicing.h"

typedef struct {
    jt_schedule *schedule;          /* with folded constants */
    jt_circuit circuit;             /* defines the values */
    jt_value **values;              /* by node and entry; NULL for a node that is not evaluated */
    jt_sliced_table *sliced_tables; /* by node, for the table leaves that vary by row */
} jt_symbolic_tables;

typedef enum { JT_CIRCUIT_COMPLETE, JT_CIRCUIT_OVER_BUDGET, JT_CIRCUIT_TOO_LARGE } jt_circuit_outcome;

/* The cost of visiting one multiply-add of a contraction. */
#define JT_NS_PER_SYMBOLIC_TERM 1.5

jt_symbolic_tables jt_create_symbolic_tables(jt_schedule *schedule);
/* It stops as soon as the circuit is predicted to exceed `max_term_count` or `budget_ns`. */
jt_circuit_outcome jt_execute_symbolically(jt_symbolic_tables *tables, double max_term_count, double budget_ns);

#endif
