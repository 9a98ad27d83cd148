//! The settings of libhdf5's driver for S3. Any list opens a URL; this one adds credentials and an endpoint.

use std::ffi::CStr;
use std::path::Path;

use h5glass::plist::FileAccessBuilder;
use h5glass::vfd::Url;

use super::{DriverChoice, FileAccessValues, read, replace};
use crate::prelude::*;

/// `H5FD_CURR_ROS3_FAPL_T_VERSION`.
const VERSION: i32 = 1;
/// `H5FD_ROS3_MAX_SECRET_TOK_LEN`.
const LONGEST_TOKEN: usize = 4096;
/// `HDF5_ROS3_VFD_DEFAULT_BLOCK_SIZE`.
const BLOCK_LEN: usize = 16777216;
/// What libhdf5 2.2 reports, although its header says twice as much.
const CACHE_LEN: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(crate) struct H5FD_ros3_fapl_t {
    version: i32,
    authenticate: u8,
    aws_region: [u8; 33],
    secret_id: [u8; 129],
    secret_key: [u8; 129],
}

#[derive(Clone, PartialEq)]
pub(crate) struct Ros3 {
    keys: H5FD_ros3_fapl_t,
    token: String,
    endpoint: String,
    /// The sizes of a block and of the cache, and whether the first block stays. Only the cache's size counts.
    caching: Option<(usize, usize, bool)>,
}

fn text(field: &[u8]) -> Result<&str> {
    let text = CStr::from_bytes_until_nul(field).ok().and_then(|text| text.to_str().ok());
    text.ok_or_else(|| bad_value!("the region and the keys must be UTF-8 that ends in a NUL"))
}

impl Ros3 {
    pub fn choice(keys: Option<&H5FD_ros3_fapl_t>) -> Result<DriverChoice> {
        let none = H5FD_ros3_fapl_t {
            version: VERSION,
            authenticate: 0,
            aws_region: [0; _],
            secret_id: [0; _],
            secret_key: [0; _],
        };
        let keys = *keys.unwrap_or(&none);
        if keys.version != VERSION {
            return Err(bad_value!("H5FD_ros3_fapl_t has no version {}", keys.version));
        }
        Ok(DriverChoice::Ros3(Box::new(Self {
            keys,
            token: String::new(),
            endpoint: String::new(),
            caching: None,
        })))
    }

    /// What is empty here comes from the environment.
    pub(super) fn apply(&self, builder: &mut FileAccessBuilder, path: &Path) -> Result<()> {
        if Url::parse(path).is_none() {
            return Err(bad_value!("the ros3 driver opens only URLs"));
        }
        let mut options = vec![
            ("H5GLASS_REMOTE_SIGN_HTTP", "1"),
            ("AWS_ENDPOINT_URL", &self.endpoint),
            ("AWS_REGION", text(&self.keys.aws_region)?),
        ];
        if self.keys.authenticate != 0 {
            let (id, key) = (text(&self.keys.secret_id)?, text(&self.keys.secret_key)?);
            options.extend([
                ("AWS_ACCESS_KEY_ID", id),
                ("AWS_SECRET_ACCESS_KEY", key),
                ("AWS_SESSION_TOKEN", &self.token),
            ]);
        }
        for (name, value) in options.into_iter().filter(|(_, value)| !value.is_empty()) {
            builder.remote_option(name, value);
        }
        // A size of 0 would mean the default.
        self.caching.inspect(|&(_, cache_len, _)| _ = builder.page_buffer_size(cache_len.max(1), 0, 0));
        Ok(())
    }
}

fn not_chosen<T>() -> Result<T> {
    Err(failure!(PropertyList, BadValue, "the list's driver is not ros3").alone())
}

fn settings(list: Id) -> Result<Box<Ros3>> {
    match &read::<FileAccessValues>(list)?.driver {
        DriverChoice::Ros3(ros3) => Ok(ros3.clone()),
        _ => not_chosen(),
    }
}

fn change(list: Id, change: impl FnOnce(&mut Ros3)) -> Result<()> {
    replace(list, |values: &mut FileAccessValues| {
        let DriverChoice::Ros3(ros3) = &mut values.driver else { return not_chosen() };
        change(ros3);
        Ok(())
    })
}

fn give_text(out: TextOut, room: usize, text: &str) -> Result<()> {
    if room == 0 || !out.is_wanted() {
        return Err(bad_value!("there is no room for the result"));
    }
    out.set_text(room, text.as_bytes());
    Ok(())
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_ros3(list: Id, keys: Option<&H5FD_ros3_fapl_t>) -> Result<()> {
    super::drivers::choose(list, Ros3::choice(keys)?)
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_ros3(list: Id, keys: Out<H5FD_ros3_fapl_t>) -> Result<()> {
    keys.give(settings(list)?.keys)
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_ros3_token(list: Id, token: Text) -> Result<()> {
    match token.utf8("token")? {
        token if token.len() > LONGEST_TOKEN => Err(bad_value!("a token has at most {LONGEST_TOKEN} bytes")),
        token => change(list, |ros3| ros3.token = token.into()),
    }
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_ros3_token(list: Id, room: usize, token: TextOut) -> Result<()> {
    give_text(token, room, &settings(list)?.token)
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_ros3_endpoint(list: Id, endpoint: Text) -> Result<()> {
    let endpoint = endpoint.utf8("endpoint")?;
    change(list, |ros3| ros3.endpoint = endpoint.into())
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_ros3_endpoint(list: Id, room: usize, endpoint: TextOut) -> Result<()> {
    give_text(endpoint, room, &settings(list)?.endpoint)
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_ros3_block_caching(
    list: Id,
    block_len: usize,
    cache_len: usize,
    keeps_first: bool,
) -> Result<()> {
    change(list, |ros3| ros3.caching = Some((block_len.min(cache_len), cache_len, keeps_first)))
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_ros3_block_caching(
    list: Id,
    block_len: Out<usize>,
    cache_len: Out<usize>,
    keeps_first: Out<bool>,
) -> Result<()> {
    let caching = settings(list)?.caching.unwrap_or((BLOCK_LEN, CACHE_LEN, true));
    block_len.set(caching.0);
    cache_len.set(caching.1);
    keeps_first.set(caching.2);
    Ok(())
}
