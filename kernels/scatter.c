// Folds values into the cells that their positions name. Define THREADS, FOLD as an atomic
// function, VALUE(at), and NEAR_CELLS; and CLEARS for the launch that comes first.
//
// Each group takes a run of the positions. Threads that meet at a cell take turns, which is slow in
// global memory. So with NEAR_CELLS, which then is at least `cells`, a group folds its run into
// shared memory, and passes on only the results.

KERNEL(THREADS) run(
    GLOBAL i32* RESTRICT result, GLOBAL const i32* RESTRICT positions,
    GLOBAL const i32* RESTRICT values, u32 count, u32 cells, u32 share, i32 identity
) {
#if CLEARS
    const u32 cell = GROUP_ID * THREADS + LOCAL_ID;
    if (cell < cells) result[cell] = identity;
#else
    const u32 first = GROUP_ID * share, end = count - first < share ? count : first + share;
#if NEAR_CELLS
    SHARED i32 table[NEAR_CELLS];
    for (u32 cell = LOCAL_ID; cell < cells; cell += THREADS) table[cell] = identity;
    BARRIER;
#else
    GLOBAL i32* table = result;
#endif
    for (u32 at = first + LOCAL_ID; at < end; at += THREADS) {
        const u32 cell = positions[at];
        if (cell < cells) FOLD(table + cell, VALUE(at));
    }
#if NEAR_CELLS
    BARRIER;
    for (u32 cell = LOCAL_ID; cell < cells; cell += THREADS) {
        if (table[cell] != identity) FOLD(result + cell, table[cell]);
    }
#endif
#endif
}
