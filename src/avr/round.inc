// The parts of Simeck's round, f(x) = (x & rol(x,5)) ^ rol(x,1), for any word size.
//
// A word is N registers, low byte first, and is named by the first one's number, which is even.
// Whoever uses these macros sets TEMP, a word of scratch, and TIMES_32, a register that holds 32.

#ifndef __AVR_HAVE_MUL__
#error "Simeck needs an AVR with the MUL instruction, such as an ATmega"
#endif

// Sets N, ROUNDS and the Galois LFSR whose low bit is the key schedule's sequence z.
.macro select_cipher block_bits
    N = \block_bits / 16
    .if N == 4
        ROUNDS = 44
        Z_START = 0b011111
        Z_TAPS = 0b110000
    .else
        ROUNDS = 24 + 4 * N
        Z_START = 0b00111
        Z_TAPS = 0b10100
    .endif
.endm

// A section for each function lets the linker drop those that a program does not call.
.macro begin_function name
    .section .text.\name, "ax", @progbits
    .global \name
    .type \name, @function
\name:
.endm

.macro end_function name
    .size \name, . - \name
.endm

// Repeats an instruction over a word. Its operands use BYTE, which counts from `first`.
.macro each_byte first, instruction, operands:vararg
    BYTE = \first
    .rept N - \first
        \instruction \operands
        BYTE = BYTE + 1
    .endr
.endm

// Pushes the registers whose bits are set in `mask`.
.macro save mask
    INDEX = 0
    .rept 32
        .if (\mask >> INDEX) & 1
            push INDEX
        .endif
        INDEX = INDEX + 1
    .endr
.endm

.macro restore mask
    INDEX = 32
    .rept 32
        INDEX = INDEX - 1
        .if (\mask >> INDEX) & 1
            pop INDEX
        .endif
    .endr
.endm

#define REGISTERS(first, last) ((2<<last)-(1<<first))

.macro load_word word, offset
    each_byte 0, ldd, \word+BYTE, Z+\offset+BYTE
.endm

.macro store_word offset, word
    each_byte 0, std, Z+\offset+BYTE, \word+BYTE
.endm

.macro copy_word to, from
    movw \to, \from
    .if N == 3
        mov \to+2, \from+2
    .elseif N == 4
        movw \to+2, \from+2
    .endif
.endm

.macro xor_word to, from
    each_byte 0, eor, \to+BYTE, \from+BYTE
.endm

.macro rotate_1 word, zero
    lsl \word
    each_byte 1, rol, \word+BYTE
    adc \word, \zero
.endm

// TEMP = rol(word,5). MUL splits a byte into the bits that stay (r0) and those that move up (r1).
// Products of even bytes do not overlap, so one MOVW places both halves.
.macro rotate_5_into_temp word
    mul \word, TIMES_32
    movw TEMP, r0
    .if N == 4
        mul \word+2, TIMES_32
        movw TEMP+2, r0
    .endif
    mul \word+1, TIMES_32
    or TEMP+1, r0
    .if N == 2
        or TEMP, r1
    .else
        .if N == 3
            mov TEMP+2, r1
        .else
            or TEMP+2, r1
        .endif
        mul \word+N-1, TIMES_32
        or TEMP+N-1, r0
        or TEMP, r1
    .endif
.endm

// to ^= f(from), for unrolled code, which swaps words by swapping their names. If `from` is held
// inverted, OR in place of AND gives the same f.
.macro xor_f to, from, zero, inverted=0
    rotate_5_into_temp \from
    .if \inverted
        each_byte 0, or, TEMP+BYTE, \from+BYTE
    .else
        each_byte 0, and, TEMP+BYTE, \from+BYTE
    .endif
    xor_word \to, TEMP
    copy_word TEMP, \from
    rotate_1 TEMP, \zero
    xor_word \to, TEMP
.endm

// (x, y) = (y ^ f(x), x), for loops. The copy that rol(x,1) needs is the swap as well.
// Leaves r1 zero.
.macro feistel_step x, y
    rotate_5_into_temp \x
    clr r1
    each_byte 0, and, TEMP+BYTE, \x+BYTE
    xor_word TEMP, \y
    copy_word \y, \x
    rotate_1 \x, r1
    xor_word \x, TEMP
.endm

// word ^= (2^n - 4) ^ z, and steps the LFSR. The branch follows z, which is public.
.macro xor_constant word, lfsr
    each_byte 1, com, \word+BYTE
    ldi TEMP, 0xfc
    lsr \lfsr
    brcc .Lz_is_zero\@
    ldi TEMP, Z_TAPS
    eor \lfsr, TEMP
    ldi TEMP, 0xfd
.Lz_is_zero\@:
    eor \word, TEMP
.endm

// Steps the LFSR while assembling.
.macro step_z_state
    Z_STATE = (Z_STATE >> 1) ^ (Z_STATE & 1) * Z_TAPS
.endm
