/// A scenario that is over in half a second.
pub const QUICK: &str = r#"
[[load]]
name = "health"
url = "/healthz"
rate = 20
duration = "500ms"
"#;
