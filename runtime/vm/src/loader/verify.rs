//! Runs the verifier over a loaded class, unless an earlier run has, and got the same answers.
//!
//! The verifier's verdict depends only on the class and on the classes that it has loaded. A saved [`Proof`] lists
//! those. Checking it loads them in the same order, up to the first that differs, so a program cannot tell the two ways
//! apart.

use serde::{Deserialize, Serialize};
use tubruk_classfile::{ClassFile, Hierarchy, Mutf8, VerifyFailure};
use tubruk_options::Verify;

use super::Loader;
use crate::cache::{Cache, Digest, Kind, Outcome, Source, decode, encode};
use crate::{ClassRef, Result, Thread, Thrown, errors, vm};

/// Saved under the class's content.
#[derive(Serialize, Deserialize)]
struct Proof<'a> {
    own: Answer,
    #[serde(borrow)]
    questions: Vec<(&'a [u8], Answer)>,
}

/// All that the verifier can learn about a class.
#[derive(Serialize, Deserialize, PartialEq)]
struct Answer {
    fingerprint: Digest,
    /// Who defined the class and each superclass. Loaders are numbered as the verifier first meets them.
    loaders: Vec<u32>,
}

impl Answer {
    fn about(class: ClassRef, met: &mut Vec<&'static Loader>) -> Self {
        let number = |class: ClassRef| {
            met.iter().position(|&loader| loader == class.loader).unwrap_or_else(|| {
                met.push(class.loader);
                met.len() - 1
            }) as u32
        };
        Self { fingerprint: class.fingerprint(), loaders: class.ancestry().map(number).collect() }
    }
}

pub(super) fn is_wanted(loader: &Loader) -> bool {
    match vm().options.verify {
        Verify::None => false,
        Verify::Remote => !loader.is_boot(),
        Verify::All => true,
    }
}

/// Whether a class with this content has been verified, and so has passed the format checks.
pub(super) fn has_proof(cache: &Cache, content: Digest) -> bool {
    cache.program().get(Kind::Proof, content).is_some()
}

/// Returns the classes that had to be loaded.
pub(crate) fn verify(thread: &mut Thread, class: ClassRef) -> Result<Vec<ClassRef>> {
    // Only the VM and the class library can define such a hidden class.
    if !is_wanted(class.loader) || class.is_hidden && class.is_privileged {
        return Ok(Vec::new());
    }
    let Some(cache) = &vm().cache else { return run_verifier(thread, class) };
    let note = |outcome| cache.note(Kind::Proof, outcome, || class.to_string());
    if let Some(record) = cache.program().find(Kind::Proof, class.content()) {
        if let Some(loaded) = check(thread, class, record.bytes)? {
            note(Outcome::Used);
            if record.source == Source::Borrowed {
                cache.program().put(Kind::Proof, class.content(), record.bytes.into());
            }
            return Ok(loaded);
        }
        note(Outcome::Rejected("a class that it depends on has changed"));
    }
    let loaded = run_verifier(thread, class)?;
    if cache.program().is_writable() {
        let mut met = Vec::new();
        let own = Answer::about(class, &mut met);
        let questions = loaded.iter().map(|class| (class.name().as_bytes(), Answer::about(class, &mut met))).collect();
        cache.program().put(Kind::Proof, class.content(), encode(&Proof { own, questions }));
        note(Outcome::Saved);
    }
    Ok(loaded)
}

fn check(thread: &mut Thread, class: ClassRef, proof: &[u8]) -> Result<Option<Vec<ClassRef>>> {
    let mut met = Vec::new();
    let Some(proof) = decode::<Proof>(proof).filter(|it| it.own == Answer::about(class, &mut met)) else {
        return Ok(None);
    };
    let mut loaded = Vec::with_capacity(proof.questions.len());
    for (name, answer) in proof.questions {
        let other = class.loader.load(thread, Mutf8::new(name))?;
        if Answer::about(other, &mut met) != answer {
            return Ok(None);
        }
        loaded.push(other);
    }
    Ok(Some(loaded))
}

fn run_verifier(thread: &mut Thread, class: ClassRef) -> Result<Vec<ClassRef>> {
    let mut hierarchy = Loaded { thread, class, loaded: Vec::new() };
    match tubruk_classfile::verify(class.file(), &mut hierarchy) {
        Ok(()) => Ok(hierarchy.loaded),
        Err(VerifyFailure::Verify(message)) => errors::VERIFY.throw(thread, message),
        Err(VerifyFailure::ClassFormat(message)) => errors::CLASS_FORMAT.throw(thread, message),
        Err(VerifyFailure::Load(thrown)) => Err(thrown),
    }
}

struct Loaded<'a> {
    thread: &'a mut Thread,
    class: ClassRef,
    loaded: Vec<ClassRef>,
}

impl Hierarchy for Loaded<'_> {
    type Class = ClassRef;
    type Error = Thrown;

    fn current(&self) -> ClassRef {
        self.class
    }

    fn is_hidden(&self) -> bool {
        self.class.is_hidden
    }

    fn load(&mut self, name: &Mutf8) -> Result<ClassRef> {
        self.class.loader.load(self.thread, name).inspect(|class| self.loaded.push(class))
    }

    fn class_file(&self, class: ClassRef) -> &ClassFile {
        class.file()
    }

    fn superclass(&self, class: ClassRef) -> Option<ClassRef> {
        class.superclass
    }

    fn shares_loader(&self, class: ClassRef) -> bool {
        class.loader == self.class.loader
    }
}
