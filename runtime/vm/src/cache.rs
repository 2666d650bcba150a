//! Opens the on-disk cache, and decides when it is saved: now and then by the process's first thread, which has
//! nothing else to do, and at last by the thread that ends the process.

use std::ops::Deref;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tubruk_boot::{Jdk, home};
use tubruk_cache::{Config, Store, folder};
pub use tubruk_cache::{Digest, Kind, Outcome, Record, Shelf, Source, decode, encode};
use tubruk_options::{Options, Stream};

use crate::Thread;

const FIRST_SAVE: Duration = Duration::from_millis(250);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// How long the exit waits for hooks that are running in the background.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(1);

type Hook = &'static (dyn Fn(&mut Thread, bool) + Send + Sync);

pub struct Cache {
    store: Store,
    hooks: Mutex<Vec<Hook>>,
    /// Held while hooks run, and waited for only by a blocking thread. Says whether they have run for the last time.
    is_closed: Mutex<bool>,
}

impl Deref for Cache {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Cache {
    pub(crate) fn open(options: &Options, jdk: &Jdk) -> Option<Cache> {
        let options = Some(&options.cache).filter(|options| options.is_enabled)?;
        let store = Store::open(Config {
            build: tubruk_cache::this_build()?,
            modules: jdk.image(),
            root: folder::of_user(),
            limit: options.limit.map_or(folder::DEFAULT_LIMIT, |limit| limit as u64),
            image: jdk.origin.is_some().then(|| jdk.home.join(home::IMAGE)),
            trains_image: options.trains_image,
            program: options.program.clone(),
            explains: options.explains,
        })?;
        if store.is_image_outdated() && !options.trains_image {
            let home = jdk.home.display();
            Stream::Stderr.print(&format!(
                "Warning: the JDK of {home} has changed, so programs start slowly: run `tubrukctl home {home}`
"
            ));
        }
        Some(Cache { store, hooks: Mutex::default(), is_closed: Mutex::new(false) })
    }

    /// Calls `hook` before each save, with whether the process is ending. Hooks run one at a time, in the order in
    /// which they were added, while the program goes on. They must run no Java code.
    pub fn on_save(&self, hook: impl Fn(&mut Thread, bool) + Send + Sync + 'static) {
        self.hooks.lock().push(Box::leak(Box::new(hook)));
    }

    /// False if the last save has begun elsewhere.
    fn run_hooks(&self, thread: &mut Thread, is_exit: bool) -> bool {
        let Some(mut is_closed) = thread.blocking(|| self.is_closed.try_lock_for(PATIENCE_AT_EXIT)) else {
            return true;
        };
        if std::mem::replace(&mut *is_closed, is_exit) {
            *is_closed = true;
            return false;
        }
        let hooks = self.hooks.lock().clone();
        hooks.iter().for_each(|hook| thread.scope(|thread| hook(thread, is_exit)));
        true
    }

    /// Saves at growing intervals, for as long as the process lives. The caller is not a thread of the VM.
    pub fn keep_saving(&self) -> ! {
        self.appoint_saver();
        let started = Instant::now();
        self.write_until(started + FIRST_SAVE);
        let mut thread = Thread::attach();
        loop {
            self.run_hooks(&mut thread, false);
            thread.blocking(|| {
                self.save();
                self.tidy();
                self.write_until(Instant::now() + (started.elapsed() / 2).clamp(FIRST_SAVE, LONGEST_INTERVAL));
            });
        }
    }

    fn write_until(&self, deadline: Instant) {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            std::thread::park_timeout(left);
            self.write_backlog();
        }
    }

    /// Saves for the last time.
    pub fn finish(&self, thread: &mut Thread) {
        if self.run_hooks(thread, true) {
            thread.blocking(|| self.close());
            if crate::vm().options.cache.explains {
                Stream::Stderr.print(&self.report().to_string());
            }
        }
    }
}
