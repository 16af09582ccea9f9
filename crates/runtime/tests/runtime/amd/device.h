// Comes before a kernel's text, and gives it the built-in functions of AMD's compiler.
#define __global__
#define __device__
#define __shared__ static
#define __forceinline__ inline

struct Lane { unsigned block, blocks, thread, threads; void (*barrier)(); };
static const Lane* lane;

#define __builtin_amdgcn_workgroup_id_x() lane->block
#define __builtin_amdgcn_workitem_id_x() lane->thread
#define __builtin_amdgcn_workgroup_size_x() lane->threads
#define __builtin_amdgcn_grid_size_x() (lane->blocks * lane->threads)
#define __builtin_amdgcn_s_barrier() lane->barrier()
#define __builtin_amdgcn_fence(order, scope) asm volatile("" ::: "memory")

// One thread runs at a time.
static unsigned exchange(unsigned* address, unsigned value) { unsigned old = *address; *address = value; return old; }
#define __hip_atomic_fetch_add(address, value, ...) exchange(address, *(address) + (value))
#define __hip_atomic_fetch_or(address, value, ...) exchange(address, *(address) | (value))
#define __hip_atomic_fetch_min(address, value, ...) exchange(address, *(address) < (value) ? *(address) : (value))
#define __hip_atomic_fetch_max(address, value, ...) exchange(address, *(address) > (value) ? *(address) : (value))

// Arguments are given as bytes, with no alignment.
template <class T> T argument(const void* bytes) { T value; __builtin_memcpy(&value, bytes, sizeof value); return value; }
template <unsigned... At> struct Places {};
template <class... T, unsigned... At> void call(void (*kernel)(T...), void** arguments, Places<At...>) {
    kernel(argument<T>(arguments[At])...);
}
template <class... T> void call(void (*kernel)(T...), void** arguments) {
    call(kernel, arguments, Places<__integer_pack(sizeof...(T))...>{});
}
template <class... T> const unsigned* sizes(void (*)(T...)) { static const unsigned all[] = {sizeof(T)..., 0}; return all; }

#define EXPORT(kernel) \
    extern "C" void run(const Lane* now, void** arguments) { lane = now; call(kernel, arguments); } \
    extern "C" const unsigned* argument_sizes() { return sizes(kernel); }
