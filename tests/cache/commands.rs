//! `tubrukctl`. It starts the VM itself, so these cases are not for an emulator.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::{self, Outcome, files, isolated, run, succeed};
use crate::site::{Launch, Site, edit_jdk, used_cached};

fn control(site: &Site, line: &str) -> Command {
    let mut command = site.enter(isolated(env!("CARGO_BIN_EXE_tubrukctl").into()));
    command.args(line.split_whitespace());
    command
}

fn printed(site: &Site, line: &str) -> String {
    succeed(&mut control(site, line)).stdout
}

fn assert_fails(outcome: Outcome, complaint: &str) {
    assert!(outcome.status == 1 && outcome.stderr.contains(complaint), "{outcome:?}");
}

#[test]
fn warm_list_explain_and_clear() {
    let site = Site::new();
    assert!(printed(&site, "cache list").contains("is empty"));
    assert!(printed(&site, "cache warm -- -Xbatch -cp classes Ledger 0").contains("for Ledger"));
    assert!(used_cached(&site.run(&Launch::with("-Xbatch")), "library"));
    let list = printed(&site, "cache list");
    assert!(list.contains("  Ledger\n") && list.contains("  (the JDK)\n"), "{list}");

    site.warm(&Launch::default());
    site.install("classes", Some(("amount * 11", "amount * 12")));
    let full = succeed(&mut control(&site, "cache explain -- -XX:ActiveProcessorCount=2 -cp classes Ledger 1000"));
    assert_eq!(full.stdout, site.expected(&Launch::default()));
    assert!(full.stderr.contains(" used (") && full.stderr.contains("  Ledger::"), "{}", full.stderr);
    let brief = printed(&site, "cache explain Ledger");
    assert!(brief.contains(" rejected: "), "{brief}");

    printed(&site, "cache clear Ledger");
    assert_fails(run(&mut control(&site, "cache explain Ledger")), "no program Ledger");
    assert!(printed(&site, "cache list").contains("(the JDK)"));
    printed(&site, "cache clear");
    assert!(files(&site.cache()).is_empty());
}

#[test]
fn warming_stops_a_server_and_reports_a_failure() {
    let site = Site::new();
    printed(&site, "cache warm --runs 1 --seconds 1 -- -cp classes Ledger 1000000");
    assert!(printed(&site, "cache list").contains("Ledger"));
    assert_fails(run(&mut control(&site, "cache warm -- Absent")), "Could not find or load main class Absent");
    assert_fails(run(&mut control(&site, "cache warm -- --bogus Absent")), "--bogus");
}

#[test]
fn a_warmed_cache_serves_a_copy_of_its_jdk() {
    let site = Site::new();
    printed(&site, "cache warm --runs 1 -- -Xbatch -cp classes Ledger 0");
    let launch = Launch::with(&format!("-Xbatch --jdk {}", site.copy_jdk().display()));
    assert!(used_cached(&site.run(&launch), "library"));
}

#[test]
fn a_home_is_not_made_among_other_files() {
    let site = Site::new();
    assert_fails(run(&mut control(&site, "home classes")), "neither empty nor a home");
    assert_fails(run(&mut control(&site, "home new --jdk classes")), "is not a JDK");
}

const FORKS: &str = r#"
    class Forks {
        void main(String[] arguments) throws Exception {
            IO.println(System.getProperty("java.vm.name") + " in " + System.getProperty("java.home"));
            String java = System.getProperty("java.home") + "/bin/java";
            if (arguments.length == 0) new ProcessBuilder(java, "-jar", "forks.jar", "child").inheritIO().start().waitFor();
        }
    }"#;

/// One case, as a home takes a while to make.
#[test]
fn a_home() {
    let site = Site::new();
    let jdk = site.copy_jdk();
    printed(&site, "home made --jdk jdk");
    assert!(!site.cache().exists());
    let home = site.path("").canonicalize().unwrap().join("moved");
    fs::rename(site.path("made"), &home).unwrap();
    let tool = |name: &str| site.enter(isolated(home.join("bin").join(name)));
    let (launch, image) = (Launch::with("-Xbatch"), contents(&home.join("lib/tubruk/image")));

    let first = site.run_on(tool("java"), &launch);
    assert_eq!(first.stdout, site.expected(&launch));
    assert!(
        first.stderr.lines().any(|line| line.contains(" java.lang.String") && line.contains(" cached")),
        "{}",
        first.stderr
    );
    site.warm_on(|| tool("java"), &Launch::default(), &first.stdout);

    fs::write(site.path("Forks.java"), FORKS).unwrap();
    assert!(succeed(tool("javac").args(["-J-showversion", "Forks.java"])).stderr.contains("Tubruk"));
    succeed(tool("jar").args(["-cfe", "forks.jar", "Forks", "Forks.class"]));
    let line = format!("Tubruk 64-Bit Server VM in {}\n", home.display());
    assert_eq!(succeed(tool("java").args(["-jar", "forks.jar"])).stdout, line.repeat(2));
    assert!(succeed(tool("tubrukctl").args(["cache", "list"])).stdout.contains("forks.jar"));
    assert!(contents(&home.join("lib/tubruk/image")) == image, "runs only read the image");

    edit_jdk(&jdk);
    let changed = site.run_on(tool("java"), &launch);
    assert!(changed.stderr.contains("has changed") && !changed.stderr.contains(" cached"), "{}", changed.stderr);
    assert_eq!(changed.stdout, site.run_on(common::tubruk(), &Launch::with("--no-cache --jdk jdk")).stdout);
    fs::remove_dir_all(&jdk).unwrap();
    assert_fails(run(tool("java").arg("-version")), "has gone");
}

fn contents(folder: &Path) -> Vec<Vec<u8>> {
    files(folder).iter().map(|file| fs::read(file).unwrap()).collect()
}
