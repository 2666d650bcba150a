//! The five collectors, each a choice of old generation, of workers, and of a concurrent cycle.

mod cms;
mod cycle;
mod full;
mod g1;
mod young;

pub use cycle::{Cycle, HostSlot};
pub use full::FullCollector;
pub use young::YoungCollector;

use crate::config::{Collector, HeapConfig};
use crate::generations::{Generations, Reservation};
use crate::old::{Contiguous, FreeLists, OldSpace, Regions};
use cycle::Style;
use std::io;
use std::sync::Arc;

pub struct Composition {
    pub young: YoungCollector,
    pub full: FullCollector,
    pub cycle: Option<Cycle>,
}

/// `max` is the configured maximum, rounded to regions.
pub fn compose(
    config: &HeapConfig,
    max: usize,
    reservation: Reservation,
    host: HostSlot,
) -> io::Result<(Generations, Composition)> {
    let tables = reservation.tables.clone();
    let (old, style): (Arc<dyn OldSpace>, Option<Box<dyn Style>>) = match (config.collector(), config.region_size()) {
        (_, Some(region_size)) => {
            let regions = Arc::new(Regions::new(tables.clone(), region_size, max));
            (regions.clone(), Some(Box::new(g1::G1::new(config, tables, regions, reservation.young())?)))
        }
        (Collector::ConcMarkSweep, _) => {
            let space = Arc::new(FreeLists::new(tables.clone()));
            (space.clone(), Some(Box::new(cms::Cms::new(tables, space))))
        }
        _ => (Arc::new(Contiguous::new(tables)), None),
    };
    let full_workers = if config.collector() == Collector::ParNew { 1 } else { config.workers() };
    let composition = Composition {
        young: YoungCollector::new(config),
        full: FullCollector::new(config, full_workers),
        cycle: style.map(|style| Cycle::new(config, style, host)),
    };
    Ok((Generations::new(reservation, old), composition))
}
