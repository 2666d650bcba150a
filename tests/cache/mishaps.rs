//! The cache never breaks a run, stays private, and stays within its bounds.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::common::{self, Running, files, run, succeed};
use crate::site::{Launch, Site, used_cached};

const FOREVER: u32 = 1_000_000;

fn open(file: &Path) -> File {
    File::options().write(true).open(file).unwrap()
}

/// Damages each file, several times over. Runs must stay right, and must mend the cache.
fn survive(damage: impl Fn(&File, u64, &mut fastrand::Rng)) {
    let (site, launch, mut random) = (Site::new(), Launch::default(), fastrand::Rng::with_seed(1));
    let expected = site.warm(&launch);
    for _ in 0..4 {
        for file in files(&site.cache()) {
            damage(&open(&file), fs::metadata(&file).unwrap().len(), &mut random);
        }
        site.warm_on(common::tubruk, &launch, &expected);
    }
}

#[test]
fn truncated_files() {
    survive(|file, size, random| file.set_len(random.u64(..=size)).unwrap());
}

#[test]
fn corrupted_files() {
    survive(|file, size, random| {
        (0..size / 2000).for_each(|_| file.write_all_at(&[random.u8(..)], random.u64(..size)).unwrap());
    });
}

#[test]
fn files_that_are_truncated_while_a_program_uses_them() {
    let (site, launch) = (Site::new(), Launch::default());
    let expected = site.warm(&launch);
    for delay in [0, 5, 10, 20, 40, 80] {
        let saved = files(&site.cache());
        let running = Running::start(&mut site.command(common::tubruk(), &launch, 200));
        sleep(Duration::from_millis(delay));
        saved.iter().for_each(|file| _ = File::options().write(true).truncate(true).open(file));
        let outcome = running.finish();
        assert_eq!((outcome.status, &outcome.stdout), (0, &expected), "{}", outcome.stderr);
        site.warm_on(common::tubruk, &launch, &expected);
    }
}

#[test]
fn a_kill_in_mid_write() {
    let (site, launch) = (Site::new(), Launch::default());
    let expected = site.expected(&launch);
    for _ in 0..4 {
        let _ = fs::remove_dir_all(site.cache());
        let running = Running::start(&mut site.command(common::tubruk(), &launch, FOREVER));
        let deadline = Instant::now() + Duration::from_secs(100);
        while files(&site.cache()).is_empty() {
            assert!(Instant::now() < deadline, "nothing is written");
            sleep(Duration::from_micros(100));
        }
        drop(running);
        assert_eq!(site.run(&launch).stdout, expected);
    }
    site.warm_on(common::tubruk, &launch, &expected);
}

#[test]
fn a_server_saves_as_it_runs() {
    let (site, launch) = (Site::new(), Launch::with("-Xbatch --print-compilation"));
    let _server = Running::start(&mut site.command(common::tubruk(), &launch, FOREVER));
    let is_saved = (0..100).any(|_| {
        sleep(Duration::from_millis(300));
        // The second process has a copy of the cache, so that it finds only what the server has saved.
        let copy = Site::new();
        run(Command::new("cp").arg("-a").arg(site.path("xdg")).arg(copy.path("xdg")));
        used_cached(&copy.run(&launch), "text")
    });
    assert!(is_saved);
}

#[test]
fn a_terminated_program_saves() {
    let (site, launch) = (Site::new(), Launch::default());
    let mut server = Running::start(&mut site.command(common::tubruk(), &launch, FOREVER));
    server.signal_when_ready(libc::SIGTERM);
    assert_eq!(server.finish().status, 128 + libc::SIGTERM);
    assert!(tubruk_cache::folder::shelves(&site.cache()).iter().any(|shelf| shelf.report().is_some()));
}

#[test]
fn sixteen_writers() {
    let (site, launch) = (Site::new(), Launch::default());
    let expected = site.expected(&launch);
    for _ in 0..2 {
        let start = |_| Running::start(&mut site.command(common::tubruk(), &launch, 300));
        for outcome in (0..16).map(start).collect::<Vec<_>>().into_iter().map(Running::finish) {
            assert_eq!((outcome.status, &outcome.stdout, &*outcome.stderr), (0, &expected, ""));
        }
    }
    site.warm_on(common::tubruk, &launch, &expected);
}

fn check_quiet(command: &mut Command, expected: &str) {
    let outcome = succeed(command);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), (expected, ""), "{command:?}");
}

/// A process that writes beyond this limit is killed.
#[test]
fn a_limit_on_the_size_of_files() {
    let (site, launch) = (Site::new(), Launch::default());
    let expected = site.expected(&launch);
    for size in [200, 30_000, 30_000] {
        let (mut command, limit) =
            (site.command(common::tubruk(), &launch, 300), libc::rlimit { rlim_cur: size, rlim_max: size });
        // SAFETY: the call is safe between `fork` and `exec`.
        unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_FSIZE, &limit))) };
        check_quiet(&mut command, &expected);
    }
    site.warm_on(common::tubruk, &launch, &expected);
}

/// Runs the VM twice after `script`, which may mount file systems that nothing else sees. None if the system forbids that.
fn with_mounts(script: &str) -> Option<Command> {
    let (vm, mut command) = (common::tubruk(), common::isolated("unshare".into()));
    command.args(["-Urm", "sh", "-ec", &format!("{script}; \"$@\" >/dev/null; \"$@\""), "sh"]);
    command.arg(vm.get_program()).args(vm.get_args());
    let is_allowed = Command::new("unshare").args(["-Urm", "true"]).output().is_ok_and(|it| it.status.success());
    is_allowed.then_some(command)
}

#[test]
fn a_full_disk_and_a_read_only_folder() {
    let (site, launch) = (Site::new(), Launch::default());
    let expected = site.warm(&launch);
    let small = "mount -t tmpfs -o size=200k,mode=700 none xdg";
    let scripts = [small, &format!("{small}; ! cat /dev/zero >xdg/filler 2>/dev/null"), "mount -o bind,ro xdg xdg"];
    for vm in scripts.into_iter().filter_map(with_mounts) {
        check_quiet(&mut site.command(vm, &launch, 300), &expected);
    }
    succeed(Command::new("chmod").args(["-R", "a-w"]).arg(site.cache()));
    site.warm_on(common::tubruk, &launch, &expected);
    succeed(Command::new("chmod").args(["-R", "u+w"]).arg(site.cache()));
}

#[test]
fn no_folder_for_the_cache() {
    let (site, launch) = (Site::new(), Launch::default());
    let (expected, command) = (site.expected(&launch), || site.command(common::tubruk(), &launch, 0));
    check_quiet(command().env_remove("XDG_CACHE_HOME").env_remove("HOME"), &expected);
    check_quiet(command().env("XDG_CACHE_HOME", site.path("classes/Ledger.class")), &expected);
    check_quiet(command().env("XDG_CACHE_HOME", "relative").env("HOME", site.path("absent/home")), &expected);
    assert!(!files(&site.path("absent/home/.cache/tubruk")).is_empty() && !site.path("relative").exists());
}

#[test]
fn no_cache_neither_reads_nor_writes() {
    let site = Site::new();
    site.run(&Launch::with("--no-cache"));
    assert!(!site.path("xdg").exists());
    site.warm(&Launch::default());
    assert!(!site.run(&Launch::with("--no-cache -Xbatch")).stderr.contains(" cached"));
}

#[test]
fn what_another_user_could_have_written_is_ignored() {
    let (site, launch) = (Site::new(), Launch::with("-Xbatch"));
    let expected = site.warm(&launch);
    let saved = files(&site.cache());
    for path in saved.iter().flat_map(|file| file.ancestors().take(5)) {
        assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0, "{}", path.display());
    }
    // The files, and then each folder above them.
    for height in 0..5 {
        let copy = Site::new();
        let mut changes: Vec<&dyn Fn(&Path)> =
            vec![&|it| fs::set_permissions(it, Permissions::from_mode(0o707)).unwrap()];
        if fs::metadata(site.cache()).unwrap().uid() == 0 {
            changes.push(&|it| std::os::unix::fs::chown(it, Some(12345), None).unwrap());
        }
        for change in changes {
            let _ = fs::remove_dir_all(copy.path("xdg"));
            succeed(Command::new("cp").arg("-a").arg(site.path("xdg")).arg(copy.path("xdg")));
            files(&copy.cache()).iter().for_each(|file| change(file.ancestors().nth(height).unwrap()));
            let outcome = copy.run(&launch);
            assert!(outcome.stdout == expected && !outcome.stderr.contains(" cached"), "at height {height}");
        }
    }
}

#[test]
fn the_size_is_bounded() {
    let site = Site::new();
    let expected = site.warm(&Launch::default());
    let size = || files(&site.cache()).iter().map(|file| fs::metadata(file).unwrap().len()).sum::<u64>();
    assert!(size() > 100 << 10);
    for flags in ["-XX:-UseCompressedOops", "-XX:+UseG1GC"] {
        let launch = Launch { variables: vec![("TUBRUK_CACHE_SIZE", "100k")], ..Launch::with(flags) };
        assert_eq!(site.run(&launch).stdout, expected);
        assert!(size() <= 100 << 10, "{}", size());
    }
}
