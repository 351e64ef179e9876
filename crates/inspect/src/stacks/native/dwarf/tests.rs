use object::{Object, ObjectSection};

use super::*;

#[test]
fn lines_and_inlined_functions_are_those_that_addr2line_finds() {
    let program = "/proc/self/exe";
    let (file, budget) = (MappedFile::open(program.as_ref()).unwrap(), Budget::default());
    let ours = LineTables::read(&file, &budget).unwrap();
    let theirs = addr2line::Loader::new(program).unwrap();
    let elf = file.elf().unwrap();
    let code = elf.section_by_name(".text").unwrap();
    let mut with_inlined_calls = 0;
    for address in (code.address()..code.address() + code.size()).step_by(251) {
        let mut frames = theirs.find_frames(address).unwrap();
        let expected = std::iter::from_fn(|| frames.next().unwrap()).map(|frame| SourceFrame {
            function: frame.function.map(|it| it.raw_name().unwrap().into()).unwrap_or_default(),
            file: frame.location.as_ref().and_then(|at| at.file.map(Into::into)),
            line: frame.location.and_then(|at| at.line),
        });
        let frames = ours.frames_at(address, &budget);
        assert_eq!(frames, Vec::from_iter(expected), "at {address:#x}");
        with_inlined_calls += usize::from(frames.len() > 1);
    }
    assert!(with_inlined_calls > 500, "{with_inlined_calls}");
}

#[test]
fn an_address_that_is_looked_up_again_needs_no_budget() {
    let (file, budget) = (MappedFile::open("/proc/self/exe".as_ref()).unwrap(), Budget::default());
    let tables = LineTables::read(&file, &budget).unwrap();
    let elf = file.elf().unwrap();
    let code = elf.section_by_name(".text").unwrap();
    let look_up = |budget| {
        let addresses = (code.address()..code.address() + code.size()).step_by(25_013);
        Vec::from_iter(addresses.flat_map(|address| tables.frames_at(address, budget)))
    };
    let (first, spent) = (look_up(&budget), Budget::default());
    spent.reads.set(0);
    assert!(first.iter().any(|frame| frame.line.is_some()));
    assert_eq!(look_up(&spent), first);
}
