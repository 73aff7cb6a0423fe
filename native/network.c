#include "network.h"

#include "algebra.h"

#include <stdlib.h>
#include <string.h>

/* Loops over a fixed number of columns are vectorized by any compiler, with no change of their results. */
enum { COLUMNS = 16, ROWS = 8 };
#define LARGEST 1e9f

static int padded(int width) { return (width + COLUMNS - 1) / COLUMNS * COLUMNS; }

static void read_parameters(flat_file *file, network *network) {
    int stored = 0, kept = 0, outputs = network->widths[network->layers];
    for (int layer = 0; layer < network->layers; layer++) {
        stored += (network->widths[layer] + 1) * network->widths[layer + 1];
        kept += (network->widths[layer] + 1) * padded(network->widths[layer + 1]);
    }
    flat_array values = dm_find_array(file, "actor.parameters", stored);
    flat_array means = dm_find_array(file, "actor.action_mean", outputs);
    flat_array deviations = dm_find_array(file, "actor.action_deviation", outputs);
    if (!dm_expect(file, kept > 0) || kept <= 0) return;
    float *row = network->parameters = calloc((size_t)kept, sizeof *row);
    if (!row) {
        file->error = DM_ERROR_MEMORY;
        return;
    }
    for (int layer = 0; layer < network->layers; layer++) {
        for (int input = 0; input <= network->widths[layer]; input++, row += padded(network->widths[layer + 1])) {
            for (int at = 0; at < network->widths[layer + 1]; at++) row[at] = dm_next_float(&values, -LARGEST, LARGEST);
        }
    }
    float *bias = row - padded(outputs);
    for (int at = 0; at < outputs; at++) {
        float deviation = dm_next_float(&deviations, 0, LARGEST);
        for (int back = 0; back <= network->widths[network->layers - 1]; back++)
            bias[at - back * padded(outputs)] *= deviation;
        bias[at] += dm_next_float(&means, -LARGEST, LARGEST);
    }
}

void dm_read_network(flat_file *file, int inputs, int outputs, network *network) {
    flat_array widths = dm_find_array(file, "actor.widths", ANY_COUNT);
    if (!dm_expect(file, widths.left >= 2 && widths.left <= MAX_LAYERS + 1)) return;
    network->layers = widths.left - 1;
    for (int layer = 0; layer <= network->layers; layer++)
        network->widths[layer] = dm_next_index(&widths, 1, MAX_WIDTH + 1);
    if (!dm_expect(file, network->widths[0] == inputs && network->widths[network->layers] == outputs)) return;
    flat_array shift = dm_find_array(file, "normalizer.shift", inputs),
               gain = dm_find_array(file, "normalizer.gain", inputs);
    for (int at = 0; at < inputs; at++) {
        network->shift[at] = dm_next_float(&shift, -LARGEST, LARGEST);
        network->gain[at] = dm_next_float(&gain, -LARGEST, LARGEST);
    }
    network->clip = dm_single_float(file, "normalizer.clip", 0, LARGEST);
    read_parameters(file, network);
}

static void add_rows(float *restrict sums, int width, const float *const rows[ROWS], const float x[ROWS]) {
    const float *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3], *e = rows[4], *f = rows[5], *g = rows[6],
                *h = rows[7];
    for (int at = 0; at < (width & -COLUMNS); at++) {
        sums[at] += ((a[at] * x[0] + b[at] * x[1]) + (c[at] * x[2] + d[at] * x[3])) +
                    ((e[at] * x[4] + f[at] * x[5]) + (g[at] * x[6] + h[at] * x[7]));
    }
}

/* Most inputs of a hidden layer are zero, and their rows are never read. */
static void run_layer(const float *kernel, int count, int width, const float *inputs, float *sums) {
    const float *rows[ROWS];
    float factors[ROWS];
    int gathered = 0;
    memcpy(sums, kernel + count * width, (size_t)width * sizeof *sums);
    for (int input = 0; input < count || gathered > 0; input++) {
        bool beyond = input >= count;
        rows[gathered] = beyond ? kernel : kernel + input * width;
        factors[gathered] = beyond ? 0 : inputs[input];
        gathered += beyond || factors[gathered] != 0;
        if (gathered == ROWS) {
            add_rows(sums, width, rows, factors);
            gathered = 0;
        }
    }
}

void dm_run_network(const network *network, const float *inputs, float *outputs) {
    float values[MAX_WIDTH], sums[MAX_WIDTH];
    const float *kernel = network->parameters;
    for (int at = 0; at < network->widths[0]; at++) {
        values[at] = clamp((inputs[at] - network->shift[at]) * network->gain[at], -network->clip, network->clip);
    }
    for (int layer = 0; layer < network->layers; layer++) {
        int count = network->widths[layer], width = padded(network->widths[layer + 1]);
        run_layer(kernel, count, width, values, sums);
        kernel += (count + 1) * width;
        for (int at = 0; at < (width & -COLUMNS); at++) values[at] = most(sums[at], 0);
    }
    memcpy(outputs, sums, (size_t)network->widths[network->layers] * sizeof *outputs);
}
