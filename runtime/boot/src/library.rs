//! Native libraries, loaded so that their `JVM_*` imports always resolve.

use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use crate::{BootError, filler};

/// A loaded library. It stays loaded until [`Library::close`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Library(NonNull<c_void>);

// SAFETY: the handle is only passed to the dynamic linker, which is thread-safe.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    pub fn open(path: &Path) -> Result<Self, BootError> {
        if let Ok(library) = Self::load(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) {
            return Ok(library);
        }
        filler::cover_imports_of(path)?;
        loop {
            let message = match Self::load(path, libc::RTLD_LAZY) {
                Ok(library) => return Ok(library),
                Err(message) => message,
            };
            // A library that this one needs may have imports of its own. The linker's message names it.
            match message.split_once(": undefined symbol: JVM_") {
                Some((needed, _)) if filler::cover_imports_of(Path::new(needed))? => {}
                _ => return Err(BootError::Library(message)),
            }
        }
    }

    /// The executable and the libraries that it was linked with.
    pub fn process() -> Self {
        // SAFETY: a null name asks for the executable and loads nothing.
        let handle = unsafe { libc::dlopen(std::ptr::null(), libc::RTLD_LAZY) };
        Self(NonNull::new(handle).expect("the executable is loaded"))
    }

    pub(crate) fn load(path: &Path, flags: c_int) -> Result<Self, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| format!("{path:?}: {error}"))?;
        // SAFETY: `name` is a C string. Running the library's initialisers is what the caller asks for.
        let handle = unsafe { libc::dlopen(name.as_ptr(), flags) };
        NonNull::new(handle).map(Self).ok_or_else(|| {
            // SAFETY: `dlerror` returns a C string, or null if a library that was not to be loaded is merely absent.
            let message = unsafe { libc::dlerror().as_ref().map(|message| CStr::from_ptr(message)) };
            message.unwrap_or_default().to_string_lossy().into_owned()
        })
    }

    pub fn symbol(&self, name: impl AsRef<[u8]>) -> Option<NonNull<c_void>> {
        let name = CString::new(name.as_ref()).ok()?;
        // SAFETY: the handle is of a loaded library and `name` is a C string.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    /// The form in which the class library keeps a handle.
    pub fn into_raw(self) -> NonNull<c_void> {
        self.0
    }

    /// # Safety
    /// `handle` must come from `dlopen` or [`Library::into_raw`], and the library must still be loaded.
    pub unsafe fn from_raw(handle: NonNull<c_void>) -> Self {
        Self(handle)
    }

    /// # Safety
    /// Nothing may use this handle, a copy of it, or the library's code and data afterwards.
    pub unsafe fn close(self) {
        // SAFETY: the caller gives the library up.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}
