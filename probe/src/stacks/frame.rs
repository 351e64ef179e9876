//! Whose code a frame is: Tokio's, or the standard library's.

use super::own;
use crate::diagnosis::Frame;

impl Frame {
    /// Whether this is in a module of Tokio's, given as a path such as `runtime/task`. An inlined
    /// function has a file and only a short name; without line tables it is the other way round.
    pub(super) fn is_in(&self, module: &str) -> bool {
        match &self.file {
            Some(file) => file.rsplit_once("/src/").is_some_and(|(package, path)| {
                path.starts_with(module) && package.rsplit('/').next().is_some_and(is_tokio)
            }),
            None => {
                let name = self.function.trim_start_matches('<').strip_prefix("tokio::");
                name.is_some_and(|name| name.starts_with(&module.replace('/', "::")))
            }
        }
    }

    /// The function without its generic arguments, which may be any of the service's own names.
    pub(super) fn plain_name(&self) -> &str {
        self.function.split('<').find(|part| !part.is_empty()).unwrap_or_default()
    }

    pub(super) fn is_std(&self) -> bool {
        self.file.as_deref().is_some_and(own::is_std)
    }
}

fn is_tokio(folder: &str) -> bool {
    own::package_name(folder) == "tokio"
}
