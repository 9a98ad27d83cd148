//! What calls do with the time that is in none of their phases.

use crate::Trace;
use crate::trace::{Io, Kind, Span};

/// A kind of call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Job {
    Transfer,
    Resize,
    Create,
    Open,
    Close,
    Describe,
    Attributes,
    Links,
    Copy,
    File,
    Flush,
    /// Building a selection through the C API.
    Select,
    Function,
    Other,
}

impl Job {
    pub const COUNT: usize = Self::Other as usize + 1;

    pub fn of(name: &str) -> Self {
        match name {
            "read" | "write" | "append" | "read_chunk" | "write_chunk" => Self::Transfer,
            "read_string" | "read_strings" | "write_strings" => Self::Transfer,
            "resize" => Self::Resize,
            "create_dataset" | "create_group" | "commit_datatype" => Self::Create,
            "dataset" | "group" | "object" | "open" | "committed_datatype" | "open_by_token"
            | "dereference" => Self::Open,
            "drop" => Self::Close,
            "space" | "dtype" | "datatype" | "create_plist" | "storage_size" | "name" | "file" => {
                Self::Describe
            }
            "info" | "loc_info" | "chunks" | "refresh" => Self::Describe,
            "copy_to" => Self::Copy,
            "open_file" | "create_file" | "close_file" => Self::File,
            "flush" => Self::Flush,
            _ if name.starts_with("H5S") && name.contains("select") => Self::Select,
            _ if name.starts_with("H5") => Self::Function,
            _ if name.contains("attr") || name.contains("scale") => Self::Attributes,
            _ if name.contains("link") || name.ends_with("_by_name") => Self::Links,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Transfer => "copy elements",
            Self::Resize => "resize",
            Self::Create => "create objects",
            Self::Open => "open objects",
            Self::Close => "close objects",
            Self::Describe => "describe objects",
            Self::Attributes => "attributes",
            Self::Links => "links and listings",
            Self::Copy => "copy objects",
            Self::File => "open and close files",
            Self::Flush => "commit",
            Self::Select => "select",
            Self::Function => "C API",
            Self::Other => "other",
        }
    }
}

impl Trace {
    /// For each of the names.
    pub(crate) fn jobs(&self) -> Vec<Job> {
        self.names.iter().map(|name| Job::of(name)).collect()
    }
}

impl Span {
    pub(crate) fn duration(&self) -> f64 {
        self.end - self.start
    }

    /// What its own time went into, if that is the library's work.
    pub(crate) fn phase(&self, jobs: &[Job]) -> Option<&'static str> {
        match self.kind {
            _ if !self.kind.is_work() => None,
            Kind::Phase { state, .. } | Kind::Io(Io { state, .. }) => Some(state.definition().name),
            _ => Some(jobs[self.name as usize].name()),
        }
    }
}
