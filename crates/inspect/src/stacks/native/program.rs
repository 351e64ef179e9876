//! What a program is made of: whether Tokio, with how much debug data, and which code is its own.

use memchr::memmem;

use super::debug_data::DebugData;
use super::modules::{Module, Modules};
use super::symbols::{Symbols, demangle};
use crate::classify::OwnCode;
use crate::coverage::{Coverage, Detail, Runtime};
use crate::diagnosis::Frame;
use crate::stacks::landmarks::Landmarks;
use crate::text::{MAX_PATH, printable};

/// `caller_file` is one of the service's own source files, if one is known.
pub(super) fn describe(
    modules: &Modules,
    known: Option<Landmarks>,
    caller_file: Option<String>,
    mut own_crates: Vec<String>,
) -> Option<(Coverage, OwnCode)> {
    let program = modules.program()?;
    let data = modules.debug_data(program)?;
    let path = printable(&program.path.to_string_lossy(), MAX_PATH);
    let on_disk = path.strip_suffix(" (deleted)");
    let mut coverage = Coverage {
        program: Some(on_disk.unwrap_or(&path).into()),
        program_replaced: on_disk.is_some(),
        debug_file: (program.debug_file.as_ref())
            .map(|separate| printable(&separate.path.to_string_lossy(), MAX_PATH).into()),
        busy_lines: true,
        ..Coverage::default()
    };
    let landmarks = known.unwrap_or_else(|| {
        coverage.runtime = runtime(program);
        find_landmarks(data, program.bias)
    });
    let function = |address: Option<u64>| modules.frames_at(address?).pop();
    let tokio = function(landmarks.tokio).filter(|frame| frame.is_in("runtime"));
    let main = function(landmarks.main);
    if tokio.is_some() && coverage.runtime == Runtime::NotTokio {
        coverage.runtime = Runtime::Tokio { version: None };
    }
    coverage.detail = match tokio.as_ref().or(main.as_ref()) {
        Some(frame) if frame.file.is_some() => Detail::Lines,
        Some(_) => Detail::Functions,
        None => Detail::Stripped,
    };

    own_crates.extend(on_disk.unwrap_or(&path).rsplit('/').next().map(str::to_owned));
    own_crates.extend(main.as_ref().and_then(|main| Some(main.crate_name()?.to_owned())));
    let caller_file = caller_file.or(main.and_then(|main| main.file)).unwrap_or_default();
    let mut own = OwnCode::new(&caller_file, own_crates);
    let probe_file = function(landmarks.probe).and_then(|frame| frame.file);
    own.locate_packages(tokio.and_then(|frame| frame.file).as_deref(), probe_file.as_deref());
    coverage.hides_block_in_place =
        coverage.detail == Detail::Functions && inlines_block_in_place(&data.symbols);
    Some((coverage, own))
}

fn find_landmarks(data: &DebugData, bias: u64) -> Landmarks {
    let mut found = Landmarks::default();
    for (address, name) in data.symbols.iter() {
        // Few names are worth demangling.
        let has = |part: &str| {
            name.len() < 128 && str::from_utf8(name).is_ok_and(|name| name.contains(part))
        };
        let place = if found.tokio.is_none() && has("5tokio7runtime") {
            demangle(name).starts_with("tokio::runtime::").then_some(&mut found.tokio)
        } else if found.probe.is_none() && has("15starvelab_probe") {
            demangle(name).starts_with("starvelab_probe::").then_some(&mut found.probe)
        } else if found.main.is_none() && has("4main") {
            let is_main = demangle(name).split_once("::").is_some_and(|(_, path)| path == "main");
            is_main.then_some(&mut found.main)
        } else {
            None
        };
        // The lines of a merged function may be another's.
        if let Some(place) = place.filter(|_| data.symbols.at(address).take(2).count() == 1) {
            *place = Some(address.wrapping_add(bias));
        }
    }
    data.release_pages();
    found
}

/// Whether the program calls `block_in_place`, and may have inlined it. The guard that it leaves
/// behind is then the only trace of it. LTO inlines it, and no longer exports that guard. With one
/// codegen unit the guard is exported, but no function is left that would show in a stack.
fn inlines_block_in_place(symbols: &Symbols) -> bool {
    let finders = ["block_in_place", "exit_runtime"].map(memmem::Finder::new);
    let mentions = |name: &&[u8]| finders.iter().any(|finder| finder.find(name).is_some());
    let function = |name| Frame { function: demangle(name), ..Frame::default() };
    let is_guard = |frame: &Frame| {
        frame.function.ends_with("block_in_place::Reset as core::ops::drop::Drop>::drop")
    };
    let all = Vec::from_iter(symbols.iter().map(|(_, name)| name).filter(mentions).map(function));
    let shows_in_stacks = |frame: &Frame| {
        frame.is_in("")
            && ["::block_in_place", "::exit_runtime"]
                .iter()
                .any(|end| frame.plain_name().ends_with(end))
    };
    symbols.local().filter(mentions).map(function).any(|frame| is_guard(&frame))
        || (all.iter().any(is_guard) && !all.iter().any(shows_in_stacks))
}

/// Even a stripped program holds the paths of Tokio's files, for its panic messages.
fn runtime(program: &Module) -> Runtime {
    let constants = program.file.elf().and_then(|elf| program.file.section(&elf, ".rodata"));
    let runtime = tokio_in(constants.as_deref().unwrap_or_default());
    program.file.release_pages();
    runtime
}

pub(super) fn tokio_in(constants: &[u8]) -> Runtime {
    let tokio = |end: usize| {
        let before = String::from_utf8_lossy(&constants[end.saturating_sub(32)..end]);
        let version = before.rsplit_once("tokio")?.1;
        match version.strip_prefix('-') {
            Some(version) if version.split('.').all(|part| part.parse::<u32>().is_ok()) => {
                Some(Some(version.to_owned()))
            }
            _ => version.is_empty().then_some(None),
        }
    };
    let version = memmem::find_iter(constants, "/src/runtime/").find_map(tokio);
    version.map_or(Runtime::NotTokio, |version| Runtime::Tokio { version })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokio_is_known_by_the_paths_in_its_panic_messages() {
        let tokio = |version: Option<&str>| Runtime::Tokio { version: version.map(Into::into) };
        assert_eq!(tokio_in(b"\xff/c/tokio-1.20.6/src/runtime/mod.rs"), tokio(Some("1.20.6")));
        assert_eq!(tokio_in(b"vendor/tokio/src/runtime/mod.rs"), tokio(None));
        assert_eq!(tokio_in(b"/c/tokio-uring-0.5.0/src/runtime/mod.rs"), Runtime::NotTokio);
    }
}
