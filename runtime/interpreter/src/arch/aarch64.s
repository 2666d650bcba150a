// The stubs for aarch64. mod.rs fills in the names in braces.

.macro export name
    .globl \name
    .hidden \name
\name:
.endm

.macro stub name
    .balign 64
    .type \name, %function
    export \name
    stp x29, x30, [sp, -16]!
    mov x29, sp
.endm

.macro end_stub name
    .size \name, . - \name
.endm

.macro leave
    mov sp, x29
    ldp x29, x30, [sp], 16
.endm

.macro address register, symbol
    adrp \register, \symbol
    add \register, \register, :lo12:\symbol
.endm

// Calls the runtime function whose number is in x0, with the thread in its place.
.macro call_runtime
    str x29, [x21, {anchor}]
    address x9, {functions}
    ldr x9, [x9, x0, lsl 3]
    mov x0, x21
    blr x9
.endm

// Stores or loads the registers that a call may change.
.macro each_volatile instruction
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        \instruction x\number, [sp, 8 * \number]
    .endr
    .irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        \instruction q\number, [sp, 8 * 16 + 16 * \number]
    .endr
.endm

// Stores or loads the registers that a call keeps, by hardware number.
.macro each_kept instruction
    .irp number, 19, 20, 22, 23, 24, 25, 26, 27, 28
        \instruction x\number, [sp, 8 * \number]
    .endr
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
        \instruction d\number, [sp, 8 * (32 + \number)]
    .endr
.endm

// The same registers, packed.
.macro each_switched pair, single
    \pair x19, x20, [sp]
    \pair x22, x23, [sp, 16]
    \pair x24, x25, [sp, 32]
    \pair x26, x27, [sp, 48]
    \single x28, [sp, 64]
    \pair d8, d9, [sp, 80]
    \pair d10, d11, [sp, 96]
    \pair d12, d13, [sp, 112]
    \pair d14, d15, [sp, 128]
.endm

.pushsection .text.tubruk_stubs, "ax", %progbits

stub tubruk_interpreter_entry
    // The caller read the entry with a plain load, and another thread may just have prepared the method.
    add x9, x2, {entry}
    ldar x9, [x9]
    ldr w9, [x2, {frame_size}]
    ldr x11, [x2, {operations}]
    sub x10, x29, x9
    ldr x9, [x21, {poll}]
    cmp x10, x9
    b.lo .Lbelow_poll
    ldr w9, [x2, {budget}]
    subs w9, w9, 1
    str w9, [x2, {budget}]
    b.mi .Lslow_entry
    ldr x1, [x11]
.Lmake_frame:
    mov sp, x10
    str x2, [x10, {method}]
    stp x3, x4, [x10, {slots}]
    stp x5, x6, [x10, {slots} + 16]
    str x7, [x10, {slots} + 32]
    ldrh w9, [x2, {argument_slots}]
    cmp w9, {register_arguments}
    b.hi .Lnext_argument
.Lrun:
    mov x2, x11
    add x3, x10, {slots}
    blr x1
export tubruk_interpreter_return
    leave
    ret
.Lnext_argument:
    sub w9, w9, 1
    add x12, x21, x9, lsl 3
    ldr x12, [x12, {arguments}]
    add x13, x10, x9, lsl 3
    str x12, [x13, {slots}]
    cmp w9, {register_arguments}
    b.hi .Lnext_argument
    b .Lrun
.Lbelow_poll:
    add x9, x10, {reserved_stack}
    ldr x12, [x21, {stack_limit}]
    cmp x9, x12
    b.lo .Loverflow
.Lslow_entry:
    address x1, tubruk_op_slow_entry
    b .Lmake_frame
.Loverflow:
    leave
    mov x2, {stack_overflow}
    b tubruk_runtime_call
end_stub tubruk_interpreter_entry

// Takes a RebuiltFrame. It makes no stack check: the space below the limit has room for it.
stub tubruk_resume_entry
    ldr x12, [x2, {rebuilt_method}]
    ldr w9, [x12, {frame_size}]
    sub x10, x29, x9
    mov sp, x10
    str x12, [x10, {method}]
    mov x11, x2
    address x1, tubruk_op_resume
    b .Lrun
end_stub tubruk_resume_entry

stub tubruk_prepare_entry
    stp x2, x3, [sp, -48]!
    stp x4, x5, [sp, 16]
    stp x6, x7, [sp, 32]
    mov x0, {prepare}
    mov x1, x2
    call_runtime
    ldp x2, x3, [sp]
    ldp x4, x5, [sp, 16]
    ldp x6, x7, [sp, 32]
    leave
    ldr x9, [x2, {entry}]
    br x9
end_stub tubruk_prepare_entry

stub tubruk_runtime_call
    mov x0, x2
    mov x1, x3
    mov x2, x4
    mov x3, x5
    mov x4, x6
    call_runtime
    mov x2, x0
    mov x3, x1
    leave
    ret
end_stub tubruk_runtime_call

stub tubruk_preserving_call
    sub sp, sp, 8 * 16 + 16 * 32
    each_volatile str
    call_runtime
    stp x0, x1, [x21, {result}]
    each_volatile ldr
    leave
    ret
end_stub tubruk_preserving_call

// The VM replaces those of the kept registers that the compiled frame had saved.
stub tubruk_deoptimize
    sub sp, sp, 8 * (32 + 16)
    each_kept str
    mov x0, {deoptimize}
    mov x1, x2
    mov x2, x3
    mov x3, sp
    call_runtime
    each_kept ldr
    mov x2, x0
    leave
    leave
    b tubruk_resume_entry
end_stub tubruk_deoptimize

export tubruk_switching_lock
    address x9, {functions}
    ldr x2, [x9, 8 * {lock}]
    b tubruk_switching_call

// The thread is not among the registers that it stores: the frame may return on another.
stub tubruk_switching_call
    sub sp, sp, {switch_area}
    each_switched stp, str
    mov x9, x2
.Lstep:
    mov x0, x21
    mov x2, x29
    blr x9
    cmp x1, {call_method}
    b.lo .Lswitched
    b.eq .Lcall_method
    mov x29, x0
    sub sp, x0, {switch_area}
    mov x9, x1
    b .Lstep
.Lcall_method:
    mov x2, x0
    ldr x3, [x21, {arguments}]
    mov x4, 0
    ldr x9, [x2, {entry}]
    blr x9
    mov x1, x3
    address x9, {functions}
    ldr x9, [x9, 8 * {finish}]
    b .Lstep
.Lswitched:
    each_switched ldp, ldr
    leave
    ret
end_stub tubruk_switching_call

stub tubruk_call_java
    ldr x9, [x0, {anchor}]
    stp x21, x9, [sp, -16]!
    mov x21, x0
    mov x2, x1
    add x9, x21, {arguments}
    ldp x3, x4, [x9]
    ldp x5, x6, [x9, 16]
    ldr x7, [x9, 32]
    ldr x9, [x2, {entry}]
    blr x9
export tubruk_call_java_return
    mov x0, x2
    mov x1, x3
    ldr x9, [sp, 8]
    str x9, [x21, {anchor}]
    ldr x21, [sp]
    leave
    ret
end_stub tubruk_call_java

stub tubruk_call_c
    mov x9, x0
    mov x10, x1
    cbz x4, .Lload_registers
    sub x11, x29, x4, lsl 3
    and sp, x11, -16
.Lcopy_word:
    subs x4, x4, 1
    ldr x11, [x3, x4, lsl 3]
    str x11, [sp, x4, lsl 3]
    b.ne .Lcopy_word
.Lload_registers:
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        ldr d\number, [x2, 8 * \number]
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        ldr x\number, [x10, 8 * \number]
    .endr
    blr x9
    fmov x1, d0
    leave
    ret
end_stub tubruk_call_c

.type tubruk_call_with_extra, %function
export tubruk_call_with_extra
    ldp x16, x8, [x21, {result}]
    br x16
end_stub tubruk_call_with_extra

.popsection

.irp name, export, stub, end_stub, leave, address, call_runtime, each_volatile, each_kept, each_switched
    .purgem \name
.endr
