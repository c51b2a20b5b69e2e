// Key expansion, and block functions that read the expanded key.

#include "round.inc"

// r25:r24 points to the round keys, and r23:r22 to the key.
.macro expand_key name
    WORD = 18
    TEMP = 22
    TIMES_32 = 26
    LFSR = 27
    COUNT = 16

    begin_function \name
    push COUNT
    movw r26, r22
    movw r30, r24
    ldi COUNT, 4 * N
1:  ld r0, X+
    st Z+, r0
    dec COUNT
    brne 1b

    movw r30, r24
    ldi TIMES_32, 32
    ldi LFSR, Z_START
    ldi COUNT, ROUNDS - 4
2:  load_word WORD, N  // Z points to k[i]
    rotate_5_into_temp WORD
    clr r1
    each_byte 0, and, TEMP+BYTE, WORD+BYTE
    rotate_1 WORD, r1
    xor_word WORD, TEMP
    each_byte 0, ld, TEMP+BYTE, Z+
    xor_word WORD, TEMP
    xor_constant WORD, LFSR
    store_word 3*N, WORD
    dec COUNT
    brne 2b
    pop COUNT
    ret
    end_function \name
.endm

// r25:r24 points to the round keys, which X then walks, and r23:r22 to the block, which Z keeps.
// SPARE is zero in unrolled code, and counts rounds in a loop.
.macro enter name
    WORD_Y = 18
    .if N == 2
        WORD_X = 20
        TEMP = 22
        TIMES_32 = 24
        SPARE = 25
        SAVED = 0
    .elseif N == 3
        WORD_X = 22
        TEMP = 14
        TIMES_32 = 21
        SPARE = 25
        SAVED = REGISTERS(14, 16)
    .else
        WORD_X = 22
        TEMP = 14
        TIMES_32 = 28
        SPARE = 29
        SAVED = REGISTERS(14, 17) | REGISTERS(28, 29)
    .endif

    begin_function \name
    save SAVED
    movw r26, r24
    movw r30, r22
    load_word WORD_Y, 0
    load_word WORD_X, N
    ldi TIMES_32, 32
.endm

.macro leave name
    store_word 0, WORD_Y
    store_word N, WORD_X
    restore SAVED
    ret
    end_function \name
.endm

.macro xor_round_key word
    each_byte 0, ld, TEMP+BYTE, X+
    xor_word \word, TEMP
.endm

.macro encrypt_fast name
    enter \name
    clr SPARE
    .rept ROUNDS / 2
        xor_f WORD_Y, WORD_X, SPARE
        xor_round_key WORD_Y
        xor_f WORD_X, WORD_Y, SPARE
        xor_round_key WORD_X
    .endr
    clr r1
    leave \name
.endm

.macro encrypt_small name
    enter \name
    ldi SPARE, ROUNDS
1:  feistel_step WORD_X, WORD_Y
    xor_round_key WORD_X
    dec SPARE
    brne 1b
    leave \name
.endm

.irp bits, 32, 48, 64
    select_cipher \bits
    expand_key simeck\bits\()_expand_key
    encrypt_fast simeck\bits\()_encrypt_fast
    encrypt_small simeck\bits\()_encrypt_small
.endr
