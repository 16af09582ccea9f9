// A thread's own note of its first index out of range. Sites count from 1.
typedef struct { GLOBAL u32* log; u32 item; u32 site; u32 index; u32 len; } Probe;

FUNCTION bool IS_WITHIN(Probe* probe, u32 site, u32 index, u32 len) {
    if (index >= len && !probe->site) { probe->site = site; probe->index = index; probe->len = len; }
    return index < len;
}

FUNCTION u32 BOUNDED(Probe* probe, u32 site, u32 index, u32 len) {
    return IS_WITHIN(probe, site, index, len) ? index : 0u;
}

FUNCTION void REPORT(Probe* probe) {
    if (!probe->site) return;
    u32 ticket = ATOMIC_ADD(probe->log, 1u);
    if (ticket >= REPORTS) return;
    GLOBAL u32* report = probe->log + 4 + 4 * ticket;
    report[0] = probe->item; report[1] = probe->site; report[2] = probe->index; report[3] = probe->len;
}

// Where the numbers of a `debug_values!` go in the log, or 0 if it is full.
FUNCTION u32 RECORD(Probe* probe, u32 site) {
    u32 ticket = ATOMIC_ADD(probe->log + 1, 1u);
    if (ticket == 0xffffffffu) ATOMIC_ADD(probe->log + 2, 1u);
    if (ticket >= RECORDS) return 0u;
    u32 record = 4 + 4 * REPORTS + RECORD_WORDS * ticket;
    probe->log[record] = probe->item; probe->log[record + 1] = site;
    return record + 2;
}

FUNCTION void PUT(Probe* probe, u32 word, u64 bits) {
    probe->log[word] = (u32)bits; probe->log[word + 1] = (u32)(bits >> 32);
}
