#[cfg(feature = "temporal")]
mod temporal;

use super::{expect_json, post, quick};
use crate::support::Lab;

#[tokio::test]
async fn without_temporal_the_route_says_how_to_turn_it_on() {
    let problem = expect_json(501, post(&Lab::start(&[]), "workflow", &quick())).await;
    let detail = problem["detail"].as_str().unwrap();
    assert!(detail.contains("--temporal"), "{detail}");
    assert_eq!(detail.contains("--features temporal"), !cfg!(feature = "temporal"));
}
