//! What a run asked of the JDK's own loaders and of the interpreter, in order. All of it is only a hint.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::cache::encode;
use crate::{ClassRef, Loader, exec};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Plan<'a> {
    #[serde(borrow)]
    pub classes: Vec<(LoaderName, &'a [u8])>,
    /// The steps up to the end of the JDK's start-up, and from then on.
    pub boot: Vec<Step<'a>>,
    pub program: Vec<Step<'a>>,
    /// The classes that the program supplied itself. The class path may have others by those names.
    pub supplied: Vec<&'a [u8]>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum LoaderName {
    Boot,
    Platform,
    Application,
}

/// A class is given by its place in [`Plan::classes`].
#[derive(Serialize, Deserialize)]
pub(super) enum Step<'a> {
    Load(u32),
    Link(u32),
    Run {
        class: u32,
        method: u16,
        /// See [`Code::linked_operations`](tubruk_interpreter::Code::linked_operations).
        operations: &'a [u8],
    },
}

impl LoaderName {
    fn of(loader: &Loader) -> Self {
        match (loader.is_boot(), loader.is_privileged) {
            (true, _) => Self::Boot,
            (_, true) => Self::Platform,
            _ => Self::Application,
        }
    }

    pub fn get(self) -> Option<&'static Loader> {
        match self {
            Self::Boot => Some(Loader::boot()),
            Self::Platform => Loader::platform(),
            Self::Application => Loader::application(),
        }
    }
}

impl Step<'_> {
    pub fn class(&self) -> usize {
        let (Step::Load(class) | Step::Link(class) | Step::Run { class, .. }) = *self;
        class as usize
    }
}

impl Plan<'_> {
    pub fn is_of_boot_loader(&self, step: &Step) -> bool {
        matches!(self.classes.get(step.class()), Some((LoaderName::Boot, _)))
    }

    pub fn method_count(&self) -> usize {
        self.boot.iter().chain(&self.program).filter(|step| matches!(step, Step::Run { .. })).count()
    }

    pub fn encode(events: &[Event]) -> Vec<u8> {
        let (mut bits, mut ends) = (Vec::new(), Vec::with_capacity(events.len()));
        for event in events {
            if let Event::Prepared(method) = event {
                exec::code(method).linked_operations(&mut bits);
            }
            ends.push(bits.len());
        }
        let (mut plan, mut numbers, mut start) = (Plan::default(), FxHashMap::default(), 0);
        let mut number = |class: ClassRef| {
            *numbers.entry(class).or_insert_with(|| {
                plan.classes.push((LoaderName::of(class.loader), class.name().as_bytes()));
                plan.classes.len() as u32 - 1
            })
        };
        for (&event, end) in events.iter().zip(ends) {
            let operations = &bits[std::mem::replace(&mut start, end)..end];
            match event {
                Event::Booted => plan.boot = std::mem::take(&mut plan.program),
                Event::Defined(class) => plan.program.push(Step::Load(number(class))),
                Event::Supplied(class) => plan.supplied.push(class.name().as_bytes()),
                Event::Linked(class) => plan.program.push(Step::Link(number(class))),
                Event::Prepared(method) => {
                    plan.program.push(Step::Run { class: number(method.holder()), method: method.index, operations });
                }
            }
        }
        encode(&plan)
    }
}
