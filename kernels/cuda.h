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
#define KERNEL_AMONG(group_size, residents) \
    extern "C" __global__ void __launch_bounds__(group_size, residents)
#define FUNCTION __device__ __forceinline__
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

// On an `i32` in global or shared memory.
#define ATOMIC_ADD atomicAdd
#define ATOMIC_MIN atomicMin
#define ATOMIC_MAX atomicMax

// Passing values in a group: every thread posts `ours` to a `place` in shared memory and meets a
// barrier; then each sets `theirs` to what the thread `from` posted, and meets another.
#define PLACE(type, place) ((type*)(place))
#define POST(type, place, ours) PLACE(type, place)[LOCAL_ID] = ours
#define TAKE(type, place, ours, from, theirs) theirs = PLACE(type, place)[from]

// The same within 32 threads in a row. With a shuffle, it needs no memory.
#define HAS_SHUFFLE 1
#define NEAR_POST(type, place, ours)
#define NEAR_BARRIER
#define NEAR_TAKE(type, place, ours, from, theirs) theirs = __shfl_sync(~0u, (type)ours, from)
