#define BLOCK_HINT(threads) __launch_bounds__(threads)
#define RESIDENT_HINT(threads, blocks) __launch_bounds__(threads, blocks)
#define ALIGNED(bytes) __align__(bytes)

#define ITEM (blockIdx.x * blockDim.x + threadIdx.x)
#define BLOCK blockIdx.x
#define BLOCKS gridDim.x
#define THREAD threadIdx.x
#define THREADS blockDim.x
#define BARRIER __syncthreads()
#define DEVICE_FENCE __threadfence()

// NVIDIA's assembler can lose the wrap-around of a 16-bit instruction. This keeps a result in 32 bits until it is cut.
FUNCTION u32 WIDE(u32 result) { asm("" : "+r"(result)); return result; }

#define PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" :: "l"(address))

#define ATOMIC_ADD atomicAdd
#define ATOMIC_MIN atomicMin
#define ATOMIC_MAX atomicMax
#define ATOMIC_OR atomicOr

#define F32(function) function##f
#define TO_BITS __float_as_uint
#define FROM_BITS __uint_as_float
#define COUNT_ONES __popc
#define LEADING_ZEROS __clz

// The hardware saturates as Rust does, but takes NaN to 0 only for 32 bits.
#define SATURATE_i32 __float2int_rz
#define SATURATE_u32 __float2uint_rz
#define SATURATE_i64(x) ((x) != (x) ? (i64)0 : __float2ll_rz(x))
#define SATURATE_u64(x) ((x) != (x) ? (u64)0 : __float2ull_rz(x))

// Division by zero, unused names, and unsigned comparisons with zero are all meant.
#pragma nv_diag_suppress 39, 177, 186, 550
