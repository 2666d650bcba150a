//! Conditional branches and switches. A side that has never been taken becomes a deoptimisation.

use super::checks::RARE;
use super::merge::Edge;
use super::profile::Counts;
use super::{Builder, Ended, Step};
use crate::analysis::fold::Test;
use crate::{Op, Reason, Relation, Ty, Value};
use rustc_hash::FxHashMap;
use tubruk_classfile::{Body, Condition, Instruction, Kind, Switch};

pub fn relation_of(condition: Condition) -> Relation {
    match condition {
        Condition::Eq => Relation::Eq,
        Condition::Ne => Relation::Ne,
        Condition::Lt => Relation::Lt,
        Condition::Ge => Relation::Ge,
        Condition::Gt => Relation::Gt,
        Condition::Le => Relation::Le,
    }
}

fn share(count: f32, total: f32) -> f32 {
    if total == 0.0 { 0.5 } else { (count / total).clamp(RARE, 1.0 - RARE) }
}

/// Skips a store of the stack's top that a load of the same local undoes.
fn past_copy(body: &Body, position: u32, end: u32) -> u32 {
    let (Instruction::Store { index: stored, .. }, next) = body.at(position) else { return position };
    match (next < end).then(|| body.at(next)) {
        Some((Instruction::Load { index, .. }, after)) if index == stored => after,
        _ => position,
    }
}

impl Builder<'_, '_> {
    pub(super) fn may_prune(&mut self) -> bool {
        !self.cautious && !self.has_failed(Reason::Unreached)
    }

    /// The share of the present branch's runs in which it is taken. It is 0 or 1 only if the other side is to be pruned.
    fn taken_share(&mut self) -> Option<f32> {
        let Some(Counts { counts: [taken, not_taken], is_bet }) = self.branch_counts(self.frame.bci) else {
            return Some(0.5);
        };
        match (taken, not_taken) {
            (0.0, _) | (_, 0.0) if is_bet || self.may_prune() => {
                (taken != not_taken).then_some(f32::from(taken != 0.0))
            }
            _ => Some(share(taken, taken + not_taken)),
        }
    }

    pub(super) fn parse_branch(&mut self, test: Test, target: u32) -> Ended {
        let targets = [target, self.frame.next];
        let test = test.simplified(&self.graph);
        if let Some(taken) = self.knowledge.decide(&self.graph, test) {
            return self.go_to(targets[usize::from(!taken)]);
        }
        let Some(share) = self.taken_share() else { return self.deoptimize(Reason::Unreached) };
        if share == 0.0 || share == 1.0 {
            let (test, live) = if share == 1.0 { (test, 0) } else { (test.negated(&self.graph), 1) };
            // Resuming past the branch needs neither its operands nor the locals of the live side.
            let guarded = self.guard_with(test, Reason::Unreached, |builder| builder.state_at(targets[1 - live]));
            if guarded.is_err() {
                return Ended;
            }
            // This may be all that counts the rounds of a loop that has never been left.
            if self.frequency() > 1.0 {
                self.probe_outcome(live, targets.len());
            }
            return self.go_to(targets[live]);
        }
        for (outcome, edge) in self.split(test, share).into_iter().enumerate() {
            if let Some(edge) = edge {
                self.enter(edge);
                self.probe_outcome(outcome, targets.len());
                self.go_to(targets[outcome]);
            }
        }
        Ended
    }

    /// Pushes the result of an instruction that has several paths. If the code only goes on to test or return it, each
    /// constant takes its own way on, and no merge hides what is known on that path.
    pub(super) fn deliver(&mut self, mut edges: Vec<Edge>) -> Step {
        let flow = self.frame.flow.clone();
        let constant = |edge: &Edge| edge.result().filter(|&result| self.graph.as_constant(result).is_some());
        let end = flow.blocks[flow.blocks.index_of(self.frame.bci)].end;
        let decisive = past_copy(&flow.body, self.frame.next, end);
        let follows = flow.body.at(decisive);
        let threads = matches!(follows.0, Instruction::If { .. } | Instruction::Switch(_) | Instruction::Return(_))
            && decisive < end
            && edges.len() > 1
            && edges.iter().any(|edge| constant(edge).is_some());
        if !threads {
            self.merge_results(edges)?.into_iter().for_each(|result| self.push(result));
            return Ok(());
        }
        let total: f32 = edges.iter().map(|edge| self.graph[edge.block].frequency).sum();
        let mut groups: Vec<(Option<Value>, Vec<Edge>)> = Vec::new();
        for edge in edges.drain(..) {
            let key = constant(&edge);
            match groups.iter_mut().find(|group| group.0 == key) {
                Some(group) => group.1.push(edge),
                None => groups.push((key, vec![edge])),
            }
        }
        self.frame.settle();
        let (slots, bci) = (self.frame.slots.clone(), self.frame.next);
        for (_, group) in groups {
            let Ok(Some(result)) = self.merge_results(group) else { continue };
            (self.frame.slots, self.frame.popped, self.frame.next) = (slots.clone(), 0, bci);
            self.push(result);
            while self.frame.next < decisive {
                self.parse_next()?;
            }
            match follows {
                (Instruction::If { kind, cond, target }, next) => {
                    self.frame.move_to(decisive);
                    self.frame.next = next;
                    self.pop(kind)?;
                    let test = self.zero_test(result, relation_of(cond));
                    self.thread_branch(test, target, total);
                }
                _ => drop(self.parse_next()),
            }
        }
        Err(Ended)
    }

    /// A branch on one of the paths that reach it `total` times. The branch's profile is better than the path's own, which
    /// is a guess or is shared with other callers.
    fn thread_branch(&mut self, test: Test, target: u32, total: f32) -> Ended {
        if let Some(taken) = self.knowledge.decide(&self.graph, test.simplified(&self.graph)) {
            let share = self.taken_share().map_or(0.0, |share| if taken { share } else { 1.0 - share });
            if share == 0.0 {
                let state = self.state_at(if taken { target } else { self.frame.next });
                return self.deoptimize_to(Reason::Unreached, state);
            }
            self.set_frequency(total * share);
            self.probe_outcome(usize::from(!taken), 2);
        }
        self.parse_branch(test, target)
    }

    pub(super) fn parse_switch(&mut self, switch: Switch) -> Step {
        let key = self.pop(Kind::Int)?;
        if let Some(key) = self.graph.as_integer(key) {
            return Err(
                self.go_to(switch.cases().find(|case| i64::from(case.0) == key).map_or(switch.default, |case| case.1))
            );
        }
        // An outcome is a target, however many cases lead to it.
        let (mut targets, mut outcomes) = (Vec::new(), FxHashMap::default());
        let outcome_of = |target| {
            *outcomes.entry(target).or_insert_with(|| {
                targets.push(target);
                targets.len() - 1
            })
        };
        let cases: Vec<usize> = switch.cases().map(|case| case.1).chain([switch.default]).map(outcome_of).collect();
        let counts = self.switch_counts(&cases, targets.len());
        let prunes = counts.as_ref().is_some_and(|seen| seen.is_bet || self.may_prune());
        let weight = |outcome: usize| counts.as_ref().map_or(1.0, |seen| seen.counts[outcome]);
        // All the outcomes that are pruned share one successor.
        let destination = |outcome: usize| Some(outcome).filter(|&outcome| !prunes || weight(outcome) > 0.0);
        let mut successors = vec![destination(cases[cases.len() - 1])];
        let mut indices = FxHashMap::from_iter([(successors[0], 0)]);
        let mut table = Vec::new();
        for ((key, _), &outcome) in switch.cases().zip(&cases) {
            let index = *indices.entry(destination(outcome)).or_insert_with(|| {
                successors.push(destination(outcome));
                successors.len() as u32 - 1
            });
            table.extend((index != 0).then_some((key, index)));
        }
        let total: f32 = (0..targets.len()).map(weight).sum();
        let shares: Vec<f32> =
            successors.iter().map(|outcome| outcome.map_or(0.0, |outcome| share(weight(outcome), total))).collect();
        let edges: Vec<Option<Edge>> = match table[..] {
            [] => vec![Some(self.leave_with(None))],
            [(only, _)] => {
                let test = Test::new(key, Relation::Ne, self.int(only));
                self.split(test, shares[0]).into()
            }
            _ => {
                let table = self.graph.tables.push(table);
                self.append(Op::Switch(table), Ty::Void, &[key], None);
                shares.iter().map(|&share| Some(self.successor(share))).collect()
            }
        };
        for (edge, outcome) in edges.into_iter().zip(successors) {
            let Some(edge) = edge else { continue };
            self.enter(edge);
            if let Some(outcome) = outcome {
                self.probe_outcome(outcome, targets.len());
                self.go_to(targets[outcome]);
            } else {
                self.deoptimize(Reason::Unreached);
            }
        }
        Err(Ended)
    }
}
