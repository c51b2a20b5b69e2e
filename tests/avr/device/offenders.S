// Functions that break the calling convention, to show that the simulator's checks can fail.

    .global changes_r1, changes_r17, changes_r28, flips_interrupts, moves_stack
    .global overruns, writes_argument

changes_r1:
    inc r1
    ret

changes_r17:
    inc r17
    ret

changes_r28:
    inc r28
    ret

flips_interrupts:
    brie 1f
    reti
1:  cli
    ret

moves_stack:
    pop r31
    pop r30
    push r0
    ijmp

// Its argument is one byte.
overruns:
    adiw r24, 1
writes_argument:
    movw r30, r24
    ld r0, Z
    com r0
    st Z, r0
    ret
