//! A lab that is started for one variant, with that variant's flags.

use starvelab_load::{Receiver, Target};

use super::file::Action;
use super::measurement::{ProgressDisplay, measure};
use super::plan::Variant;
use crate::measure::lab_process::{LabAddresses, LabEnvironment, LabProcess};
use crate::measure::report::VariantResult;
use crate::measure::watch::{Observer, ProbeClient};

pub struct FreshLab {
    process: LabProcess,
    /// With the addresses of the receivers filled in.
    variant: Variant,
    _webhook_receivers: Vec<Receiver>,
}

impl FreshLab {
    pub async fn start(variant: &Variant, environment: &LabEnvironment) -> anyhow::Result<Self> {
        let (mut variant, mut receivers) = (variant.clone(), Vec::new());
        for load in &mut variant.loads {
            receivers.extend(Receiver::start_for(load).await?);
        }
        let mut flags = variant.server_flags.clone();
        flags.extend(receivers.iter().map(|one| format!("--allow-callback={}", one.origin)));
        let process = LabProcess::start(&flags, environment).await?;
        Ok(Self { process, variant, _webhook_receivers: receivers })
    }

    pub fn addresses(&self) -> &LabAddresses {
        &self.process.addresses
    }

    pub async fn measure(
        &mut self,
        display: &mut impl ProgressDisplay,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<VariantResult> {
        let target = Target::local(self.addresses().server);
        let observer = Some(Observer::Probe(ProbeClient::of_lab(self.addresses())?));
        let lab = Some(&mut self.process);
        let measured = measure(&self.variant, &target, observer, lab, display, stop).await?;
        let server_flags = Some(self.variant.shown_server_flags.clone());
        Ok(VariantResult { server_flags, ..measured })
    }

    /// An error if it had ended already, other than by an event of the variant.
    pub async fn end(mut self) -> anyhow::Result<()> {
        if self.variant.events.iter().all(|event| event.action != Action::Kill) {
            self.process.ensure_running()?;
        }
        self.process.kill().await
    }
}
