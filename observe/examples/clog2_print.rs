//! Prints the records of a CLOG2 file, in the lines of MPE's program of the same name.
//!
//! ```text
//! cargo run -p h5glass-observe --example clog2_print -- FILE | cat -v
//! ```

use std::fs::File;
use std::io::{self, BufWriter, Write};

use h5glass_observe::clog2::{Body, Legend, Reader, Record, SEND};

fn main() -> io::Result<()> {
    let path = std::env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: clog2_print FILE"))?;
    let mut out = BufWriter::new(io::stdout().lock());
    for record in Reader::new(File::open(path)?)? {
        let Record { time, communicator, rank, thread, body } = record?;
        write!(out, "ts={time:.6} icomm={communicator} rank={rank} thd={thread} type={}", describe(&body))?;
        if let Body::Cargo { cargo, .. } = &body {
            out.write_all(until_nul(&cargo.0))?;
        }
        writeln!(out)?;
    }
    out.flush()
}

fn describe(body: &Body) -> String {
    let shown = |Legend { name, color, format }: &Legend| format!("color={color} name={name} fmt={format}");
    match body {
        Body::StateDef { state, start, end, legend } => {
            format!("sdef state={state} s_et={start} e_et={end} {}", shown(legend))
        }
        Body::EventDef { event, legend } => format!("edef et={event} {}", shown(legend)),
        Body::ConstDef { name, value } => format!("cdef et=-201 name={name} value={value}"),
        Body::Bare { event } => format!("bare et={event}"),
        Body::Cargo { event, .. } => format!("cago et={event} bytes="),
        Body::Message { event, communicator, rank, tag, size } => {
            let event = if *event == SEND { "send" } else { "recv" };
            format!("msg  et={event} icomm={communicator} rank={rank} tag={tag} sz={size}")
        }
        Body::Collective { event, root, size } => format!("coll et={event} root={root} size={size}"),
        Body::Communicator { kind, communicator, rank, world_rank, id } => {
            let kind = match kind {
                0 => "CommWorldCreate".into(),
                1 => "CommSelfCreate ".into(),
                _ => kind.to_string(),
            };
            format!(
                "comm et={kind} icomm={communicator} rank={rank} wrank={world_rank} gcomm={}",
                describe_id(id)
            )
        }
        Body::SourceLocation { location, line, file } => {
            format!("loc  srcid={location} line={line} file={file}")
        }
        Body::TimeShift { shift } => format!("shft shift={shift:.6}"),
    }
}

/// MPE makes an id from a random number, a time and a host's name.
fn describe_id(id: &[u8; 32]) -> String {
    let number = i32::from_be_bytes(std::array::from_fn(|at| id[at]));
    let time = f64::from_be_bytes(std::array::from_fn(|at| id[4 + at]));
    format!("{number}-{time:.6}-{}", String::from_utf8_lossy(until_nul(&id[12..])))
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
