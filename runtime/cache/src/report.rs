//! What a run did with the cache, for `tubrukctl cache explain`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Kind;

/// How many subjects are named for each reason, unless all are wanted.
const EXAMPLES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Used,
    Saved,
    /// Says why, as in "its superclass has changed".
    Rejected(&'static str),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Subjects {
    count: u32,
    names: Vec<String>,
}

pub(crate) struct Notes {
    /// Used, saved and rejected, for each kind.
    counts: [[AtomicU32; 3]; Kind::ALL.len()],
    /// By kind, column and reason.
    subjects: Mutex<BTreeMap<(usize, usize, &'static str), Subjects>>,
    names_all: bool,
}

const COLUMNS: [&str; 3] = ["used", "saved", "rejected"];

impl Notes {
    pub fn new(names_all: bool) -> Notes {
        Notes { counts: std::array::from_fn(|_| Default::default()), subjects: Mutex::default(), names_all }
    }

    #[inline]
    pub fn add(&self, kind: Kind, outcome: Outcome, subject: impl FnOnce() -> String) {
        let (column, reason) = match outcome {
            Outcome::Used => (0, ""),
            Outcome::Saved => (1, ""),
            Outcome::Rejected(reason) => (2, reason),
        };
        self.counts[kind as usize][column].fetch_add(1, Relaxed);
        if self.names_all || column == 2 {
            let mut all = self.subjects.lock();
            let subjects = all.entry((kind as usize, column, reason)).or_default();
            subjects.count += 1;
            if self.names_all || subjects.names.len() < EXAMPLES {
                subjects.names.push(subject());
            }
        }
    }

    pub fn report(&self, remarks: Vec<String>) -> Report {
        let counts = Kind::ALL.iter().zip(&self.counts);
        let counts =
            counts.map(|(kind, counts)| (kind.name().to_owned(), counts.each_ref().map(|it| it.load(Relaxed))));
        let subjects = self.subjects.lock();
        let details = subjects.iter().map(|(&(kind, column, reason), subjects)| {
            let separator = if reason.is_empty() { "" } else { ": " };
            (format!("{} {}{separator}{reason}", Kind::ALL[kind].name(), COLUMNS[column]), subjects.clone())
        });
        Report { remarks, counts: counts.filter(|(_, counts)| *counts != [0; 3]).collect(), details: details.collect() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    remarks: Vec<String>,
    counts: Vec<(String, [u32; 3])>,
    details: Vec<(String, Subjects)>,
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.remarks.iter().try_for_each(|remark| writeln!(out, "{remark}"))?;
        let [used, saved, rejected] = COLUMNS;
        writeln!(out, "{:<24} {used:>8} {saved:>8} {rejected:>8}", "")?;
        for (kind, [used, saved, rejected]) in &self.counts {
            writeln!(out, "{kind:<24} {used:>8} {saved:>8} {rejected:>8}")?;
        }
        for (heading, Subjects { count, names }) in &self.details {
            writeln!(out, "\n{heading} ({count})")?;
            names.iter().try_for_each(|name| writeln!(out, "  {name}"))?;
            if *count as usize > names.len() {
                writeln!(out, "  ...")?;
            }
        }
        Ok(())
    }
}
