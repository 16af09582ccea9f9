// What a variation may have defined before.
#ifdef STRIDES
// No step passes the count, so none wraps around.
#define STRIDING(first, step) for (u32 index = first; index < count; index += count - index < step ? count - index : step)
#define EACH_ITEM STRIDING(ITEM, BLOCKS * THREADS)
#define EACH_BLOCK STRIDING(BLOCK, BLOCKS)
// A slow thread may still be reading the block's arrays.
#define BLOCK_DONE BARRIER
#else
#define EACH_ITEM u32 index = ITEM; if (index < count)
#define EACH_BLOCK u32 index = BLOCK;
#define BLOCK_DONE
#endif

#ifndef PHASE_THREADS
#define PHASE_THREADS THREADS
#define PHASE_UNROLL NO_UNROLL
#endif
