//! The cache never changes what a program does, whatever has changed since it was filled.

use std::fs;
use std::process::Command;

use crate::common::{self, COLLECTORS, files, jdk_tool, overwrite, succeed};
use crate::site::{Launch, Site, edit_jdk, is_emulated, patch, used_cached};

const OTHER_FEE: (&str, &str) = ("amount * 11", "amount * 13");

/// Warms the cache, and then goes to another state and back. `choose` sets either state up.
fn alternate(choose: impl Fn(&Site, bool) -> Launch) {
    // Code is installed by a thread of its own, or under -Xbatch by the one that needs it.
    for mode in ["-Xmixed", "-Xbatch"] {
        let site = Site::new();
        let [before, after, again] = [false, true, false].map(|is_changed| {
            let mut launch = choose(&site, is_changed);
            launch.flags.push(mode.into());
            site.warm(&launch)
        });
        assert!(before != after && before == again, "the change must show:\n{before}{after}");
    }
}

fn edit_in_place(old: &str, new: &str) {
    alternate(|site, is_changed| {
        site.install("classes", is_changed.then_some((old, new)));
        Launch::default()
    });
}

#[test]
fn an_inlined_callee_edited_with_the_same_size_and_time_stamp() {
    edit_in_place(OTHER_FEE.0, OTHER_FEE.1);
}

#[test]
fn a_changed_static_final() {
    edit_in_place("\"41\"", "\"42\"");
}

#[test]
fn a_changed_string_constant() {
    edit_in_place("first", "other");
}

#[test]
fn a_superclass_with_more_fields_and_methods() {
    edit_in_place(
        "int opened;\n    // More members.\n\n    int weight() {\n        return 21",
        "long a = 1, b = 2; int c = 3, opened; int sum() { return c; } int weight() { return 21 + sum()",
    );
}

#[test]
fn a_new_subclass() {
    edit_in_place(
        "// More classes.",
        "class Savings extends Account { public Savings() {} int weight() { return 2; } }",
    );
}

#[test]
fn a_jar_edited_with_the_same_size_and_time_stamp() {
    alternate(|site, is_changed| {
        site.install("classes", is_changed.then_some(OTHER_FEE));
        succeed(
            site.enter(jdk_tool("jar")).args("-c -0 -f new.jar --date=2020-01-01T00:00:00Z -C classes .".split(' ')),
        );
        overwrite(&site.path("app.jar"), &fs::read(site.path("new.jar")).unwrap());
        Launch::with("-cp app.jar")
    });
}

#[test]
fn a_reordered_class_path() {
    alternate(|site, is_changed| {
        site.install("other", Some(OTHER_FEE));
        Launch::with(if is_changed { "-cp other:classes" } else { "-cp classes:other" })
    });
}

#[test]
fn two_versions_of_a_library_in_one_process() {
    alternate(|site, is_changed| {
        site.install("other", Some(OTHER_FEE));
        Launch {
            plugins: if is_changed { vec!["other", "classes"] } else { vec!["classes", "other"] },
            ..Launch::default()
        }
    });
}

#[test]
fn other_properties() {
    alternate(|_, is_changed| {
        Launch::with(if is_changed { "-Dsecret=word -Dpin=77777777777 -Dstrict=true" } else { "" })
    });
}

#[test]
fn another_environment_and_time_zone() {
    let variables = |is_changed| if is_changed { vec![("TOKEN", "abc"), ("TZ", "Asia/Tokyo")] } else { vec![] };
    alternate(|_, is_changed| Launch { variables: variables(is_changed), ..Launch::default() });
}

#[test]
fn another_locale() {
    alternate(|_, is_changed| Launch::with(if is_changed { "-Duser.language=tr" } else { "" }));
}

#[test]
fn other_flags_and_collectors() {
    let site = Site::new();
    let expected = site.warm(&Launch::default());
    let others =
        ["-XX:-UseCompressedOops", "-Xmx16m", "-XX:-UseBiasedLocking", "-XX:ActiveProcessorCount=1", "-ea -esa"];
    for flags in COLLECTORS.map(|name| format!("-XX:+Use{name}GC -Xmn1m")).iter().map(String::as_str).chain(others) {
        site.warm_on(common::tubruk, &Launch::with(flags), &expected);
    }
    for flags in ["-Xint", "-Xverify:all", "--gc-stress=1000", ""] {
        assert_eq!(site.run(&Launch::with(flags)).stdout, expected, "{flags}");
    }
}

#[test]
fn a_changed_class_leaves_code_that_does_not_depend_on_it() {
    let (site, launch) = (Site::new(), Launch::with("-Xbatch"));
    site.warm(&launch);
    site.install("classes", Some(OTHER_FEE));
    let outcome = site.run(&launch);
    assert!(used_cached(&outcome, "text") && used_cached(&outcome, "settings"), "{}", outcome.stderr);
}

#[test]
fn another_processor() {
    // Each of these emulated processors lacks features that the usual one has.
    let mut older = common::tubruk();
    if is_emulated() {
        older.env("QEMU_CPU", "cortex-a53");
    } else {
        let emulator = format!("qemu-{}", std::env::consts::ARCH);
        if Command::new(&emulator).arg("--version").output().is_err() {
            return eprintln!("skipped: there is no {emulator}");
        }
        older = common::isolated(emulator.into());
        older
            .args(["-cpu", if cfg!(target_arch = "x86_64") { "Nehalem" } else { "cortex-a53" }])
            .arg(common::executable());
    }
    let (site, launch) = (Site::new(), Launch::with("-Xbatch"));
    let expected = site.warm(&launch);
    let outcome = site.run_on(older, &launch);
    assert!(outcome.stdout == expected && !used_cached(&outcome, ""), "{outcome:?}");
    assert!(used_cached(&site.run(&launch), "text"));
}

#[test]
fn another_build_of_the_vm() {
    let (site, launch) = (Site::new(), Launch::with("-Xbatch"));
    let expected = site.warm(&launch);
    let (draft, other) = (site.path("draft"), site.path("tubruk"));
    fs::copy(common::executable(), &draft).unwrap();
    let bytes = fs::read(&draft).unwrap();
    let note = &bytes[memchr::memmem::find(&bytes, b"\x03\0\0\0GNU\0").unwrap()..][..16];
    patch(&draft, note, &[&note[..8], b"otherone"].concat());
    // A file cannot be run while the child of another thread may have it open for writing.
    succeed(Command::new("cp").arg(draft).arg(&other));
    let outcome = site.run_on(common::tubruk_at(&other), &launch);
    assert!(outcome.stdout == expected && !outcome.stderr.contains(" cached"), "{outcome:?}");
}

#[test]
fn a_jdk_edited_with_the_same_size_and_time_stamp() {
    if is_emulated() {
        // The copy would be of the host's JDK.
        return;
    }
    let site = Site::new();
    let copy = site.copy_jdk();
    let launch = |flags: &str| Launch::with(&format!("--jdk {} {flags}", copy.display()));
    let before = site.expected(&Launch::default());
    site.warm_on(common::tubruk, &launch(""), &before);
    edit_jdk(&copy);
    let after = site.run(&launch("--no-cache")).stdout;
    assert_ne!(after, before);
    site.warm_on(common::tubruk, &launch(""), &after);
}

#[test]
fn no_property_or_environment_value_reaches_the_disk() {
    const PIN: i64 = 0x5ec2_e7a9_1b3d_4f67;
    let (site, secret, token) = (Site::new(), "swordfish-of-the-deep", "correct-horse-battery");
    for mode in ["-Xmixed", "-Xbatch", "--promotion=peak"] {
        let launch = Launch::with(&format!("{mode} -Dsecret={secret} -Dpin={PIN}"));
        site.warm(&Launch { variables: vec![("TOKEN", token)], ..launch });
    }
    let token_sum = token.bytes().fold(1i64, |sum, it| sum.wrapping_mul(1_000_003).wrapping_add(it.into()));
    let secret_hash = secret.bytes().fold(0i32, |sum, it| sum.wrapping_mul(31).wrapping_add(it.into()));
    let mut traces = Vec::new();
    for text in [secret, token, &PIN.to_string()] {
        traces.extend([text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]);
    }
    for number in [PIN, token_sum] {
        traces.extend([number.to_le_bytes().into(), number.to_be_bytes().into()]);
        traces.extend([tubruk_cache::encode(&number), tubruk_cache::encode(&(number as u64))]);
    }
    traces.extend([(PIN >> 32) as i32, secret_hash].map(|number| Vec::from(number.to_le_bytes())));
    for file in files(&site.cache()) {
        let bytes = fs::read(&file).unwrap();
        let found = traces.iter().find(|trace| memchr::memmem::find(&bytes, trace).is_some());
        assert_eq!(found, None, "in {}", file.display());
    }
}
