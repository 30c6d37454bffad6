// Batched matrix products, for devices without a BLAS. Define the type `real`, SIDE and WORK.
//
// A group of SIDE x SIDE threads computes one tile of the result, WORK x WORK elements a thread,
// and steps through both operands DEPTH at a time in shared memory.

#define TILE (SIDE * WORK)
#define DEPTH 16

// Copies TILE x DEPTH elements, as zeros past the edges. Neighbouring threads read neighbours.
#define STAGE(tile, matrix, first, count, across, down)                                  \
    for (int at = LOCAL_ID; at < TILE * DEPTH; at += SIDE * SIDE) {                      \
        const int i = down == 1 ? at / DEPTH : at % TILE;                                \
        const int d = down == 1 ? at % DEPTH : at / TILE;                                \
        const bool inside = first + i < count && depth + d < k;                          \
        tile[d][i] = inside ? matrix[(first + i) * across + (depth + d) * down] : 0;     \
    }

KERNEL(SIDE * SIDE) run(
    GLOBAL real* RESTRICT c, GLOBAL const real* RESTRICT a, GLOBAL const real* RESTRICT b,
    i64 m, i64 k, i64 n,
    i64 a_offset, i64 a_batch, i64 a_row, i64 a_column,
    i64 b_offset, i64 b_batch, i64 b_row, i64 b_column
) {
    // The extra column keeps a transposing write out of one bank.
    SHARED real a_tile[DEPTH][TILE + 1];
    SHARED real b_tile[DEPTH][TILE + 1];

    const i64 tiles_down = (m + TILE - 1) / TILE, tiles_across = (n + TILE - 1) / TILE;
    const i64 group = GROUP_ID, batch = group / tiles_across / tiles_down;
    const i64 top = group / tiles_across % tiles_down * TILE, left = group % tiles_across * TILE;
    const int y = LOCAL_ID / SIDE, x = LOCAL_ID % SIDE;
    a += a_offset + batch * a_batch;
    b += b_offset + batch * b_batch;

    real sums[WORK][WORK] = {{0}};
    for (i64 depth = 0; depth < k; depth += DEPTH) {
        STAGE(a_tile, a, top, m, a_row, a_column)
        STAGE(b_tile, b, left, n, b_column, b_row)
        BARRIER;
#pragma unroll
        for (int d = 0; d < DEPTH; d++) {
#pragma unroll
            for (int i = 0; i < WORK; i++) {
#pragma unroll
                for (int j = 0; j < WORK; j++) {
                    sums[i][j] = fma(a_tile[d][y + i * SIDE], b_tile[d][x + j * SIDE], sums[i][j]);
                }
            }
        }
        BARRIER;
    }

#pragma unroll
    for (int i = 0; i < WORK; i++) {
#pragma unroll
        for (int j = 0; j < WORK; j++) {
            const i64 row = top + y + i * SIDE, column = left + x + j * SIDE;
            if (row < m && column < n) c[(batch * m + row) * n + column] = sums[i][j];
        }
    }
}
