// The loop of a kernel that takes a `Round`. Its ledger starts as zeros, and has three counts of items that take
// turns: a round reads its own, raises the next and clears the third. Three first indices follow, used alike.
typedef struct { u32 number; u32 first; u32 end; } Turn;

FUNCTION Turn OPEN_TURN(GLOBAL u32* ledger, u32 items, u32 number) {
    u32 first = ledger[3 + number % 3];
    u32 end = first + (number ? ledger[number % 3] : items);
    if (ITEM == 0) {
        ledger[3 + (number + 1) % 3] = end;
        ledger[(number + 2) % 3] = 0;
    }
    return MAKE(Turn){number, first, end};
}

// Only a cooperative launch goes on to another round. Its blocks count their arrivals in a cache line of their own.
FUNCTION Turn NEXT_TURN(GLOBAL u32* ledger, Turn turn, u32 is_cooperative) {
#ifdef DEVICE_FENCE
    if (is_cooperative) {
        DEVICE_FENCE;
        BARRIER;
        if (THREAD == 0) {
            volatile u32* arrivals = ledger + 32;
            ATOMIC_ADD(ledger + 32, 1u);
            while ((i32)(*arrivals - (turn.number + 1) * BLOCKS) < 0) {}
        }
        BARRIER;
        DEVICE_FENCE;
        return OPEN_TURN(ledger, 0, turn.number + 1);
    }
#endif
    return ZERO(Turn);
}

#define EACH_IN_ROUNDS \
    for (Turn turn = OPEN_TURN(ledger, items, number); turn.first < turn.end; turn = NEXT_TURN(ledger, turn, is_cooperative)) \
        for (u32 index = turn.first + ITEM; index < turn.end; index += BLOCKS * THREADS)
