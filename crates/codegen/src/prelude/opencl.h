#pragma OPENCL FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Weverything"

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef u32 usize;
typedef float f32;

#define ENTRY __kernel
#define BLOCK_HINT(threads)
#define RESIDENT_HINT(threads, blocks)
#define FUNCTION static inline __attribute__((always_inline))
#define TABLE __constant
#define GLOBAL __global
#define LOCAL __local
#define BLOCK_ARRAY __local
#define RESTRICT restrict
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define MAKE(T) (T)
#define ZERO(T) (T){0}
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

#define ITEM ((u32)get_global_id(0))
#define BLOCK ((u32)get_group_id(0))
#define BLOCKS ((u32)get_num_groups(0))
#define THREADS ((u32)get_local_size(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// PoCL 3.1 can abort once the optimiser has joined the tests of two phases across a barrier, and runs
// a phase of one item in every thread. On a CPU the optimiser is therefore kept from seeing a phase's bounds.
#if defined(__x86_64__) || defined(__aarch64__)
FUNCTION u32 OPAQUE(u32 number) { volatile u32 copy = number; return copy; }
#else
#define OPAQUE(number) (number)
#endif
#define THREAD OPAQUE((u32)get_local_id(0))

// NVIDIA's assembler can lose the wrap-around of a 16-bit instruction. This keeps a result in 32 bits until it is cut.
#ifdef __NV_CL_C_VERSION
FUNCTION u32 WIDE(u32 result) { asm("" : "+r"(result)); return result; }
#define PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" :: "l"(address))
#else
#define WIDE(result) (result)
#define PREFETCH(address) (void)(address)
#endif

#define ATOMIC_ADD atomic_add
#define ATOMIC_MIN atomic_min
#define ATOMIC_MAX atomic_max
#define ATOMIC_OR atomic_or

// NVIDIA's INFINITY is a call, which cannot fill a table.
#define F32_INFINITY (1.0f / 0.0f)
#define F32(function) function
#define TO_BITS as_uint
#define FROM_BITS as_float
#define COUNT_ONES popcount
#define LEADING_ZEROS clz

// Not every driver takes NaN to 0, though the standard asks for it.
#define SATURATE_i32(x) ((x) != (x) ? 0 : convert_int_sat(x))
#define SATURATE_u32(x) ((x) != (x) ? 0u : convert_uint_sat(x))
#define SATURATE_i64(x) ((x) != (x) ? 0l : convert_long_sat(x))
#define SATURATE_u64(x) ((x) != (x) ? 0ul : convert_ulong_sat(x))
