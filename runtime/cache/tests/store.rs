//! The store as successive runs see it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tubruk_cache::{Config, Digest, Kind, Source, Store, folder};

const KIND: Kind = Kind::ALL[0];

struct Machine(tempfile::TempDir);

fn key(number: usize) -> Digest {
    Digest::of(&number.to_le_bytes())
}

fn source(store: &Store, number: usize) -> Option<Source> {
    store.program().find(KIND, key(number)).map(|record| record.source)
}

impl Machine {
    fn new() -> Machine {
        let machine = Machine(tempfile::tempdir().unwrap());
        fs::write(machine.path("modules"), "classes").unwrap();
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn config(&self, program: &str) -> Config {
        Config {
            build: Digest::of(b"build"),
            modules: self.path("modules"),
            root: Some(self.path("cache")),
            limit: folder::DEFAULT_LIMIT,
            image: None,
            trains_image: false,
            program: program.into(),
            explains: false,
        }
    }

    fn open(&self, program: &str) -> Store {
        Store::open(self.config(program)).unwrap()
    }

    fn segments(&self) -> Vec<PathBuf> {
        let files = |shelf: folder::ShelfFolder| fs::read_dir(shelf.path).unwrap().map(|it| it.unwrap().path());
        folder::shelves(&self.path("cache")).into_iter().flat_map(files).collect()
    }

    /// Gives the JDK's file another inode.
    fn replace_modules(&self, contents: &str) {
        fs::write(self.path("new"), contents).unwrap();
        fs::rename(self.path("new"), self.path("modules")).unwrap();
    }
}

fn save(config: Config, numbers: std::ops::Range<usize>, size: usize) {
    let store = Store::open(config).unwrap();
    numbers.for_each(|number| store.program().put(KIND, key(number), vec![number as u8; size]));
    store.close();
}

#[test]
fn each_run_sees_the_last_change_to_each_key() {
    let (machine, mut random, mut model) = (Machine::new(), fastrand::Rng::with_seed(1), HashMap::new());
    for _ in 0..40 {
        let store = machine.open("program");
        for number in 0..500 {
            let found = store.program().get(KIND, key(number));
            assert_eq!(found, model.get(&number).map(Vec::as_slice));
            assert_eq!(found, store.program().copy(KIND, key(number)).map(|it| it.0).as_deref());
            let alignment = |bytes: &[u8]| if bytes.len() >= 64 << 10 { 4096 } else { 8 };
            assert!(found.is_none_or(|bytes| bytes.as_ptr().addr().is_multiple_of(alignment(bytes))));
            assert_eq!(store.program().get(Kind::Report, key(number)), None);
        }
        let changes = 1 << random.usize(..10);
        for _ in 0..changes {
            let number = random.usize(..500);
            match random.usize(..100) {
                0..3 => store.save(),
                3 => store.tidy(),
                4..20 => {
                    store.program().remove(KIND, key(number));
                    model.remove(&number);
                }
                roll => {
                    let bytes = vec![random.u8(..); random.usize(..if roll == 20 { 200_000 } else { 300 })];
                    store.program().put(KIND, key(number), bytes.clone());
                    model.insert(number, bytes);
                }
            }
        }
        store.close();
        assert!(machine.segments().len() < 12);
    }
}

#[test]
fn damage_loses_records_and_never_changes_them() {
    let (machine, mut random) = (Machine::new(), fastrand::Rng::with_seed(2));
    save(machine.config("program"), 0..50, 20);
    let [path] = &machine.segments()[..] else { panic!("one run writes one file") };
    let (whole, mut lost) = (fs::read(path).unwrap(), 0);
    for round in 0..600 {
        let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
        match round % 3 {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1 << random.u8(..8),
            _ => random.fill(&mut bytes[at..whole.len().min(at + 100)]),
        }
        machine.segments().iter().for_each(|file| fs::remove_file(file).unwrap());
        fs::write(path, bytes).unwrap();
        if round % 2 == 0 {
            folder::compact(path.parent().unwrap()).unwrap();
        }
        let store = machine.open("program");
        for number in 0..50 {
            assert!(store.program().copy(KIND, key(number)).is_none_or(|(bytes, _)| bytes == [number as u8; 20]));
            match store.program().get(KIND, key(number)) {
                Some(bytes) => assert_eq!(bytes, [number as u8; 20]),
                None => lost += 1,
            }
        }
    }
    assert!((600..20_000).contains(&lost), "{lost}");
}

#[test]
fn a_record_in_use_outlives_the_truncation_of_its_file() {
    let machine = Machine::new();
    save(machine.config("program"), 7..8, 100_000);
    let record = machine.open("program").program().get(KIND, key(7)).unwrap();
    File::create(&machine.segments()[0]).unwrap();
    assert_eq!(record, [7; 100_000]);
}

#[test]
fn a_run_that_learns_nothing_writes_nothing() {
    let machine = Machine::new();
    save(machine.config("program"), 0..5, 10);
    let contents = || machine.segments().iter().map(|it| (it.clone(), fs::read(it).unwrap())).collect::<Vec<_>>();
    let before = contents();
    save(machine.config("program"), 0..0, 0);
    save(machine.config("other"), 0..0, 0);
    assert_eq!(contents(), before);
}

#[test]
fn a_writer_that_dies_keeps_what_it_has_saved() {
    let machine = Machine::new();
    let store = machine.open("program");
    store.program().put(KIND, key(1), vec![1]);
    store.save();
    store.program().put(KIND, key(2), vec![2; 500_000]);
    store.write_backlog();
    drop(store);
    let store = machine.open("program");
    assert_eq!([source(&store, 1), source(&store, 2)], [Some(Source::Own), None]);
}

#[test]
fn a_writer_outlives_the_clearing_of_the_cache() {
    let machine = Machine::new();
    let store = machine.open("program");
    store.program().put(KIND, key(1), vec![1]);
    store.save();
    folder::clear(&machine.path("cache")).unwrap();
    store.program().put(KIND, key(2), vec![2]);
    store.close();
    assert_eq!(source(&machine.open("program"), 2), Some(Source::Own));
}

#[test]
fn concurrent_runs_all_add_their_records() {
    let machine = &Machine::new();
    std::thread::scope(|scope| {
        for writer in 0..16 {
            scope.spawn(move || save(machine.config("program"), writer * 100..(writer + 1) * 100, 50));
        }
    });
    let store = machine.open("program");
    assert!((0..1600).all(|number| store.program().get(KIND, key(number)) == Some(&[number as u8; 50])));
}

#[test]
fn a_new_program_borrows_until_it_has_records_of_its_own() {
    let machine = Machine::new();
    save(machine.config("first"), 0..1, 1);
    assert_eq!(source(&machine.open("second"), 0), Some(Source::Borrowed));
    save(machine.config("second"), 1..2, 1);
    assert_eq!(source(&machine.open("second"), 0), None);
}

fn with_image(machine: &Machine, trains_image: bool) -> Config {
    Config { image: Some(machine.path("image")), trains_image, ..machine.config("program") }
}

#[test]
fn the_image_lies_beneath_the_shelves() {
    let machine = Machine::new();
    tubruk_cache::seal(&machine.path("image"), &machine.path("modules")).unwrap();
    save(with_image(&machine, true), 0..3, 1);
    let store = Store::open(with_image(&machine, false)).unwrap();
    store.program().put(KIND, key(1), vec![]);
    store.program().remove(KIND, key(2));
    store.close();
    let store = Store::open(with_image(&machine, false)).unwrap();
    assert_eq!([0, 1, 2].map(|number| source(&store, number)), [Some(Source::Image), Some(Source::Own), None]);
    assert_eq!(store.jdk().get(KIND, key(2)), Some(&[2][..]));
    let store = Store::open(Config { root: Some("/dev/null/cache".into()), ..with_image(&machine, false) }).unwrap();
    assert!(source(&store, 2) == Some(Source::Image) && !store.program().is_writable());
}

#[test]
fn a_seal_follows_the_content_of_the_jdk() {
    let machine = Machine::new();
    tubruk_cache::seal(&machine.path("image"), &machine.path("modules")).unwrap();
    save(with_image(&machine, true), 0..1, 1);
    for (contents, is_same) in [("classes", true), ("CLASSES", false), ("classes", true), ("more classes", false)] {
        // The old inode stays in use, so that the new file gets another.
        let _old = File::open(machine.path("modules")).unwrap();
        machine.replace_modules(contents);
        let store = Store::open(with_image(&machine, false)).unwrap();
        assert_eq!((source(&store, 0).is_some(), store.is_image_outdated()), (is_same, !is_same), "{contents}");
    }
}

#[test]
fn another_build_reads_nothing_even_from_its_own_folder() {
    let machine = Machine::new();
    let other = || Config { build: Digest::of(b"other"), ..machine.config("program") };
    save(machine.config("program"), 0..1, 1);
    let theirs = machine.segments().remove(0);
    save(other(), 1..2, 1);
    let ours = machine.segments().into_iter().find(|path| *path != theirs).unwrap();
    fs::rename(theirs, ours).unwrap();
    assert_eq!(source(&Store::open(other()).unwrap(), 0), None);
}

fn size(root: &Path) -> u64 {
    folder::shelves(root).iter().map(folder::ShelfFolder::size).sum()
}

#[test]
fn the_least_recently_used_program_goes_first() {
    let machine = Machine::new();
    let config = |program| Config { limit: 1 << 20, ..machine.config(program) };
    for program in ["a", "b", "c", "d", "e", "a", "f"] {
        let is_known = !Store::open(config(program)).unwrap().program().is_new();
        save(config(program), if is_known { 0..0 } else { 0..10 }, 20_000);
        assert!(size(&machine.path("cache")) <= 1 << 20);
        // The file system's clock is a coarse one.
        std::thread::sleep(std::time::Duration::from_millis(15));
    }
    let shelves = folder::shelves(&machine.path("cache"));
    assert_eq!(shelves.iter().filter_map(|it| it.program()).collect::<String>(), "faedc");
}

#[test]
fn an_overfull_shelf_keeps_what_is_read() {
    let machine = Machine::new();
    for run in 0..30 {
        let store = Store::open(Config { limit: 1 << 20, ..machine.config("program") }).unwrap();
        assert_eq!(source(&store, 0).is_some(), run > 0);
        (run * 10..run * 10 + 10).for_each(|number| store.program().put(KIND, key(number), vec![0; 5000]));
        store.tidy();
        store.close();
        assert!(size(&machine.path("cache")) < 400_000);
    }
}

#[test]
fn a_damaged_header_is_cleared_away() {
    let machine = Machine::new();
    save(machine.config("program"), 0..1, 1);
    File::options().write(true).open(&machine.segments()[0]).unwrap().write_all_at(b"junk", 0).unwrap();
    let store = machine.open("program");
    assert!(store.report().to_string().contains("damaged"));
    store.close();
    assert_eq!(machine.segments(), [] as [PathBuf; 0]);
}
