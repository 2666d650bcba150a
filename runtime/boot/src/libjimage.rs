//! Reads the compressed resources of a `jlink --compress` image through the JDK's own libjimage.

use std::ffi::{CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::{BootError, Jdk, Library};

type Open = unsafe extern "C" fn(path: *const c_char, error: *mut i32) -> *mut c_void;
type FindResource = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char, *const c_char, *mut i64) -> i64;
type GetResource = unsafe extern "C" fn(*mut c_void, location: i64, buffer: *mut u8, size: i64) -> i64;

static ZIP_LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// libjimage asks the VM for libzip's handle when it first inflates a resource.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> *mut c_void {
    ZIP_LIBRARY.load(Ordering::Acquire)
}

pub(crate) struct Decompressor {
    image: *mut c_void,
    find_resource: FindResource,
    get_resource: GetResource,
}

// SAFETY: libjimage only reads an open image, and the image is never closed.
unsafe impl Send for Decompressor {}
// SAFETY: as for `Send`.
unsafe impl Sync for Decompressor {}

impl Decompressor {
    pub(crate) fn open(jdk: &Jdk) -> Result<Self, BootError> {
        ZIP_LIBRARY.store(Library::open(&jdk.library("zip"))?.into_raw().as_ptr(), Ordering::Release);
        let library = Library::open(&jdk.library("jimage"))?;
        let unreadable = || BootError::Malformed { path: jdk.image(), format: "compressed module image" };
        let function = |name| library.symbol(name).map(|address| address.as_ptr()).ok_or_else(unreadable);
        let path = CString::new(jdk.image().into_os_string().into_vec()).map_err(|_| unreadable())?;
        // SAFETY: the three types are these functions' signatures in JDK 25, and `path` outlives the call.
        let decompressor = unsafe {
            let open = std::mem::transmute::<*mut c_void, Open>(function("JIMAGE_Open")?);
            Self {
                image: open(path.as_ptr(), &mut 0),
                find_resource: std::mem::transmute::<*mut c_void, FindResource>(function("JIMAGE_FindResource")?),
                get_resource: std::mem::transmute::<*mut c_void, GetResource>(function("JIMAGE_GetResource")?),
            }
        };
        if decompressor.image.is_null() { Err(unreadable()) } else { Ok(decompressor) }
    }

    pub(crate) fn read(&self, module: &str, name: &[u8]) -> Option<Vec<u8>> {
        let (module, name) = (CString::new(module).ok()?, CString::new(name).ok()?);
        let mut size = 0;
        // SAFETY: the image is open and the strings outlive the call.
        let location =
            unsafe { (self.find_resource)(self.image, module.as_ptr(), c"25".as_ptr(), name.as_ptr(), &mut size) };
        if location == 0 {
            return None;
        }
        let mut bytes = vec![0; usize::try_from(size).ok()?];
        // SAFETY: `location` is from this image, and the buffer has the size reported with it.
        unsafe { (self.get_resource)(self.image, location, bytes.as_mut_ptr(), size) };
        Some(bytes)
    }
}
