//! Two workers that meet the same object, while either may give up locking.

use crate::check;
use crate::claims::{Access, Claimant, Claims};
use crate::sync::AtomicUsize;
use loom::thread;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const OBJECT: usize = 8;

/// Gives the copy that this worker takes to be the object's.
fn forward(claims: &Claims, header: &AtomicUsize, copy: usize, abandons: bool) -> usize {
    let mut claimant = Claimant::new(claims);
    if abandons {
        claimant.abandon();
    }
    let earlier = if claimant.access(OBJECT) == Access::Contested {
        header.compare_exchange(0, copy, Relaxed, Relaxed).err()
    } else {
        let earlier = Some(header.load(Relaxed)).filter(|&earlier| earlier != 0);
        if earlier.is_none() {
            header.swap(copy, Relaxed);
        }
        earlier
    };
    claimant.leave();
    earlier.unwrap_or(copy)
}

#[test]
fn workers_agree_on_one_copy() {
    for abandons in [false, true] {
        check(move || {
            let shared = Arc::new((Claims::new(1), AtomicUsize::new(0)));
            let theirs = shared.clone();
            let helper = thread::spawn(move || forward(&theirs.0, &theirs.1, 1, abandons));
            assert_eq!(forward(&shared.0, &shared.1, 2, false), helper.join().unwrap());
        });
    }
}
