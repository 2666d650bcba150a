//! Unsafe code is refused with HotSpot's message, and only the classes that matter are loaded.

use tubruk_classfile::{ClassFile, VerifyFailure, access, verify};

use crate::builder::*;
use crate::loader::{Loader, parse, verified};

/// The first line of the message without the method's name, or `ok`.
fn outcome(class: &ClassFile) -> String {
    match verified(class) {
        Ok(()) => "ok".into(),
        Err(VerifyFailure::Verify(message)) => message.lines().next().unwrap().rsplit(") ").next().unwrap().into(),
        Err(other) => format!("{other:?}"),
    }
}

fn run(major: u16, descriptor: &str, code: &[u8]) -> String {
    outcome(&Builder::new(major).run(descriptor, code))
}

#[test]
fn both_verifiers_refuse_ill_typed_code() {
    let cases: [(&[u8], &str, &str); 11] = [
        (&[FCONST_1, IRETURN], "Bad type on operand stack", "Expecting to find integer on stack"),
        (&[ICONST_1, IADD, IRETURN], "Operand stack underflow", "Unable to pop operand off an empty stack"),
        (&[LCONST_1, LCONST_1, ICONST_1, IRETURN], "Operand stack overflow", "Stack size too large"),
        (&[ICONST_1, NOP], "Control flow falls through code end", "Falling off the end of the code"),
        (&[RETURN], "Method expects a return value", "Wrong return type in function"),
        (&[ICONST_1, ARRAYLENGTH, IRETURN], "Bad type on operand stack", "Expecting to find object/array on stack"),
        (&[ILOAD, 4, IRETURN], "Local variable table overflow", "Illegal local variable number"),
        (&[LCONST_1, LSTORE_0, ILOAD_1, IRETURN], "Bad local variable type", ""),
        (&[LCONST_1, LSTORE_0, ICONST_1, ISTORE_1, LLOAD_0, ICONST_1, IRETURN], "Bad local variable type", ""),
        (&[LCONST_1, ICONST_1, SWAP, ICONST_1, IRETURN], "Bad type on operand stack", ""),
        (&[ICONST_1, NEWARRAY, 8, ICONST_0, IALOAD, IRETURN], "Bad type on operand stack in iaload", ""),
    ];
    for (code, checked, inferred) in cases {
        assert_eq!(run(69, "()I", code), checked);
        assert_eq!(run(50, "()I", code), checked);
        assert_eq!(run(49, "()I", code), if inferred.is_empty() { checked } else { inferred });
    }
}

#[test]
fn branches_need_stack_maps_after_version_50() {
    let code = [ICONST_0, IFEQ, 0, 5, ICONST_1, IRETURN, ICONST_0, IRETURN];
    assert_eq!(
        [49, 50, 51].map(|major| run(major, "()I", &code)),
        ["ok", "ok", "Expecting a stackmap frame at branch target 6"]
    );
    let with_map = |map: &[u8]| {
        let mut builder = Builder::new(69);
        builder.code_attributes = vec![builder.attribute("StackMapTable", map)];
        outcome(&builder.run("()I", &code))
    };
    assert_eq!(with_map(&[0, 1, 6]), "ok");
    assert_eq!(with_map(&[0, 1, 252, 0, 6, 1]), "Inconsistent stackmap frames at branch target 6");
    assert_eq!(with_map(&[0, 1, 2]), "StackMapTable error: bad offset");
    assert_eq!(with_map(&[0, 1, 200]), "ClassFormat(\"StackMapTable format error: reserved frame type\")");
}

#[test]
fn objects_are_constructed_before_use() {
    for major in [49, 69] {
        let create = |constructor: &str, name: &str| {
            let mut builder = Builder::new(major);
            let (class, method) = (builder.class("java/lang/Error") as u8, builder.member(constructor, name, "()V"));
            outcome(&builder.run("()V", &[NEW, 0, class, DUP, INVOKESPECIAL, 0, method, ATHROW]))
        };
        assert_eq!(create("java/lang/Error", "<init>"), "ok");
        assert_eq!(create("java/lang/Object", "<init>"), "Call to wrong <init> method");
        assert_eq!(create("java/lang/Object", "notify"), "Bad type on operand stack");
    }
    let mut builder = Builder::new(69);
    builder.method(access::PUBLIC, "<init>", "()V", &[RETURN]);
    let Err(VerifyFailure::Verify(message)) = verified(&parse(builder.bytes()).unwrap()) else { panic!("accepted") };
    assert!(message.starts_with("Constructor must call super() or this() before return\nException Details:\n"));
}

#[test]
fn protected_members_need_a_receiver_of_this_class() {
    let clone = |descriptor| {
        let mut builder = Builder::new(69);
        let method = builder.member("java/lang/Object", "clone", "()Ljava/lang/Object;");
        outcome(&builder.run(descriptor, &[ALOAD_0, INVOKEVIRTUAL, 0, method, RETURN]))
    };
    assert_eq!(
        ["(LSubject;)V", "([I)V", "(Ljava/lang/String;)V"].map(clone),
        ["ok", "ok", "Bad access to protected data in invokevirtual"]
    );
}

#[test]
fn classes_are_loaded_only_when_needed_and_target_first() {
    let loads = |from: &str, to: &str| {
        let class = Builder::new(69).run(&format!("({from}){to}"), &[ALOAD_0, ARETURN]);
        let mut loader = Loader::new(&class);
        (verify(&class, &mut loader).is_ok(), loader.requests.join(" "))
    };
    assert_eq!(loads("LMissing;", "LMissing;"), (true, "".into()));
    assert_eq!(loads("[[LMissing;", "[Ljava/lang/Object;"), (true, "".into()));
    assert_eq!(loads("LMissing;", "Ljava/util/List;"), (true, "java/util/List".into()));
    assert_eq!(loads("[I", "Ljava/util/List;"), (false, "java/util/List".into()));
    assert_eq!(loads("[I", "[Ljava/lang/Object;"), (false, "".into()));
    assert_eq!(loads("[Ljava/lang/Long;", "[Ljava/lang/Number;"), (true, "java/lang/Number java/lang/Long".into()));
    assert_eq!(run(69, "(LMissing;)Ljava/lang/Number;", &[ALOAD_0, ARETURN]), "Load(\"Missing\")");
}

#[test]
fn inference_merges_to_the_common_superclass() {
    let choose = |result: &str| {
        let code = [ICONST_0, IFEQ, 0, 7, ALOAD_0, GOTO, 0, 4, ALOAD_1, ARETURN];
        run(49, &format!("(Ljava/lang/Long;Ljava/lang/Float;)Ljava/lang/{result};"), &code)
    };
    assert_eq!(["Number", "Long"].map(choose), ["ok", "Wrong return type in function"]);
}

#[test]
fn subroutines() {
    let call = [JSR, 0, 4, RETURN, ASTORE_0, RET, 0];
    assert_eq!([45, 50, 51].map(|major| run(major, "()V", &call)), ["ok", "ok", "Bad instruction: a8"]);
    assert_eq!(run(49, "()V", &[JSR, 0, 4, RETURN, ASTORE_0, ALOAD_0, RET, 0]), "Bad local variable type");
    assert_eq!(run(49, "()V", &[ACONST_NULL, ASTORE_0, RET, 0]), "Register does not contain return address");
    assert_eq!(run(49, "()V", &[JSR, 0, 6, RET, 0, NOP, ASTORE_0, RET, 0]), "Register does not contain return address");
    assert_eq!(run(49, "()V", &[JSR, 0, 3, JSR, 0, 0]), "Recursive call to jsr entry");
}
