/* The policy: a normalizer and dense layers with ReLU between them. */
#ifndef DEEPMIMIC_NETWORK_H
#define DEEPMIMIC_NETWORK_H

#include "flat_file.h"

enum { MAX_LAYERS = 8, MAX_WIDTH = 1024 };

typedef struct network {
    int layers, widths[MAX_LAYERS + 1];
    float *parameters; /* For each layer a row for each input, and then the bias. Rows are padded. */
    float shift[MAX_WIDTH], gain[MAX_WIDTH], clip;
} network;

/* Free `parameters` afterwards. The outputs are actions, with their mean and deviation applied. */
void dm_read_network(flat_file *file, int inputs, int outputs, network *network);
void dm_run_network(const network *network, const float *inputs, float *outputs);

#endif
