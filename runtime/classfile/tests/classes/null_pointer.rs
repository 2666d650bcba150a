//! The messages of `NullPointerException`s, as HotSpot words them.

use tubruk_classfile::null_pointer_message;

use crate::builder::*;

/// The message for `failing`, which follows `before` in a method that takes two references.
fn message(builder: Builder, before: &[u8], failing: &[u8]) -> Option<String> {
    let class = builder.run("([[I[I)V", &[before, failing, &[RETURN]].concat());
    null_pointer_message(&class, 0, before.len() as u32)
}

#[test]
fn locals_and_arrays() {
    let cases: [(&[u8], &str); 6] = [
        (&[ALOAD_1], " because \"<parameter2>\" is null"),
        (&[ACONST_NULL, ASTORE_1, ALOAD_1], " because \"<local1>\" is null"),
        (&[ALOAD_0, ALOAD_1, ICONST_1, IALOAD, AALOAD], " because \"<parameter1>[<parameter2>[1]]\" is null"),
        (&[ALOAD_0, ICONST_1, ICONST_1, IADD, AALOAD], " because \"<parameter1>[...]\" is null"),
        (&[ICONST_1, NEWARRAY, 10, ICONST_0, AALOAD], " because \"<array>[0]\" is null"),
        (&[ICONST_0, IFEQ, 0, 7, ALOAD_0, GOTO, 0, 4, ALOAD_1], ""),
    ];
    for (before, cause) in cases {
        assert_eq!(
            message(Builder::new(49), before, &[ARRAYLENGTH]).unwrap(),
            format!("Cannot read the array length{cause}")
        );
    }
}

#[test]
fn a_local_variable_table_gives_names() {
    let mut builder = Builder::new(69);
    let row = words(&[1, 0, 3, builder.utf8("failure"), builder.utf8("[I"), 1]);
    builder.code_attributes = vec![builder.attribute("LocalVariableTable", &row)];
    assert_eq!(message(builder, &[ALOAD_1], &[ATHROW]).unwrap(), "Cannot throw exception because \"failure\" is null");
}

#[test]
fn fields() {
    let mut builder = Builder::new(69);
    let (root, next) = (builder.member("a/B", "root", "La/B;"), builder.member("a/B", "next", "La/B;"));
    assert_eq!(
        message(builder, &[GETSTATIC, 0, root, GETFIELD, 0, next, ACONST_NULL], &[PUTFIELD, 0, root]).unwrap(),
        "Cannot assign field \"root\" because \"a.B.root.next\" is null"
    );
}

#[test]
fn calls() {
    let mut builder = Builder::new(69);
    let make = builder.member("a/B", "make", "()Ljava/lang/String;");
    let used = builder.member("java/lang/String", "use", "([Ljava/lang/StringBuilder;Ljava/lang/Class;)V");
    assert_eq!(
        message(builder, &[INVOKESTATIC, 0, make, ALOAD_0, ALOAD_1], &[INVOKEVIRTUAL, 0, used]).unwrap(),
        "Cannot invoke \"String.use(StringBuilder[], java.lang.Class)\" because the return value of \"a.B.make()\" is null"
    );
}

#[test]
fn an_exception_that_the_program_made_has_no_message() {
    let mut builder = Builder::new(69);
    let constructor = builder.member("java/lang/NullPointerException", "<init>", "()V");
    assert_eq!(message(builder, &[ALOAD_0], &[INVOKESPECIAL, 0, constructor]), None);
}
