//! Sharing work and ending together, and a pause taking over from the background thread.

use crate::check;
use crate::gate::Gate;
use crate::pool::Pool;
use loom::thread;
use std::sync::Arc;
use std::time::Duration;

/// Visits the nodes of a binary tree from 1 to 5, and gives them. It stops everyone on meeting `last`.
fn traverse(pool: &Pool<Vec<u32>>, mut stack: Vec<u32>, last: u32) -> Vec<u32> {
    let mut visited = vec![];
    loop {
        while let Some(node) = stack.pop() {
            visited.push(node);
            stack.extend([2 * node, 2 * node + 1].into_iter().filter(|&child| child <= 5));
            if node == last {
                pool.interrupt(stack);
                return visited;
            } else if stack.len() > 1 && pool.is_hungry() {
                pool.offer(vec![stack.remove(0)]);
            }
        }
        let Some(work) = pool.next() else { return visited };
        stack = work;
    }
}

#[test]
fn workers_visit_everything_once_whenever_they_join_or_are_interrupted() {
    for last in [0, 2, 3] {
        check(move || {
            let pool = Arc::new(Pool::new(vec![]));
            let shared = pool.clone();
            let helper = thread::spawn(move || {
                shared.join();
                traverse(&shared, vec![], last)
            });
            let mut visited = traverse(&pool, vec![1], last);
            visited.extend(helper.join().unwrap());
            let remaining = pool.remaining();
            assert!(last != 0 || remaining.is_empty());
            visited.extend(traverse(&Pool::new(remaining), vec![], 0));
            visited.sort_unstable();
            assert_eq!(visited, [1, 2, 3, 4, 5]);
        });
    }
}

#[test]
fn the_background_thread_yields_to_pauses_and_never_sleeps_on_work() {
    check(|| {
        // The steps that are due, and those that are done.
        let gate = Arc::new(Gate::new((0, 0)));
        let has_work = |&(due, done): &(u32, u32)| done < due;
        let shared = gate.clone();
        let background = thread::spawn(move || {
            loop {
                let mut state = shared.enter(Duration::MAX, has_work).unwrap();
                while !shared.is_wanted() && has_work(&state) {
                    state.1 += 1;
                }
                if state.1 == 3 {
                    return;
                }
            }
        });
        [2, 0, 1].into_iter().for_each(|steps| gate.pause(|state| state.0 += steps, has_work));
        background.join().unwrap();
    });
}
