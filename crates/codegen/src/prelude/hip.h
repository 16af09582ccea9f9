// Only the compiler's own functions are used, so that HIP's long header need not be parsed.
#pragma clang diagnostic ignored "-Weverything"

#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#endif

// A block may be widened to one wavefront of 64.
#define BLOCK_HINT(threads) __attribute__((amdgpu_flat_work_group_size(1, (threads) < 64 ? 64 : (threads))))
#define RESIDENT_HINT(threads, blocks) BLOCK_HINT(threads)
#define ALIGNED(bytes) __attribute__((aligned(bytes)))

#define ITEM (BLOCK * THREADS + THREAD)
#define BLOCK ((u32)__builtin_amdgcn_workgroup_id_x())
#define BLOCKS ((u32)__builtin_amdgcn_grid_size_x() / THREADS)
#define THREAD ((u32)__builtin_amdgcn_workitem_id_x())
#define THREADS ((u32)__builtin_amdgcn_workgroup_size_x())
#define BARRIER block_barrier()
#define DEVICE_FENCE __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")

// The instruction alone orders no memory.
FUNCTION void block_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define WIDE(result) (result)
#define PREFETCH(address) (void)(address)

#define ATOMIC(operation, address, value) \
    __hip_atomic_fetch_##operation(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define ATOMIC_ADD(address, value) ATOMIC(add, address, value)
#define ATOMIC_MIN(address, value) ATOMIC(min, address, value)
#define ATOMIC_MAX(address, value) ATOMIC(max, address, value)
#define ATOMIC_OR(address, value) ATOMIC(or, address, value)

#define F32(function) __builtin_##function##f
#define TO_BITS(x) __builtin_bit_cast(u32, x)
#define FROM_BITS(bits) __builtin_bit_cast(f32, bits)
#define COUNT_ONES __builtin_popcount
#define LEADING_ZEROS(bits) ((bits) == 0 ? 32 : __builtin_clz(bits))

// Unlike CUDA's, HIP's conversions leave NaN and what is out of range undefined.
template <class T> FUNCTION T saturate(f32 x, T lowest, T highest) {
    return x != x ? 0 : x <= (f32)lowest ? lowest : x >= (f32)highest ? highest : (T)x;
}
#define SATURATE_i32(x) saturate<i32>(x, -0x7fffffff - 1, 0x7fffffff)
#define SATURATE_u32(x) saturate<u32>(x, 0, ~0u)
#define SATURATE_i64(x) saturate<i64>(x, -0x7fffffffffffffff - 1, 0x7fffffffffffffff)
#define SATURATE_u64(x) saturate<u64>(x, 0, ~0ull)
