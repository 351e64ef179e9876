//! Where a server's metrics and findings come from.

use starvelab_probe::Diagnosis;

use super::exposition::Scrape;
use super::inspection::Inspection;
use super::probe_client::ProbeClient;

#[derive(Clone)]
pub enum Observer {
    Probe(ProbeClient),
    Outside(Inspection),
}

impl Observer {
    /// The probe, if there is one, since it sees more.
    pub fn best_of(probe: Option<&ProbeClient>, inspection: Option<&Inspection>) -> Option<Self> {
        probe.cloned().map(Self::Probe).or_else(|| inspection.cloned().map(Self::Outside))
    }

    pub fn probe(&self) -> Option<&ProbeClient> {
        match self {
            Self::Probe(probe) => Some(probe),
            Self::Outside(_) => None,
        }
    }

    pub fn is_outside(&self) -> bool {
        matches!(self, Self::Outside(_))
    }

    pub async fn metrics(&self) -> anyhow::Result<Scrape> {
        match self {
            Self::Probe(probe) => probe.metrics().await,
            Self::Outside(inspection) => inspection.metrics().await,
        }
    }

    pub async fn diagnosis(&self) -> anyhow::Result<Diagnosis> {
        match self {
            Self::Probe(probe) => probe.diagnosis().await,
            Self::Outside(inspection) => Ok(inspection.diagnosis()),
        }
    }
}
