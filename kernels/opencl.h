// What kernels may use, in OpenCL C 1.2. cuda.h defines the same names, and documents them.

#pragma OPENCL FP_CONTRACT OFF

typedef char i8;
typedef uchar u8;
typedef short i16;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
typedef float f32;
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

#define KERNEL(group_size) __kernel __attribute__((reqd_work_group_size(group_size, 1, 1))) void
#define KERNEL_AMONG(group_size, residents) KERNEL(group_size)
#define FUNCTION static
#define GLOBAL __global
#define SHARED __local
#define RESTRICT restrict
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP_ID ((u32)get_group_id(0))
#define LOCAL_ID ((u32)get_local_id(0))

#define f32_of_bits(bits) as_float(bits)
#define f64_of_bits(bits) as_double(bits)
#define u32_multiply_high(a, b) mul_hi((u32)(a), (u32)(b))
#define u64_multiply_high(a, b) mul_hi((u64)(a), (u64)(b))

#define ATOMIC_ADD atomic_add
#define ATOMIC_MIN atomic_min
#define ATOMIC_MAX atomic_max

#define PLACE(type, place) ((__local type*)(place))
#define POST(type, place, ours) PLACE(type, place)[LOCAL_ID] = ours
#define TAKE(type, place, ours, from, theirs) theirs = PLACE(type, place)[from]

// OpenCL 1.2 has no shuffle, but NVIDIA's compiler takes PTX.
#ifdef __NV_CL_C_VERSION
#define HAS_SHUFFLE 1
#define NEAR_POST(type, place, ours)
#define NEAR_BARRIER
#define NEAR_TAKE(type, place, ours, from, theirs) {                        \
    union { u32 words[2]; type value; } passed = {{0, 0}};                  \
    passed.value = ours;                                                    \
    SHUFFLE(passed.words[0], from);                                         \
    if (sizeof(type) == 8) SHUFFLE(passed.words[1], from);                  \
    theirs = passed.value;                                                  \
}
#define SHUFFLE(word, from) \
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"((u32)(from)))
#else
#define HAS_SHUFFLE 0
#define NEAR_POST POST
#define NEAR_BARRIER BARRIER
#define NEAR_TAKE TAKE
#endif
