//! The cache, through its public interface.

#![cfg(test)]

mod logs;
mod operations;
mod replay;
mod sizing;

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use h5glass_cache::{Backing, Cache, Config, Entry, Error, Event, Key, Kind, Reason, Record};

const BLOCK: Kind = Kind::new(5, "block");

fn key(address: u64) -> Key {
    Key::new(address, BLOCK, Some(address / 10))
}

#[derive(Clone, Debug, PartialEq)]
struct Block(Vec<u8>);

impl Entry for Block {
    fn image_len(&self) -> usize {
        self.0.len()
    }

    fn serialize(&self, image: &mut Vec<u8>) -> io::Result<()> {
        image.extend(&self.0);
        Ok(())
    }
}

fn block(size: usize) -> Block {
    Block(vec![0; size])
}

fn loads(size: usize) -> impl FnOnce() -> Result<Block, Error> {
    move || Ok(block(size))
}

#[derive(Default)]
struct Disk {
    blocks: Mutex<HashMap<u64, Vec<u8>>>,
    order: Mutex<Vec<u64>>,
    is_broken: AtomicBool,
}

impl Backing for Disk {
    fn write_back(&self, key: Key, image: &[u8], _: Reason) -> io::Result<()> {
        if self.is_broken.load(Ordering::Relaxed) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.blocks.lock().unwrap().insert(key.address, image.to_vec());
        self.order.lock().unwrap().push(key.address);
        Ok(())
    }
}

impl Disk {
    /// The addresses written since the last call.
    fn written(&self) -> Vec<u64> {
        std::mem::take(&mut self.order.lock().unwrap())
    }
}

fn cache_with(config: Config) -> (Cache, Arc<Disk>) {
    let disk = Arc::new(Disk::default());
    (Cache::new(config, disk.clone()).unwrap(), disk)
}

/// Returns a function that gives the successful events since it was last called.
fn listen(cache: &Cache) -> impl Fn() -> Vec<Event> + use<> {
    let events = Arc::new(Mutex::new(Vec::new()));
    let shared = events.clone();
    cache.attach(Box::new(move |record: &Record<'_>| {
        shared.lock().unwrap().extend(record.succeeded.then(|| record.event.clone()));
    }));
    move || std::mem::take(&mut events.lock().unwrap())
}

fn addresses(cache: &Cache) -> Vec<u64> {
    cache.dump().entries.iter().map(|entry| entry.key.address).collect()
}
