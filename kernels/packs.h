// The bytes that begin `skew` into an aligned pack, and go on into the next. Only the low bits of
// `skew` count.

FUNCTION u32 straddle_u32(u32 low, u32 high, u32 skew) {
    return (u32)(((u64)high << 32 | low) >> skew % 4 * 8);
}

FUNCTION uint2 straddle_uint2(uint2 low, uint2 high, u32 skew) {
    if (skew & 4) low.x = low.y, low.y = high.x, high.x = high.y;
    low.x = straddle_u32(low.x, low.y, skew);
    low.y = straddle_u32(low.y, high.x, skew);
    return low;
}

FUNCTION uint4 straddle_uint4(uint4 low, uint4 high, u32 skew) {
    if (skew & 8) {
        low.x = low.z, low.y = low.w, low.z = high.x, low.w = high.y;
        high.x = high.z, high.y = high.w;
    }
    if (skew & 4) low.x = low.y, low.y = low.z, low.z = low.w, low.w = high.x, high.x = high.y;
    low.x = straddle_u32(low.x, low.y, skew);
    low.y = straddle_u32(low.y, low.z, skew);
    low.z = straddle_u32(low.z, low.w, skew);
    low.w = straddle_u32(low.w, high.x, skew);
    return low;
}

