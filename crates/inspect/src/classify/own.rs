//! Tells the service's own crates from its dependencies, however it was built or installed.
//!
//! Inlined functions carry no crate name, so a frame's crate is read from its file: Cargo keeps
//! each fetched package in a folder named after it. Every package that Cargo did not fetch is the
//! service's own. So are the one that has `main` or started the probe, the one that the program is
//! named after and, if those were fetched themselves, the packages from the same repository or with
//! the same first word in their name.

use crate::diagnosis::Frame;

/// First words that unrelated packages share, so they do not show that two belong together.
const COMMON_PREFIXES: [&str; 10] =
    ["async", "axum", "futures", "http", "hyper", "rust", "serde", "tokio", "tower", "tracing"];

#[derive(Clone, Debug, Default)]
pub(crate) struct OwnCode {
    /// The file that has `main`, or that started the probe.
    caller_file: String,
    packages: Vec<String>,
    /// Where Tokio's package lies, and so the other dependencies, even if vendored or remapped.
    store: Option<String>,
    probe_sources: Option<String>,
}

/// A package that Cargo fetched.
#[derive(PartialEq)]
enum Fetched<'a> {
    Package(&'a str),
    Repository(&'a str),
}

impl OwnCode {
    pub fn new(caller_file: &str, packages: Vec<String>) -> Self {
        Self {
            caller_file: caller_file.to_owned(),
            packages: packages.iter().map(|name| name.replace('_', "-")).collect(),
            ..Self::default()
        }
    }

    /// Learns where the dependencies and the probe are, from one source file of each.
    pub fn locate_packages(&mut self, tokio_file: Option<&str>, probe_file: Option<&str>) {
        let package = |file: &str| Some(file.rsplit_once("/src/")?.0.to_owned());
        self.probe_sources = probe_file.and_then(package).map(|package| package + "/src/");
        self.store = tokio_file.and_then(package).and_then(|tokio| {
            let (store, _) = tokio.rsplit_once('/')?;
            Some(format!("{store}/"))
        });
    }

    /// Without line tables, only the crates that are known by name count.
    pub fn has(&self, frame: &Frame) -> bool {
        match (&frame.file, frame.crate_name()) {
            (Some(file), _) => self.contains(file),
            (None, name) => {
                name.is_some_and(|name| self.packages.contains(&name.replace('_', "-")))
            }
        }
    }

    fn contains(&self, file: &str) -> bool {
        let in_probe = self.probe_sources.as_ref().is_some_and(|sources| file.starts_with(sources));
        if in_probe || is_std(file) || !file.ends_with(".rs") {
            return false;
        }
        let Some(fetched) = self.fetched(file) else {
            return true;
        };
        let (Fetched::Package(name) | Fetched::Repository(name)) = fetched;
        let name = name.replace('_', "-");
        self.packages.contains(&name)
            || match self.fetched(&self.caller_file) {
                Some(Fetched::Package(caller_file)) if same_family(caller_file, &name) => true,
                caller_file => caller_file == Some(fetched),
            }
    }

    fn fetched<'a>(&self, file: &'a str) -> Option<Fetched<'a>> {
        if let Some((_, rest)) = file.split_once("/git/checkouts/") {
            let (repository, _hash) = rest.split('/').next()?.rsplit_once('-')?;
            return Some(Fetched::Repository(repository));
        }
        let folder = match file.split_once("/registry/src/") {
            Some((_, rest))
                if rest.split('/').nth(1).is_some_and(|folder| package_name(folder) != folder) =>
            {
                rest.split('/').nth(1)?
            }
            _ => file.strip_prefix(self.store.as_ref()?)?.split('/').next()?,
        };
        Some(Fetched::Package(package_name(folder)))
    }
}

fn same_family(a: &str, b: &str) -> bool {
    let first_word = a.split(['-', '_']).next();
    first_word == b.split(['-', '_']).next()
        && !first_word.is_some_and(|word| COMMON_PREFIXES.contains(&word))
}

/// `tokio-util` for `tokio-util-0.7.1-rc.2`.
pub(super) fn package_name(folder: &str) -> &str {
    let starts_version = |&(dash, _): &(usize, &str)| {
        let major = folder[dash + 1..].split_once('.');
        major.is_some_and(|(major, _)| major.parse::<u64>().is_ok())
    };
    folder.match_indices('-').find(starts_version).map_or(folder, |(dash, _)| &folder[..dash])
}

pub(crate) fn is_std(file: &str) -> bool {
    let crates = ["library/std/src/", "library/core/src/", "library/alloc/src/", "/rustlib/src/"];
    file.starts_with("/rustc/")
        || file.starts_with("/rust/deps/")
        || crates.iter().any(|path| file.contains(path))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const STORE: &str = "/home/me/.cargo/registry/src/index-1f";

    fn started_from(caller_file: &str, store: &str) -> OwnCode {
        let mut own = OwnCode::new(caller_file, vec!["named_crate".into()]);
        let tokio = format!("{store}/tokio-1.55.1/src/runtime/handle.rs");
        own.locate_packages(Some(&tokio), Some("/lab/probe/src/lib.rs"));
        own
    }

    #[test]
    fn a_workspace_owns_its_members_and_nothing_fetched() {
        let own = started_from("api/src/main.rs", STORE);
        for file in [
            "/shop/api/src/main.rs",
            "/shop-1.2.0/db/src/lib.rs",
            "/shop/registry/src/handlers/push.rs",
            "/lab/probe/examples/service.rs",
            &format!("{STORE}/named-crate-0.1.0/src/lib.rs"),
        ] {
            assert!(own.contains(file), "{file}");
        }
        for file in [
            &format!("{STORE}/rusqlite-0.44.0/src/lib.rs"),
            "/home/me/.cargo/git/checkouts/driver-9a/12ab/src/lib.rs",
            "/rustc/5980/library/std/src/thread/mod.rs",
            "/home/me/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/ops.rs",
            "/lab/probe/src/requests/layer.rs",
            "/shop/native/zlib.c",
        ] {
            assert!(!own.contains(file), "{file}");
        }
    }

    #[test]
    fn a_service_installed_from_a_registry_owns_its_family() {
        let own = started_from(&format!("{STORE}/shop-api-1.0.0/src/main.rs"), STORE);
        assert!(own.contains(&format!("{STORE}/shop-api-1.0.0/src/orders.rs")));
        assert!(own.contains(&format!("{STORE}/shop_db-0.3.0-rc.1/src/lib.rs")));
        assert!(!own.contains(&format!("{STORE}/shopify-1.0.0/src/lib.rs")));

        let own = started_from(&format!("{STORE}/axum-shop-1.0.0/src/main.rs"), STORE);
        assert!(own.contains(&format!("{STORE}/axum-shop-1.0.0/src/orders.rs")));
        assert!(!own.contains(&format!("{STORE}/axum-core-0.5.6/src/lib.rs")));
    }

    #[test]
    fn a_service_installed_from_git_owns_its_repository() {
        let own = started_from("/c/git/checkouts/shop-9a/12ab/api/src/main.rs", STORE);
        assert!(own.contains("/c/git/checkouts/shop-9a/12ab/db/src/lib.rs"));
        assert!(!own.contains("/c/git/checkouts/driver-77/34cd/src/lib.rs"));
    }

    #[test]
    fn vendored_dependencies_are_not_the_services_own() {
        let own = started_from("src/main.rs", "/shop/third-party");
        assert!(own.contains("/shop/src/main.rs"));
        assert!(!own.contains("/shop/third-party/rusqlite/src/lib.rs"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_version_is_split_from_any_name(
            name in "[a-z][a-z0-9_]{0,5}(-[a-z0-9]{1,5}){0,3}",
            version in r"[0-9]{1,2}\.[0-9]\.[0-9](-rc\.1|\+spec-1\.1\.0)?",
        ) {
            let folder = format!("{name}-{version}");
            prop_assert_eq!(package_name(&folder), &name);
            prop_assert_eq!(package_name(&name), &name);
        }
    }
}
