//! The dominator tree. It can grow with the graph, and has a cursor for which dominance is a constant-time test.

use crate::{Block, Graph};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Default)]
struct Place {
    parent: Option<Block>,
    depth: u32,
}

#[derive(Clone)]
pub struct Dominators {
    places: SecondaryMap<Block, Place>,
    /// The cursor's block and all its dominators, by depth.
    path: Vec<Block>,
}

impl Dominators {
    pub fn new(entry: Block) -> Dominators {
        Dominators { places: SecondaryMap::new(), path: vec![entry] }
    }

    /// `order` is the graph's reverse postorder.
    pub fn compute(graph: &Graph, order: &[Block]) -> Dominators {
        let mut tree = Dominators::new(graph.entry);
        // One round settles a reducible graph. In another, a retreating edge can move a block up the tree.
        let mut changed = true;
        while changed {
            changed = false;
            for &block in &order[1..] {
                let placed = |&from: &Block| from == graph.entry || tree.parent(from).is_some();
                let predecessors = graph[block].predecessors.iter().copied().filter(placed);
                let parent = predecessors.reduce(|a, b| tree.common(a, b)).expect("a reachable block");
                changed |= tree.parent(block) != Some(parent);
                tree.attach(block, parent);
            }
        }
        tree
    }

    pub fn attach(&mut self, block: Block, parent: Block) {
        self.places[block] = Place { parent: Some(parent), depth: self.places[parent].depth + 1 };
    }

    pub fn parent(&self, block: Block) -> Option<Block> {
        self.places[block].parent
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut a: Block, mut b: Block) -> Block {
        // Depths can be stale while `compute` runs, so neither block may be assumed to have a parent.
        while a != b {
            match (self.parent(a), self.parent(b)) {
                (Some(above), Some(_)) if self.places[a].depth >= self.places[b].depth => a = above,
                (Some(_), Some(above)) => b = above,
                (None, _) => return a,
                (_, None) => return b,
            }
        }
        a
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let depth = self.places[above].depth;
        self.ancestors(below).find(|&block| self.places[block].depth <= depth) == Some(above)
    }

    /// The block and its dominators, nearest first.
    pub fn ancestors(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.parent(block))
    }

    pub fn move_to(&mut self, block: Block) {
        let known = self.path.len();
        self.path.resize(self.places[block].depth as usize + 1, block);
        let mut next = Some(block);
        while let Some(block) = next {
            let place = self.places[block];
            let depth = place.depth as usize;
            if depth < known && self.path[depth] == block {
                break;
            }
            self.path[depth] = block;
            next = place.parent;
        }
    }

    pub fn cursor(&self) -> Block {
        self.path[self.path.len() - 1]
    }

    pub fn dominates_cursor(&self, block: Block) -> bool {
        self.path.get(self.places[block].depth as usize) == Some(&block)
    }
}
