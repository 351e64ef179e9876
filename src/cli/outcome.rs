/// How a command ended, as its exit code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Success = 0,
    /// An expectation or a gate failed.
    Failed = 1,
    /// Bad input, or a run that could not be measured.
    Invalid = 2,
}
