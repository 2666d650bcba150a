//! The memory and processors that this process may use, container limits included.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

/// In bytes.
pub fn physical_memory() -> usize {
    static MEMORY: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: `sysconf` has no preconditions.
        let installed = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        memory_limit(Path::new("/sys/fs/cgroup"), &membership).map_or(installed, |limit| limit.min(installed))
    });
    *MEMORY
}

/// Heeds the affinity mask and the cgroup's CPU quota.
pub fn processor_count() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *COUNT
}

/// The tightest limit on the process's cgroup or one above it, in either version of the cgroup file system.
fn memory_limit(mount: &Path, membership: &str) -> Option<usize> {
    let limit_in_hierarchy = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|it| it == "memory") => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(limit).min()
    };
    membership.lines().filter_map(limit_in_hierarchy).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_up_the_hierarchy_wins() {
        let mount = tempfile::tempdir().unwrap();
        let limits = [("a/b/memory.max", "max\n"), ("a/memory.max", "4096\n"), ("memory/memory.limit_in_bytes", "512")];
        for (file, limit) in limits {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        assert_eq!(memory_limit(mount.path(), "0::/a/b\n"), Some(4096));
        assert_eq!(memory_limit(mount.path(), "0::/\n"), None);
        assert_eq!(memory_limit(mount.path(), "5:cpu:/a\n4:memory:/docker/hidden\n"), Some(512));
    }
}
