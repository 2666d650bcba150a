//! The length of an x86-64 instruction that has a memory operand, so that one that has faulted can be skipped.

/// `byte` gives the instruction's bytes by index. It is not asked for any beyond the end.
pub fn length(byte: impl Fn(usize) -> u8) -> usize {
    let is_prefix = |byte| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let start = (0..).take_while(|&at| is_prefix(byte(at))).count();
    let (map, at) = match byte(start) {
        // String instructions name their operands by registers.
        0xa4..=0xaf => return start + 1,
        0xc5 => (1, start + 2),
        0xc4 => (byte(start + 1) & 0x1f, start + 3),
        0x62 => (byte(start + 1) & 7, start + 4),
        0x0f if byte(start + 1) == 0x38 => (2, start + 2),
        0x0f if byte(start + 1) == 0x3a => (3, start + 2),
        0x0f => (1, start + 1),
        _ => (0, start),
    };
    let (opcode, operands) = (byte(at), byte(at + 1));
    let has_index = operands & 7 == 4;
    let base = if has_index { byte(at + 2) } else { operands } & 7;
    let displacement = match (operands >> 6, base) {
        (1, _) => 1,
        (2, _) | (0, 5) => 4,
        _ => 0,
    };
    let is_narrow = (0..start).any(|at| byte(at) == 0x66) && byte(start - 1) & 0xf8 != 0x48;
    let is_test = operands >> 3 & 7 < 2;
    let immediate = match (map, opcode) {
        (0, 0xf6 | 0xf7) if !is_test => 0,
        (0, 0x69 | 0x81 | 0xc7 | 0xf7) if is_narrow => 2,
        (0, 0x69 | 0x81 | 0xc7 | 0xf7) => 4,
        (0, 0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6 | 0xf6) => 1,
        (1, 0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6) | (3, _) => 1,
        _ => 0,
    };
    at + 2 + usize::from(has_index) + displacement + immediate
}

#[test]
fn each_form_has_its_length() {
    let instructions: [(&str, &[u8]); 14] = [
        ("mov eax, [rdi]", &[0x8b, 0x07]),
        ("movzx r8d, byte [r12+rax+1]", &[0x45, 0x0f, 0xb6, 0x44, 0x04, 0x01]),
        ("mov rax, [r13]", &[0x49, 0x8b, 0x45, 0x00]),
        ("mov eax, [rcx*4+256]", &[0x8b, 0x04, 0x8d, 0, 1, 0, 0]),
        ("mov word [rax], 1", &[0x66, 0xc7, 0x00, 1, 0]),
        ("mov qword [rax+256], 1", &[0x48, 0xc7, 0x80, 0, 1, 0, 0, 1, 0, 0, 0]),
        ("test byte [rax], 1", &[0xf6, 0x00, 1]),
        ("neg dword [rax]", &[0xf7, 0x18]),
        ("lock cmpxchg [rsi], rdx", &[0xf0, 0x48, 0x0f, 0xb1, 0x16]),
        ("rep movsb", &[0xf3, 0xa4]),
        ("movbe eax, [rdi]", &[0x0f, 0x38, 0xf0, 0x07]),
        ("vmovdqu ymm0, [rsi]", &[0xc5, 0xfe, 0x6f, 0x06]),
        ("vpinsrb xmm0, xmm0, [rdi], 1", &[0xc4, 0xe3, 0x79, 0x20, 0x07, 1]),
        ("vmovdqu64 zmm16, [rsi+64]", &[0x62, 0xe1, 0xfe, 0x48, 0x6f, 0x46, 0x01]),
    ];
    for (text, bytes) in instructions {
        assert_eq!(length(|at| bytes[at]), bytes.len(), "{text}");
    }
}
