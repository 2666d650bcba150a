//! What the methods of one compilation have done, in this run and in earlier ones.

use rustc_hash::FxHashMap;
use tubruk_interpreter::Profile;
use tubruk_vm::{ClassRef, MethodRef, Thread, exec};

use crate::stored::habits::{Habit, Habits};

#[derive(Default)]
pub struct Profiles {
    present: FxHashMap<MethodRef, Option<Profile<'static>>>,
    earlier: FxHashMap<MethodRef, Option<Habits>>,
}

impl Profiles {
    pub fn earlier(&mut self, method: MethodRef) -> Option<&Habits> {
        self.earlier.entry(method).or_insert_with(|| Habits::load(method)).as_ref()
    }

    fn present(&mut self, method: MethodRef) -> Option<&Profile<'static>> {
        self.present.entry(method).or_insert_with(|| exec::existing_code(method).map(|code| code.profile())).as_ref()
    }

    pub fn has_thrown(&mut self, method: MethodRef, bci: u32) -> bool {
        self.present(method).is_some_and(|profile| profile.has_thrown(bci))
            || self.earlier(method).and_then(|habits| habits.at(bci)).is_some_and(|habit| habit.has_thrown)
    }

    /// `None` for a method that has never been interpreted. No collection may come before the classes are kept.
    pub fn at(&mut self, method: MethodRef, bci: u32) -> Option<Habit<ClassRef>> {
        let mut habit = Habit::of(self.present(method)?, bci);
        if let Some(earlier) = self.earlier(method).and_then(|habits| habits.at(bci)) {
            habit.remember(&earlier.rename(|name| name.find(method.holder().loader)));
        }
        Some(habit)
    }

    /// Loads the classes that earlier runs have seen at the instruction, where it can. May collect.
    pub fn load_classes(&mut self, thread: &mut Thread, method: MethodRef, bci: u32) {
        let seen = self.earlier(method).and_then(|habits| habits.at(bci)?.classes.as_ref());
        for (name, _) in seen.into_iter().flatten() {
            name.load(thread, method.holder().loader);
        }
    }

    pub fn store(&mut self, method: MethodRef) {
        Habits::store(method, self.earlier(method));
    }
}
