//! Names the service's async functions and closures that the compiler has inlined, which line
//! tables call only `{async_fn#0}`, `{async_block#0}` or `{closure#0}`.

use std::collections::BTreeSet;

use crate::diagnosis::Frame;
use crate::text::{MAX_NAME, printable};

/// `source` gives the text of a file, if it is at hand and is the one that was compiled.
pub(crate) fn name_inlined(frames: &mut [Frame], mut source: impl FnMut(&str) -> Option<String>) {
    for index in 0..frames.len() {
        let frame = &frames[index];
        let placeholder = frame.function.strip_prefix('{').and_then(|rest| rest.split_once('#'));
        let Some((kind, _)) = placeholder.filter(|_| frame.own) else { continue };
        let library = frames.get(index + 1).filter(|caller| !caller.own);
        let path = library.and_then(|caller| type_argument(&caller.function, kind));
        let path = path.or_else(|| {
            let text = source(frame.file.as_deref()?)?;
            enclosing_function(&text, frame.line?).map(str::to_owned)
        });
        let name = match path {
            Some(path) if kind == "async_fn" => path,
            Some(path) => path + "::{{closure}}",
            None => format!("{} (inlined)", kind.replace('_', " ")),
        };
        frames[index].function = printable(&name, MAX_NAME);
    }
}

/// A library can inline the service's future or closure only by being generic over its type, as in
/// `poll<shop::get::{async_fn_env#0}>`. That gives `shop::get`, unless there are several such types.
fn type_argument(caller: &str, kind: &str) -> Option<String> {
    let suffix = format!("::{{{kind}_env#");
    let paths = caller.match_indices(&suffix).map(|(end, _)| {
        caller[..end].rsplit(['<', '>', '(', ')', '&', ',', ' ']).next().unwrap_or_default()
    });
    let mut paths = BTreeSet::from_iter(paths);
    let only = paths.pop_first().filter(|_| paths.is_empty())?;
    Some(Vec::from_iter(only.split("::").filter(|part| !part.starts_with('{'))).join("::"))
}

/// The function that `line` is in, going by indentation.
fn enclosing_function(text: &str, line: u32) -> Option<&str> {
    let upwards = Vec::from_iter(text.lines().take(line as usize)).into_iter().rev();
    let mut lines =
        upwards.filter_map(|line| Some((line.find(|c: char| !c.is_whitespace())?, line)));
    let (mut inner_indent, own_line) = lines.next()?;
    let mut outer = lines.filter(|(indent, line)| {
        let encloses = *indent < inner_indent;
        // A signature may take several lines, of which the first and the last are indented alike.
        let continues =
            [")", ">", "{", "where"].iter().any(|start| line[*indent..].starts_with(start));
        inner_indent = inner_indent.min(indent + usize::from(continues));
        encloses
    });
    defined_name(own_line).or_else(|| outer.find_map(|(_, line)| defined_name(line)))
}

fn defined_name(line: &str) -> Option<&str> {
    let mut words = line.split("//").next()?.split_whitespace().skip_while(|word| *word != "fn");
    words.nth(1)?.split(['(', '<']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "impl Set {\r
    pub async fn apply<T>(\r
        &self,\r
    ) -> u64 {\r
        fn helper() {}\r
\r
        if ready {\r
            wait();\r
        }\r
        wait(); // in fn apply\r
    }\r
    async fn short() { wait() }\r
}";

    fn name(function: &str, line: u32, caller: &str, source: Option<&str>) -> String {
        let frame = |function: &str, own| Frame {
            function: function.into(),
            file: Some("set.rs".into()),
            line: Some(line),
            own,
            ..Frame::default()
        };
        let mut frames = [frame(function, true), frame(caller, caller.starts_with("shop"))];
        name_inlined(&mut frames, |_| source.map(Into::into));
        frames[0].function.clone()
    }

    #[test]
    fn a_generic_caller_names_what_it_inlined_only_if_there_is_no_doubt() {
        let apply = "shop::{impl#0}::apply::{async_fn_env#0}";
        let name = |caller: &str| name("{async_fn#0}", 8, caller, None);
        assert_eq!(name(&format!("call<fn() -> {apply}, Map<{apply}>>")), "shop::apply");
        assert_eq!(
            name(&format!("poll<{apply}, shop::get::{{async_fn_env#0}}>")),
            "async fn (inlined)"
        );
        assert_eq!(name(&format!("shop::retry<{apply}>")), "async fn (inlined)");
    }

    #[test]
    fn the_source_names_the_function_around_a_line() {
        let name = |function, line| name(function, line, "shop::run", Some(SOURCE));
        assert_eq!(name("{async_fn#0}<u8>", 8), "apply");
        assert_eq!(name("{async_block#1}", 10), "apply::{{closure}}");
        assert_eq!(name("{async_fn#0}", 12), "short");
        assert_eq!(name("{closure#0}", 1), "closure (inlined)");
        assert_eq!(name("helper", 8), "helper");
    }
}
