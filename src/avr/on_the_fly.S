// Block functions that make each round key as they need it, and keep none in RAM.
//
// Simeck64/128 takes all 32 registers: 16 for the key, 8 for the block, 4 for TEMP, r1:r0 for
// products, TIMES_32 and SPARE. So the block's address waits on the stack, and the loop has no
// counter: it ends when the LFSR reaches its last state.

#include "round.inc"

// r25:r24 points to the key, and r23:r22 to the block. The key's words are STRIDE registers apart.
// SPARE is zero in unrolled code, and the LFSR in a loop.
.macro enter name
    WORD_Y = 18
    .if N == 2
        KEY = 10
        STRIDE = 2
        WORD_X = 20
        TEMP = 22
        TIMES_32 = 24
        SPARE = 25
        COUNT = 26
        SAVED = REGISTERS(10, 17)
    .elseif N == 3
        KEY = 2
        STRIDE = 4
        WORD_X = 22
        TEMP = 26
        TIMES_32 = 21
        SPARE = 25
        COUNT = 29
        SAVED = 0x7777 << KEY | REGISTERS(28, 29)
    .else
        KEY = 2
        STRIDE = 4
        WORD_X = 22
        TEMP = 26
        TIMES_32 = 30
        SPARE = 31
        SAVED = REGISTERS(2, 17) | REGISTERS(28, 29)
    .endif

    begin_function \name
    save SAVED
    movw r30, r24
    .irp word, 0, 1, 2, 3
        load_word KEY+\word*STRIDE, \word*N
    .endr
    movw r30, r22
    load_word WORD_Y, 0
    load_word WORD_X, N
    .if N == 4
        save REGISTERS(30,31)
    .endif
    ldi TIMES_32, 32
.endm

.macro leave name
    .if N == 4
        restore REGISTERS(30,31)
    .endif
    store_word 0, WORD_Y
    store_word N, WORD_X
    restore SAVED
    ret
    end_function \name
.endm

// The schedule's constant is ~(3 ^ z). Leaving out the inversion saves N - 1 cycles a round, and
// inverts the round keys 4 to 7 of every 8. That in turn inverts the word that rounds 5 and 6 of
// every 8 pass to f, and cancels by the end of each fourth round.
.macro unrolled_round x, y
    THIS_KEY = KEY + ROUND % 4 * STRIDE
    NEXT_KEY = KEY + (ROUND + 1) % 4 * STRIDE
    X_INVERTED = (ROUND % 8 == 5) || (ROUND % 8 == 6)
    NEXT_KEY_INVERTED = (ROUND + 1) & 4

    xor_f \y, \x, SPARE, X_INVERTED
    xor_word \y, THIS_KEY
    .if ROUND + 4 < ROUNDS
        xor_f THIS_KEY, NEXT_KEY, SPARE, NEXT_KEY_INVERTED
        ldi TEMP, 3 ^ (Z_STATE & 1)
        eor THIS_KEY, TEMP
        step_z_state
    .endif
    ROUND = ROUND + 1
.endm

.macro encrypt_fast name
    enter \name
    clr SPARE
    ROUND = 0
    Z_STATE = Z_START
    .rept ROUNDS / 2
        unrolled_round WORD_X, WORD_Y
        unrolled_round WORD_Y, WORD_X
    .endr
    clr r1
    leave \name
.endm

.macro encrypt_small name
    enter \name
    ldi SPARE, Z_START
    .if N < 4
        ldi COUNT, ROUNDS
    .endif

1:  feistel_step WORD_X, WORD_Y
    xor_word WORD_X, KEY
    feistel_step KEY+STRIDE, KEY
    xor_constant KEY+STRIDE, SPARE
    copy_word TEMP, KEY+STRIDE  // the new word goes to the back of the queue
    copy_word KEY+STRIDE, KEY+2*STRIDE
    copy_word KEY+2*STRIDE, KEY+3*STRIDE
    copy_word KEY+3*STRIDE, TEMP

    .if N < 4
        dec COUNT  // their LFSR repeats after 31 rounds
    .else
        Z_STATE = Z_START
        .rept ROUNDS
            step_z_state
        .endr
        cpi SPARE, Z_STATE
    .endif
    .if N == 2
        brne 1b
    .else
        breq 2f  // the loop is too long for a branch
        rjmp 1b
    .endif
2:  leave \name
.endm

.irp bits, 32, 48, 64
    select_cipher \bits
    encrypt_fast simeck\bits\()_encrypt_otf_fast
    encrypt_small simeck\bits\()_encrypt_otf_small
.endr
