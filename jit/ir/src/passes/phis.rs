//! Removes each phi that merges one value with nothing but itself.

use super::replace::Replacements;
use crate::{Block, Graph};

pub fn remove_redundant(graph: &mut Graph, order: &[Block]) {
    let mut replacements = Replacements::default();
    let mut changed = true;
    while changed {
        changed = false;
        for &block in order {
            let nodes = &graph.nodes;
            graph.blocks[block].phis.retain(|&phi| {
                let inputs = nodes[phi].inputs.iter().map(|&input| replacements.resolve(input));
                let mut others = inputs.filter(|&input| input != phi);
                let Some(only) = others.next().filter(|&first| others.all(|input| input == first)) else { return true };
                replacements.insert(phi, only);
                changed = true;
                false
            });
        }
    }
    replacements.apply(graph);
}
