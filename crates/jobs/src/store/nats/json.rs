//! The payload of a message.

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::{Result, StoreError};

pub fn encode(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("a job is plain data").into()
}

pub fn decode<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| StoreError::Damaged(error.to_string()))
}
