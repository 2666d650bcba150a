//! Joining the heaps of the paths into a block.
//!
//! The live objects are traced on all paths in step. Objects that are reached in the same ways on each path, and in no
//! other, become one virtual object with phis for fields: nothing can tell which of them it is. Any other is
//! materialised at the end of its path, and the tracing starts again.

use super::heap::{Field, Heap, Object, Shape, Virtual};
use super::loops::Header;
use super::{History, Path, Walk};
use crate::{Alias, Block, Constant, Op, Ty, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::rc::Rc;

/// What one place holds on each path.
type Row = SmallVec<[Value; 4]>;

/// Where a row comes from.
#[derive(Clone, Copy)]
enum Source {
    /// An object that a value from before the block names.
    Live(Value),
    Phi(Value),
    Field(Value, Field),
}

/// One try at a merge.
struct Attempt<'p> {
    block: Block,
    paths: &'p [Path],
    /// For a loop's header, the sets that the loop stores into.
    stored: Option<&'p [Alias]>,
    heap: Heap,
    merged: FxHashMap<Row, Value>,
    /// The objects that are part of a merged one, each with the index of its path.
    claimed: FxHashSet<(usize, Value)>,
    /// Those that must be materialised first.
    escaping: Vec<(usize, Value)>,
    phis: Vec<(Value, Row)>,
    /// The objects that begin here.
    joined: Vec<Value>,
    /// What each of the block's own phis of references has become.
    results: Vec<(Value, Value)>,
}

impl Walk<'_, '_> {
    pub(super) fn merge(&mut self, block: Block, mut paths: Vec<Path>) -> Path {
        let stored = self.stored_in_loop(block);
        let is_plain =
            paths.len() == 1 && self.graph[block].phis.is_empty() || paths.iter().all(|it| it.heap.is_empty());
        let heap = if is_plain && stored.is_none() {
            None
        } else {
            Some(self.merge_heaps(block, &mut paths, stored.as_deref()))
        };
        paths.iter_mut().for_each(|path| self.finish_jump(path));
        let mut path = paths.pop().expect("the block is reached");
        let is_shared = |other: &Path| {
            other
                .checkpoint
                .as_ref()
                .zip(path.checkpoint.as_ref())
                .is_some_and(|(a, b)| a.0 == b.0 && Rc::ptr_eq(&a.1, &b.1))
        };
        if stored.is_some() || !paths.iter().all(is_shared) {
            path.checkpoint = None;
        }
        Path { block, heap: heap.unwrap_or(path.heap), ..path }
    }

    fn merge_heaps(&mut self, block: Block, paths: &mut [Path], stored: Option<&[Alias]>) -> Rc<Heap> {
        for path in paths.iter_mut() {
            if let Some(jump) = path.jump.filter(|&jump| self.graph[jump].state.is_some() && path.checkpoint.is_none())
            {
                self.set_checkpoint(path, jump);
            }
        }
        self.agree_on_locks(paths);
        let live: Vec<Value> =
            paths[0].heap.names().filter(|&name| self.is_live(&paths[0].heap, name, block)).collect();
        loop {
            let attempt = self.attempt(block, paths, stored, &live);
            if attempt.escaping.is_empty() {
                return self.accept(attempt, live);
            }
            if self.is_out_of_time() {
                return Rc::default();
            }
            for (index, name) in attempt.escaping {
                self.materialize(&mut paths[index], name);
            }
        }
    }

    /// Materialises each object that is not locked equally on all paths. Copies of one `synchronized` block may hold
    /// different objects, and share a handler.
    fn agree_on_locks(&mut self, paths: &mut [Path]) {
        while let Some((index, name)) = paths.iter().enumerate().find_map(|(index, path)| {
            let differs =
                |&&name: &&Value| paths.iter().any(|it| it.heap.lock_count(name) != path.heap.lock_count(name));
            path.heap.locks.iter().find(differs).filter(|_| !self.is_out_of_time()).map(|&name| (index, name))
        }) {
            self.decisions.steps += 1;
            self.materialize(&mut paths[index], name);
        }
    }

    fn is_live(&mut self, heap: &Heap, name: Value, block: Block) -> bool {
        let mut values = self.histories[&name].aliases.iter().chain([&name]);
        heap.locks.contains(&name) || values.any(|&value| self.liveness.is_live(self.graph, value, block))
    }

    fn attempt<'p>(
        &mut self,
        block: Block,
        paths: &'p [Path],
        stored: Option<&'p [Alias]>,
        live: &[Value],
    ) -> Attempt<'p> {
        let (heap, merged, claimed, escaping, phis, joined, results) = Default::default();
        let mut attempt = Attempt { block, paths, stored, heap, merged, claimed, escaping, phis, joined, results };
        for &name in live {
            let result = self.merge_row(&mut attempt, Source::Live(name), paths.iter().map(|_| name).collect(), false);
            if result != name {
                attempt.heap.insert(name, Object::Real(result));
            }
        }
        for index in 0..self.graph[block].phis.len() {
            let phi = self.graph[block].phis[index];
            if self.graph[phi].ty == Ty::Ref {
                let inputs =
                    paths.iter().map(|path| self.graph[phi].inputs[self.graph.predecessor_index(path.block, block)]);
                let result = self.merge_row(&mut attempt, Source::Phi(phi), inputs.collect(), stored.is_some());
                attempt.results.push((phi, result));
            }
        }
        attempt.heap.locks.clone_from(&paths[0].heap.locks);
        attempt
    }

    /// The value after the merge. `varies` says that a back edge may bring another.
    fn merge_row(&mut self, attempt: &mut Attempt, source: Source, mut row: Row, varies: bool) -> Value {
        self.decisions.steps += row.len();
        row.iter_mut().zip(attempt.paths).for_each(|(value, path)| *value = self.resolve(&path.heap, *value));
        let is_uniform = !varies && row.iter().all(|&value| value == row[0]);
        if !row.iter().any(|&value| self.objects.contains(value)) {
            let starts_null = varies && row.iter().all(|&value| self.graph.as_constant(value) == Some(Constant::Null));
            if let Some(name) = starts_null.then(|| self.begin_absent(attempt, source)).flatten() {
                return name;
            }
            let phi = match source {
                Source::Phi(phi) => phi,
                _ if is_uniform => return row[0],
                _ => self.graph.add_node(Op::Phi, self.graph[row[0]].ty, &[], None),
            };
            attempt.phis.push((phi, row));
            return phi;
        }
        if let Some(&name) = attempt.merged.get(&row).filter(|_| !varies) {
            return name;
        }
        let name = match source {
            _ if is_uniform => row[0],
            Source::Live(name) | Source::Phi(name) => name,
            Source::Field(holder, field) => self.name_in_field(attempt.block, holder, field),
        };
        let members = row.iter().copied().enumerate().filter(|member| self.objects.contains(member.1));
        let members: SmallVec<[_; 4]> = members.collect();
        let Some((shape, objects)) = self.alike(attempt, name, &row, is_uniform) else {
            attempt.escaping.extend(members);
            return name;
        };
        attempt.claimed.extend(members);
        if !varies {
            attempt.merged.insert(row, name);
        }
        let is_new = !is_uniform && !matches!(source, Source::Live(_));
        attempt.joined.extend(is_new.then_some(name));
        let object = self.merge_fields(attempt, name, shape, &objects, is_new);
        attempt.heap.insert(name, Object::Virtual(Rc::new(object)));
        name
    }

    /// Makes a null that enters a loop a virtual object that is not present, if the loop puts new objects in its place.
    fn begin_absent(&mut self, attempt: &mut Attempt, source: Source) -> Option<Value> {
        let name = match source {
            Source::Live(name) | Source::Phi(name) => name,
            Source::Field(holder, field) => *self.decisions.names.get(&(attempt.block, holder, field.offset))?,
        };
        let shape = *self.decisions.filled.get(&name)?;
        if self.decisions.real.contains(&(attempt.block, name)) {
            return None;
        }
        attempt.joined.push(name);
        let object = self.merge_fields(attempt, name, shape, &vec![None; attempt.paths.len()], true);
        attempt.heap.insert(name, Object::Virtual(Rc::new(object)));
        Some(name)
    }

    /// The row's objects, with `None` for a null, if one virtual object can stand for them all.
    fn alike<'p>(
        &self,
        attempt: &Attempt<'p>,
        name: Value,
        row: &Row,
        is_uniform: bool,
    ) -> Option<(Shape, Vec<Option<&'p Virtual>>)> {
        let objects: Vec<_> =
            attempt.paths.iter().zip(row).map(|(path, &value)| path.heap.as_virtual(value).map(|it| &**it)).collect();
        let shape = objects.iter().flatten().next()?.shape;
        let locks = if is_uniform { attempt.paths[0].heap.lock_count(name) } else { 0 };
        let fits = |index: usize| match objects[index] {
            Some(object) => {
                object.shape == shape
                    && (!attempt.claimed.contains(&(index, row[index]))
                        || !is_uniform && self.is_cached_constant(object))
                    && attempt.paths[index].heap.lock_count(row[index]) == locks
            }
            None => self.graph.as_constant(row[index]) == Some(Constant::Null),
        };
        // Only paths that can never run disagree about a field.
        let fields = || objects.iter().flatten().flat_map(|object| &object.fields).map(|field| field.0);
        let agree = fields().all(|a| fields().all(|b| a == b || !a.overlaps(b)));
        (agree && (0..row.len()).all(fits) && !self.decisions.real.contains(&(attempt.block, name)))
            .then_some((shape, objects))
    }

    fn merge_fields(
        &mut self,
        attempt: &mut Attempt,
        name: Value,
        shape: Shape,
        objects: &[Option<&Virtual>],
        is_new: bool,
    ) -> Virtual {
        let varying = self.decisions.varying.get(&(attempt.block, name)).cloned().unwrap_or_default();
        let mut fields: Vec<Field> = objects.iter().flatten().flat_map(|it| &it.fields).map(|field| field.0).collect();
        fields.extend(varying.iter().copied().chain(objects.iter().any(Option::is_none).then_some(Field::PRESENT)));
        fields.sort_by_key(|field| field.offset);
        fields.dedup_by_key(|field| field.offset);
        let mut merged = Virtual::new(shape);
        for field in fields {
            let row = objects.iter().map(|object| match object {
                Some(object) => object.get(self.graph, field),
                None => self.graph.constant(Constant::zero(field.storage.ty())),
            });
            let row: Row = row.collect();
            // An object in a field is hoped to stay there. For other values, a needless phi costs less than a walk.
            let holds_object = self.objects.contains(self.resolve(&attempt.paths[0].heap, row[0]));
            let may_vary = attempt.stored.is_some_and(|stored| is_new || stored.contains(&field.alias));
            let varies = varying.contains(&field) || may_vary && !holds_object;
            let value = self.merge_row(attempt, Source::Field(name, field), row, varies);
            merged.set(self.graph, field, value);
        }
        merged
    }

    fn accept(&mut self, attempt: Attempt, live: Vec<Value>) -> Rc<Heap> {
        let Attempt { block, paths, stored, heap, phis, joined, results, .. } = attempt;
        for &name in &joined {
            self.begin_object(name, History { merge: Some(block), ..History::default() });
        }
        for &(phi, result) in results.iter().filter(|(phi, result)| phi != result) {
            self.replace(phi, result);
        }
        let heap = Rc::new(heap);
        if stored.is_some() {
            let carried = results.iter().map(|&(phi, _)| (phi, self.graph[phi].inputs.clone())).collect();
            let own = phis.iter().map(|phi| phi.0).chain(joined).collect();
            self.headers.insert(block, Rc::new(Header { heap: heap.clone(), live, carried, own }));
        }
        if self.rewrites {
            self.graph[block].phis.retain(|&phi| results.iter().all(|result| result.0 != phi));
            for (phi, row) in phis {
                // The edges that are never taken get zeros.
                let zero = self.graph.constant(Constant::zero(self.graph[phi].ty));
                self.graph[phi].inputs = self.graph[block].predecessors.iter().map(|_| zero).collect();
                self.graph[block].phis.push(phi);
                paths.iter().zip(row).for_each(|(path, value)| self.set_phi_input(phi, path.block, block, value));
            }
        }
        heap
    }

    pub(super) fn set_phi_input(&mut self, phi: Value, from: Block, to: Block, value: Value) {
        if self.rewrites {
            let index = self.graph.predecessor_index(from, to);
            self.graph[phi].inputs[index] = value;
        }
    }
}
