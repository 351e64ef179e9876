//! Whose code a frame is: Tokio's, or the standard library's.

use super::own;
use crate::diagnosis::Frame;

impl Frame {
    /// Whether this is in a module of Tokio's, given as a path such as `runtime/task`. An inlined
    /// function has a file and only a short name; without line tables it is the other way round.
    pub(crate) fn is_in(&self, module: &str) -> bool {
        self.is_in_package("tokio", module)
    }

    pub(crate) fn is_in_package(&self, package: &str, module: &str) -> bool {
        match &self.file {
            Some(file) => file.rsplit_once("/src/").is_some_and(|(folder, path)| {
                path.starts_with(module)
                    && folder.rsplit('/').next().map(own::package_name) == Some(package)
            }),
            None => {
                let name = self.function.trim_start_matches('<').split_once("::");
                name.filter(|(of, _)| of.replace('_', "-") == package).is_some_and(|(_, name)| {
                    let mut parts = name.split("::");
                    let mut wanted = module.split_terminator('/');
                    wanted.all(|wanted| parts.next().is_some_and(|part| part.starts_with(wanted)))
                })
            }
        }
    }

    /// The function without its generic arguments, which may be any of the service's own names.
    pub(crate) fn plain_name(&self) -> String {
        // A name may begin with its type in brackets, as in `<Inner<T>>::park`.
        let mut kept_depth = usize::from(self.function.starts_with('<'));
        let (mut name, mut depth) = (String::new(), 0_usize);
        for c in self.function.replace("->", "").chars() {
            match c {
                '<' => depth += 1,
                '>' => {
                    depth = depth.saturating_sub(1);
                    kept_depth = kept_depth.min(depth);
                }
                _ if depth <= kept_depth => name.push(c),
                _ => {}
            }
        }
        name
    }

    /// Whether a part of the function's path begins with one of `words`.
    pub(crate) fn name_has(&self, words: &[&str]) -> bool {
        let name = self.plain_name();
        let mut parts = name.split("::").filter(|part| *part != "runtime");
        parts.any(|part| words.iter().any(|word| part.starts_with(word)))
    }

    pub(crate) fn crate_name(&self) -> Option<&str> {
        Some(self.function.trim_start_matches('<').split_once("::")?.0)
    }

    pub(crate) fn is_std(&self) -> bool {
        self.file.as_deref().is_some_and(own::is_std)
    }
}
