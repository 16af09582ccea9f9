// What CUDA and HIP spell alike.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef u32 usize;
typedef float f32;

#define ENTRY extern "C" __global__
#define FUNCTION __device__ __forceinline__
#define TABLE static __device__ const
#define GLOBAL
#define LOCAL
#define BLOCK_ARRAY __shared__
#define RESTRICT __restrict__
#define MAKE(T) T
#define ZERO(T) T{}
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define OPAQUE(number) (number)
#define F32_INFINITY (1.0f / 0.0f)

