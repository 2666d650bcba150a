//! The nestmate that a bootstrap method spins for a site. Its bytes are kept, and later runs define it from them.

use std::cell::Cell;

use tubruk_classfile::Constant;

use super::{Attempt, ByJdk, Site, Stop, require};
use crate::cache::{Digest, Kind};
use crate::loader::{self, Hidden, Source};
use crate::resolve::Call;
use crate::resolve::kept::{fetch, keep};
use crate::{ClassRef, Result, Thread, errors, known};

thread_local! {
    /// The last class that was noted since the innermost site began to link.
    static LAST_SPUN: Cell<Option<ClassRef>> = const { Cell::new(None) };
}

/// The class library has defined and initialised a hidden nestmate that lives as long as its loader.
pub fn note_spun_class(class: ClassRef) {
    LAST_SPUN.set(Some(class));
}

/// All that decides whether the JDK accepts a site, and what it writes for it. It has no index of a constant, so it
/// outlasts other changes to the site's class.
pub(super) struct Recipe(Vec<u8>);

impl Recipe {
    pub fn new(site: &Site, bootstrap: &str) -> Attempt<Self> {
        // The address in a hidden class's name would be part of the bytes.
        require(!site.host.is_hidden)?;
        let (file, mut recipe) = (site.host.file(), Self(Vec::with_capacity(1024)));
        recipe.add(bootstrap.as_bytes());
        [file.name(), site.name, site.descriptor].iter().for_each(|text| recipe.add(text.as_bytes()));
        for &index in &site.arguments {
            recipe.0.push(file.tag(index));
            match file.constant(index) {
                Constant::Integer(value) => recipe.add(&value.to_le_bytes()),
                Constant::Class(text) | Constant::String(text) | Constant::MethodType(text) => {
                    recipe.add(text.as_bytes());
                }
                Constant::MethodHandle { kind, member } => {
                    let member = file.member_ref(member);
                    recipe.0.push(kind as u8);
                    let parts = [file.class_name(member.class), member.name, member.descriptor];
                    parts.iter().for_each(|text| recipe.add(text.as_bytes()));
                }
                _ => return Err(Stop::Declined),
            }
        }
        Ok(recipe)
    }

    pub fn add(&mut self, part: &[u8]) {
        self.0.extend((part.len() as u32).to_le_bytes());
        self.0.extend(part);
    }
}

pub(super) enum Origin {
    /// The class is initialised, and plain.
    Class(ClassRef),
    /// The JDK has linked the site, in a way that needs its method handle.
    Unusual(Call),
}

pub(super) fn obtain(
    thread: &mut Thread,
    host: ClassRef,
    recipe: Recipe,
    is_plain: impl Fn(ClassRef) -> bool,
    by_jdk: ByJdk,
) -> Result<Origin> {
    let key = Digest::of(&recipe.0);
    if let Some(bytes) = fetch(Kind::SiteClass, host, key) {
        return define(thread, host, bytes).map(Origin::Class);
    }
    let outer = LAST_SPUN.take();
    let call = by_jdk(thread);
    let spun = LAST_SPUN.replace(outer);
    let call = call?;
    let Some(class) = spun.filter(|&class| class.loader == host.loader && is_plain(class)) else {
        return Ok(Origin::Unusual(call));
    };
    if known::CLASS_DATA.get(thread, class.mirror()).is_none() {
        keep(Kind::SiteClass, host, key, class.file().bytes().to_vec());
    }
    Ok(Origin::Class(class))
}

/// As `Lookup.defineHiddenClass` does with `NESTMATE` and `STRONG`.
fn define(thread: &mut Thread, host: ClassRef, bytes: &'static [u8]) -> Result<ClassRef> {
    let hidden = Hidden { nest_host: Some(host.nest_host(thread)?), is_strong: true, ..Hidden::default() };
    let (location, protection_domain) = (host.to_string(), known::CLASS_PROTECTION_DOMAIN.get(thread, host.mirror()));
    let source = Source { name: None, location: Some(&location), protection_domain, hidden: Some(hidden) };
    let defined = loader::define(thread, host.loader, bytes.to_vec(), source);
    let initialized = defined.and_then(|class| match class.initialize_ahead(thread) {
        Ok(()) => Ok(class),
        Err(_) => class.initialize(thread).map(|()| class),
    });
    // An interface's initialiser may fail, or the interface may have been sealed.
    initialized.or_else(|thrown| {
        let cause = thread.catch(thrown);
        let error = errors::INTERNAL.construct(thread, "(Ljava/lang/Throwable;)V", crate::values![cause])?;
        Err(thread.throw(error))
    })
}
