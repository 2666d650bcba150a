//! The nestmate that a bootstrap method spins for a site. Its bytes are kept, and later runs define it from them.

use std::cell::Cell;

use tubruk_classfile::Constant;

use super::{Attempt, ByJdk, Site, Stop, require};
use crate::cache::{Digest, Kind};
use crate::loader::{self, Hidden, Source};
use crate::resolve::Call;
use crate::resolve::kept::{Recipe, fetch, keep};
use crate::{ClassRef, Result, Thread, errors, known};

thread_local! {
    /// The last class that was noted since the innermost site began to link.
    static LAST_SPUN: Cell<Option<ClassRef>> = const { Cell::new(None) };
}

/// The class library has defined and initialised a hidden nestmate that lives as long as its loader.
pub fn note_spun_class(class: ClassRef) {
    LAST_SPUN.set(Some(class));
}

/// The site's own part of a recipe. It has no index of a constant, so it outlasts other changes to the site's class.
pub(super) fn recipe(site: &Site, bootstrap: &str) -> Attempt<Recipe> {
    // The address in a hidden class's name would be part of the bytes.
    require(!site.host.is_hidden)?;
    let (file, mut recipe) = (site.host.file(), Recipe::new(bootstrap));
    [file.name(), site.name, site.descriptor].iter().for_each(|text| recipe.add(text.as_bytes()));
    for &index in &site.arguments {
        recipe.add_number(file.tag(index).into());
        match file.constant(index) {
            Constant::Integer(value) => recipe.add_number(value as u32),
            Constant::Class(text) | Constant::String(text) | Constant::MethodType(text) => recipe.add(text.as_bytes()),
            Constant::MethodHandle { kind, member } => {
                let member = file.member_ref(member);
                recipe.add_number(kind as u32);
                let parts = [file.class_name(member.class), member.name, member.descriptor];
                parts.iter().for_each(|text| recipe.add(text.as_bytes()));
            }
            _ => return Err(Stop::Declined),
        }
    }
    Ok(recipe)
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
    key: Digest,
    is_plain: impl Fn(ClassRef) -> bool,
    by_jdk: ByJdk,
) -> Result<Origin> {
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
        if thread.exception().is_some_and(|it| errors::STACK_OVERFLOW.has_instance(it)) {
            return Err(thrown);
        }
        let cause = thread.catch(thrown);
        let error = errors::INTERNAL.construct(thread, "(Ljava/lang/Throwable;)V", crate::values![cause])?;
        Err(thread.throw(error))
    })
}
