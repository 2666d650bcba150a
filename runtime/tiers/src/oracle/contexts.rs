//! The calling contexts of one compilation, each with what probes and samples tell about it.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use tubruk_ir::MethodId;
use tubruk_ir::oracle::TypeProfile;
use tubruk_ir::probe::{Context, Contexts, Plan, Site};
use tubruk_vm::Class;

use super::VmOracle;
use crate::contexts::{self, Place, Seen, Step};
use crate::dispatches::{self, Stack};

pub struct Activations {
    plan: Plan,
    all: PrimaryMap<Context, Activation>,
    /// The root's samples that were at dispatched calls.
    stacks: Vec<Stack>,
    significant: usize,
}

struct Activation {
    step: Step,
    depth: usize,
    places: SmallVec<[Place; 2]>,
    /// The indexes of the stacks that pass through it.
    stacks: Vec<usize>,
}

impl Activations {
    pub fn new(plan: Plan) -> Activations {
        Activations { plan, all: PrimaryMap::new(), stacks: Vec::new(), significant: dispatches::significant_count() }
    }

    /// The call that leads to each context after the root.
    pub fn steps(&self) -> Vec<Step> {
        self.all.values().skip(1).map(|activation| activation.step).collect()
    }

    fn stacks_through(&self, site: Site, callee: u32) -> impl Iterator<Item = usize> {
        let caller = &self.all[site.context];
        caller.stacks.iter().copied().filter(move |&index| {
            matches!(self.stacks[index][caller.depth..], [(_, bci), (next, _), ..] if (bci, next) == (site.bci, callee))
        })
    }

    fn seen(&self, site: Site) -> Option<Seen> {
        contexts::seen(&self.all[site.context].places, site.bci)
    }
}

impl Contexts for VmOracle<'_> {
    fn plan(&self) -> Plan {
        self.activations.plan
    }

    fn root_context(&mut self, method: MethodId) -> Context {
        let (method, Activations { all, stacks, .. }) = (self.symbols.methods[method].word(), &mut self.activations);
        *stacks = dispatches::within(method);
        all.clear();
        let (step, places) = (Step { caller: 0, bci: 0, method }, contexts::follow(&[], 0, method));
        all.push(Activation { step, depth: 0, places, stacks: (0..stacks.len()).collect() })
    }

    fn inlined_context(&mut self, site: Site, callee: MethodId) -> Context {
        let (method, activations) = (self.symbols.methods[callee].word(), &mut self.activations);
        let caller = &activations.all[site.context];
        let activation = Activation {
            step: Step { caller: site.context.as_u32(), bci: site.bci, method },
            depth: caller.depth + 1,
            places: contexts::follow(&caller.places, site.bci, method),
            stacks: activations.stacks_through(site, method).collect(),
        };
        activations.all.push(activation)
    }

    fn leads_to_dispatch(&self, site: Site, callee: MethodId) -> bool {
        let (callee, activations) = (self.symbols.methods[callee].word(), &self.activations);
        activations.stacks_through(site, callee).count() >= activations.significant
            || contexts::led_to_dispatch(&activations.all[site.context].places, site.bci, callee)
    }

    fn was_probed(&self, site: Site) -> bool {
        let all = &self.activations.all;
        let root = all.values().next().map_or(0, |root| root.step.method);
        let own = all[site.context].places.first().filter(|place| place.root == root);
        contexts::seen(own.copied().as_slice(), site.bci).is_some()
    }

    fn context_counts(&mut self, site: Site) -> Option<Vec<u32>> {
        let Seen::Outcomes(counts) = self.activations.seen(site)? else { return None };
        Some(counts)
    }

    fn context_classes(&mut self, site: Site) -> Option<TypeProfile> {
        let Seen::Classes(classes) = self.activations.seen(site)? else { return None };
        let others = classes.iter().find(|seen| seen.0 == 0).map_or(0, |seen| seen.1);
        // SAFETY: a collection takes the classes that it unloads out of the trees.
        let known =
            classes.into_iter().filter(|seen| seen.0 != 0).map(|seen| (unsafe { Class::from_word(seen.0) }, seen.1));
        Some(self.profile_of(known, others))
    }
}
