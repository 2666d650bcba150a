//! Malformed classes get HotSpot's exception and message.

use tubruk_classfile::{ClassFile, Mutf8, ParseErrorKind, ParseOptions, access};

use crate::builder::*;
use crate::loader::parse;

#[track_caller]
fn refuses(major: u16, build: impl FnOnce(&mut Builder), message: &str) {
    let mut builder = Builder::new(major);
    build(&mut builder);
    let error = parse(builder.bytes()).unwrap_err();
    assert_eq!((error.kind, error.message.as_str()), (ParseErrorKind::ClassFormat, message));
}

#[test]
fn the_file_must_be_whole() {
    let bytes = Builder::new(69).run("()V", &[RETURN]).bytes().to_vec();
    for length in 0..bytes.len() {
        assert_eq!(parse(bytes[..length].to_vec()).unwrap_err().message, "Truncated class file");
    }
    assert_eq!(parse([&bytes[..], &[0]].concat()).unwrap_err().message, "Extra bytes at the end of class file Subject");
    assert_eq!(parse(vec![0; 8]).unwrap_err().message, "Incompatible magic value 0 in class file <Unknown>");
}

#[test]
fn versions() {
    let outcome = |major, minor, enable_preview| {
        let mut builder = Builder::new(major);
        builder.minor = minor;
        ClassFile::parse(builder.bytes().into(), ParseOptions { trusted: false, enable_preview })
            .map(drop)
            .map_err(|error| error.kind)
    };
    assert!((45..=69).all(|major| outcome(major, 0, false).is_ok()));
    assert!(outcome(45, 3, false).is_ok() && outcome(69, 0xffff, true).is_ok());
    for (major, minor, preview) in
        [(44, 0, false), (70, 0, false), (60, 1, false), (69, 0xffff, false), (68, 0xffff, true)]
    {
        assert_eq!(outcome(major, minor, preview), Err(ParseErrorKind::UnsupportedClassVersion));
    }
}

#[test]
fn modules_and_misnamed_classes_are_not_found() {
    let mut builder = Builder::new(53);
    let error = ClassFile::parse_named(builder.bytes().into(), Some(Mutf8::new(b"Other")), ParseOptions::default())
        .unwrap_err();
    assert_eq!((error.kind, error.message.as_str()), (ParseErrorKind::NoClassDefFound, "Other (wrong name: Subject)"));
    builder.flags = access::MODULE;
    assert_eq!(parse(builder.bytes()).unwrap_err().kind, ParseErrorKind::NoClassDefFound);
}

#[test]
fn constants() {
    refuses(69, |b| _ = b.constant(99, &[]), "Unknown constant tag 99 in class file <Unknown>");
    refuses(69, |b| _ = b.utf8(b"\xc0\x81"), "Illegal UTF8 string in constant pool in class file <Unknown>");
    refuses(69, |b| _ = b.constant(7, &[0, 2]), "Invalid constant pool index 2 in class file <Unknown>");
    refuses(69, |b| _ = b.class("a//b"), "Illegal class name \"a//b\" in class file <Unknown>");
    refuses(
        50,
        |b| _ = b.constant(16, &[0, 1]),
        "Class file version does not support constant tag 16 in class file <Unknown>",
    );
}

#[test]
fn members() {
    refuses(
        69,
        |b| (0..2).for_each(|_| b.field(0, "f", "I")),
        "Duplicate field name \"f\" with signature \"I\" in class file Subject",
    );
    refuses(
        69,
        |b| b.field(access::PUBLIC | access::PRIVATE, "f", "I"),
        "Illegal field modifiers in class Subject: 0x3",
    );
    refuses(69, |b| b.field(0, "f", "V"), "Field \"f\" in class Subject has illegal signature \"V\"");
    refuses(48, |b| b.method(0, "a-b", "()V", &[RETURN]), "Illegal method name \"a-b\" in class Subject");
    refuses(
        69,
        |b| b.method(STATIC, "<init>", "()V", &[RETURN]),
        "Method <init> in class Subject has illegal modifiers: 0x9",
    );
    refuses(69, |b| b.method(0, "m", "(JJ)V", &[RETURN]), "Arguments can't fit into locals in class file Subject");
    refuses(
        69,
        |b| b.method(0, "m", "()V", &[]),
        "Absent Code attribute in method that is not native or abstract in class file Subject",
    );
}

#[test]
fn an_attribute_means_nothing_before_its_version() {
    let nest_host = |builder: &mut Builder| builder.attributes = vec![builder.attribute("NestHost", &[0, 1])];
    refuses(55, nest_host, "Nest-host class_info_index 1 has bad constant type in class file Subject");
    let mut builder = Builder::new(54);
    nest_host(&mut builder);
    assert_eq!(parse(builder.bytes()).unwrap().nest_host(), None);
}
