// What kernels may use, in CUDA. opencl.h defines the same names.

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define KERNEL(group_size) extern "C" __global__ void __launch_bounds__(group_size)
#define GLOBAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define BARRIER __syncthreads()
#define GROUP_ID blockIdx.x
#define LOCAL_ID threadIdx.x

#define f32_of_bits(bits) __uint_as_float(bits)
#define f64_of_bits(bits) __longlong_as_double(bits)
#define u32_multiply_high(a, b) __umulhi(a, b)
#define u64_multiply_high(a, b) __umul64hi(a, b)

// Sets `theirs` to the `ours` of the thread whose LOCAL_ID differs in the bit `apart`.
// The whole group must call it. `scratch` is shared, with a u64 for each thread.
#define EXCHANGE(type, theirs, ours, apart, scratch)            \
    if (apart < 32) {                                           \
        theirs = (type)__shfl_xor_sync(~0u, ours, apart);       \
    } else {                                                    \
        ((type*)scratch)[LOCAL_ID] = ours;                      \
        BARRIER;                                                \
        theirs = ((type*)scratch)[LOCAL_ID ^ apart];            \
        BARRIER;                                                \
    }
