//! A *home* is a folder in the shape of a JDK whose `bin/java` is Tubruk. The rest of it links to a real JDK, but for
//! the image and for the JDK's tools, which link to `java`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A link to the real JDK, which marks a folder as a home.
pub const ORIGIN: &str = "lib/tubruk/jdk";
/// What the cache knows about the JDK before any program has run.
pub const IMAGE: &str = "lib/tubruk/image";

/// The home that holds the running executable.
pub fn of_this_process() -> Option<PathBuf> {
    let executable = env::current_exe().ok()?;
    let home = executable.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
    home.join(ORIGIN).is_symlink().then(|| home.to_owned())
}

/// A command of the JDK that is a Java program and needs nothing of HotSpot.
pub struct Tool {
    name: &'static str,
    main: &'static str,
    /// It runs plug-ins or scripts, which may use any module.
    needs_all_modules: bool,
}

const fn tool(name: &'static str, main: &'static str, needs_all_modules: bool) -> Tool {
    Tool { name, main, needs_all_modules }
}

static TOOLS: [Tool; 13] = [
    tool("jar", "jdk.jartool/sun.tools.jar.Main", false),
    tool("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main", false),
    tool("javac", "jdk.compiler/com.sun.tools.javac.Main", true),
    tool("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main", true),
    tool("javap", "jdk.jdeps/com.sun.tools.javap.Main", false),
    tool("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main", false),
    tool("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main", false),
    tool("jimage", "jdk.jlink/jdk.tools.jimage.Main", false),
    tool("jmod", "jdk.jlink/jdk.tools.jmod.Main", false),
    tool("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main", false),
    tool("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer", false),
    tool("keytool", "java.base/sun.security.tools.keytool.Main", false),
    tool("serialver", "jdk.compiler/sun.tools.serialver.SerialVer", false),
];

impl Tool {
    pub fn named(name: &OsStr) -> Option<&'static Tool> {
        TOOLS.iter().find(|tool| tool.name == name)
    }

    /// The arguments of `java` that run the tool. Those that start with `-J` are for the VM.
    pub fn command_line(&self, arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
        let (for_vm, for_tool): (Vec<_>, Vec<_>) = arguments.partition(|it| it.as_bytes().starts_with(b"-J"));
        let mut line: Vec<OsString> = for_vm.iter().map(|it| OsStr::from_bytes(&it.as_bytes()[2..]).into()).collect();
        line.extend(self.needs_all_modules.then(|| "--add-modules=ALL-DEFAULT".into()));
        // The tools take their default class path from this property, and from the current folder only if it is absent.
        line.extend(
            env::var_os("CLASSPATH").map(|path| [OsStr::new("-Denv.class.path="), &path].into_iter().collect()),
        );
        line.extend(
            of_this_process().map(|home| [OsStr::new("-Dapplication.home="), home.as_os_str()].into_iter().collect()),
        );
        line.extend(["-m".into(), self.main.into()]);
        line.extend(for_tool);
        line
    }
}
