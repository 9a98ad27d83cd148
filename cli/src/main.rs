//! The `h5glass` program. Each command is a module; all of them use only the library's public API.

#![forbid(unsafe_code)]

mod check;
mod copy;
mod demo;
mod describe;
mod diff;
mod digits;
mod draft;
mod dump;
mod export;
mod generate;
mod ls;
mod map;
mod minimize;
mod mutate;
mod progress;
mod recover;
mod repack;
mod report;
#[cfg(target_os = "linux")]
mod run;
mod salvage;
mod slab;
mod slice;
mod stat;
mod text;
mod tiling;
mod trace_report;
mod walk;
mod whole;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use report::Report;

/// List, compare, export, repack and rescue HDF5 files, without libhdf5.
#[derive(Parser)]
#[command(name = "h5glass", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  h5glass demo out
  h5glass ls -r out/demo.h5
  h5glass dump out/demo.h5 /fields/temperature --slice -1,30:34,30:34
  h5glass repack out/demo.h5 small.h5 --filter shuffle --filter zstd
  h5glass diff out/demo.h5 small.h5
  h5glass report out

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but with parts unreadable.
That of diff is 0 the same, 1 different, 2 trouble.";

#[derive(Subcommand)]
enum Command {
    #[cfg(target_os = "linux")]
    Run(run::Arguments),
    Demo(demo::Arguments),
    Ls(ls::Arguments),
    Dump(dump::Arguments),
    Stat(stat::Arguments),
    Diff(diff::Arguments),
    Export(export::Arguments),
    Copy(copy::Arguments),
    Repack(repack::Arguments),
    Map(map::Arguments),
    Check(check::Arguments),
    Mutate(mutate::Arguments),
    Minimize(minimize::Arguments),
    FixChecksums(mutate::FixArguments),
    Recover(recover::Arguments),
    Salvage(salvage::Arguments),
    Report(trace_report::Arguments),
    Generate(generate::Arguments),
}

fn main() -> ExitCode {
    let mut report = Report::default();
    let result = match Arguments::parse().command {
        #[cfg(target_os = "linux")]
        Command::Run(arguments) => match run::run(&arguments) {
            Ok(status) => return status,
            Err(failure) => Err(failure),
        },
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Ls(arguments) => ls::run(&arguments, &mut report),
        Command::Dump(arguments) => dump::run(&arguments, &mut report),
        Command::Stat(arguments) => stat::run(&arguments, &mut report),
        Command::Diff(arguments) => {
            let mut differs = false;
            let result = diff::run(&arguments, &mut report, &mut differs);
            return report.finish_comparison(result, differs);
        }
        Command::Export(arguments) => export::run(&arguments, &mut report),
        Command::Copy(arguments) => copy::run(&arguments, &mut report),
        Command::Repack(arguments) => repack::run(&arguments, &mut report),
        Command::Map(arguments) => map::run(&arguments, &mut report),
        Command::Check(arguments) => check::run(&arguments, &mut report),
        Command::Mutate(arguments) => mutate::run(&arguments),
        Command::Minimize(arguments) => minimize::run(&arguments),
        Command::FixChecksums(arguments) => mutate::fix_checksums(&arguments),
        Command::Recover(arguments) => recover::run(&arguments),
        Command::Salvage(arguments) => salvage::run(&arguments, &mut report),
        Command::Generate(arguments) => generate::run(&arguments),
        Command::Report(arguments) => trace_report::run(&arguments, &mut report),
    };
    report.finish(result)
}
