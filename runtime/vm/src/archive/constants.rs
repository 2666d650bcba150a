//! Classes whose initialisers only build tables. One run saves what an initialiser made, and later runs restore that.

use std::path::PathBuf;
use std::sync::OnceLock;

use tubruk_classfile::{Kind as FieldKind, Mutf8};

use super::{Rules, capture, restore, statics};
use crate::cache::{Cache, Digest, Kind, Outcome};
use crate::{ClassRef, Handle, Loader, Result, Thread, vm};

/// A boot class whose initialiser has no effect but to give its statics the same values in every run. Nothing in them
/// may depend on an identity hash.
pub struct Constants {
    pub class: &'static str,
    /// The classes of the objects that the initialiser makes, besides this one and `String`.
    pub instances: &'static [&'static str],
    /// Static fields of other classes whose objects it refers to. An array stands for its elements.
    pub borrowed: &'static [(&'static str, &'static str)],
    /// A file under `java.home` that it reads.
    pub input: Option<&'static str>,
}

static AUDITED: OnceLock<&[Constants]> = OnceLock::new();

pub fn enable(audited: &'static [Constants]) {
    AUDITED.get_or_init(|| audited);
}

/// Gives a class its statics: from the boot image, from an archive of its own, or else by calling `run`.
pub(crate) fn initialize(
    thread: &mut Thread,
    class: ClassRef,
    run: impl FnOnce(&mut Thread) -> Result<()>,
) -> Result<()> {
    if statics::replace_initializer(thread, class) {
        return Ok(());
    }
    let audited = AUDITED.get().filter(|_| class.loader.is_boot());
    let constants = audited.and_then(|audited| audited.iter().find(|it| class.name() == it.class));
    let Some((constants, cache)) = constants.zip(vm().cache.as_ref()) else { return run(thread) };
    let Some(key) = constants.key() else { return run(thread) };
    let Some(record) = cache.jdk().get(Kind::Constants, key) else {
        run(thread)?;
        return if cache.jdk().is_writable() { constants.save(thread, cache, key) } else { Ok(()) };
    };
    let Some(borrowed) = constants.borrow(thread)? else { return run(thread) };
    // SAFETY: a shelf holds only what this build saved for this JDK, and the key covers the width.
    let Some(restored) = (unsafe { restore(thread, record, &borrowed)? }) else { return run(thread) };
    restored.initialize_classes(thread)?;
    statics::replace_initializer(thread, class);
    cache.note(Kind::Constants, Outcome::Used, || class.to_string());
    Ok(())
}

impl Constants {
    /// `None` if the input cannot be read.
    fn key(&self) -> Option<Digest> {
        let home = || vm().options.property("java.home").map_or_else(|| vm().jdk.home.clone(), PathBuf::from);
        let input = self.input.map(|file| std::fs::read(home().join(file))).transpose().ok()?.unwrap_or_default();
        Some(Digest::of_parts([self.class.as_bytes(), &[vm().heap_config.wide.into()], &Digest::of(&input).0]))
    }

    /// `None` if this JDK lacks one of the fields.
    fn borrow(&self, thread: &mut Thread) -> Result<Option<Vec<Option<Handle>>>> {
        let mut objects = Vec::new();
        for (class, name) in self.borrowed {
            let class = Loader::boot().try_load(thread, Mutf8::new(class.as_bytes()))?;
            let field = class.and_then(|class| class.fields.iter().find(|field| field.name() == *name));
            let Some(field) = field.filter(|it| it.is_static() && it.kind == FieldKind::Reference) else {
                return Ok(None);
            };
            field.holder().initialize(thread)?;
            match field.get(thread, field.holder().mirror()).reference() {
                Some(array) if array.class().is_array() => objects.extend(array.references(thread)),
                object => objects.push(object),
            }
        }
        Ok(Some(objects))
    }

    fn save(&self, thread: &mut Thread, cache: &Cache, key: Digest) -> Result<()> {
        // The input may have changed while the initialiser read it.
        let Some(borrowed) = self.borrow(thread)?.filter(|_| self.key() == Some(key)) else { return Ok(()) };
        let instances = [self.instances, &["java/lang/String"]].concat();
        let (rules, mut record) =
            (Rules { classes: &[self.class], instances: &instances, ..Rules::default() }, Vec::new());
        match capture(thread, &[], &borrowed, &rules, &mut record) {
            Ok(()) => {
                cache.jdk().put(Kind::Constants, key, record);
                cache.note(Kind::Constants, Outcome::Saved, || self.class.into());
            }
            Err(refusal) => {
                cache.note(Kind::Constants, Outcome::Rejected("they fail the audit"), || refusal.to_string())
            }
        }
        Ok(())
    }
}
