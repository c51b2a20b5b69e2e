// CTR mode: one loop, and an entry for each block function.

#include <avr/io.h>

#include "round.inc"

BLOCK_BYTES = 7
ENCRYPT = 8
KEYS = 10
COUNTER = 12
DATA = 14
LENGTH = 16
SAVED = REGISTERS(7, 17)

// Points the register pair at the block of keystream, which is on top of the stack.
.macro point_at_keystream pair
    in \pair, _SFR_IO_ADDR(SPL)
    in \pair+1, _SFR_IO_ADDR(SPH)
    subi \pair, lo8(-1)
    sbci \pair+1, hi8(-1)
.endm

// The C arguments, and also the block function in Z and its block's length in r26.
    .section .text.simeck_ctr, "ax", @progbits
    .type simeck_ctr, @function
simeck_ctr:
    save SAVED
    mov BLOCK_BYTES, r26
    movw ENCRYPT, r30
    movw KEYS, r24
    movw COUNTER, r22
    movw DATA, r20
    movw LENGTH, r18
1:  push r1
    dec r26
    brne 1b
    rjmp .Lany_left

.Lnext_block:
    point_at_keystream 22
    movw r30, r22
    movw r26, COUNTER
    mov r18, BLOCK_BYTES
    sec
1:  ld r0, X  // copy the counter, and carry through all of it: DEC leaves the carry alone
    st Z+, r0
    adc r0, r1
    st X+, r0
    dec r18
    brne 1b

    movw r24, KEYS
    movw r30, ENCRYPT
    icall

    mov r18, BLOCK_BYTES  // r18 = min(LENGTH, BLOCK_BYTES)
    cp LENGTH, r18
    cpc LENGTH+1, r1
    brsh 1f
    mov r18, LENGTH
1:  sub LENGTH, r18
    sbc LENGTH+1, r1

    point_at_keystream 30
    movw r26, DATA
1:  ld r0, Z+
    ld r19, X
    eor r0, r19
    st X+, r0
    dec r18
    brne 1b
    movw DATA, r26

.Lany_left:
    cp LENGTH, r1
    cpc LENGTH+1, r1
    brne .Lnext_block

    point_at_keystream 30
1:  st Z+, r1  // wipe the keystream while freeing it
    pop r0
    dec BLOCK_BYTES
    brne 1b
    restore SAVED
    ret
    end_function simeck_ctr

.macro ctr_entry bits, variant
    begin_function simeck\bits\()_ctr_\variant
    ldi r30, lo8(gs(simeck\bits\()_encrypt_\variant))
    ldi r31, hi8(gs(simeck\bits\()_encrypt_\variant))
    ldi r26, \bits / 8
#ifdef __AVR_HAVE_JMP_CALL__
    jmp simeck_ctr
#else
    rjmp simeck_ctr
#endif
    end_function simeck\bits\()_ctr_\variant
.endm

.irp variant, fast, small, otf_fast, otf_small
    ctr_entry 32, \variant
    ctr_entry 48, \variant
    ctr_entry 64, \variant
.endr
