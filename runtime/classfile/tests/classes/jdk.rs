//! The installed JDK's classes: all are accepted, and no damage to one causes a panic.

use std::process::Command;

use tubruk_classfile::{
    Blocks, Body, ClassFile, Constant, Instruction, Kind, Liveness, Mutf8, ReferenceMap, null_pointer_message,
};

use crate::loader::{JDK, jdk_class, parse, verified};

fn class(name: &str) -> &'static ClassFile {
    jdk_class(Mutf8::new(name.as_bytes())).unwrap()
}

/// Checks the analyses against each other, and against what the verifier has proved.
fn analyse(class: &ClassFile) {
    for body in (0..class.method_count()).filter_map(|method| Body::new(class, method)) {
        let (blocks, references) = (Blocks::new(&body), ReferenceMap::new(&body));
        let liveness = Liveness::new(&body, &blocks);
        assert!(
            liveness.at_block(0).iter().all(|slot| slot < body.method().argument_slots().into()),
            "{:?}",
            body.method()
        );
        // A query walks its block from the start.
        for (position, instruction) in blocks.iter().flat_map(|block| body.range(block.start, block.end).take(20)) {
            let state = references.at(&body, position);
            assert_eq!(state.as_ref().map(|state| state.stack_depth), blocks.stack_depth_at(&body, position));
            let Some(state) = state else { continue };
            match instruction {
                Instruction::Load { kind, index } => {
                    assert_eq!(state.locals.contains(index.into()), kind == Kind::Reference, "{:?}", body.method());
                    assert!(liveness.at(&body, &blocks, position).contains(index.into()));
                }
                Instruction::Store { kind, .. } => {
                    assert_eq!(state.stack.contains(usize::from(state.stack_depth) - 1), kind == Kind::Reference);
                }
                _ => {}
            }
        }
    }
}

#[test]
fn every_class_parses_and_verifies() {
    let listing = Command::new(JDK.home.join("bin/jimage")).arg("list").arg(JDK.home.join("lib/modules")).output();
    let listing = String::from_utf8(listing.unwrap().stdout).unwrap();
    let names: Vec<_> = listing
        .lines()
        .filter_map(|line| line.trim().strip_suffix(".class"))
        .filter(|&name| name != "module-info")
        .collect();
    assert!(names.len() > 5000);
    for name in names {
        let checked = parse(class(name).bytes()).unwrap();
        assert!(checked.name() == name);
        assert_eq!(verified(&checked), Ok(()), "{name}");
        if name.starts_with("java/util/") {
            analyse(&checked);
        }
    }
}

#[test]
fn inference_accepts_what_type_checking_does() {
    for name in
        ["java/util/regex/Matcher", "java/math/BigDecimal", "java/util/concurrent/ThreadPoolExecutor", "java/io/File"]
    {
        // A stack map under another name is ignored.
        let mut bytes = class(name).bytes().to_vec();
        let at = bytes.windows(13).position(|window| window == b"StackMapTable").unwrap();
        bytes[at] = b's';
        assert!(verified(&parse(bytes.clone()).unwrap()).is_err());
        bytes[7] = 50;
        if let Ok(old) = parse(bytes) {
            assert_eq!(verified(&old), Ok(()), "{name}");
        } else {
            assert_eq!(name, "java/util/regex/Matcher", "only this one uses newer constants");
        }
    }
}

#[test]
fn attributes_are_read() {
    let entry = class("java/util/HashMap$Node");
    assert!(entry.source_file().unwrap() == "HashMap.java");
    assert!(entry.class_name(entry.nest_host().unwrap()) == "java/util/HashMap");
    assert!(entry.inner_classes().any(|row| row.inner == entry.this_class() && row.name.unwrap() == "Node"));

    let integer = class("java/lang/Integer");
    let maximum = integer.fields().find(|field| field.name() == "MAX_VALUE").unwrap();
    assert_eq!(integer.constant(maximum.constant_value().unwrap()), Constant::Integer(i32::MAX));

    let seed = class("java/util/concurrent/ForkJoinPool").fields().find(|field| field.name() == "ctl").unwrap();
    let contended = seed.annotations().next().unwrap();
    assert!(contended.descriptor == "Ljdk/internal/vm/annotation/Contended;" && contended.value.unwrap() == "fjpctl");

    let components = class("jdk/net/UnixDomainPrincipal").record_components().unwrap();
    assert_eq!(components.map(|component| component.name().to_string()).collect::<Vec<_>>(), ["user", "group"]);
    assert!(class("java/lang/constant/ConstantDesc").permitted_subclasses().unwrap().len() > 5);
}

#[test]
fn damaged_classes_never_cause_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let names = [
        "java/util/Optional",
        "java/util/Timer",
        "java/io/PushbackReader",
        "jdk/net/UnixDomainPrincipal",
        "java/util/StringTokenizer",
    ];
    let (mut refused, mut unverifiable, mut accepted) = (0, 0, 0);
    for _ in 0..20_000 {
        let mut bytes = class(names[random.usize(..names.len())]).bytes().to_vec();
        if random.bool() {
            bytes[7] = random.u8(48..=50);
        }
        for _ in 0..random.u8(1..=2) {
            let at = random.usize(..bytes.len());
            bytes[at] = [random.u8(..), bytes[at].wrapping_add(1), 0, 168, 169][random.usize(..5)];
        }
        let Ok(class) = parse(bytes) else {
            refused += 1;
            continue;
        };
        for method in class.methods() {
            method.annotations().for_each(drop);
            null_pointer_message(&class, method.index(), random.u32(..20));
        }
        if verified(&class).is_err() {
            unverifiable += 1;
        } else {
            accepted += 1;
            analyse(&class);
        }
    }
    assert!(refused > 500 && unverifiable > 500 && accepted > 500, "{refused} {unverifiable} {accepted}");
}
