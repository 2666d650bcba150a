# The stubs for x86-64. mod.rs fills in the names in braces.

.macro export name
    .globl \name
    .hidden \name
\name:
.endm

.macro stub name
    .balign 64
    .type \name, @function
    export \name
    push rbp
    mov rbp, rsp
.endm

.macro end_stub name
    .size \name, . - \name
.endm

# Calls the runtime function whose number is in rdi, with the thread in its place.
.macro call_runtime
    mov [r15 + {anchor}], rbp
    lea rax, [rip + {functions}]
    mov rax, [rax + 8 * rdi]
    mov rdi, r15
    call rax
.endm

.macro each_vector instruction
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        \instruction \number
    .endr
.endm

.macro save_vector number
    movaps [rsp + 16 * \number], xmm\number
.endm

.macro restore_vector number
    movaps xmm\number, [rsp + 16 * \number]
.endm

.pushsection .text.tubruk_stubs, "ax", @progbits

stub tubruk_interpreter_entry
    mov eax, [rdi + {frame_size}]
    mov r11, [rdi + {operations}]
    mov r10, rsp
    sub r10, rax
    cmp r10, [r15 + {poll}]
    jb .Lbelow_poll
    sub dword ptr [rdi + {budget}], 1
    js .Lslow_entry
    mov rax, [r11]
.Lmake_frame:
    mov rsp, r10
    mov [r10 + {method}], rdi
    mov [r10 + {slots}], rsi
    mov [r10 + {slots} + 8], rdx
    mov [r10 + {slots} + 16], rcx
    mov [r10 + {slots} + 24], r8
    mov [r10 + {slots} + 32], r9
    cmp word ptr [rdi + {argument_slots}], {register_arguments}
    ja .Lmore_arguments
.Lrun:
    mov rdi, r11
    lea rsi, [r10 + {slots}]
    # A call would unbalance the processor's stack of returns, for handlers return past this stub.
    lea rdx, [rip + tubruk_interpreter_return]
    push rdx
    jmp rax
export tubruk_interpreter_return
    ud2
.Lmore_arguments:
    movzx ecx, word ptr [rdi + {argument_slots}]
.Lnext_argument:
    dec ecx
    mov rdx, [r15 + 8 * rcx + {arguments}]
    mov [r10 + 8 * rcx + {slots}], rdx
    cmp ecx, {register_arguments}
    ja .Lnext_argument
    jmp .Lrun
.Lbelow_poll:
    lea rax, [r10 + {reserved_stack}]
    cmp rax, [r15 + {stack_limit}]
    jb .Loverflow
.Lslow_entry:
    lea rax, [rip + tubruk_op_slow_entry]
    jmp .Lmake_frame
.Loverflow:
    pop rbp
    mov edi, {stack_overflow}
    jmp tubruk_runtime_call
end_stub tubruk_interpreter_entry

# Takes a RebuiltFrame. It makes no stack check: the space below the limit has room for it.
stub tubruk_resume_entry
    mov rax, [rdi + {rebuilt_method}]
    mov ecx, [rax + {frame_size}]
    sub rsp, rcx
    mov [rsp + {method}], rax
    mov r10, rsp
    mov r11, rdi
    lea rax, [rip + tubruk_op_resume]
    jmp .Lrun
end_stub tubruk_resume_entry

stub tubruk_prepare_entry
    .irp register, rdi, rsi, rdx, rcx, r8, r9
        push \register
    .endr
    mov rsi, rdi
    mov edi, {prepare}
    call_runtime
    .irp register, r9, r8, rcx, rdx, rsi, rdi
        pop \register
    .endr
    pop rbp
    jmp [rdi + {entry}]
end_stub tubruk_prepare_entry

stub tubruk_runtime_call
    call_runtime
    mov rcx, rdx
    pop rbp
    ret
end_stub tubruk_runtime_call

stub tubruk_preserving_call
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11
        push \register
    .endr
    sub rsp, 16 * 16 + 8
    each_vector save_vector
    call_runtime
    mov [r15 + {result}], rax
    mov [r15 + {result} + 8], rdx
    each_vector restore_vector
    add rsp, 16 * 16 + 8
    .irp register, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax
        pop \register
    .endr
    pop rbp
    ret
end_stub tubruk_preserving_call

# The VM replaces those of the kept registers that the compiled frame had saved. They are stored by hardware number.
stub tubruk_deoptimize
    sub rsp, 16 * 8
    mov [rsp + 8 * 3], rbx
    mov [rsp + 8 * 12], r12
    mov [rsp + 8 * 13], r13
    mov [rsp + 8 * 14], r14
    mov edi, {deoptimize}
    mov rsi, rax
    mov rdx, rcx
    mov rcx, rsp
    call_runtime
    mov rbx, [rsp + 8 * 3]
    mov r12, [rsp + 8 * 12]
    mov r13, [rsp + 8 * 13]
    mov r14, [rsp + 8 * 14]
    mov rdi, rax
    leave
    leave
    jmp tubruk_resume_entry
end_stub tubruk_deoptimize

export tubruk_switching_lock
    mov rdx, [rip + {functions} + 8 * {lock}]
    jmp tubruk_switching_call

# The thread is not among the registers that it stores: the frame may return on another.
stub tubruk_switching_call
    .irp register, rbx, r12, r13, r14
        push \register
    .endr
.Lstep:
    mov rax, rdx
    mov rdi, r15
    mov rdx, rbp
    call rax
    cmp rdx, {call_method}
    jb .Lswitched
    je .Lcall_method
    mov rbp, rax
    lea rsp, [rax - {switch_area}]
    jmp .Lstep
.Lcall_method:
    mov rdi, rax
    mov rsi, [r15 + {arguments}]
    xor edx, edx
    call [rdi + {entry}]
    mov rsi, rcx
    mov rdx, [rip + {functions} + 8 * {finish}]
    jmp .Lstep
.Lswitched:
    .irp register, r14, r13, r12, rbx, rbp
        pop \register
    .endr
    ret
end_stub tubruk_switching_call

stub tubruk_call_java
    push r15
    push qword ptr [rdi + {anchor}]
    mov r15, rdi
    mov rdi, rsi
    mov rsi, [r15 + {arguments}]
    mov rdx, [r15 + {arguments} + 8]
    mov rcx, [r15 + {arguments} + 16]
    mov r8, [r15 + {arguments} + 24]
    mov r9, [r15 + {arguments} + 32]
    call [rdi + {entry}]
export tubruk_call_java_return
    mov rdx, rcx
    pop qword ptr [r15 + {anchor}]
    pop r15
    pop rbp
    ret
end_stub tubruk_call_java

stub tubruk_call_c
    mov r11, rdi
    mov r10, rsi
    test r8, r8
    jz .Lload_registers
    test r8b, 1
    jz .Lpush_word
    push rax
.Lpush_word:
    push qword ptr [rcx + 8 * r8 - 8]
    dec r8
    jnz .Lpush_word
.Lload_registers:
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        movq xmm\number, [rdx + 8 * \number]
    .endr
    mov rdi, [r10]
    mov rsi, [r10 + 8]
    mov rdx, [r10 + 16]
    mov rcx, [r10 + 24]
    mov r8, [r10 + 32]
    mov r9, [r10 + 40]
    # A variadic function is told how many vector registers may hold arguments.
    mov eax, 8
    call r11
    movq rdx, xmm0
    leave
    ret
end_stub tubruk_call_c

.type tubruk_call_with_extra, @function
export tubruk_call_with_extra
    mov rax, [r15 + {result} + 8]
    jmp [r15 + {result}]
end_stub tubruk_call_with_extra

.popsection

.irp name, export, stub, end_stub, call_runtime, each_vector, save_vector, restore_vector
    .purgem \name
.endr
