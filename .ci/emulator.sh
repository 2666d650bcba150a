# shellcheck shell=sh
# Sourced by `matrix`: sets up an x86-64 Debian machine to build Tubruk for aarch64 and to run it under qemu.
# What it downloads and builds is kept in $cache.

triple=aarch64-unknown-linux-gnu
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tubruk-matrix
root=$cache/arm64
cross_flags=

install_cross_tools() {
    has aarch64-linux-gnu-gcc && return
    as_root apt-get -qq update || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qqy -o DPkg::Lock::Timeout=300 install \
        --no-install-recommends gcc-aarch64-linux-gnu libc6-dev-arm64-cross >/dev/null
}

# Uses rustup's standard library for aarch64 if it is installed, and else builds one from conda-forge's source.
provide_standard_library() {
    [ -d "$(rustc --print target-libdir --target $triple)" ] && return
    version=$(rustc --version | cut -d' ' -f2)
    sysroot=$cache/rust-$version
    cross_flags="--sysroot $sysroot"
    [ -d "$sysroot" ] && return
    has micromamba || fail "run 'rustup target add $triple', or install micromamba"
    work=$cache/rust-build
    rm -rf "$work"
    micromamba create -qy -p "$work/source" --override-channels -c conda-forge --no-deps "rust-src=$version"
    cargo new --quiet --lib --vcs none "$work/empty"
    (
        cd "$work/empty"
        library=$work/source/lib/rustlib/src/rust/library built=$work/sysroot/lib/rustlib/$triple/lib
        export RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zforce-unstable-if-unmarked -Cembed-bitcode=yes"
        export __CARGO_TESTS_ONLY_SRC_ROOT="$library"
        cargo build --quiet --release --target-dir target -Zbuild-std=std,panic_unwind --target $triple
        mkdir -p "$built"
        rm -f target/$triple/release/deps/libpanic_abort-*
        mv target/$triple/release/deps/*.rlib "$built"
        # Cargo gives every crate one panic strategy, and this one needs its own.
        rustc -Zforce-unstable-if-unmarked --sysroot "$work/sysroot" --target $triple --edition 2024 -O -Cpanic=abort \
            --crate-type rlib --crate-name panic_abort --out-dir "$built" "$library/panic_abort/src/lib.rs"
    )
    mv "$work/sysroot" "$sysroot"
    rm -rf "$work"
}

# Unpacks Debian 13's arm64 JDK 25 and the libraries that it needs into $root. The machine's apt state is left alone.
# qemu comes from there too: before 8.1 it misses code that was written through a second mapping.
provide_root() {
    [ -e "$root/.complete" ] && return
    apt=$cache/apt
    rm -rf "$apt" "$root"
    mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial" "$apt/empty" "$root"
    # shellcheck disable=SC2016 # apt expands it.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') ||
        fail "apt names no Debian mirror"
    # SQLite's JNI library must match the jar that the workload installs on the host.
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) key=/usr/share/keyrings/debian-archive-keyring.gpg
    echo "deb [signed-by=$key] $mirror trixie main" >"$apt/sources.list"
    [ "$release" = trixie ] || echo "deb [signed-by=$key arch=arm64] $mirror $release main" >>"$apt/sources.list"
    : >"$apt/status"
    cat >"$apt/apt.conf" <<END
Dir::Etc::SourceList "$apt/sources.list"; Dir::Etc::SourceParts "$apt/empty";
Dir::State::Lists "$apt/lists"; Dir::State::status "$apt/status"; Dir::Cache "$apt/cache";
APT::Architecture "arm64"; #clear APT::Architectures;
APT::Architectures { "arm64"; "amd64"; };
APT::Sandbox::User "$(id -un)"; Debug::NoLocking "true"; Acquire::Languages "none"; Acquire::Retries "3";
END
    (
        cd "$apt"
        apt-get -qq -c apt.conf update
        apt-get -qq -c apt.conf download openjdk-25-jre-headless libc6 libgcc-s1 libstdc++6 zlib1g \
            "libxerial-sqlite-jdbc-jni/$release" libsqlite3-0 qemu-user:amd64
    )
    for package in "$apt"/*.deb; do dpkg -x "$package" "$root"; done
    find "$root" -type l -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
    ln -s usr/lib "$root/lib"
    rm -rf "$apt"
    touch "$root/.complete"
}

# The emulated VM is not timed, and the first level of optimisation builds much sooner.
cross_build() {
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="$cross_flags -Copt-level=1 -Cdebuginfo=0" \
        cargo build --release --locked --target-dir target --target $triple "$@"
}
