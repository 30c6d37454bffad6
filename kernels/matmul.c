// Batched matrix products, for devices without a BLAS. Define the type `real`, SIDE and WORK.
//
// A group of SIDE x SIDE threads computes one tile of the result over one part of the inner axis,
// WORK x WORK elements a thread. It passes both operands through shared memory, SIDE deep at a
// time, and loads the next depths while it multiplies.

#define TILE (SIDE * WORK)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

// A thread's rows of the left operand, or its columns of the right one, at one depth. They lie
// SIDE apart in the matrix.
typedef struct {
    real of[WORK];
} Strip;

// Shared memory has them in packs of 16 bytes, beside those of the neighbouring threads. The extra
// column keeps a transposing write out of one bank.
#define WIDTH (16 / sizeof(real))
typedef struct __attribute__((aligned(16))) {
    real of[WORK / WIDTH][SIDE][SIDE + 1][WIDTH];
} Tile;
#define AT(tile, depth, place, i) tile.of[i / WIDTH][depth][place][i % WIDTH]

// A thread's share in loading an operand: the strip at `place` and `depth` of each turn.
typedef struct {
    GLOBAL const real* next;
    i64 across, down;
    int place, depth, rows_left;
} Reader;

// Neighbouring threads read neighbours.
FUNCTION Reader reader(GLOBAL const real* corner, i64 across, i64 down, i64 rows) {
    const int y = LOCAL_ID / SIDE, x = LOCAL_ID % SIDE;
    const int place = down == 1 ? y : x, depth = down == 1 ? x : y;
    const int rows_left = (rows < TILE ? (int)rows : TILE) - place;
    const Reader start = {corner + place * across + depth * down, across, down, place, depth, rows_left};
    return start;
}

// Gives zeros past the edges.
FUNCTION Strip read(Reader* from, i64 depths_left) {
    Strip strip;
    const int rows = from->depth < depths_left ? from->rows_left : 0;
    EACH(i, WORK) strip.of[i] = i * SIDE < rows ? from->next[i * SIDE * from->across] : 0;
    from->next += SIDE * from->down;
    return strip;
}

// The result has a batch for each part, and a part is `length` long. The last ones may be shorter,
// or empty, which gives zeros.
KERNEL(SIDE * SIDE) run(
    GLOBAL real* RESTRICT c, GLOBAL const real* RESTRICT a, GLOBAL const real* RESTRICT b,
    i64 batch, i64 m, i64 k, i64 n, i64 length,
    i64 a_offset, i64 a_batch, i64 a_row, i64 a_column,
    i64 b_offset, i64 b_batch, i64 b_row, i64 b_column
) {
    SHARED Tile a_tile, b_tile;

    const u32 tiles_down = (m + TILE - 1) / TILE, tiles_across = (n + TILE - 1) / TILE;
    const u32 row_of_tiles = GROUP_ID / tiles_across, result = row_of_tiles / tiles_down;
    const i64 top = (i64)(row_of_tiles % tiles_down) * TILE;
    const i64 left = (i64)(GROUP_ID % tiles_across) * TILE;
    const i64 matrix = result % (u32)batch, first = result / (u32)batch * length;
    a += a_offset + matrix * a_batch + top * a_row + first * a_column;
    b += b_offset + matrix * b_batch + left * b_column + first * b_row;
    Reader from_a = reader(a, a_row, a_column, m - top);
    Reader from_b = reader(b, b_column, b_row, n - left);

    const int y = LOCAL_ID / SIDE, x = LOCAL_ID % SIDE;
    const bool has_results = top + y < m && left + x < n;
    real sums[WORK][WORK] = {{0}};
    i64 depths_left = k - first < length ? k - first : length;
    Strip next_a = read(&from_a, depths_left), next_b = read(&from_b, depths_left);
    while (depths_left > 0) {
        EACH(i, WORK) AT(a_tile, from_a.depth, from_a.place, i) = next_a.of[i];
        EACH(j, WORK) AT(b_tile, from_b.depth, from_b.place, j) = next_b.of[j];
        BARRIER;
        depths_left -= SIDE;
        next_a = read(&from_a, depths_left);
        next_b = read(&from_b, depths_left);
        if (has_results) EACH(depth, SIDE) EACH(i, WORK) EACH(j, WORK) {
            sums[i][j] = fma(AT(a_tile, depth, y, i), AT(b_tile, depth, x, j), sums[i][j]);
        }
        BARRIER;
    }

    EACH(i, WORK) EACH(j, WORK) {
        const i64 row = top + y + i * SIDE, column = left + x + j * SIDE;
        if (row < m && column < n) c[(result * m + row) * n + column] = sums[i][j];
    }
}
