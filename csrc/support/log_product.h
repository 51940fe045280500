/* The logarithm of a product of many numbers, with few calls of log() and no underflow or overflow. */
#ifndef JT_LOG_PRODUCT_H
#define JT_LOG_PRODUCT_H

#include "support/common.h"

typedef struct {
    double factor;    /* the latest numbers, multiplied together */
    double logarithm; /* of the earlier ones */
} jt_log_product;

static const jt_log_product JT_EMPTY_LOG_PRODUCT = {.factor = 1};

static inline double jt_get_log_product(jt_log_product product) { return product.logarithm + log(product.factor); }

static inline void jt_multiply_log_product(jt_log_product *product, double value) {
    const double limit = 1e150;
    if (JT_MIN(product->factor, value) > 1 / limit && JT_MAX(product->factor, value) < limit) product->factor *= value;
    else *product = (jt_log_product){value, jt_get_log_product(*product)};
}

#endif
